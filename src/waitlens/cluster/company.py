"""Whose members stand on which nodes: all that rules about other jobs need to know."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from waitlens.cluster.fit import NodeSet


class Sharer(NamedTuple):
    """A job's owner, and whether the job shares nodes only with that owner's."""

    owner: str | None
    is_exclusive: bool


class Company:
    def __init__(self) -> None:
        self.marked: dict[str, Counter[int]] = defaultdict(Counter)  # by mark, the members on each node
        self._sharers: dict[int, Counter[Sharer]] = defaultdict(Counter)  # by node
        self._owned: dict[str | None, NodeSet] = defaultdict(int)  # on which only this owner's jobs run
        self._busy = self._private = 0

    def add(self, node: int, marks: Iterable[str], sharer: Sharer | None, members: int) -> None:
        """With a negative number, they leave."""
        for mark in marks:
            self.marked[mark][node] += members
        if sharer is None:
            return
        bit, here = 1 << node, self._sharers[node]
        for each in here:
            self._owned[each.owner] &= ~bit
        here += {sharer: members}
        if len(owners := {each.owner for each in here}) == 1:
            self._owned[owners.pop()] |= bit
        self._busy = self._busy | bit if here else self._busy & ~bit
        self._private = (
            self._private | bit if any(each.is_exclusive for each in here) else self._private & ~bit
        )

    def barred(self, sharer: Sharer) -> NodeSet:
        """The nodes that are closed to a job because somebody else is there."""
        return (self._busy if sharer.is_exclusive else self._private) & ~self._owned[sharer.owner]
