"""Route each job to a lane. It keeps the nodes, limits and rules of its recorded queue."""

from waitlens.replay.keys import Rules
from waitlens.replay.policies.parts.selection import condition_keys, named, report, select
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Routing(Policy):
    """Of the lanes that would take a job, the highest gets it, and then the narrowest."""

    keys = condition_keys("lane")

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(named("lane", rules))

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        lanes: dict[int, str] = {}
        for lane in sorted(
            select("lane", rules, world), key=lambda lane: -rules.of("lane.*.level", lane.name)
        ):
            taken = lane.members - lanes.keys()
            lanes |= dict.fromkeys(taken, lane.name)
            report("lane", lane, len(taken), world)
        world.rewrite(lambda spec: spec._replace(lane=lanes[spec.no]) if spec.no in lanes else spec)
