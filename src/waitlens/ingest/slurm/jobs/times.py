"""The times of each row, in order, as epoch seconds."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

import polars as pl

from waitlens.ingest import clock
from waitlens.ingest.distinct import LOST, each_distinct
from waitlens.ingest.manifest import stamp_of
from waitlens.ingest.slurm import durations, time_format
from waitlens.ingest.slurm.hostlist import NO_NODES
from waitlens.ingest.slurm.jobs.columns import TIMES
from waitlens.ingest.source import Source
from waitlens.model.vocabulary import OPEN_STATES

_NOT_YET = ["Unknown", "unknown", "None", "N/A", "NONE", "0", "4294967294", "4294967295"]
_SAME_MOMENT = 2  # seconds by which Eligible may trail Submit with nothing in its way
_DATE_LINE = re.compile(r"^ *(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) *$", re.MULTILINE)

submit, eligible, start, end = map(pl.col, TIMES)


def with_times(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Also gives `never_eligible`, and `backwards` where the job seems to start or end before it began."""
    rows = rows.with_columns(
        timelimit=_seconds(rows["timelimit"]).fill_null(
            rows["timelimitraw"].cast(pl.Int64, strict=False) * 60
        ),
        suspended=_seconds(rows["suspended"]),
        planned=_seconds_where(rows, "planned", pl.col("state").fill_null("pending") == "pending"),
        never_eligible=eligible.is_in(_NOT_YET).fill_null(False),
        seen=clock.readings(rows["seen"], source.options.zone)[0],
        has_start=start.is_not_null(),
        ages=pl.when(pl.col("accruing").is_in(_NOT_YET) & ~eligible.is_in(_NOT_YET)).then(False),
    )
    for name in TIMES:
        rows = _read(rows, name, source)
    elapsed = _seconds_where(rows, "elapsed", ~_is_plainly_over().fill_null(False))
    rows = _fill_in(
        rows.with_columns(elapsed=elapsed.fill_null(rows["elapsedraw"].cast(pl.Int64, strict=False)))
    )
    if any((rows[name] != rows[f"{name}_late"]).any() for name in TIMES):
        rows = _choose_readings(rows)
    return _in_order(rows.drop(f"{name}_late" for name in TIMES))


def _seconds(texts: pl.Series) -> pl.Series:
    """Null for no limit, and for a value that is no duration: none of these decides a wait."""
    return each_distinct(texts, durations.seconds, int)


def _seconds_where(rows: pl.DataFrame, name: str, is_needed: pl.Expr) -> pl.Series:
    """For a column in which nearly every value differs."""
    return _seconds(rows.select(pl.when(is_needed).then(name)).to_series())


def _is_plainly_over() -> pl.Expr:
    """Its start and end say all that Elapsed could."""
    has_one_reading = (start == pl.col("start_late")) & (end == pl.col("end_late"))
    return has_one_reading & (start <= end) & ~pl.col("state").is_in(OPEN_STATES)


def _read(rows: pl.DataFrame, name: str, source: Source) -> pl.DataFrame:
    texts = rows.select(pl.when(~pl.col(name).is_in(_NOT_YET)).then(name)).to_series()
    early, late = clock.readings(texts, source.options.zone)
    if early.null_count() > texts.null_count():
        first, last = time_format.readings(texts.set(early.is_not_null(), None), source)
        early, late = early.fill_null(first), late.fill_null(last)
    unreadable = early.is_null() if name == "submit" else early.is_null() & texts.is_not_null()
    fault = f"{name.title()} is not a time like 2026-01-31T09:00:00; export with SLURM_TIME_FORMAT=standard"
    rows, faults = (
        rows.with_columns(early.alias(name), late.alias(f"{name}_late")),
        pl.when(unreadable).then(pl.lit(fault)),
    )
    if name in ("submit", "start"):
        return rows.with_columns(problem=pl.coalesce("problem", faults))
    return rows.with_columns(faults.alias(f"{LOST}{name}")) if unreadable.any() else rows


def _lasted() -> pl.Expr:
    return pl.col("elapsed") + pl.col("suspended").fill_null(0)


