"""What changed as waits rose. Each must be large enough to matter, or show in the causes of those waits."""

from collections.abc import Iterator

from waitlens.cluster.nodes import in_force
from waitlens.findings.scope import Scope
from waitlens.model.period import Period
from waitlens.review.changes import Change, changes
from waitlens.store.reads.review.jobs import Delay
from waitlens.store.reads.review.triggers import Burst, LargeJob, NodesOut, Reserved, Trigger

_NOTABLE = 0.1  # of the cluster, or of the queued time
_LARGE = 0.2  # of the cluster
_BURST, _NARROW_BURST, _FEWEST_JOBS = (
    1.25,
    2,
    5,
)  # times the usual: of the work for a pool, and of anything else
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
    total = sum(
        getattr(node, scope.size) or 0 for node in scope.site.fleet.nodes if in_force(node, scope.began)
    )
    queued = max(scope.spent_on("admission", "matching"), 1)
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


def _burst(scope: Scope, usual: Scope) -> list[Burst]:
    """In work submitted, or else in jobs. Of those who account for half of it, the most unusual."""
    parts = usual.covered("jobs") or [Period(usual.began, usual.ended)]
    first, last = (
        min(scope.began, *(part.began for part in parts)),
        max(scope.ended, *(part.ended for part in parts)),
    )
    rows = scope.all(Burst, first=first, last=last) if last - first >= 2 * scope.seconds else []
    for measure in ("gpu_hours", "jobs"):
        amounts = [(getattr(row, measure), getattr(row, f"usual_{measure}"), row) for row in rows]
        whole = max((now for now, _, _ in amounts), default=0)
        bursts = [
            (now, before, row)
            for now, before, row in amounts
            if row.jobs >= _FEWEST_JOBS and now - before > _NOTABLE / 2 * whole
            if measure == "jobs" or 2 * row.largest < now - before
            if now
            >= before * (_BURST if row.dimension != "tenant" and measure == "gpu_hours" else _NARROW_BURST)
        ]
        if bursts:
            most = max(now - before for now, before, _ in bursts)
            main = [each for each in bursts if 2 * (each[0] - each[1]) >= most]
            return [min(main, key=lambda each: each[1] / each[0])[2]]
    return []


def _slowdowns(scope: Scope, usual: Scope) -> Iterator[Slowdown]:
    before = {delay.segment: delay.median or 0 for delay in usual.all(Delay)}
    for delay in scope.all(Delay):
        median, normal = delay.median or 0, before.get(delay.segment, 0)
        if delay.segment != "startup" and median >= max(_SLOWER * normal, _LEAST_DELAY):
            yield Slowdown(scope.time(scope.began), delay.segment, median, normal)
