"""Tables as text, with cells between commas, semicolons, tabs or pipes."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source
from waitlens.model.ceilings import MIB

Accepts = Callable[[Sequence[str]], bool]

HEADER_WITHIN = 60  # rows of titles and comments
_WIDEST_HEADER = 20_000
_ROWS_PER_BATCH = 50_000
_SETTING = re.compile(r"\s*\w+\s*=")  # TRES=cpu,mem,node
_SLURM_TITLES = {"JobID", "JobIDRaw", "JOBID", "NodeName", "NODELIST", "HOSTNAMES"}


@dataclass(frozen=True)
class Header:
    titles: tuple[str, ...]
    line: int  # its last line; 0 in a file that has no line for it
    delimiter: str | None = None
    sheet: str | None = None


def text_header(source: Source, accepts: Accepts) -> Header | None:
    lines = [line[:_WIDEST_HEADER] + "\n" for line in source.head.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]]
    for start, line in enumerate(lines):
        for delimiter in (mark for mark in ",;\t|" if mark in line and line[0] not in "{["):
            reader = _split(iter(lines[start : start + 5]), delimiter)
            try:
                titles = tuple(title.strip() for title in next(reader))
            except csv.Error:
                continue
            if delimiter == "|" and (source.options.columns or _SLURM_TITLES.intersection(titles)):
                return None
            if accepts(titles) and not _SETTING.match(line):
                return Header(titles, start + 1 + sum(title.count("\n") for title in titles), delimiter)
            given = source.options.columns or ()
            if len(given) == len(titles) and accepts(given):
                return Header(given, 0, delimiter)
    return None


def _split(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def text_batches(
    source: Source, header: Header, positions: list[int], facts: Facts
) -> Iterator[pl.DataFrame]:
    schema = {**dict.fromkeys(map(str, positions), pl.String), "line": pl.Int64}
    width, pick = len(header.titles), itemgetter(*positions, -1)
    batch: list[tuple[object, ...]] = []
    for line, cells, is_ended in _text_rows(source, header, facts):
        if not cells or (cells[0].startswith("#") and len(cells) != width):
            facts.skipped += 1
        elif 1 < len(cells) < width and not is_ended:
            facts.reject(line, "The file ends in the middle of this row. Export it again.")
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


def _text_rows(source: Source, header: Header, facts: Facts) -> Iterator[tuple[int, list[str], bool]]:
    """Each row with its line, and whether that has an ending.

    A quoted cell may span lines, but a quote that is never closed must not swallow the next rows.
    """
    taken: list[tuple[int, str]] = []
    delimiter, width = header.delimiter or ",", len(header.titles)

    def feed() -> Iterator[str]:
        for first, block in source.blocks(MIB):
            for numbered in enumerate(io.StringIO(block.replace("\r", " ").replace("\0", "")), first):
                if numbered[0] > header.line:
                    taken.append(numbered)
                    yield numbered[1]

    reader = _split(feed(), delimiter)
    while (cells := _next_row(reader)) is not None:
        line, text = taken[0]
        if len(taken) == 1:
            is_one_row = bool(cells) or not text.strip()
        else:
            is_one_row = len(cells) == width and not any(cell.count(delimiter) >= width - 1 for cell in cells)
        if is_one_row:
            facts.skipped += len(taken) - 1
            yield line, cells, text.endswith("\n")
        else:
            facts.reject(line, "A quote is never closed, or a cell is huge. Mend or remove the line.")
            for number, text in taken[1:]:
                yield number, _next_row(_split(iter([text]), delimiter)) or [], text.endswith("\n")
        taken.clear()


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader, None)
    except csv.Error:  # a cell past the module's size limit
        return []
