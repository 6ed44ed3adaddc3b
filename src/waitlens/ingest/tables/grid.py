"""Finds the header of a CSV, TSV, Parquet or xlsx table, and reads its cells as text."""

import csv
import io
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter

import polars as pl

from waitlens.ingest.bounded import MAX_DOCUMENT_BYTES, MIB
from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

Accepts = Callable[[Sequence[str]], bool]

_HEADER_WITHIN = 60  # rows of titles and comments
_WIDEST_HEADER = 20_000
_ROWS_PER_BATCH = 50_000
_SLURM_TITLES = {"JobID", "JobIDRaw", "JOBID", "NodeName", "NODELIST", "HOSTNAMES"}


@dataclass(frozen=True)
class Header:
    titles: tuple[str, ...]
    line: int  # its last line; 0 in a file that has no line for it
    delimiter: str | None = None
    sheet: str | None = None


def find_headers(source: Source, accepts: Accepts) -> list[Header]:
    """One header for a file, or one for each sheet of a workbook that has such a table."""
    if source.head_bytes.startswith(b"PAR1"):
        with _reading(source, "Parquet"):
            titles = tuple(pl.read_parquet_schema(_whole(source)))
        return [Header(titles, 0)] if accepts(titles) else []
    if source.head_bytes.startswith(b"PK\x03\x04"):
        return list(_sheet_headers(source, accepts))
    header = _text_header(source, accepts)
    return [header] if header else []


def read_cells(source: Source, header: Header, wanted: Collection[int], facts: Facts) -> pl.DataFrame:
    """`line`, and each wanted column under its position. Cells are trimmed, and null where empty."""
    positions = sorted(set(wanted))
    if header.delimiter:
        rows = pl.concat(_text_batches(source, header, positions, facts))
    elif header.sheet is not None:
        sheet = _sheet(_workbook(source), source, header.sheet)
        rows = _numbered(sheet.select(pl.nth(positions)), positions).slice(header.line)
    else:
        with _reading(source, "Parquet"):
            columns = pl.read_parquet(_whole(source), columns=[header.titles[at] for at in positions])
            rows = _numbered(
                columns.select(_as_text(*column) for column in columns.schema.items()), positions
            )
    cells = pl.exclude("line")
    rows = rows.with_columns(cells.str.strip_chars().str.strip_prefix("'").replace("", None))
    is_header = pl.all_horizontal(pl.col(str(at)).eq_missing(header.titles[at]) for at in positions)
    filled = rows.filter(~pl.all_horizontal(cells.is_null()) & ~is_header)
    facts.skipped += header.line + rows.height - filled.height
    return filled


def _text_header(source: Source, accepts: Accepts) -> Header | None:
    lines = [
        line[:_WIDEST_HEADER] + "\n" for line in source.head.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    ]
    for start, line in enumerate(lines):
        for delimiter in (mark for mark in ",;\t|" if mark in line and line[0] not in "{["):
            reader = _split(iter(lines[start : start + 5]), delimiter)
            try:
                titles = tuple(title.strip() for title in next(reader))
            except csv.Error:
                continue
            if delimiter == "|" and (source.options.columns or _SLURM_TITLES.intersection(titles)):
                return None
            if accepts(titles):
                return Header(titles, start + 1 + sum(title.count("\n") for title in titles), delimiter)
            given = source.options.columns or ()
            if len(given) == len(titles) and accepts(given):
                return Header(given, 0, delimiter)
    return None


