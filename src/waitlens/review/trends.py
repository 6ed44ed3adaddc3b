"""The period's measures over time, in about a hundred steps."""

from datetime import datetime

import polars as pl
from polars import col

from waitlens.review.demand import Demand
from waitlens.review.grid import Grid
from waitlens.review.scope import Data, Scope

_MOST_STEPS = 130
_STEPS = (1, 10, 30, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 2 * 86_400, 7 * 86_400, 28 * 86_400)

# Measure: the time of an attempt that places it, and the aggregate. It is null where no attempt says.
_OF_ATTEMPTS = {
    "submitted_at": {
        "arrivals": "count(*) filter (attempt = 1)",
        "median_wait": "median(started_at - submitted_at)",
        "p90_wait": "quantile_cont((started_at - submitted_at)::double, 0.9)",
    },
    "started_at": {
        "backfill_share": "avg(backfilled::int)",
        "preparation": "avg(process_at - started_at)",
        "startup": "avg(first_step_at - process_at)",
    },
    "ran_until": {
        "preemptions": "count(*) filter (state = 'preempted' or preempted_by is not null)",
        "release": "avg(released_at - ran_until)",
    },
}
_COUNTS = ("arrivals", "preemptions")


def trends(scope: Scope, grid: Grid, supply: pl.DataFrame, demand: Demand) -> Data:
    """`series` has a value per step for each measure that the sources give, and None for the others."""
    step = next((step for step in _STEPS if scope.seen.seconds <= step * _MOST_STEPS), _STEPS[-1])
    midnight = datetime.fromtimestamp(grid.began, scope.store.zone).replace(hour=0, minute=0, second=0)
    origin = int(midnight.timestamp())

    table = (
        _state(scope, grid, supply, demand)
        .with_columns(at=origin + (grid.began + pl.int_range(grid.ticks) * grid.step - origin) // step * step)
        .group_by("at")
        .mean()
        .with_columns(
            utilisation=col("busy") / col("capacity"), fragmentation=1 - col("allocatable") / col("free")
        )
    )
    for time, measures in _OF_ATTEMPTS.items():
        columns = ", ".join(f"({aggregate})::double as {name}" for name, aggregate in measures.items())
        query = f"""
            select $origin + ({time} - $origin) // $step * $step as "at", {columns} from internal.attempts
            where cluster = $cluster and {time} >= $began and {time} < $ended group by 1"""
        table = table.join(scope.frame(query, origin=origin, step=step), on="at", how="full", coalesce=True)
    table = table.sort("at").with_columns(col(*_COUNTS).fill_null(0))
    return {
        "step_seconds": step,
        "at": [scope.time(at) for at in table["at"]],
        "series": {series.name: _values(series) for series in table.drop("at")},
    }


def _state(scope: Scope, grid: Grid, supply: pl.DataFrame, demand: Demand) -> pl.DataFrame:
    unknown = {"none": ["capacity", "free", "allocatable"], "pool": ["allocatable"]}.get(
        scope.site.node_knowledge, []
    )
    return (
        supply.select(
            "capacity",
            "busy",
            "free",
            "allocatable",
            backlog=sum((level["jobs"] for level in demand.values()), grid.zeros()),
            backlog_gpus=sum((level["size"] for level in demand.values()), grid.zeros()),
        )
        .select(pl.when(grid.listed).then(pl.all()))
        .with_columns(pl.lit(None, pl.Float64).alias(name) for name in unknown)
    )


def _values(series: pl.Series) -> list[float | None] | None:
    known = series.set(~series.is_finite().fill_null(False), None).round(3)
    return None if known.null_count() == known.len() else known.to_list()
