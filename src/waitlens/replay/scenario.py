"""A world and its rules, made ready for any number of runs."""

from math import inf
from operator import attrgetter
from random import Random

from waitlens.replay.keys import Rules
from waitlens.replay.policies import POLICIES
from waitlens.replay.policy import Policy
from waitlens.replay.shapes import Shapes
from waitlens.replay.world import Submission, World


class Scenario:
    """Policies are asked in the order of registration, so each sees what earlier ones made of the world."""

    def __init__(self, world: World, rules: Rules, shapes: Shapes | None = None) -> None:
        self.world, self.rules = world.copy(), rules
        self.lacks = self.world.lacks
        chosen: set[type[Policy]] = set()
        for policy in POLICIES:
            if policy.applies(rules, self.world) and self._has_inputs(policy):
                policy.prepare(rules, self.world)
                chosen |= _with_helpers(policy)
        self.policies = [policy for policy in POLICIES if policy in chosen]
        same_fleet = shapes is not None and shapes.fleet is self.world.fleet
        self.shapes = (
            shapes
            if shapes is not None and same_fleet
            else Shapes(self.world.fleet, self.world.node_knowledge)
        )

    def arrivals(self, random: Random | None) -> list[tuple[float, Submission]]:
        """The latest first. Logs keep whole seconds, so a draw picks the fraction, keeping the order."""
        arrivals, time = [], -inf
        for spec in sorted(self.world.submissions, key=attrgetter("submitted_at")):
            moved = random.random() if random and spec.submitted_at >= self.world.began else 0.0
            if (moved_to := spec.submitted_at + moved) > time:
                time = moved_to
            arrivals.append((time, spec))
        arrivals.reverse()
        return arrivals

    def _has_inputs(self, policy: type[Policy]) -> bool:
        if missing := policy.missing(self.rules, self.world):
            asked = [name for key in policy.keys for name in self.rules.spelled(key)]
            what = "=".join(policy.chosen_by) if policy.chosen_by else ", ".join(asked)
            self.lacks.append(f"{what} was left out: {missing}.")
        return not missing


def _with_helpers(policy: type[Policy]) -> set[type[Policy]]:
    return {policy}.union(*map(_with_helpers, policy.uses))
