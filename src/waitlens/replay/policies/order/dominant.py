"""Dominant resource fairness: a tenant is judged by the resource of which it holds the largest share."""

from waitlens.replay.policies.order.shares import WeightedShares


class DominantResource(WeightedShares):
    chosen_by = ("order", "drf")

    def begin(self) -> None:
        super().begin()
        fleet = self.sim.world.fleet
        current = [
            size for node, size in zip(fleet.nodes, fleet.capacity, strict=True) if not node.valid_until
        ]
        self._totals = [sum(amounts) for amounts in zip(*current or fleet.capacity, strict=True)]

    def portion(self, held: list[int]) -> float:
        return max((have / total for have, total in zip(held, self._totals, strict=True) if total), default=0)
