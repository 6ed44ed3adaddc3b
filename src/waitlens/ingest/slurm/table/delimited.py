"""Cuts the rows of `-P` and `-p` at their delimiter, and mends those whose values hold it or a line break."""

import csv
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.table.layout import AGAIN, CHATTER, Table
from waitlens.ingest.slurm.table.shapes import ANCHORS, FREE_TEXT, SHAPES, SITE_FREE_TEXT, STEP_ID

_CELL = r"[^|\n]*+"
_ANY_TEXT = r"[^|]*+(?:\|[^|]*+)*?"
_MOST_SPARE_PIPES = 60  # bounds the search for which column holds them
_LONGEST_SCRIPT = 10_000  # lines
_OWN_PIPE = "\x1f"  # stands for a pipe in a value while another delimiter stands as pipes
_SAVED_ROWS = 10_000  # of a frame


def cells(
    table: Table, wanted: Mapping[str, int], blocks: Iterable[pl.DataFrame], facts: Facts
) -> Iterator[pl.DataFrame]:
    if table.is_saved:
        rows, schema = (
            _saved(table, wanted, blocks, facts),
            {"line": pl.Int64, **dict.fromkeys(wanted, pl.String)},
        )
        while batch := list(islice(rows, _SAVED_ROWS)):
            yield pl.DataFrame(batch, schema, orient="row")
    elif (delimiter := table.delimiter or "|") == "|":
        yield from _Piped(table, table.header, wanted).cells(blocks, facts)
    else:
        piped = pl.col("text").str.replace_many([delimiter, "|"], ["|", _OWN_PIPE], leftmost=True)
        cutter = _Piped(table, table.header and table.header.replace(delimiter, "|"), wanted)
        for frame in cutter.cells((block.with_columns(piped) for block in blocks), facts):
            yield frame.with_columns(pl.exclude("line").str.replace_many(["|", _OWN_PIPE], [delimiter, "|"]))


def _saved(
    table: Table, wanted: Mapping[str, int], blocks: Iterable[pl.DataFrame], facts: Facts
) -> Iterator[tuple[int | str, ...]]:
    reader = csv.reader(
        (f"{text}\n" for block in blocks for text in block["text"]), delimiter=table.delimiter or "|"
    )
    number, key = table.first_row, table.names.index(table.id_column or table.names[0])
    for row in reader:
        if not any(row) or re.match(STEP_ID, "".join(row[key : key + 1])):
            facts.skipped += 1
        elif len(row) == len(table.names):
            yield number, *(row[index] for index in wanted.values())
        else:
            facts.reject(
                number, f"the row has {len(row)} fields for {len(table.names)} columns; export it with -P"
            )
        number = table.first_row + reader.line_num


