"""What changed as waits rose. Each must be large enough to matter, or show in the causes of those waits."""

from collections.abc import Iterator

from waitlens.findings.scope import Scope
from waitlens.model.period import Period
from waitlens.model.units import DAY, WEEK
from waitlens.review.changes import Change, changes
from waitlens.store.reads.review.jobs import Delay
from waitlens.store.reads.review.triggers import Burst, LargeJob, NodesOut, Reserved, Trigger

_NOTABLE = 0.1  # of the cluster, or of the queued time
_LARGE = 0.2  # of the cluster
_BURST, _NARROW_BURST = 1.25, 2  # times the usual: of the work for a pool, and of anything else
_FEWEST_JOBS = 5
_MOST_TURNS = 4  # on each side
_SLOWER, _LEAST_DELAY = 3, 45


class RuleChange(Trigger):
    change: Change


class Slowdown(Trigger):
    segment: str  # preparation or release
    median: float
    usual: float


def triggers(usual: Scope, rise: Period) -> list[Trigger]:
    """In order of time. `usual` is a longer time around the rise."""
    scope = usual.during(rise)
    since = scope.began - scope.seconds // 2  # the queue takes a while to show a change
    total = scope.installed(scope.began)
    queued = max(scope.queued_seconds, 1)
    outages = scope.all(NodesOut, since=since)
    out = sum(each.size for each in outages)
    matters = out >= _NOTABLE * total > 0 or scope.share_of_queued("node_unavailable") >= _NOTABLE
    found: list[Trigger] = [
        *(each for each in outages if each.nodes and matters and each.size >= _NOTABLE * out),
        *(each for each in outages if not each.nodes and scope.share_of_queued("policy") >= _NOTABLE),
        *(each for each in scope.all(Reserved, since=since) if each.seconds >= _NOTABLE * queued),
        *(scope.all(LargeJob, since=since, least=_LARGE * total) if total else ()),
        *(RuleChange(change.at, change) for change in changes(scope.during(Period(since, scope.ended)))),
        *(_burst(scope, usual) or _burst(usual.during(Period(since, scope.ended)), usual)),
        *_slowdowns(scope, usual),
    ]
    return sorted(found, key=lambda trigger: trigger.at)


def like_times(scope: Scope, within: Scope) -> tuple[int, list[int]]:
    """A cycle, and the turns of it in which the sources list every job at the scope's time, the nearest first.

    Arrivals follow the week and the day, so those cycles come before that of the period's own length.
    """
    listed = within.covered("jobs")
    for cycle in (WEEK, DAY, scope.seconds):
        cycle *= -(-scope.seconds // cycle)
        slack, turns = scope.seconds // 10, (side * n for n in range(1, _MOST_TURNS + 1) for side in (-1, 1))
        found = [
            turn
            for turn in turns
            for part in listed
            if part.began - slack <= scope.began + turn * cycle
            and scope.ended + turn * cycle <= part.ended + slack
        ]
        if found[1:]:
            break
    return cycle, found


def _burst(scope: Scope, usual: Scope) -> list[Burst]:
    """In work submitted, or else in jobs. Of those who account for half of it, the most unusual."""
    cycle, turns = like_times(scope, usual.during(usual.known))
    rows = [
        row
        for row in (scope.all(Burst, cycle=cycle, turns=turns) if turns else ())
        if row.jobs >= _FEWEST_JOBS
    ]
    of_work = [
        (row.gpu_hours, row.usual_gpu_hours, row)
        for row in rows
        if row.gpu_hours >= row.usual_gpu_hours * (_NARROW_BURST if row.dimension == "tenant" else _BURST)
        and row.gpu_hours > row.high_gpu_hours
        and row.gpu_hours - row.usual_gpu_hours
        > max(2 * row.largest, _NOTABLE / 2 * max(each.gpu_hours for each in rows))
    ]
    of_jobs = [
        (float(row.jobs), row.usual_jobs, row)
        for row in rows
        if row.jobs >= row.usual_jobs * _NARROW_BURST
        and row.jobs - row.usual_jobs > _NOTABLE * max(each.jobs for each in rows)
    ]
    bursts = of_work or of_jobs
    most = max((now - before for now, before, _ in bursts), default=0)
    main = sorted(
        (each for each in bursts if 2 * (each[0] - each[1]) >= most), key=lambda each: each[1] / each[0]
    )
    return [row for *_, row in main[:1]]


def _slowdowns(scope: Scope, usual: Scope) -> Iterator[Slowdown]:
    before = {delay.segment: delay.median or 0 for delay in usual.all(Delay)}
    for delay in scope.all(Delay):
        median, normal = delay.median or 0, before.get(delay.segment, 0)
        if delay.segment != "startup" and median >= max(_SLOWER * normal, _LEAST_DELAY):
            yield Slowdown(scope.time(scope.began), delay.segment, median, normal)
