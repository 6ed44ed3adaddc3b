"""Finds the header of a CSV, TSV, Parquet or xlsx table, and reads its cells as text."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import reduce

import polars as pl

from waitlens.files.archives import is_workbook
from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source
from waitlens.ingest.tables.delimited import HEADER_WITHIN, Accepts, Header, text_batches, text_header
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError


def find_headers(source: Source, accepts: Accepts) -> list[Header]:
    """One header for a file, or one for each sheet of a workbook that has such a table."""
    if source.head_bytes.startswith(b"PAR1"):
        with _reading(source, "Parquet"):
            titles = tuple(pl.read_parquet_schema(source.whole_bytes()))
        return [Header(titles, 0)] if accepts(titles) else []
    if is_workbook(source):
        return list(_sheet_headers(source, accepts))
    header = text_header(source, accepts)
    return [header] if header else []


def header_line(source: Source, accepts: Accepts) -> str | None:
    """Of a table that is text."""
    header = None if source.head_bytes.startswith((b"PAR1", b"PK\x03\x04")) else text_header(source, accepts)
    return source.head.split("\n", header.line)[header.line - 1] if header and header.line else None


def read_cells(source: Source, header: Header, wanted: Collection[int], facts: Facts) -> pl.DataFrame:
    """`line`, and each wanted column under its position. Cells are trimmed, and null where empty."""
    positions = sorted(set(wanted))
    if header.delimiter:
        rows = pl.concat(text_batches(source, header, positions, facts))
    elif header.sheet is not None:
        sheet = _sheet(_workbook(source), source, header.sheet)
        rows = _numbered(sheet.select(pl.nth(positions)), positions).slice(header.line)
    else:
        with _reading(source, "Parquet"):
            columns = pl.read_parquet(source.whole_bytes(), columns=[header.titles[at] for at in positions])
            rows = _numbered(
                columns.select(_as_text(*column) for column in columns.schema.items()), positions
            )
    cells = pl.exclude("line")
    rows = rows.with_columns(cells.str.strip_chars().str.strip_prefix("'").replace("", None))
    is_header = pl.all_horizontal(pl.col(str(at)).eq_missing(header.titles[at]) for at in positions)
    filled = rows.filter(~pl.all_horizontal(cells.is_null()) & ~is_header)
    facts.skipped += header.line + rows.height - filled.height
    return filled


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


def _workbook(source: Source) -> bytes:
    content = source.whole_bytes()
    with _reading(source, "xlsx"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        ceilings.DOCUMENT.check(sum(member.file_size for member in archive.infolist()), source.label)
        for name in archive.namelist():
            if name.startswith("xl/") and "sheet" in name:
                ceilings.CELLS.check(_extent(archive.read(name)), source.label)
    return content


def _extent(sheet: bytes) -> int:
    """The cells up to its last row and column, all of which the reader holds, empty or not."""
    columns = set(re.findall(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)\d+"[^>/]*>', sheet))
    rows = re.findall(rb'<(?:\w+:)?row\s[^>]*?\br="(\d+)"[^>/]*>', sheet)
    width = max(
        (reduce(lambda sum, letter: 26 * sum + letter - 64, column, 0) for column in columns), default=0
    )
    return width * max(map(int, rows), default=0)


def _sheet_headers(source: Source, accepts: Accepts) -> Iterator[Header]:
    import fastexcel

    workbook = _workbook(source)
    with _reading(source, "xlsx"):
        names = fastexcel.read_excel(workbook).sheet_names
    for name in names:
        rows = _sheet(workbook, source, name, HEADER_WITHIN).iter_rows()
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
