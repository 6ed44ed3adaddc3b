"""What was queued at each tick, and for which cause."""

import polars as pl
from polars import col

from waitlens.review.grid import Grid
from waitlens.review.scope import Scope

# `limit` stands for a job that would have fitted, had a limit not held it.
_CAUSE = """case when segment = 'admission' and otherwise in ('priority', 'scheduler_latency') then 'limit'
    when segment = 'admission' then 'not_admitted' else cause end"""
_DURING = "s.cluster = $cluster and s.began_at < $ended and s.ended_at > $began"
_QUEUED = "segment in ('admission', 'matching')"
_AMOUNTS = "s.began_at, s.ended_at, 1 as jobs, coalesce(a.{size}, 0) as size"
_STRETCHES = f"from internal.stretches s join internal.attempts a using (attempt_no) where {_DURING}"


def demand(scope: Scope, grid: Grid) -> dict[str, pl.DataFrame]:
    """By cause: the `jobs` that were queued at each tick, and their `size`."""
    own = scope.frame(f"select {_CAUSE} as cause, {_AMOUNTS} {_STRETCHES} and track_no is null and {_QUEUED}")
    changes = pl.concat([grid.changes(own, "cause"), grid.changes(_on_tracks(scope, grid), "cause")])
    by_cause = changes.partition_by("cause", as_dict=True, include_key=False)
    return {str(cause): grid.levels(part) for (cause,), part in by_cause.items()}


def _on_tracks(scope: Scope, grid: Grid) -> pl.DataFrame:
    """Spans of the jobs that share a track, added up per track so that no job's rows are spelled out."""
    riders = grid.changes(
        scope.frame(f"select track_no, {_AMOUNTS} {_STRETCHES} and track_no is not null"), "track_no"
    )
    turns = (
        scope.frame(
            f"select track_no, began_at, ended_at, {_CAUSE} as cause from internal.tracks s where {_DURING}"
        )
        .filter(grid.tick("began_at") < grid.tick("ended_at"))
        .select("track_no", "cause", tick=grid.tick("began_at"))
    )
    return (
        riders.join(turns, on=["track_no", "tick"], how="full", coalesce=True)
        .sort("track_no", "tick")
        .select(
            col("cause").forward_fill().over("track_no").fill_null("unknown"),
            col("jobs", "size").fill_null(0).cum_sum(),
            began_at=grid.began + col("tick") * grid.step,
            ended_at=grid.began + col("tick").shift(-1) * grid.step,
        )
        .filter(col("jobs") > 0)
    )
