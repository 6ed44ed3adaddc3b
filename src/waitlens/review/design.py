"""What the design of queues and quotas can start from: the workload's profile, and where and when it presses."""

from itertools import accumulate
from math import ceil

import polars as pl
from polars import col

from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.units import DAY, HOUR, MINUTE, WEEK
from waitlens.review.state import State
from waitlens.review.trends import by_tick
from waitlens.store.reads.review.state import HELD_BY_TENANT, PoolLoad, QueueLoad, RunBand

RUNS = (10 * MINUTE, 30 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, DAY, 3 * DAY)
# A short queue takes at most this share of the use, for this share of the jobs.
_SHORT_USE, _SHORT_JOBS = 0.05, 0.25


class ShortQueue(Data):
    up_to: int  # seconds of run time
    job_share: float
    use_share: float


class ProposedQuota(Data):
    name: str
    guarantee: int  # what it held for half of the time
    cap: int  # what it stayed within for 95% of the time


class HourLoad(Data):
    weekday: int  # 1 is Monday
    hour: int
    backlog: float
    utilisation: float | None


class Design(Data):
    run_times: list[RunBand]
    short_queue: ShortQueue | None
    quotas: list[ProposedQuota]  # these and the hours need a week
    queues: list[QueueLoad]
    pools: list[PoolLoad]
    hours: list[HourLoad]


def design(state: State) -> Design:
    scope, parts = state.scope, state.scope.covered("jobs")
    runs, is_long = scope.all(RunBand, bounds=RUNS), sum(part.seconds for part in parts) >= WEEK
    listed = (
        scope.during(Period(min(part.began for part in parts), max(part.ended for part in parts)))
        if parts
        else None
    )
    return Design(
        runs,
        _short_queue(runs),
        _quotas(scope) if is_long else [],
        listed.all(QueueLoad) if listed else [],
        listed.all(PoolLoad) if listed and scope.site.node_knowledge != "pool" else [],
        _hours(state) if is_long else [],
    )


def _short_queue(runs: list[RunBand]) -> ShortQueue | None:
    so_far = zip(
        runs,
        accumulate(run.job_share for run in runs),
        accumulate(run.use_share or 0 for run in runs),
        strict=True,
    )
    fitting = [
        ShortQueue(run.up_to, jobs, use)
        for run, jobs, use in so_far
        if run.up_to and 0 < use <= _SHORT_USE and jobs >= _SHORT_JOBS
    ]
    return fitting[-1] if fitting else None


def _quotas(scope: Scope) -> list[ProposedQuota]:
    grid, found = scope.grid, []
    changes = grid.changes(scope.frame(HELD_BY_TENANT), "tenant")
    for (name,), part in changes.partition_by("tenant", as_dict=True, include_key=False).items():
        held = grid.levels(part)["held"].filter(grid.listed)
        found.append(ProposedQuota(name, *(ceil(held.quantile(share) or 0) for share in (0.5, 0.95))))
    return sorted((each for each in found if each.cap), key=lambda each: (-each.cap, each.name))


def _hours(state: State) -> list[HourLoad]:
    ticks = by_tick(state).drop_nulls("backlog")
    times = [state.scope.time(at) for at in ticks["at"]]
    table = (
        ticks.with_columns(
            weekday=pl.Series(at.isoweekday() for at in times), hour=pl.Series(at.hour for at in times)
        )
        .group_by("weekday", "hour")
        .agg(col("backlog").mean(), utilisation=col("busy").mean() / col("capacity").mean().replace(0, None))
    )
    return [HourLoad(**row) for row in table.sort("weekday", "hour").to_dicts()]
