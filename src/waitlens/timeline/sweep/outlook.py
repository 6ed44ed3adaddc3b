"""What is free on each node at an instant, and what the scheduler could count on from the time limits."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain, islice

import polars as pl

from waitlens.cluster.fit import Gang, Members, fit, indexes, slots
from waitlens.cluster.nodes import Fleet, in_force
from waitlens.cluster.resources import GPUS, Amounts, plus
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.timeline.node_state import free_now
from waitlens.timeline.sweep.node_changes import NodeChanges

# When a node's jobs are due, and what is free before the first of these times and after each.
_Plan = tuple[list[int], Sequence[Amounts | None]]


class Outlook:
    """Moves forward in time only. A node's plan is made when it is asked for, and lasts until the node changes."""

    def __init__(self, fleet: Fleet, changes: NodeChanges, dues: pl.DataFrame) -> None:
        self.free: list[Amounts | None] = [None] * len(fleet.nodes)  # None where it takes no jobs
        self._fleet, self._at = fleet, LONG_AGO
        self._changes, self._times, self._passed = iter(changes), changes.times(), 0
        held = changes.held.join(dues, on="attempt_no", how="left").sort("node", "began_at")
        self._began, self._ended = held["began_at"].to_list(), held["ended_at"].to_list()
        self._due = held["due_at"].fill_null(FOREVER - 1).to_list()
        self._taken = list(zip(*(held[name].to_list() for name in changes.taken), strict=True))
        # By node: its first row of those columns, the first that has not begun, and those that were running.
        self._first = held["node"].search_sorted(pl.int_range(len(self.free) + 1, eager=True)).to_list()
        self._next, self._running = self._first[:], [list[int]() for _ in self.free]
        self._plans: list[_Plan | None] = [None] * len(self.free)
        self._enough: dict[Members, list[int]] = {}  # the nodes that last sufficed, and mostly still do
        self._indexes = cache(lambda nodes: list(indexes(nodes)))
        self._slots, self._left = cache(slots), cache(fleet.left)

    def move_to(self, at: int) -> None:
        passed, free, plans = bisect_right(self._times, at), self.free, self._plans
        for _, node, state in islice(self._changes, passed - self._passed):
            free[node], plans[node] = free_now(state) if state[1] else state[0], None
        self._at, self._passed = at, passed

    def with_room(self, gang: Gang) -> set[int]:
        """The nodes that could take one of its members now."""
        free = self.free
        return {
            node
            for members in gang
            for gpus in [members.shape[GPUS]]
            for node in self._indexes(members.nodes)
            if (room := free[node]) and room[GPUS] >= gpus and self._slots(room, members.shape)
        }

    def fits_now(self, gang: Gang, nodes: set[int]) -> bool:
        """On these of the nodes `with_room`."""
        if len(gang) == 1 and not gang[0].share_nodes:
            return len(nodes) >= gang[0].number
        return fit(gang, [room if node in nodes else None for node, room in enumerate(self.free)]) is not None

    def places_by(self, members: Members, node: int, horizon: int) -> int:
        """How many of them the node could take once the jobs that are due before then have left."""
        room = self._free_by(node, horizon)
        return self._slots(room, members.shape, members.share_nodes) if room else 0

    def fits_by(self, gang: Gang, horizon: int) -> bool:
        if len(gang) > 1:
            return fit(gang, [self._free_by(node, horizon) for node in range(len(self.free))]) is not None
        [members], found = gang, dict[int, None]()
        missing = members.number
        for node in chain(self._enough.get(members, ()), self._indexes(members.nodes)):
            if node not in found and (places := self.places_by(members, node, horizon)):
                found[node] = None
                if (missing := missing - places) <= 0:
                    self._enough[members] = list(found)
                    return True
        return False

    def _free_by(self, node: int, horizon: int) -> Amounts | None:
        dues, free = self._plans[node] or self._plan(node)
        return free[bisect_left(dues, horizon)]

    def _plan(self, node: int) -> _Plan:
        begun = bisect_right(self._began, self._at, self._next[node], self._first[node + 1])
        rows = chain(self._running[node], range(self._next[node], begun))
        running = sorted([row for row in rows if self._ended[row] > self._at], key=self._due.__getitem__)
        self._next[node], self._running[node] = begun, running
        staying = accumulate([self._taken[row] for row in reversed(running)], plus)
        free = [self._fleet.capacity[node], *[self._left(node, taken) for taken in staying]]
        plan: _Plan = [self._due[row] for row in running], free[::-1]
        self._plans[node] = plan = plan if in_force(self._fleet.nodes[node], self._at) else ([], [None])
        return plan
