"""Running counts of how many members of a shape fit on a set of nodes, so that the ladder never scans nodes."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Sequence

from waitlens.cluster.fit import UNBOUNDED, Amounts, NodeSet, indexes, slots
from waitlens.timeline.history import FOREVER, History
from waitlens.timeline.ladder import UNSEEN
from waitlens.timeline.room import (
    NodeState,
    Trouble,
    free_now,
    free_once_released,
    free_once_up,
    free_when_empty,
)

TROUBLED = -1  # in place of a node's free GPUs, while it is down, absent or not yet released
_NO_NODE: NodeState = (0, 0, 0, Trouble((0, 0, 0), False, True))


class Need:
    """Jobs that ask the same of the same nodes, and what the nodes say to them over time."""

    __slots__ = ("history",)

    def __init__(self) -> None:
        self.history: History[str] = History(UNSEEN)


class Tally:
    """Places for one shape in one pool: now, and how many more with unreleased and with unavailable nodes."""

    __slots__ = ("empty", "now", "pool", "shape", "share_nodes", "unavailable", "unreleased", "watchers")

    def __init__(self, pool: "Pool", shape: Amounts, share_nodes: bool) -> None:
        self.pool, self.shape, self.share_nodes = pool, shape, share_nodes
        self.now = self.unreleased = self.unavailable = self.empty = 0
        self.watchers: dict[int, list[Need]] = {}  # by the number of members that they ask for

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

    def replace(self, old: NodeState, new: NodeState, capacity: Amounts, stale: set[Need]) -> None:
        before = self.now, self.unreleased, self.unavailable, self.empty
        if old[3] or new[3]:
            self.add(old, capacity, -1)
            self.add(new, capacity, 1)
        else:
            self.now += slots(new[:3], self.shape, self.share_nodes) - slots(
                old[:3], self.shape, self.share_nodes
            )
        if before != (self.now, self.unreleased, self.unavailable, self.empty):
            for needs in self.watchers.values():
                stale.update(needs)


class Nodes:
    """The state of every node, as the sweep has reached it."""

    def __init__(self, capacity: Sequence[Amounts], scarcest: Sequence[list[Amounts]]) -> None:
        self.capacity, self.scarcest = capacity, scarcest
        self.states = [_NO_NODE] * len(capacity)
        # By free GPUs, so that a new tally need only look at those with enough.
        self.having: dict[int, set[int]] = defaultdict(set, {TROUBLED: set(range(len(capacity)))})


class Pool:
    """A set of nodes that some waiting job may use. Its counts are only kept while the sweep follows it."""

    def __init__(self, members: NodeSet, nodes: Nodes) -> None:
        self.indexes = set(indexes(members))
        self.free = [0, 0]  # GPUs and CPUs on usable nodes
        self.unequal: list[Need] = []  # gangs of unequal members, which any change may concern
        self.least_gpus = FOREVER  # a node with fewer free, before and after a change, makes no difference
        self._nodes = nodes
        self._sizes = Counter(nodes.capacity[index] for index in self.indexes)
        self._floors: dict[int, tuple[int, int]] = {}
        self._tallies: dict[tuple[Amounts, bool], Tally] = {}
        self._exclusive: list[tuple[int, int, int, Tally]] = []  # running, one member a node, by shape
        self._sharing: list[Tally] = []
        self._totals: tuple[list[int], list[int]] = ([], [])  # sorted keys of the next
        self._total_watchers: tuple[dict[int, list[Need]], dict[int, list[Need]]] = ({}, {})

    def rest(self) -> bool:
        """Stop heeding the changes that no longer matter. Returns whether that is all of them."""
        shapes = [entry[0] for entry in self._exclusive[:1]] + [tally.shape[0] for tally in self._sharing]
        if not (self.unequal or any(self._totals)):
            self.least_gpus = min(shapes, default=FOREVER)
        return self.least_gpus == FOREVER

    def tally(self, shape: Amounts, share_nodes: bool) -> Tally:
        """Shapes that no state of these nodes tells apart share a tally."""
        if not share_nodes:
            cpus, memory = self._floor(shape[0])
            shape = (shape[0], max(shape[1], cpus), max(shape[2], memory))
        if (shape, share_nodes) not in self._tallies:
            self._tallies[shape, share_nodes] = Tally(self, shape, share_nodes)
        return self._tallies[shape, share_nodes]

    def _floor(self, gpus: int) -> tuple[int, int]:
        if gpus not in self._floors:
            seen = [free for index in self.indexes for free in self._nodes.scarcest[index] if free[0] >= gpus]
            cpus, memory = (min((free[unit] for free in seen), default=UNBOUNDED) for unit in (1, 2))
            self._floors[gpus] = cpus, memory
        return self._floors[gpus]

    def watch_all(self) -> None:
        """Keep `free` from now on, which takes every change."""
        if self.least_gpus > TROUBLED:
            self.least_gpus = TROUBLED
            usable = [free for index in self.indexes if (free := free_now(self._nodes.states[index]))]
            self.free = [sum(free[unit] for free in usable) for unit in (0, 1)]

    def start(self, tally: Tally) -> None:
        """Count the tally afresh, and keep it up from now on."""
        shape = gpus, cpus, memory = tally.shape
        states, capacity = self._nodes.states, self._nodes.capacity
        self.least_gpus = min(self.least_gpus, gpus)
        now = 0
        for free_gpus, having in self._nodes.having.items():
            if free_gpus >= gpus:
                for index in having & self.indexes:
                    state = states[index]
                    if state[1] >= cpus and state[2] >= memory:
                        now += slots(state[:3], shape, True) if tally.share_nodes else 1
        tally.now, tally.unreleased, tally.unavailable = now, 0, 0
        tally.empty = sum(
            count * slots(size, shape, tally.share_nodes) for size, count in self._sizes.items()
        )
        for index in self._nodes.having[TROUBLED] & self.indexes:
            tally.empty -= slots(capacity[index], shape, tally.share_nodes)
            tally.add(states[index], capacity[index], 1)
        if tally.share_nodes:
            self._sharing.append(tally)
        else:
            insort(self._exclusive, (*shape, tally))

    def stop(self, tally: Tally) -> None:
        if tally.share_nodes:
            self._sharing.remove(tally)
        else:
            del self._exclusive[bisect_left(self._exclusive, tally.shape)]

    def watch_total(self, unit: int, total: int, need: Need) -> None:
        self.watch_all()
        if total not in self._total_watchers[unit]:
            insort(self._totals[unit], total)
        self._total_watchers[unit].setdefault(total, []).append(need)

    def unwatch_total(self, unit: int, total: int, need: Need) -> None:
        watchers = self._total_watchers[unit]
        watchers[total].remove(need)
        if not watchers[total]:
            del watchers[total]
            self._totals[unit].remove(total)

    def change(self, index: int, old: NodeState, new: NodeState, stale: set[Need]) -> None:
        """Follow one node, and add to `stale` each need whose answer may differ.

        The sweep spends most of its time here, so the untroubled case is written out.
        """
        old_gpus, old_cpus, old_memory, old_trouble = old
        gpus, cpus, memory, trouble = new
        if trouble or old_trouble:
            self._change_in_trouble(old, new, self._nodes.capacity[index], stale)
            old_gpus, old_cpus, _ = free_now(old) or (0, 0, 0)
            gpus, cpus, _ = free_now(new) or (0, 0, 0)
        else:
            most = gpus if gpus > old_gpus else old_gpus
            for want_gpus, want_cpus, want_memory, tally in self._exclusive:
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
            for tally in self._sharing:
                if tally.shape[0] <= most:
                    tally.replace(old, new, self._nodes.capacity[index], stale)

        free = self.free
        if gpus != old_gpus:
            before = free[0]
            free[0] = after = before + gpus - old_gpus
            totals = self._totals[0]
            if totals and bisect_right(totals, before) != bisect_right(totals, after):
                self._cross(0, before, after, stale)
        if self._totals[1]:
            self._cross(1, free[1], free[1] + cpus - old_cpus, stale)
        free[1] += cpus - old_cpus
        if self.unequal:
            stale.update(self.unequal)

    def _change_in_trouble(self, old: NodeState, new: NodeState, capacity: Amounts, stale: set[Need]) -> None:
        most = max((free_once_up(state) or capacity)[0] for state in (old, new))
        for tally in (*(entry[3] for entry in self._exclusive), *self._sharing):
            if tally.shape[0] <= most:
                tally.replace(old, new, capacity, stale)

    def _cross(self, unit: int, before: int, after: int, stale: set[Need]) -> None:
        totals = self._totals[unit]
        low, high = (before, after) if before < after else (after, before)
        for total in totals[bisect_right(totals, low) : bisect_right(totals, high)]:
            stale.update(self._total_watchers[unit][total])
