"""One pass over a period's node changes gives every waiting shape its history of answers."""

from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter

from waitlens.cluster.fit import Amounts, Members, NodeSet
from waitlens.timeline.history import FOREVER, Interval, union
from waitlens.timeline.ladder import Room, placement
from waitlens.timeline.room import NodeState, PlainRoom, Want, nodes_of_gang
from waitlens.timeline.tallies import TROUBLED, Need, Nodes, Pool, Tally

_TIDY_EVERY = 1_000  # changes; following an idle pool this long costs about as much as counting it again


class CountedNeed(Need):
    """A gang of equal members, for which the ladder's questions are comparisons."""

    __slots__ = ("_widen", "number", "open", "total", "unit", "whole", "wide", "wide_is_current")

    def __init__(
        self,
        tallies: tuple[Tally, ...],
        number: int,
        unit: int,
        total: int,
        widen: Callable[["CountedNeed"], None],
    ) -> None:
        super().__init__()
        self.open, self.whole, self.wide = tallies
        self.number, self.unit, self.total = number, unit, total
        # Most needs never get as far down the ladder as `wide`, so it is watched only once asked for.
        self._widen, self.wide_is_current = widen, self.wide is self.open

    def fits_when_empty(self) -> bool:
        return self.whole.empty >= self.number

    def fits_now(self) -> bool:
        return self.open.now >= self.number

    def fits_with_unreleased(self) -> bool:
        return self.open.now + self.open.unreleased >= self.number

    def fits_with_reserved(self) -> bool:
        return self.whole.now + self.whole.unreleased >= self.number

    def fits_with_unavailable(self) -> bool:
        return self.whole.now + self.whole.unreleased + self.whole.unavailable >= self.number

    def has_enough_free(self) -> bool:
        return self.open.pool.free[self.unit] >= self.total

    def fits_unconstrained(self) -> bool:
        if not self.wide_is_current:
            self._widen(self)
        return self.wide.now >= self.number


class Sweep:
    def __init__(self, capacity: list[Amounts], scarcest: list[list[Amounts]]) -> None:
        self._nodes = Nodes(capacity, scarcest)
        self._pools: dict[NodeSet, Pool] = {}
        self._followed: set[Pool] = set()
        self._pools_of: list[list[Pool]] = [[] for _ in capacity]
        self._needs: dict[object, Need] = {}
        self._rooms: dict[Need, Room] = {}
        self._widened: set[CountedNeed] = set()
        self._reach: dict[Need, Pool] = {}

    def need(self, want: Want) -> Need:
        if want not in self._needs:
            self._needs[want] = (
                self._counted(want) if len(want.whole) == len(want.wide) == 1 else self._plain(want)
            )
        return self._needs[want]

    def _counted(self, want: Want) -> Need:
        tallies = tuple(self._tally(gang[0]) for gang in (want.open, want.whole, want.wide))
        key = tallies, want.whole[0].number, want.unit, want.total if want.can_fragment else FOREVER
        if key not in self._needs:
            need = CountedNeed(*key, self._widen)
            self._needs[key] = self._rooms[need] = need
        return self._needs[key]

    def _plain(self, want: Want) -> Need:
        need = Need()
        self._rooms[need] = PlainRoom(want, self._nodes.states, self._nodes.capacity)
        self._reach[need] = self._pool(nodes_of_gang(want.whole + want.wide))
        return need

    def _tally(self, members: Members) -> Tally:
        # Sharing makes no difference to a single member, and the unshared count is cheaper.
        return self._pool(members.nodes).tally(members.shape, members.share_nodes and members.number > 1)

    def _pool(self, nodes: NodeSet) -> Pool:
        if nodes not in self._pools:
            self._pools[nodes] = Pool(nodes, self._nodes)
        return self._pools[nodes]

    def run(
        self, changes: Iterable[tuple[int, int, NodeState]], waits: Mapping[Need, list[Interval]]
    ) -> None:
        """Write each need's history for the times at which some job waits on it."""
        turns = [
            turn
            for need, intervals in waits.items()
            for began, ended in union(intervals)
            for turn in ((began, need, True), (ended, need, False))
        ]
        turns.sort(key=itemgetter(0), reverse=True)
        states, having, pools_of, rooms = self._nodes.states, self._nodes.having, self._pools_of, self._rooms
        stale: set[Need] = set()
        now = -FOREVER
        for count, (at, node, state) in enumerate(changes):
            if at != now:
                if stale:
                    for need in stale:
                        need.history.put(now, placement(rooms[need]))
                    stale.clear()
                while turns and turns[-1][0] < at:
                    self._turn(*turns.pop())
                if not turns:
                    return
                now = at
            old, states[node] = states[node], state
            before, after = TROUBLED if old[3] else old[0], TROUBLED if state[3] else state[0]
            having[before].remove(node)
            having[after].add(node)
            most = FOREVER if old[3] or state[3] else before if before > after else after
            for pool in pools_of[node]:
                if most >= pool.least_gpus:
                    pool.change(node, old, state, stale)
            if not count % _TIDY_EVERY:
                self._tidy()
        for need in stale:
            need.history.put(now, placement(rooms[need]))
        while turns:
            self._turn(*turns.pop())

    def _turn(self, at: int, need: Need, waiting: bool) -> None:
        if waiting:
            self._watch(need)
            need.history.put(at, placement(self._rooms[need]))
        else:
            self._unwatch(need)

    def _watch(self, need: Need) -> None:
        if isinstance(need, CountedNeed):
            for tally in {need.open, need.whole}:
                self._watch_tally(need, tally)
            need.open.pool.watch_total(need.unit, need.total, need)
        else:
            self._follow(self._reach[need])
            self._reach[need].watch_all()
            self._reach[need].unequal.append(need)

    def _unwatch(self, need: Need) -> None:
        if isinstance(need, CountedNeed):
            for tally in {need.open, need.whole}:
                self._unwatch_tally(need, tally)
            need.open.pool.unwatch_total(need.unit, need.total, need)
            if need in self._widened:
                self._narrow(need)
        else:
            self._reach[need].unequal.remove(need)

    def _widen(self, need: CountedNeed) -> None:
        self._widened.add(need)
        self._watch_tally(need, need.wide)
        need.wide_is_current = True

    def _narrow(self, need: CountedNeed) -> None:
        self._widened.remove(need)
        self._unwatch_tally(need, need.wide)
        need.wide_is_current = False

    def _watch_tally(self, need: CountedNeed, tally: Tally) -> None:
        if not tally.watchers:
            self._follow(tally.pool)
            tally.pool.start(tally)
        tally.watchers.setdefault(need.number, []).append(need)

    def _unwatch_tally(self, need: CountedNeed, tally: Tally) -> None:
        tally.watchers[need.number].remove(need)
        if not tally.watchers[need.number]:
            del tally.watchers[need.number]
        if not tally.watchers:
            tally.pool.stop(tally)

    def _follow(self, pool: Pool) -> None:
        if pool not in self._followed:
            self._followed.add(pool)
            for index in pool.indexes:
                self._pools_of[index].append(pool)

    def _tidy(self) -> None:
        for need in [
            need for need in self._widened if need.history.values[-1] not in ("constraint", "capacity")
        ]:
            self._narrow(need)
        for pool in list(self._followed):
            if pool.rest():
                self._followed.remove(pool)
                for index in pool.indexes:
                    self._pools_of[index].remove(pool)
