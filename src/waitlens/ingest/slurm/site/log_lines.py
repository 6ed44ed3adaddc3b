"""The lines of a daemon's log, dated in bulk: a log has millions, and few of them matter."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

import polars as pl

from waitlens.ingest.clock import instants
from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import numbered
from waitlens.ingest.source import Source
from waitlens.model.units import DAY, HOUR

# The daemon's own prefix, or that of journalctl -o short-iso and rsyslog.
_PREFIX = (
    r"^\[?(?P<local>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(?P<offset>Z|[+-]\d\d:?\d\d)?"
    r"(?: (?P<host>\S+) slurm\w+(?:\[\d+\])?: (?:slurm\w+: )?|[^\[\]]*\] ?)"
)
# What syslog, plain journalctl and LogTimeFormat=short write instead.
_YEARLESS = r"^(?P<bracket>\[?)(?P<time>[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d)"
_STAMPED = re.compile(rf"{_PREFIX}|{_YEARLESS}(?:\]| \S+ slurm)")
_SLUID = r" SLUID=\w+"  # follows a job's id from 25.11
_BLOCK_BYTES = 8 * 2**20

# A cheap hint that a line is worth a closer look, its pattern, and what to do with the Line and the groups.
LineRule = tuple[str, str, Callable[..., None]]


class Line(NamedTuple):
    number: int
    at: int


def is_log(source: Source, daemon: str, telling: re.Pattern[str]) -> bool:
    """Whether it is stamped like a Slurm log, and is named after this daemon or says what only that says."""
    lines = [line for line in source.first_lines(50) if line.strip()]
    stamped = 2 * sum(1 for line in lines if _STAMPED.match(line)) > len(lines)
    named = re.search(rf"\b{daemon}(?![a-z])", source.name) or f" {daemon}[" in source.head
    return stamped and bool(named or telling.search(source.head))


def dated_lines(source: Source, facts: Facts, wanted: list[str]) -> Iterator[pl.DataFrame]:
    """Frames of line, at, host and text, for the lines that hold one of `wanted`.

    Every line is counted as skipped; the caller moves those that it uses.
    """
    furthest, written_by = 0, _written_by(source, facts)
    for first, block in source.blocks(_BLOCK_BYTES):
        frame = numbered(first, block)
        if written_by:
            frame = _with_year(frame, written_by)
        local = pl.col("text").str.strip_prefix("[").str.head(19)
        frame = frame.with_columns(
            local=local.str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False).dt.epoch("s"),
            wanted=pl.col("text").str.contains_any(wanted),
        )
        facts.skipped += frame.height
        for line in frame.filter("wanted", pl.col("local").is_null())["line"]:
            facts.reject_skipped(
                line, "the line does not begin with a time like [2026-12-25T05:33:49]. Copy it again"
            )
        frame = frame.drop_nulls("local").with_columns(furthest=pl.col("local").cum_max().clip(furthest))
        if frame.is_empty():
            continue
        furthest = frame["furthest"][-1]
        ends = (pl.col("local") == pl.col("local").min()) | (pl.col("local") == pl.col("local").max())
        frame = _dated(frame.filter(pl.col("wanted") | ends), source)
        facts.cover_from(frame.select(pl.min("at")).item())
        facts.saw_all(frame["at"])
        yield frame.filter("wanted").select("line", "at", "host", "text")


def _written_by(source: Source, facts: Facts) -> datetime | None:
    """For a log whose times have no year: a moment shortly after its last line."""
    if not re.search(_YEARLESS, source.head, re.MULTILINE):
        return None
    taken = source.options.as_of or int(source.path.stat().st_mtime)
    end = datetime.fromtimestamp(taken + DAY, source.options.zone).replace(tzinfo=None)
    if not source.options.as_of:
        facts.remarks.append(
            f"Its times have no year, and are taken to lie in the year before {end:%Y-%m-%d}; --as-of changes that."
        )
    return end


def _with_year(frame: pl.DataFrame, end: datetime) -> pl.DataFrame:
    text = pl.col("text")
    written = text.str.extract(_YEARLESS, 2)
    this, last = (
        (f"{year} " + written).str.to_datetime("%Y %b %e %H:%M:%S", strict=False)
        for year in (end.year, end.year - 1)
    )
    time = pl.when(this <= end).then(this).otherwise(last).dt.strftime("%Y-%m-%dT%H:%M:%S")
    return frame.with_columns(text=(time + text.str.replace(_YEARLESS, "")).fill_null(text))


def _dated(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    early, late = instants(frame["local"], source.options.zone)
    # When the clocks go back, the log shows it by going back too.
    repeated = pl.col("local") < pl.col("furthest") - 60
    by_zone = pl.when(repeated).then(late).otherwise(early)
    prefix = pl.col("text").str.extract_groups(_PREFIX).struct
    frame = frame.with_columns(prefix.field("offset", "host"), text=pl.col("text").str.replace(_PREFIX, ""))
    frame = frame.with_columns(pl.col("text").str.replace_all(_SLUID, ""))
    written = {text: _written_offset(text) for text in frame["offset"].drop_nulls().unique()}
    offset = pl.col("offset").replace_strict(written, default=None, return_dtype=pl.Int64)
    return frame.with_columns(at=pl.coalesce(pl.col("local") - offset, by_zone))


def _written_offset(text: str) -> int:
    return 0 if text == "Z" else int(f"{text[0]}1") * (int(text[1:3]) * HOUR + int(text[-2:]) * 60)
