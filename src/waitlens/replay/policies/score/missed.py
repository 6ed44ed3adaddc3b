"""Count the jobs that end after their deadline, which waits alone do not show."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World

_LABEL = "Deadlines missed"


class MissedDeadlines(Policy):
    """A deadline counts as missed until its job has ended in time."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.deadline is not None for spec in world.submissions)

    def begin(self) -> None:
        self.sim.outcome.figures[_LABEL] = sum(
            spec.deadline is not None for spec in self.sim.world.submissions
        )

    def on_done(self, job: Job) -> None:
        finished = job.placement and not job.eviction
        if finished and job.spec.deadline is not None and self.sim.now <= job.spec.deadline:
            self.sim.outcome.figures[_LABEL] -= 1
