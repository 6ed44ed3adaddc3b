"""The base of the policies that change how preemption works, and evict nobody themselves."""

from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policy import Policy


class Terms(Policy):
    def begin(self) -> None:
        if not self.sim.has(Evictor):
            asked = ", ".join(name for key in self.keys for name in self.rules.spelled(key))
            self.sim.outcome.remarks.add(f"No rule preempts, so {asked} changes nothing.")
