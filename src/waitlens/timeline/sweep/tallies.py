"""Running counts of how many members of a shape fit on a set of nodes, so that the ladder never scans nodes."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Sequence

from waitlens.cluster.fit import NodeSet, indexes, slots
from waitlens.cluster.resources import BASIC, CPUS, GPUS, MEMORY, UNBOUNDED, Amounts
from waitlens.model.units import FOREVER
from waitlens.timeline.candidates import Candidates
from waitlens.timeline.ladder import UNSEEN, Placed
from waitlens.timeline.node_state import (
    NodeState,
    Unusable,
    free_now,
    free_once_released,
    free_once_up,
    free_when_empty,
)
from waitlens.timeline.sweep.history import History

UNUSABLE = -1  # in place of a node's free GPUs, while it is down, absent or not yet released


class FitWatch:
    """Jobs that ask the same of the same nodes, and what the nodes say to them over time."""

    __slots__ = ("candidates", "history")

    def __init__(self, candidates: Candidates | None = None) -> None:
        self.candidates = candidates  # of any one of them
        self.history: History[Placed] = History(UNSEEN)


class Tally:
    """Places for one shape in one group: now, and how many more with unreleased and with unavailable nodes."""

    __slots__ = (
        "empty",
        "group",
        "is_simple",
        "now",
        "shape",
        "share_nodes",
        "unavailable",
        "unreleased",
        "watchers",
    )

    def __init__(self, group: "NodeGroup", shape: Amounts, share_nodes: bool, is_simple: bool) -> None:
        self.group, self.shape, self.share_nodes = group, shape, share_nodes
        # Its watchers hear only when the count crosses their number. Those of any other hear of every change.
        self.is_simple = is_simple
        self.now = self.unreleased = self.unavailable = self.empty = 0
        self.watchers: dict[int, list[FitWatch]] = {}  # by the number of members that they ask for

    def add(self, state: NodeState, capacity: Amounts, sign: int) -> None:
        views = (
            free_now(state),
            free_once_released(state),
            free_once_up(state),
            free_when_empty(state, capacity),
        )
        now, released, up, empty = [
            sign * slots(free, self.shape, self.share_nodes) if free else 0 for free in views
        ]
        self.now += now
        self.unreleased += released - now
        self.unavailable += up - released
        self.empty += empty

    def replace(self, old: NodeState, new: NodeState, capacity: Amounts, stale: set[FitWatch]) -> None:
        before = self.now, self.unreleased, self.unavailable, self.empty
        if old[1] or new[1]:
            self.add(old, capacity, -1)
            self.add(new, capacity, 1)
        else:
            self.now += slots(new[0], self.shape, self.share_nodes) - slots(
                old[0], self.shape, self.share_nodes
            )
        if before != (self.now, self.unreleased, self.unavailable, self.empty):
            for watches in self.watchers.values():
                stale.update(watches)


class Nodes:
    """The state of every node, as the sweep has reached it."""

    def __init__(self, capacity: Sequence[Amounts], scarcest: Sequence[list[Amounts]]) -> None:
        self.capacity, self.scarcest = capacity, scarcest
        self.states: list[NodeState] = [(size, Unusable(size, size, False, True)) for size in capacity]
        # By free GPUs, so that a new tally need only look at those with enough.
        self.having: dict[int, set[int]] = defaultdict(set, {UNUSABLE: set(range(len(capacity)))})


class Total:
    """What is free of one resource on a group's usable nodes, and who asks for how much of it in all."""

    __slots__ = ("asked", "free", "unit", "watchers")

    def __init__(self, unit: int, free: int) -> None:
        self.unit, self.free = unit, free
        self.asked: list[int] = []  # the sorted keys of the next
        self.watchers: dict[int, list[FitWatch]] = {}

    def move(self, by: int, stale: set[FitWatch]) -> None:
        before = self.free
        self.free = after = before + by
        low, high = bisect_right(self.asked, before), bisect_right(self.asked, after)
        if low != high:
            for total in self.asked[min(low, high) : max(low, high)]:
                stale.update(self.watchers[total])


