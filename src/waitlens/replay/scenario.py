"""A world and its rules, made ready for any number of runs."""

from waitlens.replay.keys import Rules
from waitlens.replay.policies import POLICIES
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.shapes import Shapes
from waitlens.replay.world import World


class Scenario:
    """Policies are asked in the order of registration, so each sees what earlier ones made of the world."""

    policies: list[type[Policy]]

    def __init__(self, world: World, rules: Rules, shapes: Shapes | None = None) -> None:
        self.world, self.rules = world.copy(), rules
        chosen: set[type[Policy]] = set()
        for policy in (policy for policy in POLICIES if policy.applies(rules, self.world)):
            if missing := policy.missing(rules, self.world):
                self.world.lacks.append(remark("left_out", keys=policy.asked(rules), missing=missing))
            else:
                policy.prepare(rules, self.world)
                chosen |= _with_helpers(policy)
        self.policies = [policy for policy in POLICIES if policy in chosen]
        if shapes is None or shapes.fleet is not self.world.fleet:
            shapes = Shapes(self.world.fleet, self.world.node_knowledge)
        self.shapes = shapes


def _with_helpers(policy: type[Policy]) -> set[type[Policy]]:
    return {policy}.union(*map(_with_helpers, policy.uses))