class _Piped:
    """Only a job's row may go on over several lines, and only its columns have shapes that tell where one begins."""

    def __init__(self, table: Table, header: str | None, wanted: Mapping[str, int]) -> None:
        self._names = names = [name.removesuffix(AGAIN) for name in table.names]
        self._header, self._wanted = header, wanted
        self._id = table.names.index(table.id_column) if table.id_column else None
        shapes, free_text = ({}, SITE_FREE_TEXT) if self._id is None else (SHAPES, FREE_TEXT)
        self._likely = self._row({**shapes, **free_text})
        self._possible = self._row({**shapes, **dict.fromkeys(free_text, _ANY_TEXT)})
        anchors = (
            rf"(?:{_CELL}\|){{{at}}}{ANCHORS[name]}(?:\||$)"
            for at, name in enumerate(names)
            if name in ANCHORS
        )
        self._opening = re.compile("" if self._id is None else next(anchors))

    def _row(self, shapes: Mapping[str, str]) -> re.Pattern[str]:
        # Old versions of squeue print a column without a name.
        cells = [shapes.get(name, _CELL) for name in self._names[:-1]]
        cells.append(shapes.get(self._names[-1], _CELL) if self._names[-1] else " *")
        return re.compile(r"\|".join(f"({cell})" for cell in cells))

    def cells(self, blocks: Iterable[pl.DataFrame], facts: Facts) -> Iterator[pl.DataFrame]:
        """The job rows of numbered lines. Steps are counted as skipped, and rows past mending rejected."""
        carried = pl.DataFrame(schema={"line": pl.Int64, "text": pl.String})
        for block in blocks:
            lines = pl.concat([carried, block])
            cut = self._last_opening(lines["text"])  # that row may go on in the next block
            carried = lines.slice(cut)
            yield self._split(lines.head(cut), facts)
        yield self._split(carried, facts)

    def _last_opening(self, texts: pl.Series) -> int:
        from_last = range(len(texts) - 1, max(-1, len(texts) - _LONGEST_SCRIPT), -1)
        return next((index for index in from_last if self._opens(texts[index])), len(texts))

    def _opens(self, text: str) -> bool:
        return bool(self._opening.match(text) or self._read(text))

    def _is_whole(self) -> pl.Expr:
        text = pl.col("text")
        counted = text.str.count_matches("|", literal=True) == len(self._names) - 1
        if self._id is None:
            return counted & ~text.str.contains(CHATTER) & (text != (self._header or ""))
        return counted & text.str.contains(rf"^(?:[^|]*\|){{{self._id}}} *[0-9]")

    def _split(self, lines: pl.DataFrame, facts: Facts) -> pl.DataFrame:
        lines = lines.with_columns(whole=self._is_whole())
        # A whole row can still be the first line of one that goes on below, if it holds a pipe as well.
        plain = lines["whole"] & lines["whole"].shift(-1, fill_value=True)
        is_step = pl.col("text").str.contains(rf"^(?:[^|]*\|){{{self._id}}}[^|.\[]*\.")
        jobs = lines.filter(plain)
        jobs = jobs if self._id is None else jobs.filter(~is_step)
        facts.skipped += int(plain.sum()) - jobs.height
        cells = jobs.select("line", cells=pl.col("text").str.split("|")).select(
            "line", *(pl.col("cells").list.get(index).alias(name) for name, index in self._wanted.items())
        )
        mended = list(self._mend(lines.filter(~plain).iter_rows(), facts))
        return pl.concat([cells, pl.DataFrame(mended, schema=cells.schema, orient="row")])

    def _mend(self, lines: Iterable[tuple[int, str, bool]], facts: Facts) -> Iterator[tuple[int | str, ...]]:
        for number, texts, whole in self._grouped(lines):
            cells, length = ((), 0) if self._is_chatter(texts[0]) else self._first_row(texts)
            if whole and not cells:
                cells, length = texts[0].split("|"), 1
            for offset in range(length, len(texts)):
                self._leave(number + offset, texts[offset], facts)
            if cells and self._id is not None and re.match(STEP_ID, cells[self._id]):
                facts.skipped += length
            elif cells:
                facts.used += length - 1
                yield (number, *(cells[index] for index in self._wanted.values()))

    def _grouped(self, lines: Iterable[tuple[int, str, bool]]) -> Iterator[tuple[int, list[str], bool]]:
        """Each line that opens a row, with those right after it that do not."""
        first, opened_whole = 0, False
        texts: list[str] = []
        for number, text, whole in lines:
            follows = texts and number == first + len(texts) and text != self._header
            if follows and not (whole or self._opens(text)):
                texts.append(text)
                continue
            if texts:
                yield first, texts, opened_whole
            first, texts, opened_whole = number, [text], whole
        if texts:
            yield first, texts, opened_whole

    def _first_row(self, texts: list[str]) -> tuple[Sequence[str], int]:
        """The cells of the row that these lines begin with, and how many lines it takes."""
        pipes = list(accumulate(text.count("|") for text in texts))
        fewest = bisect_left(pipes, len(self._names) - 1) + 1
        ends_in_script = self._names[-1] in ("submitline", "comment")
        for length in dict.fromkeys((len(texts), fewest)):
            cells = self._read("\n".join(texts[:length]))
            if cells and (ends_in_script or "\n" not in cells[-1]):
                return cells, length
        return (), 0

    def _read(self, text: str) -> Sequence[str]:
        if not 0 <= text.count("|") - len(self._names) + 1 <= _MOST_SPARE_PIPES:
            return ()
        if self._id is None and self._names[-1] and text.count("|") == len(self._names):
            text = text.removesuffix("|")
        match = self._likely.fullmatch(text) or self._possible.fullmatch(text)
        return match.groups() if match else ()

    def _is_chatter(self, text: str) -> bool:
        return text == self._header or (
            bool(re.match(CHATTER, text)) and not (self._id is not None and self._opens(text))
        )

    def _leave(self, number: int, text: str, facts: Facts) -> None:
        if self._is_chatter(text):
            facts.skipped += 1
            return
        found, expected = text.count("|") + 1, len(self._names)
        fault = "was cut short" if found < expected else "does not match the columns"
        facts.reject(number, f"the row {fault} ({found} fields for {expected} columns); export it again")
