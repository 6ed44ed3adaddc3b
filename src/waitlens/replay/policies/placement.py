"""Which of the nodes that fit a job gets."""

from collections import Counter, defaultdict
from functools import cache, reduce
from operator import or_
from typing import Final

from waitlens.cluster.fit import NodeSet, indexes, slots
from waitlens.cluster.request import placings_of
from waitlens.cluster.resources import Amounts, plus
from waitlens.model import placement
from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World


class _AmongNodes(Policy):
    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return remark("only_a_pool") if world.node_knowledge == "pool" else None


class Spread(_AmongNodes):
    """The emptiest nodes first."""

    chosen_by = ("placement", "spread")

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        return tiers[::-1]


_USUAL_SHAPES: Final = 12


class LeastFragmentation(_AmongNodes):
    """The nodes on which a job leaves the fewest GPUs that the usual jobs could not use.

    Unlike packing, it sees that GPUs are stranded by a remainder, or by a lack of CPUs or memory.
    """

    chosen_by = ("placement", "least_fragmentation")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        world.assumptions.append(remark("shapes_known"))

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
        return self._waste(plus(free, member, -1)) - self._waste(free)

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        free, member = self.sim.room.free, job.shape.gang[0].shape
        ranked: dict[tuple[int, int], NodeSet] = defaultdict(int)
        for position, tier in enumerate(tiers):
            for node in indexes(tier):
                ranked[self._cost(free[node], member), position] |= 1 << node
        return [ranked[rank] for rank in sorted(ranked)]


class Preferences(Policy):
    """A job gets the nodes that it prefers, if they have room for all of it."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.prefers for spec in world.submissions)

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        if not job.spec.prefers:
            return tiers
        liked = self.sim.world.fleet.meeting(job.spec.prefers)
        first = [tier & liked for tier in tiers]
        return first if self.sim.room.place(job, reduce(or_, first, 0)) else tiers


class GivingUp(Policy):
    """A job drops a rule of placement once it has waited as long as the rule allows."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        texts = {
            text
            for spec in world.submissions
            for text in (spec.request.placement, spec.request.queue_placement)
        }
        return any(rule.gives_up_after is not None for text in texts for rule in placement.unpacked(text))

    def on_queue(self, job: Job) -> None:
        for placing in job.placings:
            if (patience := placing.rule.gives_up_after) is not None:
                self.sim.at(job.ready_since + patience, self._give_up, job, patience)

    def _give_up(self, job: Job, waited: float) -> None:
        job.placings = placings_of(job.spec.request, self.sim.world.fleet, waited)
        self.sim.stir()
