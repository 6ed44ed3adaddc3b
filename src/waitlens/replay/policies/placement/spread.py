"""The emptiest nodes first."""

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policies.parts.models import POOL_ONLY
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Spread(Policy):
    chosen_by = ("placement", "spread")

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        return POOL_ONLY if world.node_knowledge == "pool" else None

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        return tiers[::-1]
