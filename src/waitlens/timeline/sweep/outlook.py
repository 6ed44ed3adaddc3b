"""What is free on each node at an instant, and what the scheduler could count on from the time limits."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import chain
from operator import add

import polars as pl

from waitlens.cluster.fit import Gang, Members, fit, indexes, slots
from waitlens.cluster.nodes import Fleet, in_force
from waitlens.cluster.resources import GPUS, Amounts
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.timeline.sweep.node_changes import NodeChanges

# When a node's jobs are due, and what is free before the first of these times and after each.
_Plan = tuple[list[int], Sequence[Amounts | None]]


class Outlook:
    """Moves forward in time only. A node's plan is made when it is asked for, and lasts until the node changes."""

    def __init__(self, fleet: Fleet, changes: NodeChanges, dues: pl.DataFrame) -> None:
        rows, self._free_in = changes.in_rows()
        held = changes.held.join(dues, on="attempt_no", how="left").sort("node", "began_at")
        held = held.with_columns(pl.col("due_at").fill_null(FOREVER - 1))
        self._fleet, self._at, self._passed, size = fleet, LONG_AGO, 0, len(fleet.nodes)
        self._times, self._nodes, self._gpus = (rows[name].to_list() for name in ("at", "node", "gpus"))
        self._row: dict[int, int] = {}  # of those columns, by node

        self._began, self._ended, self._due = (
            held[name].to_list() for name in ("began_at", "ended_at", "due_at")
        )
        self._taken = [held[name].to_list() for name in changes.taken]
        # By node: its first row of these columns, the first that has not begun, and those that were running.
        self._first = held["node"].search_sorted(pl.int_range(size + 1, eager=True)).to_list()
        self._next, self._running = self._first[:], [list[int]() for _ in range(size)]
        self._plans: list[tuple[int, _Plan]] = [(-1, ([], []))] * size  # each with the row that it is for
        # By node, of the holder of GPUs that was due last in its latest plan: when it is due, and when it ends.
        self._longest = [(LONG_AGO, LONG_AGO)] * size
        self._enough: dict[Members, list[int]] = {}  # the nodes that last sufficed, and mostly still do
        self._indexes, self._slots = cache(lambda nodes: list(indexes(nodes))), cache(slots)

    def move_to(self, at: int) -> None:
        first, last = self._passed, bisect_right(self._times, at)
        self._row.update(zip(self._nodes[first:last], range(first, last), strict=True))
        self._at, self._passed = at, last

    def with_room(self, gang: Gang) -> dict[int, Amounts]:
        """What is free on the nodes that could take one of its members now."""
        row, gpus = self._row, self._gpus
        return {
            node: free
            for _, shape, nodes, _ in gang
            for least in [shape[GPUS]]
            for node in self._indexes(nodes)
            if gpus[row[node]] >= least and (free := self._free_in(row[node])) and self._slots(free, shape)
        }

    def fits_on(self, gang: Gang, free: dict[int, Amounts]) -> bool:
        """On these of the nodes `with_room`."""
        if len(gang) == 1 and not gang[0].share_nodes:
            return len(free) >= gang[0].number
        return fit(gang, list(map(free.get, range(len(self._plans))))) is not None

    def places_by(self, members: Members, node: int, horizon: int) -> int:
        """How many of them the node could take once the jobs that are due before then have left."""
        room = self._free_by(node, horizon)
        return self._slots(room, members.shape, members.share_nodes) if room else 0

    def fits_by(self, gang: Gang, horizon: int) -> bool:
        if len(gang) > 1:
            return fit(gang, [self._free_by(node, horizon) for node in range(len(self._plans))]) is not None
        [members], found, at = gang, dict[int, None](), self._at
        missing, gpus, sizes, longest = members.number, members.shape[GPUS], self._fleet.capacity, self._longest
        for node in chain(self._enough.get(members, ()), self._indexes(members.nodes)):
            due, ended = longest[node]
            if due >= horizon and ended > at and gpus >= sizes[node][GPUS] > 0:
                continue
            if node not in found and (places := self.places_by(members, node, horizon)):
                missing, found[node] = missing - places, None
                if missing <= 0:
                    self._enough[members] = list(found)
                    return True
        return False

    def _free_by(self, node: int, horizon: int) -> Amounts | None:
        row, (dues, free) = self._plans[node]
        if row != self._row[node]:
            _, (dues, free) = self._plans[node] = self._row[node], self._plan(node)
        return free[bisect_left(dues, horizon)]

    def _plan(self, node: int) -> _Plan:
        at, ended, fleet = self._at, self._ended, self._fleet
        begun = bisect_right(self._began, at, self._next[node], self._first[node + 1])
        running = [
            row for row in chain(self._running[node], range(self._next[node], begun)) if ended[row] > at
        ]
        running.sort(key=self._due.__getitem__)
        self._next[node], self._running[node] = begun, running
        free, staying = [fleet.capacity[node]], fleet.layout.nothing
        if holder := [row for row in running if self._taken[GPUS][row]][-1:]:
            self._longest[node] = self._due[holder[0]], ended[holder[0]]
        for row in reversed(running):
            staying = tuple(map(add, staying, [column[row] for column in self._taken]))
            free.append(fleet.left(node, staying))
        is_there = in_force(fleet.nodes[node], at)
        return (list(map(self._due.__getitem__, running)), free[::-1]) if is_there else ([], [None])
