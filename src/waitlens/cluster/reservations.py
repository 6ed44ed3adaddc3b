"""Which reservations keep a job off which nodes, and when."""

from math import inf
from typing import NamedTuple

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.limits import Claimant
from waitlens.cluster.nodes import Fleet
from waitlens.model.records import Reservation


class ReservedNodes(NamedTuple):
    """A reservation, as the nodes and the period that it takes from other jobs."""

    reservation: Reservation
    nodes: NodeSet

    @classmethod
    def around(cls, reservation: Reservation, fleet: Fleet) -> "ReservedNodes":
        return cls(reservation, fleet.named(reservation.nodes or ()))

    def admits(self, who: Claimant, named: str | None) -> bool:
        rule = self.reservation
        listed = who.tenant in (rule.tenants or ()) or who.owner in (rule.owners or ())
        return rule.name == named or (rule.automatic and listed)

    def closed(self, time_limit: int | None) -> tuple[float, float]:
        """When a job that it does not admit cannot start there, because it might run into the reservation."""
        rule = self.reservation
        if rule.floats_by is None:
            began: float = rule.began_at - (time_limit or 0) + bool(time_limit)
        else:
            began = rule.began_at if (time_limit or 0) > rule.floats_by else inf
        known = -inf if rule.created_at is None else rule.created_at
        return max(began, known), inf if rule.ended_at is None else rule.ended_at
