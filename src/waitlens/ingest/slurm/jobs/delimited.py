"""Cuts the rows of `sacct -P` and `-p` into cells. sacct escapes nothing, so odd rows are mended by shape."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.jobs.columns import ANCHORS, FREE_TEXT, SHAPES, STEP_ID, USED
from waitlens.ingest.source import Source

_BLOCK = 2 * 2**20  # larger buffers are not reused, and cost a page fault per page
_CELL = r"[^|\n]*+"
_ANY_TEXT = r"[^|]*+(?:\|[^|]*+)*?"
_MOST_SPARE_PIPES = 60  # bounds the search for which column holds them
_LONGEST_SCRIPT = 10_000  # lines
_CHATTER = r"^(?:[\s|]*$|#|sacct: )"


def numbered(source: Source, first_row: int, facts: Facts) -> Iterator[pl.DataFrame]:
    """Blocks of `line` and `text`. The lines before `first_row` are counted as skipped."""
    facts.skipped += first_row - 1
    for number, block in source.blocks(_BLOCK):
        texts = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
        lines = texts.to_frame().with_row_index("line", number).cast({"line": pl.Int64})
        yield lines.filter(pl.col("line") >= first_row)


class Delimited:
    """One file's columns. A trailing `|` is a last column without a name."""

    def __init__(self, names: Sequence[str], header: str | None, wanted: Sequence[str] = USED) -> None:
        self._names = names
        self._header = header
        self._wanted = {name: names.index(name) for name in wanted if name in names}
        self._id = next(names.index(name) for name in ("jobid", "jobidraw") if name in names)
        self._likely = self._row(FREE_TEXT)
        self._possible = self._row(dict.fromkeys(FREE_TEXT, _ANY_TEXT))
        anchor = next(index for index, name in enumerate(names) if name in ANCHORS)
        self._opening = re.compile(rf"(?:{_CELL}\|){{{anchor}}}{ANCHORS[names[anchor]]}(?:\||$)")

    def _row(self, free_text: dict[str, str]) -> re.Pattern[str]:
        shapes = (free_text.get(name) or SHAPES.get(name, _CELL) if name else "" for name in self._names)
        return re.compile(r"\|".join(f"({shape})" for shape in shapes))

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
        return counted & text.str.contains(rf"^(?:[^|]*\|){{{self._id}}} *[0-9]")

    def _split(self, lines: pl.DataFrame, facts: Facts) -> pl.DataFrame:
        lines = lines.with_columns(whole=self._is_whole())
        # A whole row can still be the first line of one that goes on below, if it holds a pipe as well.
        plain = lines["whole"] & lines["whole"].shift(-1, fill_value=True)
        is_step = pl.col("text").str.contains(rf"^(?:[^|]*\|){{{self._id}}}[^|.\[]*\.")
        jobs = lines.filter(plain).filter(~is_step)
        facts.skipped += int(plain.sum()) - jobs.height
        cells = jobs.select("line", cells=pl.col("text").str.split("|")).select(
            "line", *(pl.col("cells").list.get(index).alias(name) for name, index in self._wanted.items())
        )
        mended = list(self._mend(lines.filter(~plain).iter_rows(), facts))
        return pl.concat([cells, pl.DataFrame(mended, schema=cells.schema, orient="row")])

    def _mend(self, lines: Iterable[tuple[int, str, bool]], facts: Facts) -> Iterator[tuple[int | str, ...]]:
        for number, texts, whole in self._grouped(lines):
            cells, length = self._first_row(texts)
            if whole and not cells:
                cells, length = texts[0].split("|"), 1
            for offset in range(length, len(texts)):
                self._leave(number + offset, texts[offset], facts)
            if cells and STEP_ID.match(cells[self._id]):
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
        match = self._likely.fullmatch(text) or self._possible.fullmatch(text)
        return match.groups() if match else ()

    def _leave(self, number: int, text: str, facts: Facts) -> None:
        if text == self._header or re.match(_CHATTER, text):
            facts.skipped += 1
            return
        found, expected = text.count("|") + 1, len(self._names)
        fault = "was cut short" if found < expected else "does not match the columns"
        facts.reject(number, f"the row {fault} ({found} fields for {expected} columns); export it again")
