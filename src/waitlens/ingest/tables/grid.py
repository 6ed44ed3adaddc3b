"""Finds the header of a CSV, TSV, Parquet, xlsx or JSON table, and reads its cells as text."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import islice

import polars as pl

from waitlens.files.archives import ZIP, is_workbook
from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source
from waitlens.ingest.tables import json_tables
from waitlens.ingest.tables.delimited import (
    HEADER_WITHIN,
    SAMPLE_ROWS,
    Accepts,
    Header,
    text_batches,
    text_header,
)
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError

_ROWS_PER_BATCH = 200_000


def find_headers(source: Source, accepts: Accepts) -> list[Header]:
    """One header for a file, or one for each sheet of a workbook or list of a JSON document that is such a table."""
    if source.head_bytes.startswith(b"PAR1"):
        with _reading(source, "Parquet"):
            sample = _parquet(source).head(SAMPLE_ROWS).collect()
        return list(filter(accepts, [Header(tuple(sample.columns), 0, first_rows=sample.rows)]))
    if is_workbook(source):
        return list(_sheet_headers(source, accepts))
    if json_tables.is_json(source):
        return list(filter(accepts, json_tables.headers(source)))
    header = text_header(source, accepts)
    return [header] if header else []


def header_line(source: Source, accepts: Accepts) -> str | None:
    """Of a table that is text."""
    is_text = not (source.head_bytes.startswith((b"PAR1", ZIP)) or json_tables.is_json(source))
    header = text_header(source, accepts) if is_text else None
    return source.head.split("\n", header.line)[header.line - 1] if header and header.line else None


def cell_batches(
    source: Source, header: Header, wanted: Collection[int], facts: Facts
) -> Iterator[pl.DataFrame]:
    """`line`, and each wanted column under its position. Cells are trimmed, and null where empty."""
    positions, cells = sorted(set(wanted)), pl.exclude("line")
    is_header = pl.all_horizontal(pl.col(str(at)).eq_missing(header.titles[at]) for at in positions)
    facts.skipped += header.line
    for rows in _batches(source, header, positions, facts):
        rows = rows.with_columns(cells.str.strip_chars().str.strip_prefix("'").replace("", None))
        filled = rows.filter(~pl.all_horizontal(cells.is_null()) & ~is_header)
        facts.skipped += rows.height - filled.height
        yield filled


def _batches(source: Source, header: Header, positions: list[int], facts: Facts) -> Iterator[pl.DataFrame]:
    if header.delimiter:
        yield from text_batches(source, header, positions, facts)
    elif header.sheet is None:
        with _reading(source, "Parquet"):
            columns = _parquet(source).select(pl.nth(at).alias(str(at)) for at in positions)
            numbered = columns.with_row_index("line", 1).cast({"line": pl.Int64})
            yield numbered.head(0).collect()
            yield from numbered.collect_batches(chunk_size=_ROWS_PER_BATCH)
    elif is_workbook(source):
        sheet = _sheet(_workbook(source), source, header.sheet)
        columns_by_place = (pl.nth(at).alias(str(at)) for at in positions)
        yield sheet.select(*columns_by_place, line=pl.int_range(1, pl.len() + 1)).slice(header.line)
    else:
        yield from json_tables.batches(source, header, positions, facts)


def _parquet(source: Source) -> pl.LazyFrame:
    table = pl.scan_parquet(io.BytesIO(source.whole_bytes()))
    return table.select(_as_text(*column) for column in table.collect_schema().items())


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
        rows = _sheet(workbook, source, name, HEADER_WITHIN + SAMPLE_ROWS).rows()
        headers = (
            Header(tuple((cell or "").strip() for cell in row), line, None, name, partial(list, rows[line:]))
            for line, row in enumerate(rows[:HEADER_WITHIN], 1)
        )
        yield from islice((header for header in headers if header.has_titles and accepts(header)), 1)


def _sheet(workbook: bytes, source: Source, name: str, rows: int | None = None) -> pl.DataFrame:
    import fastexcel

    with _reading(source, "xlsx"):
        reader = fastexcel.read_excel(workbook)
        return reader.load_sheet(name, header_row=None, skip_rows=0, n_rows=rows, dtypes="string").to_polars()


def _as_text(name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.selectors.by_name(name).as_expr()
    if dtype == pl.Duration:
        return column.dt.total_seconds().cast(pl.String) + "s"
    if dtype == pl.List(pl.String) or (isinstance(dtype, pl.List) and dtype.inner.is_numeric()):
        return column.cast(pl.List(pl.String)).list.join(",")
    if dtype == pl.Struct:
        return column.struct.json_encode()
    return (
        pl.lit(None, pl.String).alias(name)
        if dtype.is_nested() or dtype == pl.Binary
        else column.cast(pl.String)
    )