class NodeGroup:
    """A set of nodes that some waiting job may use. Its counts are only kept while the sweep follows it."""

    def __init__(self, members: NodeSet, nodes: Nodes) -> None:
        self.indexes = set(indexes(members))
        self.totals: dict[int, Total] = {}  # by unit
        self.unequal: list[FitWatch] = []  # gangs of unequal members, which any change may concern
        self.least_gpus = FOREVER  # a node with fewer free, before and after a change, makes no difference
        self._nodes = nodes
        self._sizes = Counter(nodes.capacity[index] for index in self.indexes)
        self._floors: dict[int, tuple[int, int]] = {}
        self._tallies: dict[tuple[Amounts, bool, bool], Tally] = {}
        self._simple: list[tuple[int, int, int, Tally]] = []  # running, by shape
        self._others: list[Tally] = []

    def rest(self) -> bool:
        """Stop heeding the changes that no longer matter. Returns whether that is all of them."""
        self.totals = {unit: total for unit, total in self.totals.items() if total.asked}
        if not (self.unequal or self.totals):
            shapes = [entry[0] for entry in self._simple[:1]] + [tally.shape[GPUS] for tally in self._others]
            self.least_gpus = min(shapes, default=FOREVER)
        return self.least_gpus == FOREVER

    def tally(self, shape: Amounts, share_nodes: bool, hears_all: bool) -> Tally:
        """Simple shapes that no state of these nodes tells apart share a tally."""
        is_simple = not (share_nodes or hears_all or any(shape[len(BASIC) :]))
        if is_simple:
            cpus, memory = self._floor(shape[GPUS])
            shape = (shape[GPUS], max(shape[CPUS], cpus), max(shape[MEMORY], memory), *shape[len(BASIC) :])
        key = shape, share_nodes, is_simple
        return self._tallies.get(key) or self._tallies.setdefault(key, Tally(self, *key))

    def _floor(self, gpus: int) -> tuple[int, int]:
        if gpus not in self._floors:
            seen = [
                free for index in self.indexes for free in self._nodes.scarcest[index] if free[GPUS] >= gpus
            ]
            cpus, memory = (min((free[unit] for free in seen), default=UNBOUNDED) for unit in (CPUS, MEMORY))
            self._floors[gpus] = cpus, memory
        return self._floors[gpus]

    def start(self, tally: Tally) -> None:
        """Count the tally afresh, and keep it up from now on."""
        shape, states, capacity = tally.shape, self._nodes.states, self._nodes.capacity
        gpus, cpus, memory = shape[: len(BASIC)]
        self.least_gpus = min(self.least_gpus, gpus)
        now = 0
        for free_gpus, having in self._nodes.having.items():
            if free_gpus >= gpus:
                for index in having & self.indexes:
                    free = states[index][0]
                    if free[CPUS] >= cpus and free[MEMORY] >= memory:
                        now += 1 if tally.is_simple else slots(free, shape, tally.share_nodes)
        tally.now, tally.unreleased, tally.unavailable = now, 0, 0
        tally.empty = sum(
            count * slots(size, shape, tally.share_nodes) for size, count in self._sizes.items()
        )
        for index in self._nodes.having[UNUSABLE] & self.indexes:
            tally.empty -= slots(capacity[index], shape, tally.share_nodes)
            tally.add(states[index], capacity[index], 1)
        if tally.is_simple:
            insort(self._simple, (gpus, cpus, memory, tally))
        else:
            self._others.append(tally)

    def stop(self, tally: Tally) -> None:
        if tally.is_simple:
            del self._simple[bisect_left(self._simple, tally.shape[: len(BASIC)])]
        else:
            self._others.remove(tally)

    def watch_unequal(self, watch: FitWatch) -> None:
        self.least_gpus = UNUSABLE
        self.unequal.append(watch)

    def watch_total(self, unit: int, asked: int, watch: FitWatch) -> Total:
        if unit not in self.totals:
            usable = (free for index in self.indexes if (free := free_now(self._nodes.states[index])))
            self.totals[unit], self.least_gpus = Total(unit, sum(free[unit] for free in usable)), UNUSABLE
        total = self.totals[unit]
        if asked not in total.watchers:
            insort(total.asked, asked)
        total.watchers.setdefault(asked, []).append(watch)
        return total

    def unwatch_total(self, unit: int, asked: int, watch: FitWatch) -> None:
        total = self.totals[unit]
        total.watchers[asked].remove(watch)
        if not total.watchers[asked]:
            del total.watchers[asked]
            total.asked.remove(asked)

    def change(self, index: int, old: NodeState, new: NodeState, stale: set[FitWatch]) -> None:
        """Follow one node, and add to `stale` each watch whose answer may differ.

        The sweep spends most of its time here, so a simple tally on a usable node is written out.
        """
        was, was_unusable = old
        free, unusable = new
        if unusable or was_unusable:
            capacity = self._nodes.capacity[index]
            most = max((free_once_up(state) or capacity)[GPUS] for state in (old, new))
            for tally in (*(entry[3] for entry in self._simple), *self._others):
                if tally.shape[GPUS] <= most:
                    tally.replace(old, new, capacity, stale)
            was, free = (free_now(state) or (0,) * len(capacity) for state in (old, new))
        else:
            old_gpus, old_cpus, old_memory, gpus, cpus, memory = (
                was[0],
                was[1],
                was[2],
                free[0],
                free[1],
                free[2],
            )
            most = gpus if gpus > old_gpus else old_gpus
            for want_gpus, want_cpus, want_memory, tally in self._simple:
                if want_gpus > most:
                    break
                fits = gpus >= want_gpus and cpus >= want_cpus and memory >= want_memory
                if fits != (old_gpus >= want_gpus and old_cpus >= want_cpus and old_memory >= want_memory):
                    crossed = tally.now + fits
                    tally.now += 1 if fits else -1
                    watchers = tally.watchers
                    if crossed in watchers:
                        stale.update(watchers[crossed])
                    if tally.unreleased or tally.unavailable:
                        crossed += tally.unreleased
                        stale.update(watchers.get(crossed, ()), watchers.get(crossed + tally.unavailable, ()))
            for tally in self._others:
                if tally.shape[0] <= most:
                    tally.replace(old, new, self._nodes.capacity[index], stale)
        for unit, total in self.totals.items():
            if by := free[unit] - was[unit]:
                total.move(by, stale)
        if self.unequal:
            stale.update(self.unequal)