def _fill_in(rows: pl.DataFrame) -> pl.DataFrame:
    """An export may leave out Start or End and have Elapsed."""
    is_over = ~pl.col("state").is_in(OPEN_STATES)
    for late in ("", "_late"):
        began, ended = pl.col(f"start{late}"), pl.col(f"end{late}")
        rows = rows.with_columns(
            pl.when("has_start").then(began).otherwise(ended - _lasted()).alias(f"start{late}"),
            pl.coalesce(ended, pl.when(is_over).then(began + _lasted())).alias(f"end{late}"),
        )
    return rows


def _choose_readings(rows: pl.DataFrame) -> pl.DataFrame:
    """In the hour that repeats, takes the readings that keep the times in order and agree with Elapsed."""
    for index, name in enumerate(TIMES[1:], 1):
        too_early = pl.col(name) < pl.max_horizontal(TIMES[:index])
        rows = rows.with_columns(_late_if(name, too_early))
    rows = rows.with_columns(
        _late_if("end", (end - start != _lasted()) & (pl.col("end_late") - start == _lasted()))
    )
    rows = rows.with_columns(_late_if("start", end - pl.col("start_late") == _lasted()))
    # Most waits are short, so of two readings the one nearer to what follows is likelier.
    for name, following in reversed(list(pairwise(TIMES[:3]))):
        rows = rows.with_columns(_late_if(name, pl.col(f"{name}_late") <= pl.coalesce(following, start, end)))
    return rows


def _late_if(name: str, condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(f"{name}_late").otherwise(name).alias(name)


def _in_order(rows: pl.DataFrame) -> pl.DataFrame:
    state = pl.col("state")
    # Start is a forecast while a job is pending, and a copy of End if it was cancelled then.
    no_sign_of_nodes = pl.col("nodelist").is_null() & pl.col("alloctres").is_null()
    never_ran = (
        (state == "pending")
        | (pl.col("nodelist") == NO_NODES)
        | ((state == "cancelled") & (start == end) & no_sign_of_nodes)
    ).fill_null(False)
    is_live = state.is_in(OPEN_STATES).fill_null(False)
    rows = rows.with_columns(
        pl.when(~never_ran).then(start),
        pl.when(~is_live).then(end),
        expected_at=pl.when((state == "pending") & (start > submit)).then(start),
    )
    rows = rows.with_columns(
        backwards=((start < submit) | (end < pl.coalesce(start, submit))).fill_null(False),
        submit=pl.when(submit.is_not_null()).then(pl.min_horizontal(submit, pl.coalesce(start, end))),
        end=pl.when(end < start).then(start + _lasted().fill_null(0)).otherwise(end),
    )
    return rows.with_columns(
        eligible=pl.when(eligible <= submit + _SAME_MOMENT)
        .then(submit)
        .when(eligible > start)
        .then(start)
        .otherwise(eligible),
        never_eligible=pl.col("never_eligible") & start.is_null(),
        ages=pl.when((state == "pending") & (eligible <= pl.col("seen"))).then("ages"),
        state=pl.coalesce(state, _state_from_times()),
    )


def _state_from_times() -> pl.Expr:
    if_over = pl.when(start.is_null()).then(pl.lit("cancelled")).otherwise(pl.lit("completed"))
    if_not = pl.when(start.is_null()).then(pl.lit("pending")).otherwise(pl.lit("running"))
    return pl.when(end.is_null()).then(if_not).otherwise(if_over)


def taken_at(source: Source) -> int | None:
    """A live listing holds no time of its own, but for the line that `squeue -l` puts first."""
    if first := _DATE_LINE.search(source.head, 0, 1000):
        with suppress(ValueError):
            written = datetime.strptime(first[1], "%a %b %d %H:%M:%S %Y")
            return int(written.replace(tzinfo=source.options.zone).timestamp())
    stamp = stamp_of(source.path)
    return stamp.taken_at if stamp else source.options.as_of


def clock_reading() -> pl.Expr:
    """When a row was printed, where a running job's Elapsed or a waiting job's Planned tells."""
    state = pl.col("state")
    return pl.coalesce(
        pl.when(state.is_in(["running", "suspended"]) & (_lasted() > 0)).then(start + _lasted()),
        pl.when((state == "pending") & (pl.col("planned") > 0)).then(eligible + pl.col("planned")),
    )
