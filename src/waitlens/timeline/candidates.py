"""The nodes that a waiting job could have at a given time."""

from collections.abc import Sequence
from typing import NamedTuple

from waitlens.cluster.company import Sharer
from waitlens.cluster.fit import Gang, nodes_of, within
from waitlens.cluster.nodes import is_under_way
from waitlens.cluster.placement import Placing
from waitlens.cluster.request import Request, gang_of, placings_of, unit_of
from waitlens.cluster.reservations import ReservedNodes
from waitlens.cluster.resources import GPUS
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.site import Site


class Candidates(NamedTuple):
    """A waiting job's gang, on three sets of nodes."""

    open: Gang  # its nodes, less those reserved for others
    whole: Gang  # its nodes
    wide: Gang  # unreserved nodes of its queue, whatever their model, features or taints
    unit: int = GPUS  # the resource that it is counted in
    can_fragment: bool = True
    placings: tuple[Placing, ...] = ()
    sharer: Sharer | None = None  # only where some job keeps nodes to its owner

    @property
    def total(self) -> int:
        return sum(members.number * members.shape[self.unit] for members in self.whole)


class CandidateFinder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._plain: dict[Request, Candidates | None] = {}

    def is_plain(self, attempt: WaitingAttempt) -> bool:
        """Whether its request alone decides, while nothing is reserved."""
        if attempt.independent and attempt.request.nodes > 1:
            return False
        return not (attempt.early_binds or attempt.request.placement or self._site.known.has_exclusive_owners)

    def plain(self, request: Request) -> Candidates | None:
        """With nothing reserved and no member placed. None if its size is not known, or no known node serves it."""
        if request not in self._plain:
            fleet, knowledge = self._site.fleet, self._site.node_knowledge
            whole, wide = (gang_of(request, fleet, knowledge, constrained=each) for each in (True, False))
            has_nodes = knowledge != NodeKnowledge.POOL
            placings = placings_of(request, fleet) if has_nodes else ()
            found = Candidates(whole, whole, wide, unit_of(request, fleet), has_nodes, placings)
            self._plain[request] = (
                found if fleet.serving(request.queues) and not request.size_unknown else None
            )
        return self._plain[request]

    def at(
        self, attempt: WaitingAttempt, at: int, reservations: Sequence[ReservedNodes]
    ) -> tuple[Candidates | None, str | None]:
        """With the name of the reservation that takes most from it."""
        request = attempt.request
        found = self.plain(request)
        if found is None:
            return None, None
        if found.placings:
            found = found._replace(placings=placings_of(request, self._site.fleet, at - attempt.ready_at))
        if self._site.known.has_exclusive_owners and found.can_fragment:
            found = found._replace(sharer=Sharer(attempt.who.owner, bool(request.exclusive_owner)))
        if bound := [gpus for began, ended, gpus in attempt.early_binds if began <= at < ended]:
            found = found._replace(
                open=_less(found.open, bound), whole=_less(found.whole, bound), wide=_less(found.wide, bound)
            )
        if attempt.independent:
            found = found._replace(open=_one(found.open), whole=_one(found.whole), wide=_one(found.wide))

        own = [each for each in reservations if each.reservation.name == attempt.reservation]
        if own and not own[-1].reservation.flexible:
            return _inside(found, own, at), attempt.reservation
        nodes, reserved, closed = nodes_of(found.whole), 0, []
        for each in reservations:
            began, ended = each.closed(attempt.time_limit)
            if began <= at < ended and not each.admits(attempt.who, attempt.reservation):
                reserved |= each.nodes
                closed.append(
                    ((each.nodes & nodes).bit_count(), -each.reservation.began_at, each.reservation.name)
                )
        if not reserved:
            return found, None
        found = found._replace(open=within(found.open, ~reserved), wide=within(found.wide, ~reserved))
        return found, max(closed)[2] if reserved & nodes else None


def _inside(found: Candidates, own: list[ReservedNodes], at: int) -> Candidates:
    """A job that names a reservation can use only its nodes, and only while it is open."""
    nodes = opened = 0
    for each in own:
        nodes |= each.nodes
        opened |= each.nodes if is_under_way(each.reservation, at) else 0
    return found._replace(
        open=within(found.open, opened), whole=within(found.whole, nodes), wide=within(found.wide, opened)
    )


def _less(gang: Gang, bound: list[int]) -> Gang:
    """A job's own placed members count as free to it, so only the others still have to fit."""
    rest = (
        members._replace(number=max(0, members.number - bound.count(members.shape[GPUS]))) for members in gang
    )
    return tuple(members for members in rest if members.number) or (gang[0]._replace(number=0),)


def _one(gang: Gang) -> Gang:
    """Members that are no gang wait only for the next place."""
    return (gang[0]._replace(number=min(gang[0].number, 1)),)
