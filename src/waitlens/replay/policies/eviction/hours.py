"""Preempt only at certain hours."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.terms import Terms
from waitlens.replay.policies.parts.windows import Window
from waitlens.replay.world import World


class PreemptionHours(Terms):
    keys = (Key("preempt_hours", "text", None, "When jobs may be preempted, such as Mon-Fri 09:00-18:00."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        window = Window("preempt_hours", rules["preempt_hours"], world.zone)
        world.assumptions.append(f"Preemption is allowed {window.text}, {world.zone} time.")

    def begin(self) -> None:
        super().begin()
        self._window = Window("preempt_hours", self.rules["preempt_hours"], self.sim.world.zone)

    def spares(self, victim: Job, job: Job) -> bool:
        opening, _ = self._window.around(self.sim.now)
        self.sim.wake(opening)
        return self.sim.now < opening
