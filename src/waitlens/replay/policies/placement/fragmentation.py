"""The nodes on which a job leaves the fewest GPUs that the usual jobs could not use."""

from collections import Counter, defaultdict
from functools import cache
from typing import Final

from waitlens.cluster.fit import NodeSet, indexes, slots
from waitlens.cluster.resources import Amounts
from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policies.parts.models import POOL_ONLY
from waitlens.replay.policy import Policy
from waitlens.replay.world import World

_USUAL_SHAPES: Final = 12


class LeastFragmentation(Policy):
    """Unlike packing, it sees that GPUs are stranded by a remainder, or by a lack of CPUs or memory."""

    chosen_by = ("placement", "least_fragmentation")

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        return POOL_ONLY if world.node_knowledge == "pool" else None

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        world.assumptions.append("Placement knows in advance which shapes of job are common in the period.")

    def begin(self) -> None:
        sim, self._unit = self.sim, self.sim.room.unit
        shapes = Counter(sim.shapes[spec.request].gang[0].shape for spec in sim.world.submissions)
        self._usual = [(shape, jobs) for shape, jobs in shapes.most_common() if shape[self._unit]][
            :_USUAL_SHAPES
        ]
        self._cost = cache(self._added_waste)

    def _waste(self, free: Amounts) -> int:
        unit = self._unit
        return sum(
            jobs * (free[unit] - slots(free, shape, True) * shape[unit]) for shape, jobs in self._usual
        )

    def _added_waste(self, free: Amounts, member: Amounts) -> int:
        return self._waste((free[0] - member[0], free[1] - member[1], free[2] - member[2])) - self._waste(
            free
        )

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        free, member = self.sim.room.free, job.shape.gang[0].shape
        ranked: dict[tuple[int, int], NodeSet] = defaultdict(int)
        for position, tier in enumerate(tiers):
            for node in indexes(tier):
                ranked[self._cost(free[node], member), position] |= 1 << node
        return [ranked[rank] for rank in sorted(ranked)]