def _split(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _text_batches(
    source: Source, header: Header, positions: list[int], facts: Facts
) -> Iterator[pl.DataFrame]:
    schema = {**dict.fromkeys(map(str, positions), pl.String), "line": pl.Int64}
    width, pick = len(header.titles), itemgetter(*positions, -1)
    batch: list[tuple[object, ...]] = []
    for line, cells in _text_rows(source, header, facts):
        if not cells or (cells[0].startswith("#") and len(cells) != width):
            facts.skipped += 1
        elif len(cells) > width and any(cell.strip() for cell in cells[width:]):
            facts.reject(
                line, f"It has {len(cells)} cells for {width} columns. Quote cells that hold a separator."
            )
        else:
            batch.append(pick([*cells, *[""] * (width - len(cells)), line]))
        if len(batch) == _ROWS_PER_BATCH:
            yield pl.DataFrame(batch, schema, orient="row")
            batch = []
    yield pl.DataFrame(batch, schema, orient="row")


def _text_rows(source: Source, header: Header, facts: Facts) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may span lines, but a quote that is never closed must not swallow the next rows."""
    taken: list[tuple[int, str]] = []
    delimiter = header.delimiter or ","

    def feed() -> Iterator[str]:
        for number, text in source.lines():
            if number > header.line:
                taken.append((number, text))
                yield text.replace("\r", " ") + "\n"

    reader = _split(feed(), delimiter)
    while True:
        try:
            cells = next(reader, None)
        except csv.Error:  # a cell past the module's size limit
            cells = []
        if cells is None:
            return
        if (len(taken) == 1 and (cells or not taken[0][1].strip())) or len(cells) == len(header.titles):
            facts.skipped += len(taken) - 1
            yield taken[0][0], cells
        else:
            facts.reject(taken[0][0], "A quote is never closed, or a cell is huge. Mend or remove the line.")
            for number, text in taken[1:]:
                yield (
                    number,
                    next(_split(iter([text[: csv.field_size_limit()].replace("\r", " ")]), delimiter), []),
                )
        taken.clear()


@contextmanager
def _reading(source: Source, kind: str) -> Iterator[None]:
    import fastexcel

    try:
        yield
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        OSError,
    ) as error:
        raise WaitlensError(f"{source.label} is damaged as {kind}. Export it again, or as CSV.") from error


def _whole(source: Source) -> bytes:
    source.check_fits_in_memory()
    with source.open_bytes() as file:
        return file.read()


def _workbook(source: Source) -> bytes:
    """Its bytes, or none if the archive is not a workbook."""
    if b"xl/" not in source.head_bytes and b"[Content_Types].xml" not in source.head_bytes:
        return b""
    content = _whole(source)
    with _reading(source, "xlsx"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_DOCUMENT_BYTES:
            limit = MAX_DOCUMENT_BYTES // MIB
            raise WaitlensError(f"{source.label} unpacks to more than {limit:,} MiB. Save it as CSV.")
        return content if "xl/workbook.xml" in archive.namelist() else b""


def _sheet_headers(source: Source, accepts: Accepts) -> Iterator[Header]:
    import fastexcel

    if not (workbook := _workbook(source)):
        return
    with _reading(source, "xlsx"):
        names = fastexcel.read_excel(workbook).sheet_names
    for name in names:
        rows = _sheet(workbook, source, name, _HEADER_WITHIN).iter_rows()
        titles = (tuple((cell or "").strip() for cell in row) for row in rows)
        if found := next((found for found in enumerate(titles, 1) if accepts(found[1])), None):
            yield Header(found[1], found[0], sheet=name)


def _sheet(workbook: bytes, source: Source, name: str, rows: int | None = None) -> pl.DataFrame:
    import fastexcel

    with _reading(source, "xlsx"):
        reader = fastexcel.read_excel(workbook)
        return reader.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes="string").to_polars()


def _numbered(columns: pl.DataFrame, positions: list[int]) -> pl.DataFrame:
    columns.columns = list(map(str, positions))
    return columns.with_columns(line=pl.int_range(1, pl.len() + 1))


def _as_text(name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.selectors.by_name(name).as_expr()
    if dtype == pl.Duration:
        return column.dt.total_seconds().cast(pl.String) + "s"
    if dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join(",")
    return column.cast(pl.String)
