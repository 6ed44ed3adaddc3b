"""The parts of a job's life that its row dates: an approval, its parents, an image pull and a data mount."""

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.tables.table import Table
from waitlens.model.records import Event, Span
from waitlens.model.units import FOREVER

_PREPARATIONS = ("image", "data")
COLUMNS = (
    *("approved_at", "approver"),
    *(f"{stage}_{part}" for stage in _PREPARATIONS for part in ("began_at", "ready_at", "seconds")),
)


def settle_edges(table: Table, times: dict[str, pl.Series]) -> None:
    """The time of an image pull is when it was done, unless it is the moment of the allocation."""
    same = times["image_ready_at"] == times["started_at"]
    if "image_began_at" not in table.mapping and same.sum() > 0.9 * same.count():
        for began, ready in ((f"{stage}_began_at", f"{stage}_ready_at") for stage in _PREPARATIONS):
            if began not in table.mapping:
                table.move(ready, began)
            if ready not in table.mapping and not times[began].count():
                times[began], times[ready] = times[ready], times[began]


def add_stages(facts: Facts, jobs: pl.DataFrame) -> None:
    def add(cause: str, began: pl.Expr, ended: pl.Expr) -> int:
        spans = jobs.select(
            "line", "job_id", "uid", began_at=began, ended_at=ended, cause=pl.lit(cause), firm=True
        )
        facts.add_frame(Span, kept := spans.filter(pl.col("began_at") < pl.col("ended_at")))
        return kept.height

    add("approval", pl.col("submitted_at"), pl.col("approved_at").clip(upper_bound=pl.col("started_at")))
    approvals = jobs.select(
        "line", "job_id", "uid", happened_at="approved_at", kind=pl.lit("approved"), actor="approver"
    )
    facts.add_frame(Event, approvals.drop_nulls("happened_at"))

    def usual_time(stage: str) -> float:
        since_start = pl.coalesce(f"{stage}_began_at", f"{stage}_ready_at") - pl.col("started_at")
        return float(jobs.select(since_start.mean()).item() or 0)

    stages = (
        sorted(_PREPARATIONS, key=usual_time) if all(map(usual_time, _PREPARATIONS)) else list(_PREPARATIONS)
    )
    last = pl.col("started_at")
    for stage, later in zip(stages, (f"{stages[1]}_began_at", "process_at"), strict=True):
        began, ready, seconds = (pl.col(f"{stage}_{part}") for part in ("began_at", "ready_at", "seconds"))
        # With no other end, what follows it up to the first step cannot be told from it.
        ended = pl.coalesce(
            ready,
            began.fill_null(last) + seconds,
            pl.when(began.is_not_null()).then(pl.coalesce(later, "process_at")),
        )
        if add(stage, pl.max_horizontal(pl.coalesce(began, ready - seconds, last), "started_at"), ended):
            facts.provides.add("preparation")
        last = ended.fill_null(last)


def with_gates(jobs: pl.DataFrame) -> pl.DataFrame:
    """Without a time of eligibility, a job waited for its parents if they are all here and it started after them."""
    if not jobs["depends_on"].count():
        return jobs
    ends = jobs.select("submitted_at", parent="job_id", parent_end=pl.col("ended_at").fill_null(FOREVER))
    freed = (
        jobs.select("line", parent="depends_on")
        .explode("parent")
        .drop_nulls()
        .join(ends.sort("submitted_at").unique("parent", keep="last"), "parent", "left")
        .group_by("line")
        .agg(freed_at=pl.when(pl.col("parent_end").null_count() == 0).then(pl.max("parent_end")))
    )
    freed_at, started = pl.col("freed_at"), pl.col("started_at")
    waited = (
        pl.col("eligible_at").is_null()
        & (freed_at > pl.col("submitted_at"))
        & (started.is_null() | (freed_at <= started))
    )
    is_gated = waited | (
        pl.col("depends_on").is_not_null() & (pl.col("eligible_at") > pl.col("submitted_at"))
    )
    return (
        jobs.join(freed, "line", "left", maintain_order="left")
        .with_columns(
            eligible_at=pl.when(waited & (freed_at < FOREVER)).then(freed_at).otherwise("eligible_at"),
            gate_cause=pl.when(is_gated).then(pl.lit("dependency")),
        )
        .drop("freed_at")
    )
