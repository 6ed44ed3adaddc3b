"""Recorded holds and approvals that began after a job had queued."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Holds(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.holds for spec in world.submissions)

    def on_submit(self, job: Job) -> None:
        for began, ended in job.spec.holds:
            self.sim.at(began, self.sim.hold, job, "it was never released to run")
            self.sim.at(ended, self.sim.lift, job)
