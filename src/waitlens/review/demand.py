"""What was queued at each tick, where, and for which cause."""

import polars as pl
from polars import col

from waitlens.review.grid import Grid
from waitlens.review.islands import Islands
from waitlens.review.scope import Scope

Demand = dict[tuple[int, str], pl.DataFrame]  # by island and cause: the `jobs` at each tick, and their `size`

# `limit` stands for a job that would have fitted, had a limit not held it.
_CAUSE = """case when segment = 'admission' and otherwise in ('priority', 'scheduler_latency') then 'limit'
    when segment = 'admission' then 'not_admitted' else cause end as cause"""
_DURING = "s.cluster = $cluster and s.began_at < $ended and s.ended_at > $began"
_SPANS = f"""pool_no, s.began_at, s.ended_at, 1 as jobs, coalesce(a.{{size}}, 0) as size
    from internal.stretches s join internal.attempts a using (attempt_no) where {_DURING}"""


def demand(scope: Scope, grid: Grid, islands: Islands) -> Demand:
    def spans(query: str) -> pl.DataFrame:
        return scope.frame(query).with_columns(island=islands.by_pool()).drop("pool_no")

    own = spans(f"select {_CAUSE}, {_SPANS} and track_no is null and segment in ('admission', 'matching')")
    shared = _by_cause(scope, grid, spans(f"select track_no, {_SPANS} and track_no is not null"))
    changes = pl.concat([grid.changes(part, "island", "cause") for part in (own, shared)])
    parts = changes.partition_by("island", "cause", as_dict=True, include_key=False)
    return {(island, cause): grid.levels(part) for (island, cause), part in parts.items()}


def _by_cause(scope: Scope, grid: Grid, riders: pl.DataFrame) -> pl.DataFrame:
    """The jobs on a track are added up before they meet its causes, so that no job's rows are spelled out."""
    turns = (
        scope.frame(f"select track_no, began_at, ended_at, {_CAUSE} from internal.tracks s where {_DURING}")
        .filter(grid.tick("began_at") < grid.tick("ended_at"))
        .select("track_no", "cause", tick=grid.tick("began_at"))
        .join(riders.select("track_no", "island").unique(), on="track_no")
    )
    keys = ["track_no", "island", "tick"]
    # Every track ends with no jobs, so the running sums need no restart.
    return (
        grid.changes(riders, "track_no", "island")
        .join(turns, on=keys, how="full", coalesce=True)
        .sort(keys)
        .select(
            "island",
            col("cause").forward_fill().over("track_no").fill_null("unknown"),
            col("jobs", "size").fill_null(0).cum_sum(),
            began_at=grid.began + col("tick") * grid.step,
            ended_at=grid.began + col("tick").shift(-1) * grid.step,
        )
        .filter(col("jobs") > 0)
    )
