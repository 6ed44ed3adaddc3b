"""What is free on each node at an instant, and what the scheduler could count on from the time limits."""

from collections.abc import Iterator
from typing import Final

import polars as pl

from waitlens.cluster.fit import Gang, Members, NodeSet, fit, indexes, slots
from waitlens.cluster.nodes import Fleet, in_force
from waitlens.cluster.resources import GPUS, Amounts, plus
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.timeline.sweep.node_changes import NodeChanges, in_rows

# A holding is a row of numbers: these, and then what it takes.
_NODE: Final = 0
_BEGAN: Final = 1
_ENDED: Final = 2
_DUE: Final = 3
_TAKEN: Final = 4
_Holding = tuple[int, ...]


class Outlook:
    """Moves forward in time only."""

    def __init__(self, fleet: Fleet, changes: NodeChanges, dues: pl.DataFrame) -> None:
        held = changes.held.join(dues, on="attempt_no", how="left").sort("began_at")
        due = pl.col("due_at").fill_null(FOREVER - 1)
        self._holdings: Iterator[_Holding] = in_rows(
            held.select("node", "began_at", "ended_at", due, *changes.taken)
        )
        self._changes, self._unusual = changes.free_gpus()
        self._next_holding, self._next_change = next(self._holdings, None), next(self._changes, None)
        self._fleet, self._at = fleet, LONG_AGO
        self._all_gpus = [size[GPUS] for size in fleet.capacity]
        # By node: no less than its free GPUs, its latest change, and its holdings, of which some may have ended.
        self._gpus, self._changed_at = self._all_gpus[:], [LONG_AGO] * len(fleet.nodes)
        self._held: list[list[_Holding]] = [[] for _ in fleet.nodes]
        self._enough: dict[Members, list[int]] = {}  # the nodes that last sufficed, and mostly still do
        self._indexes: dict[NodeSet, list[int]] = {}

    def move_to(self, at: int) -> None:
        change, holding = self._next_change, self._next_holding
        while change is not None and change[0] <= at:
            self._changed_at[change[1]], self._gpus[change[1]] = change[0], change[2]
            change = next(self._changes, None)
        while holding is not None and holding[_BEGAN] <= at:
            if holding[_ENDED] > at:
                node = holding[_NODE]
                self._held[node] = [other for other in self._held[node] if other[_ENDED] > at]
                self._held[node].append(holding)
            holding = next(self._holdings, None)
        self._at, self._next_change, self._next_holding = at, change, holding

    def with_room(self, gang: Gang) -> dict[int, Amounts]:
        """What is free on the nodes that could take one of its members now."""
        found: dict[int, Amounts] = {}
        gpus = self._gpus
        for members in gang:
            least = members.shape[GPUS]
            for node in [node for node in self._listed(members.nodes) if gpus[node] >= least]:
                key = node, self._changed_at[node]
                free = self._unusual[key] if key in self._unusual else self._free_by(node, LONG_AGO)
                if free and slots(free, members.shape):
                    found[node] = free
        return found

    def fits_on(self, gang: Gang, free: dict[int, Amounts]) -> bool:
        """On these of the nodes `with_room`."""
        if len(gang) == 1 and not gang[0].share_nodes:
            return len(free) >= gang[0].number
        return fit(gang, [free.get(node) for node in range(len(self._held))]) is not None

    def places_by(self, members: Members, node: int, horizon: int) -> int:
        """How many of them the node could take once the jobs that are due before then have left."""
        room = self._free_by(node, horizon, members.shape[GPUS])
        return slots(room, members.shape, members.share_nodes) if room else 0

    def fits_by(self, gang: Gang, horizon: int) -> bool:
        if len(gang) > 1:
            return fit(gang, [self._free_by(node, horizon) for node in range(len(self._held))]) is not None
        members, found = gang[0], set[int]()
        missing = members.number
        for nodes in (self._enough.get(members, []), self._listed(members.nodes)):
            for node in nodes:
                if (places := self.places_by(members, node, horizon)) and node not in found:
                    found.add(node)
                    if (missing := missing - places) <= 0:
                        self._enough[members] = list(found)
                        return True
        return False

    def _free_by(self, node: int, horizon: int, gpus: int = 0) -> Amounts | None:
        """None if the node is not there, and perhaps if fewer than these GPUs would be free."""
        staying: Amounts | None = None
        for holding in self._held[node]:
            if holding[_DUE] >= horizon and holding[_ENDED] > self._at:
                if gpus and gpus + holding[_TAKEN + GPUS] > self._all_gpus[node]:
                    return None
                staying = holding[_TAKEN:] if staying is None else plus(staying, holding[_TAKEN:])
        if not in_force(self._fleet.nodes[node], self._at):
            return None
        return self._fleet.capacity[node] if staying is None else self._fleet.left(node, staying)

    def _listed(self, nodes: NodeSet) -> list[int]:
        if nodes not in self._indexes:
            self._indexes[nodes] = list(indexes(nodes))
        return self._indexes[nodes]
