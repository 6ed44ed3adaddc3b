"""The period's measures over time: in about a hundred steps, and week by week."""

from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

import polars as pl
from polars import col

from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.units import DAY, HOUR, WEEK
from waitlens.review.coverage import When
from waitlens.review.state import State
from waitlens.review.waits import Waits, totals
from waitlens.store.reads.review.state import BY_STEP

_MOST_STEPS, _MOST_WEEKS = 130, 54
_FULL_WEEK = 0.25  # of the usual number of jobs
_STEPS = (1, 10, 30, 60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, WEEK, 4 * WEEK)
_UNKNOWN = {"none": ["capacity", "free", "allocatable"], "pool": ["allocatable"]}


class Trends(Data):
    step_seconds: int
    at: list[datetime]
    series: dict[str, list[float | None] | None]  # None for a measure that the sources do not give


class Week(Waits, When):
    pass


def by_tick(state: State) -> pl.DataFrame:
    """The time `at`, and the cluster's state then. It is null where the sources do not list every job."""
    grid, unknown = state.grid, _UNKNOWN.get(state.scope.site.node_knowledge, [])
    return (
        state.supply.select(
            "capacity",
            "busy",
            "free",
            "allocatable",
            backlog=state.queued("jobs"),
            backlog_gpus=state.queued("size"),
        )
        .select(pl.when(grid.listed).then(pl.all()))
        .with_columns(
            *(pl.lit(None, pl.Float64).alias(name) for name in unknown),
            at=grid.began + pl.int_range(grid.ticks) * grid.step,
        )
    )


def trends(state: State) -> Trends:
    scope = state.scope
    step = next((step for step in _STEPS if scope.seconds <= step * _MOST_STEPS), _STEPS[-1])
    origin = int(_midnight(scope).timestamp())
    table = (
        by_tick(state)
        .group_by(at=origin + (col("at") - origin) // step * step)
        .agg(pl.exclude("at").mean())
        .with_columns(
            utilisation=col("busy") / col("capacity"), fragmentation=1 - col("allocatable") / col("free")
        )
    )
    for query in BY_STEP:
        table = table.join(scope.frame(query, origin=origin, step=step), on="at", how="full", coalesce=True)
    table = table.sort("at").with_columns(col("arrivals", "preemptions").fill_null(0))
    values = table.drop("at").cast(pl.Float64).select(pl.when(pl.all().is_finite()).then(pl.all()).round(3))
    series = {each.name: each.to_list() if each.count() else None for each in values}
    return Trends(step, [scope.time(at) for at in table["at"]], series)


def weeks(scope: Scope) -> list[Week]:
    """From Monday to Monday, for a period of two weeks to a year."""
    if not 2 * WEEK <= scope.seconds <= _MOST_WEEKS * WEEK:
        return []
    monday = _midnight(scope) - timedelta(days=_midnight(scope).weekday())
    mondays = (int((monday + timedelta(weeks=n)).timestamp()) for n in range(1, _MOST_WEEKS + 2))
    bounds = [scope.began, *(at for at in mondays if at < scope.ended), scope.ended]
    return [
        Week(scope.time(began), scope.time(ended), **vars(waits))
        for began, ended in pairwise(bounds)
        if (waits := totals(scope.during(Period(began, ended)))).jobs
    ]


def worst_week(found: list[Week]) -> Week:
    """By total wait. An export's first weeks may list only the few jobs that waited long enough to be in it."""
    usual = median(week.jobs for week in found)
    return max(
        (week for week in found if week.jobs >= _FULL_WEEK * usual),
        key=lambda week: (week.wait.mean or 0) * week.started,
    )


def _midnight(scope: Scope) -> datetime:
    return scope.time(scope.began).replace(hour=0, minute=0, second=0)
