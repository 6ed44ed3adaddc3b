"""A job waits for its parents to end in the replay, whenever they ended in history."""

from collections import defaultdict

from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Dependencies(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.parents for spec in world.submissions)

    def begin(self) -> None:
        self._unfinished = {spec.no for spec in self.sim.world.submissions}
        self._children: dict[int, list[Job]] = defaultdict(list)

    def on_submit(self, job: Job) -> None:
        for parent in job.spec.parents:
            if parent in self._unfinished:
                self._children[parent].append(job)
                self.sim.hold(job, "a job that it depends on never ends")

    def on_done(self, job: Job) -> None:
        self._unfinished.discard(job.spec.no)
        for child in self._children.pop(job.spec.no, ()):
            self.sim.lift(child)
