"""The plain answer to the ladder's questions: try every node."""

from collections.abc import Callable, Iterator, Sequence

from waitlens.cluster.company import Company, Sharer
from waitlens.cluster.fit import Gang, NodeSet, fit, indexes, nodes_of, within
from waitlens.cluster.placement import Misplaced, fit_under, why_misplaced
from waitlens.cluster.resources import Amounts
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.store.reads.usage import neighbours
from waitlens.timeline.candidates import Candidates
from waitlens.timeline.node_state import (
    NodeState,
    free_now,
    free_once_released,
    free_once_up,
    free_when_empty,
)
from waitlens.timeline.site import Site

Arrival = tuple[int, int, Sequence[str], Sharer | None, int]  # time, and the arguments of Company.add


class PlainRoom:
    def __init__(
        self,
        candidates: Candidates,
        states: Sequence[NodeState],
        capacity: Sequence[Amounts],
        company: Company,
    ) -> None:
        self.candidates, self.states, self.capacity, self.company = candidates, states, capacity, company

    def fits_when_empty(self) -> bool:
        empty = list(map(free_when_empty, self.states, self.capacity))
        return fit_under(self.candidates.placings, self.candidates.whole, empty, None) is not None

    def fits_now(self) -> bool:
        return self._fits(self.candidates.open, free_now)

    def fits_with_unreleased(self) -> bool:
        return self._fits(self.candidates.open, free_once_released)

    def fits_with_reserved(self) -> bool:
        return self._fits(self.candidates.whole, free_once_released)

    def fits_with_unavailable(self) -> bool:
        return self._fits(self.candidates.whole, free_once_up)

    def misplaced(self) -> Misplaced | None:
        if not self.candidates.placings:
            return None
        gang, free = self.unbarred(self.candidates.open), list(map(free_now, self.states))
        return (
            None
            if fit(gang, free) is None
            else why_misplaced(self.candidates.placings, gang, free, self.company)
        )

    def has_enough_free(self) -> bool:
        return (
            self.candidates.can_fragment
            and self.free(nodes_of(self.candidates.open)) >= self.candidates.total
        )

    def fits_unconstrained(self) -> bool:
        return fit(self.unbarred(self.candidates.wide), list(map(free_now, self.states))) is not None

    def free(self, nodes: NodeSet) -> int:
        unit = self.candidates.unit
        return sum(room[unit] for index in indexes(nodes) if (room := free_now(self.states[index])))

    def unbarred(self, gang: Gang) -> Gang:
        sharer = self.candidates.sharer
        return within(gang, ~self.company.barred(sharer)) if sharer else gang

    def _fits(self, gang: Gang, view: Callable[[NodeState], Amounts | None]) -> bool:
        free = list(map(view, self.states))
        return fit_under(self.candidates.placings, self.unbarred(gang), free, self.company) is not None


def arrivals(site: Site, marks: Sequence[str], began: int, ended: int) -> Iterator[Arrival]:
    """The comings and goings in a period that rules with these marks, and exclusive owners, depend on."""
    by_owner, wanted = site.known.has_exclusive_owners, set(marks)
    for each in neighbours(site.store, began, ended, marks, by_owner) if marks or by_owner else ():
        sharer = Sharer(each.owner, bool(each.exclusive_owner)) if by_owner else None
        own = sorted(wanted.intersection(each.marks or ()))
        for index in site.fleet.versions(each.node):
            node = site.fleet.nodes[index]
            since = max(each.began_at, began, node.valid_from or LONG_AGO)
            if since < (until := min(each.released_at, node.valid_until or FOREVER)):
                yield since, index, own, sharer, 1
                yield until, index, own, sharer, -1
