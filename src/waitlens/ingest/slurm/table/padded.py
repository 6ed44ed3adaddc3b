"""Cuts rows whose columns are padded with spaces: under a ruler as sacct prints them, or under bare headings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.table.layout import CHATTER, Table
from waitlens.ingest.slurm.table.shapes import STEP_ID

_WORD = re.compile(r"(?<!\S)\(.*\)(?=\s*$)|\S+")  # a reason in brackets may hold spaces
_JOB_ID = re.compile(r"(?<!\S)[0-9]+(?:[_+]\S+)?(?!\S)")
# squeue and sprio cut these at their column's width, and leave no mark.
_CUT_SILENTLY = ("jobname", "user", "partition", "account", "qos", "tres_alloc", "reqgres", "constraints")
_SPACED = ("jobname", "reason", "nodelist(reason)", "comment", "submit", "eligible", "start", "end")

col = pl.col


def cells(
    table: Table, wanted: Mapping[str, int], blocks: Iterable[pl.DataFrame], facts: Facts
) -> Iterator[pl.DataFrame]:
    for block in blocks:
        lines = block.filter(~col("text").str.contains(CHATTER), col("text") != (table.header or ""))
        facts.skipped += block.height - lines.height
        yield _under_ruler(table, wanted, lines, facts) if table.ruler else _Headings(table).cut(lines, facts)


def _under_ruler(table: Table, wanted: Mapping[str, int], lines: pl.DataFrame, facts: Facts) -> pl.DataFrame:
    spans = [dashes.span() for dashes in re.finditer("-+", table.ruler or "")]
    slices = {
        name: col("text").str.slice(spans[at][0], spans[at][1] - spans[at][0]) for name, at in wanted.items()
    }
    rows = lines.select("line", *(cell.str.strip_chars_end().alias(name) for name, cell in slices.items()))
    if not table.id_column:
        return rows
    rows = rows.with_columns(col(list(wanted)).str.strip_chars())
    # A step whose id was cut before its dot still has no user, partition or QOS.
    signs = [col(name) == "" for name in ("user", "partition") if name in wanted]
    signs += [col("jobname").is_in(["batch", "extern"])] if "jobname" in wanted else []
    signs += [col("jobidraw").str.contains(".", literal=True)] if "jobidraw" in wanted else []
    job_id = col(table.id_column)
    jobs = rows.filter(
        ~(job_id.str.contains(STEP_ID) | job_id.str.ends_with("+") & pl.any_horizontal(False, *signs))
    )
    facts.skipped += rows.height - jobs.height
    return jobs


class _Headings:
    """A value may be empty, hold spaces, touch the next or push it aside, so no one rule cuts every row."""

    def __init__(self, table: Table) -> None:
        self._table, self._names = table, table.names
        self._header = header = table.header or ""
        self._spans = [heading.span() for heading in re.finditer(r"\S+", header)]
        is_padded = "  " in header
        padded = re.findall(r" *\S+" if header.startswith(" ") else r"\S+ *", header)
        self._widths = [len(heading) - 1 if is_padded else None for heading in padded]

    def cut(self, lines: pl.DataFrame, facts: Facts) -> pl.DataFrame:
        rows = []
        for number, line in lines.iter_rows():
            if self._table.id_column and not _JOB_ID.search(line):  # such as a prompt
                facts.skipped += 1
            elif (texts := self._at_offsets(line) or self._by_words(line)) and self._is_row(texts):
                rows.append((number, *texts))
            else:
                facts.reject(number, "the row does not match the headings; it may have been cut short")
        return pl.DataFrame(rows, {"line": pl.Int64, **dict.fromkeys(self._names, pl.String)}, orient="row")

    def _is_row(self, texts: list[str | None]) -> bool:
        key = self._table.id_column
        is_job = not key or re.match("[0-9]", texts[self._names.index(key)] or "")
        return bool(is_job) and 2 * texts.count(None) <= len(texts)

    def _at_offsets(self, line: str) -> list[str | None] | None:
        """As `squeue -O` prints: a value begins under its heading, and touches the next if it fills its column."""
        starts = [start for start, _ in self._spans]
        texts = [line[start:end] for start, end in pairwise([*starts, max(len(line), starts[-1])])]
        is_aligned = all(text[:1] != " " or not text.strip() for text in texts) and all(
            not line[start - 1 : start].strip() or self._header[start - 2] == " " for start in starts[1:]
        )
        has_two = (
            " " in text.strip() and name not in _SPACED for name, text in zip(self._names, texts, strict=True)
        )
        if starts[0] or "  " not in self._header or not is_aligned or any(has_two):
            return None
        widths = [end - start for start, end in pairwise(starts)]
        return self._marked([text.strip() or None for text in texts], [*widths, None])

    def _by_words(self, line: str) -> list[str | None] | None:
        words = list(_WORD.finditer(line))
        texts: list[str | None] = [word[0] for word in words]
        if (spare := len(words) - len(self._names)) < 0:
            texts = [None] * len(self._names)
            for word in words:
                gaps = [max(start - word.end(), word.start() - end) for start, end in self._spans]
                nearest = gaps.index(min(gaps))
                texts[nearest] = f"{texts[nearest] or ''} {word[0]}".lstrip()
        elif spare:
            free = next(
                (self._names.index(name) for name in ("jobname", "reason") if name in self._names), None
            )
            if free is None and not self._table.id_column:
                return None
            free = len(self._names) - 1 if free is None else free
            texts[free : free + spare + 1] = [" ".join(word[0] for word in words[free : free + spare + 1])]
        return self._marked(texts, self._widths)

    def _marked(self, texts: list[str | None], widths: list[int | None]) -> list[str | None]:
        if not self._table.id_column:
            return texts
        return [
            f"{text}+" if text and name in _CUT_SILENTLY and len(text) == width else text
            for name, text, width in zip(self._names, texts, widths, strict=True)
        ]
