"""Line 2 of the ladder: when limits held the jobs that face the same checks."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter

from waitlens.cluster.limits import Check, Claimant, Demand, Ledger, Meter
from waitlens.timeline.history import History, Interval, union


class Hold:
    """The first check that fails, over the times at which some job with these checks waits."""

    __slots__ = ("checks", "history", "waits")

    def __init__(self, checks: tuple[Check, ...]) -> None:
        self.checks = checks
        self.waits: list[Interval] = []
        self.history: History[Check | None] = History(None)


def holding(checks: Iterable[Check], dated: bool) -> Check | None:
    """Without its history (`dated`), a limit that running jobs exceed was evidently not in force as exported."""
    for check in checks:
        if not check.passes():
            meter = check.meters[0]
            if dated or meter.cohort or meter.available() >= 0:
                return check
    return None


def trace_holds(
    holds: Iterable[Hold],
    ledger: Ledger,
    charged: Iterable[tuple[int, int, int, Claimant, Demand]],
    dated: bool,
) -> None:
    """Write each hold's history, from the attempts that count against the ledger's meters."""
    turns: list[tuple[int, Hold | Meter, float]] = []
    affects: dict[Hold, list[tuple[Meter, float]]] = {}
    for hold in holds:
        turns += [turn for began, ended in union(hold.waits) for turn in ((began, hold, 1), (ended, hold, 0))]
        affects[hold] = [(meter, check.amount) for check in hold.checks for meter in check.meters]
    watched = {
        peer for entries in affects.values() for meter, _ in entries for peer in (meter, *meter.cohort)
    }
    for _, began, ended, who, demand in charged:
        for meter, amount in ledger.charges(who, demand):
            if meter in watched:
                turns += ((began, meter, amount), (ended, meter, -amount))
    turns.sort(key=itemgetter(0))

    watchers: dict[Meter, dict[float, set[Hold]]] = defaultdict(lambda: defaultdict(set))
    before: dict[Meter, float] = {}  # what was available, for each meter that changed at this instant
    stale: set[Hold] = set()
    now = None
    for at, subject, amount in turns:
        if at != now and now is not None and (stale or before):
            for hold in stale.union(*_crossed(before, watchers)):
                hold.history.put(now, holding(hold.checks, dated))
            stale.clear()
            before.clear()
        now = at
        if isinstance(subject, Meter):
            for meter in subject.cohort or (subject,):
                if meter not in before and watchers.get(meter):
                    before[meter] = meter.available()
            subject.used += amount
        elif amount:
            stale.add(subject)
            for meter, wanted in affects[subject]:
                watchers[meter][wanted].add(subject)
        else:
            for meter, wanted in affects[subject]:
                watchers[meter][wanted].discard(subject)
                if not watchers[meter][wanted]:
                    del watchers[meter][wanted]


def _crossed(before: dict[Meter, float], watchers: dict[Meter, dict[float, set[Hold]]]) -> list[set[Hold]]:
    crossed = []
    for meter, was in before.items():
        now = meter.available()
        overdrawn = (was < 0) != (now < 0)
        crossed += [
            holds
            for wanted, holds in watchers[meter].items()
            if overdrawn or (was >= wanted) != (now >= wanted)
        ]
    return crossed
