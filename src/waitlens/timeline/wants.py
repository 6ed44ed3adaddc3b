"""What a waiting job needs of the nodes at a given time."""

from collections.abc import Sequence

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.request import Request, gang_of
from waitlens.cluster.reservations import Fence
from waitlens.timeline.lives import Life
from waitlens.timeline.room import Gang, Want, nodes_of_gang
from waitlens.timeline.site import Site


class Wants:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._plain: dict[Request, Want | None] = {}

    def plain(self, request: Request) -> Want | None:
        """With nothing reserved and no member placed. None if no known node serves its queue."""
        if request not in self._plain:
            fleet, picture = self._site.fleet, self._site.picture
            whole = gang_of(request, fleet, picture)
            wide = gang_of(request, fleet, picture, constrained=False)
            known = all(members.nodes for members in wide)
            self._plain[request] = Want(whole, whole, wide, picture != "pool") if known else None
        return self._plain[request]

    def at(self, life: Life, at: int, fences: Sequence[Fence]) -> tuple[Want | None, str | None]:
        """The want, and the name of the reservation that takes most from it."""
        want = self.plain(life.request)
        if want is None:
            return None, None
        if bound := [gpus for began, ended, gpus in life.early_binds if began <= at < ended]:
            want = Want(
                _less(want.open, bound), _less(want.whole, bound), _less(want.wide, bound), want.can_fragment
            )

        own = [fence for fence in fences if fence.reservation.name == life.reservation]
        if own:
            return _inside(want, own, at), life.reservation
        nodes, reserved, closed = nodes_of_gang(want.whole), 0, []
        for fence in fences:
            began, ended = fence.closed(life.time_limit)
            if began <= at < ended and not fence.admits(life.who, life.reservation):
                reserved |= fence.nodes
                rule = fence.reservation
                closed.append(((fence.nodes & nodes).bit_count(), -rule.began_at, rule.name))
        if not reserved:
            return want, None
        want = want._replace(open=_within(want.open, ~reserved), wide=_within(want.wide, ~reserved))
        return want, max(closed)[2] if reserved & nodes else None


def _within(gang: Gang, nodes: NodeSet) -> Gang:
    return tuple(members._replace(nodes=members.nodes & nodes) for members in gang)


def _inside(want: Want, own: list[Fence], at: int) -> Want:
    """A job that names a reservation can use only its nodes, and only while it is open."""
    nodes = opened = 0
    for fence in own:
        rule = fence.reservation
        nodes |= fence.nodes
        opened |= fence.nodes if rule.began_at <= at and (rule.ended_at is None or at < rule.ended_at) else 0
    return Want(
        _within(want.open, opened), _within(want.whole, nodes), _within(want.wide, opened), want.can_fragment
    )


def _less(gang: Gang, bound: list[int]) -> Gang:
    """A job's own placed members count as free to it, so only the others still have to fit."""
    rest = (
        members._replace(number=max(0, members.number - bound.count(members.shape[0]))) for members in gang
    )
    return tuple(members for members in rest if members.number) or (gang[0]._replace(number=0),)
