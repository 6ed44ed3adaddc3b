"""Running counts of how many members of a shape fit on a set of nodes, so that the ladder never scans nodes."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Sequence

from waitlens.cluster.fit import UNBOUNDED, Amounts, NodeSet, indexes, slots
from waitlens.timeline.history import History
from waitlens.timeline.ladder import UNSEEN
from waitlens.timeline.room import NodeState, free_now, free_once_released, free_once_up, free_when_empty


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


class Pool:
    """A set of nodes that some waiting job may use. Its counts are only kept while the sweep follows it."""

    def __init__(
        self,
        nodes: NodeSet,
        states: Sequence[NodeState],
        capacity: Sequence[Amounts],
        scarcest: Sequence[list[Amounts]],
    ) -> None:
        self.indexes = list(indexes(nodes))
        self.free = [0, 0]  # GPUs and CPUs on usable nodes
        self.unequal: list[Need] = []  # gangs of unequal members, which any change may concern
        self._states, self._capacity, self._scarcest = states, capacity, scarcest
        self._sizes = Counter(capacity[index] for index in self.indexes)
        self._floors: dict[int, tuple[int, int]] = {}
        self._tallies: dict[tuple[Amounts, bool], Tally] = {}
        # Untroubled nodes, counted by free GPUs and state: a new tally need only look at those with enough.
        self._untroubled: dict[int, dict[NodeState, int]] = {}
        self._least_gpus = 1  # nodes with no free GPU are counted only once a shape without GPUs asks
        self._troubled: set[int] = set()
        self._exclusive: list[tuple[int, int, int, Tally]] = []  # running, one member a node, by shape
        self._sharing: list[Tally] = []
        self._totals: tuple[list[int], list[int]] = ([], [])  # sorted keys of the next
        self._total_watchers: tuple[dict[int, list[Need]], dict[int, list[Need]]] = ({}, {})

    @property
    def is_idle(self) -> bool:
        return not (self._exclusive or self._sharing or self.unequal)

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
            seen = [free for index in self.indexes for free in self._scarcest[index] if free[0] >= gpus]
            cpus, memory = (min((free[unit] for free in seen), default=UNBOUNDED) for unit in (1, 2))
            self._floors[gpus] = cpus, memory
        return self._floors[gpus]

    def recount(self) -> None:
        states = self._states
        usable = [free for index in self.indexes if (free := free_now(states[index]))]
        self.free = [sum(free[unit] for free in usable) for unit in (0, 1)]
        self._troubled = {index for index in self.indexes if states[index][3]}
        self._untroubled = defaultdict(dict)
        for state, count in Counter(states[index] for index in self.indexes if not states[index][3]).items():
            self._untroubled[state[0]][state] = count

    def start(self, tally: Tally) -> None:
        """Count the tally afresh, and keep it up from now on."""
        shape = gpus, cpus, memory = tally.shape
        if gpus < self._least_gpus:
            self._least_gpus = gpus
            self.recount()
        now = 0
        for free_gpus, states in self._untroubled.items():
            if free_gpus >= gpus:
                for state, count in states.items():
                    if state[1] >= cpus and state[2] >= memory:
                        now += count * slots(state[:3], shape, True) if tally.share_nodes else count
        tally.now, tally.unreleased, tally.unavailable = now, 0, 0
        tally.empty = sum(
            count * slots(size, shape, tally.share_nodes) for size, count in self._sizes.items()
        )
        for index in self._troubled:
            tally.empty -= slots(self._capacity[index], shape, tally.share_nodes)
            tally.add(self._states[index], self._capacity[index], 1)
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
        if old_trouble:
            self._troubled.remove(index)
        elif old_gpus >= self._least_gpus:
            states = self._untroubled[old_gpus]
            if count := states.pop(old) - 1:
                states[old] = count
        if trouble:
            self._troubled.add(index)
        elif gpus >= self._least_gpus:
            states = self._untroubled[gpus]
            states[new] = states.get(new, 0) + 1

        if trouble or old_trouble:
            self._change_in_trouble(old, new, self._capacity[index], stale)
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
                    tally.replace(old, new, self._capacity[index], stale)

        free = self.free
        if self._totals[0] and gpus != old_gpus:
            self._cross(0, free[0], free[0] + gpus - old_gpus, stale)
        if self._totals[1] and cpus != old_cpus:
            self._cross(1, free[1], free[1] + cpus - old_cpus, stale)
        free[0] += gpus - old_gpus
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
        one, other = bisect_right(totals, before), bisect_right(totals, after)
        if one != other:
            for total in totals[min(one, other) : max(one, other)]:
                stale.update(self._total_watchers[unit][total])
