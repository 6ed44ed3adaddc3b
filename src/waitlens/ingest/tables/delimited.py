"""Tables as text, with cells between commas, semicolons, tabs or pipes."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice, takewhile
from operator import itemgetter

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import numbered
from waitlens.ingest.source import Source
from waitlens.ingest.tables.columns import WRITTEN, Column, columns_of
from waitlens.model.ceilings import MIB

Accepts = Callable[["Header"], bool]

SAMPLE_ROWS = 1000
HEADER_WITHIN = 60  # rows of titles and comments
_WIDEST_HEADER, _LONGEST_TITLE = 20_000, 8  # characters; words
_MOST_CANDIDATES, _GLANCE = 6, 40
_SETTING = re.compile(r"\s*\w+\s*=")  # TRES=cpu,mem,node
_CODE = re.compile(r"""[="`{]|: """)
_SLURM_TITLES = {"JobID", "JobIDRaw", "JOBID", "NodeName", "NODELIST", "HOSTNAMES"}


@dataclass(frozen=True)
class Header:
    titles: tuple[str, ...]
    line: int  # its last line; 0 in a file that has no line for it
    delimiter: str | None = None
    sheet: str | None = None  # or the key of a list in JSON
    first_rows: Callable[[], Sequence[Sequence[str | None]]] = field(default=tuple, compare=False)

    @cached_property
    def columns(self) -> list[Column]:
        rows = ([(cell or "").strip() for cell in row] for row in self.first_rows())
        filled = [
            row for row in rows if len(row) >= len(self.titles) and any(row) and tuple(row) != self.titles
        ]
        return columns_of(self.titles, filled)

    @property
    def has_titles(self) -> bool:
        """Rather than values, sentences, a heading in one cell, or a few over groups of columns."""
        named = [title for title in self.titles if title]
        figures = sum(bool(re.search(r"\d[.:]\d|\d{3}|^\d+$", title)) for title in named)
        sentences = sum(len(title.split()) > _LONGEST_TITLE or bool(_CODE.search(title)) for title in named)
        width = max((at for at, title in enumerate(self.titles, 1) if title), default=0)
        is_plain = 3 * figures <= 2 * len(named) and 4 * sentences < len(named)
        return is_plain and len(named) >= max(2, width / 2) and not any(map(WRITTEN.match, named))


def text_header(source: Source, accepts: Accepts) -> Header | None:
    return next(filter(accepts, islice(_candidates(source), _MOST_CANDIDATES)), None)


def _candidates(source: Source) -> Iterator[Header]:
    """Each line that could head a table. Prose and code have commas too, but no rows of the same width below."""
    lines = [line[:_WIDEST_HEADER] + "\n" for line in source.first_lines(HEADER_WITHIN)]
    for start, line in enumerate(lines):
        for delimiter in (mark for mark in ",;\t|" if mark in line and line[0] not in "{["):
            try:
                titles = tuple(
                    title.strip() for title in next(_split(iter(lines[start : start + 5]), delimiter))
                )
            except csv.Error:
                continue
            if delimiter == "|" and (source.options.columns or _SLURM_TITLES.intersection(titles)):
                return
            last, given = start + 1 + sum(title.count("\n") for title in titles), source.options.columns or ()
            header = Header(titles, last, delimiter, first_rows=partial(_first_rows, source, last, delimiter))
            if (
                header.has_titles
                and not _SETTING.match(line)
                and _heads(titles, _first_rows(source, last, delimiter, _GLANCE))
            ):
                yield header
            if len(given) == len(titles):
                yield Header(given, 0, delimiter, first_rows=partial(_first_rows, source, start, delimiter))


def _heads(titles: tuple[str, ...], below: list[list[str]]) -> bool:
    """Whether rows of its width follow, up to a joined export's header, and it is not just one more of them."""

    def is_header(row: tuple[str, ...]) -> bool:
        has_figures = any(cell[:1].isdigit() for cell in row)
        return row == titles or (not has_figures and 4 * len({*row} & {*titles} - {""}) > len(titles))

    said = (tuple(map(str.strip, row)) for row in below if re.match(r"[^#]*?\w", "".join(row)))
    rows = list(takewhile(lambda row: not is_header(row), said))
    fitting = [row for row in rows if len(row) <= len(titles) + 1 and 2 * len(row) > len(titles)]
    repeated = {
        at for row in fitting for at, title in enumerate(titles) if title and title in row[at : at + 1]
    }
    return 2 * len(fitting) >= len(rows) and 4 * len(repeated) <= len(titles)


def _first_rows(source: Source, after: int, delimiter: str, most: int = SAMPLE_ROWS) -> list[list[str]]:
    lines = source.head.split("\n", after + most)[after:]
    reader = _split(iter(lines[:-1] or lines), delimiter)  # the last may be cut
    return list(islice(iter(partial(_next_row, reader), None), most))


def _split(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def text_batches(
    source: Source, header: Header, positions: list[int], facts: Facts
) -> Iterator[pl.DataFrame]:
    schema = {**dict.fromkeys(map(str, positions), pl.String), "line": pl.Int64}
    width, pick = len(header.titles), itemgetter(*positions, -1)
    blocks = source.blocks(4 * MIB)
    yield pl.DataFrame(schema=schema)
    for first, block in blocks:
        if (plain := _plain_rows(first, block, header, positions)) is not None:
            yield plain
            continue
        batch = []
        for line, cells, is_ended in _text_rows((first, block), blocks, header, facts):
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
        yield pl.DataFrame(batch, schema, orient="row")


def _plain_rows(first: int, block: str, header: Header, positions: list[int]) -> pl.DataFrame | None:
    """Several times quicker, for a block with no quote in which every row is as wide as the header."""
    if any(character in block for character in '"\r\0'):
        return None
    rows = numbered(first, block).select("line", cells=pl.col("text").str.split(header.delimiter or ","))
    rows = rows.filter(pl.col("line") > header.line)
    if (rows["cells"].list.len() != len(header.titles)).any():
        return None
    return rows.select(*(pl.col("cells").list.get(at).alias(str(at)) for at in positions), "line")


def _text_rows(
    block: tuple[int, str], later: Iterator[tuple[int, str]], header: Header, facts: Facts
) -> Iterator[tuple[int, list[str], bool]]:
    """Each row that begins in the block, with its line and whether that has an ending.

    A quoted cell may span lines, but a quote that is never closed must not swallow the next rows.
    """
    taken: list[tuple[int, str]] = []
    delimiter, width = header.delimiter or ",", len(header.titles)

    def feed() -> Iterator[str]:
        for first, text in chain([block], later):
            for each in enumerate(io.StringIO(text.replace("\r", " ").replace("\0", "")), first):
                if each[0] > header.line:
                    taken.append(each)
                    yield each[1]
            if not taken:
                return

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
