"""Recorded holds and approvals, at their recorded times."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World

_AT_SUBMISSION = 2  # seconds: a controller takes a moment to stamp a hold that was there from the start
_WHY = "it was never released to run"


class Holds(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.holds for spec in world.submissions)

    def on_submit(self, job: Job) -> None:
        for began, ended in job.spec.holds:
            if began <= max(self.sim.now, job.spec.submitted_at + _AT_SUBMISSION):
                self.sim.hold(job, _WHY)
            else:
                self.sim.at(began, self.sim.hold, job, _WHY)
            self.sim.at(ended, self.sim.lift, job)
