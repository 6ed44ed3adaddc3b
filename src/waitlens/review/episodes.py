"""The times when the queue was clearly worse than usual."""

from datetime import datetime
from itertools import groupby
from statistics import fmean, median

from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.units import HOUR, MINUTE
from waitlens.review.state import State
from waitlens.review.triggers import triggers
from waitlens.store.reads.review.triggers import Trigger
from waitlens.store.reads.selection import CauseTime

_MOST = 5
_SMOOTHING = 200  # the backlog is averaged over this part of the period, so that a short lull ends no episode
_LEAST_PEAK, _LEAST_SHARE = 3, 0.05  # jobs; of all queued time


class Episode(Data):
    began_at: datetime
    peak_at: datetime
    ended_at: datetime
    recovered: bool  # False: it lasted to the end of what is known
    peak_jobs: float
    usual_jobs: float
    job_hours: float  # queued beyond the usual
    causes: list[CauseTime]  # of the queued time of the jobs that came meanwhile
    triggers: list[Trigger]


def episodes(state: State, within: Period | None = None) -> list[Episode]:
    """The costliest first. `within` keeps only those that touch a part of the state's period."""
    scope, grid = state.scope, state.grid
    queued = state.queued("jobs", but=("infeasible",))  # which would stay for ever, whatever the cluster did
    if not grid.listed.any():
        return []
    usual, mean = median(queued.filter(grid.listed)), fmean(queued.filter(grid.listed))
    edge, backlog = max(2 * usual, usual + 1, mean), (queued * grid.listed).to_list()
    smooth = (
        (queued * grid.listed)
        .rolling_mean(grid.ticks // _SMOOTHING + 1, min_samples=1, center=True)
        .to_list()
    )

    spans = []
    for is_high, run in groupby(range(grid.ticks), key=lambda tick: smooth[tick] > edge):
        first, *_, last = [*(ticks := list(run)), ticks[-1]]
        while is_high and first and usual < smooth[first - 1] < smooth[first]:  # back to the foot of the rise
            first -= 1
        raised = [tick for tick in range(first, last + 1) if backlog[tick] > usual] if is_high else []
        excess = sum(backlog[tick] - usual for tick in raised)
        if raised and excess >= _LEAST_SHARE * sum(backlog):
            peak = max(raised, key=backlog.__getitem__)
            began, top, ended = (grid.began + tick * grid.step for tick in (raised[0], peak, raised[-1] + 1))
            is_clear = backlog[peak] >= max(1.5 * edge, _LEAST_PEAK) and ended - began >= MINUTE
            if is_clear and (not within or (began < within.ended and ended > within.began)):
                recovered = last + 1 < grid.ticks and grid.listed[last + 1]
                times = (began - grid.step + 1, top, min(ended, scope.ended))
                spans.append((excess * grid.step / HOUR, times, recovered, backlog[peak]))

    found = []
    for hours, (began, top, ended), recovered, jobs in sorted(spans, reverse=True)[:_MOST]:
        causes = scope.during(Period(began, ended)).queued
        rise = Period(began, max(top + 1, began + (ended - began) // 4))
        since, peak_at, until = map(scope.time, (began, top, ended))
        found.append(
            Episode(since, peak_at, until, recovered, jobs, usual, hours, causes, triggers(scope, rise))
        )
    return found
