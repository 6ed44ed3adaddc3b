"""Line 2 of the ladder: when limits held the jobs that face the same checks."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import count, groupby
from math import inf
from operator import itemgetter

from waitlens.cluster.limits import Check, LimitBlock, block_of
from waitlens.cluster.meters import NOWHERE, Budget, Meter, Stay
from waitlens.store.reads import usage
from waitlens.timeline.eras import Era
from waitlens.timeline.intervals import Interval, union
from waitlens.timeline.meters import open_budgets
from waitlens.timeline.site import Site
from waitlens.timeline.sweep.history import History


class LimitWatch:
    """The limits that are broken, over the times at which some job with these checks waits."""

    __slots__ = ("checks", "history", "waits")

    def __init__(self, checks: tuple[Check, ...]) -> None:
        self.checks = checks
        self.waits: list[Interval] = []
        self.history: History[LimitBlock | None] = History(None)

    def amounts(self) -> list[tuple[Meter, float]]:
        return [(meter, check.amount) for check in self.checks for meter in check.meters]


_Turn = tuple[
    int, LimitWatch | Meter, float, Stay
]  # a watch begins (1) or ends (0), or a meter's use changes


def trace_limits(
    site: Site, era: Era, watches: Iterable[LimitWatch], began: int, ended: int
) -> dict[Meter, list[int]]:
    """Writes each watch's history. Returns, for each meter, the times at which a job ceased to count against it."""
    turns: list[_Turn] = []
    watched: set[Meter] = set()
    for watch in watches:
        for since, until in union(watch.waits):
            turns += (since, watch, 1, NOWHERE), (until, watch, 0, NOWHERE)
        watched.update(peer for meter, _ in watch.amounts() for peer in (meter, *meter.cohort))
    open_budgets(site, watched, began)
    with_stays = any(meter.limit.measure != "level" for meter in watched)
    for charged in usage.charged(site.store, began, ended, with_stays):
        for meter, amount in era.ledger.charges(charged.who, charged.demand):
            if meter in watched:
                turns.append((max(charged.began_at, began), meter, amount, charged.stay))
                turns.append((charged.ended_at, meter, -amount, charged.stay))
    turns.sort(key=itemgetter(0))
    tracer = _Tracer(era.limits_are_dated)
    for at, same_time in groupby(turns, itemgetter(0)):
        tracer.take(at, same_time)
    return tracer.eased


class _Tracer:
    """Looks at a watch again only when what is available crosses what it asks for."""

    def __init__(self, dated: bool) -> None:
        self.eased: dict[Meter, list[int]] = defaultdict(list)
        self._dated = dated
        self._watchers: dict[Meter, dict[float, set[LimitWatch]]] = defaultdict(lambda: defaultdict(set))
        self._alarms: list[tuple[float, int, LimitWatch]] = []  # for budgets, which change with time alone
        self._alarm_of: dict[LimitWatch, float] = {}
        self._serial = count()

    def take(self, at: int, turns: Iterable[_Turn]) -> None:
        while self._alarms and self._alarms[0][0] <= at:
            time, _, watch = heappop(self._alarms)
            if self._alarm_of.get(watch) == time:
                self._look(watch, int(time))
        before: dict[Meter, float] = {}
        stale: set[LimitWatch] = set()
        for _, subject, amount, stay in turns:
            if isinstance(subject, Meter):
                for meter in subject.cohort or (subject,):
                    if meter not in before and self._watchers.get(meter):
                        before[meter] = meter.available()
                    if amount < 0:
                        self.eased[meter].append(at)
                subject.add(amount, stay, at)
            else:
                self._turn(subject, bool(amount), stale)
        for meter, was in before.items():
            now = meter.available()
            # In a cohort, who borrows matters too, and a budget's next crossing moves with every job.
            always = (was < 0) != (now < 0) or meter.cohort or isinstance(meter, Budget)
            for wanted, watches in self._watchers[meter].items():
                if always or (was >= wanted) != (now >= wanted):
                    stale |= watches
        for watch in stale:
            self._look(watch, at)

    def _turn(self, watch: LimitWatch, begins: bool, stale: set[LimitWatch]) -> None:
        for meter, wanted in watch.amounts():
            if begins:
                self._watchers[meter][wanted].add(watch)
                stale.add(watch)
            else:
                self._watchers[meter][wanted].discard(watch)
                self._alarm_of.pop(watch, None)
                if not self._watchers[meter][wanted]:
                    del self._watchers[meter][wanted]

    def _look(self, watch: LimitWatch, at: int) -> None:
        alarm = inf
        for check in watch.checks:
            if isinstance(meter := check.meters[0], Budget):
                meter.advance(at)
                alarm = min(alarm, meter.next_crossing(check.amount, at))
        watch.history.put(at, block_of(watch.checks, self._dated))
        if alarm < inf:
            self._alarm_of[watch] = alarm
            heappush(self._alarms, (alarm, next(self._serial), watch))
