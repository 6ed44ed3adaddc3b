"""An array runs at most so many of its tasks at once."""

from collections import defaultdict, deque

from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class ArrayThrottle(Policy):
    """Tasks beyond the limit stay out of the queue, so a large array does not fill a pass."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.array_limit for spec in world.submissions)

    def begin(self) -> None:
        self._active: dict[str | None, set[Job]] = defaultdict(set)
        self._behind: dict[str | None, deque[Job]] = defaultdict(deque)

    def on_submit(self, job: Job) -> None:
        if limit := job.spec.array_limit:
            active = self._active[job.spec.array_id]
            if job.spec.running or len(active) < limit:
                active.add(job)
            else:
                self._behind[job.spec.array_id].append(job)
                self.sim.hold(job, "earlier tasks of its array never end")

    def on_done(self, job: Job) -> None:
        if limit := job.spec.array_limit:
            active, behind = self._active[job.spec.array_id], self._behind[job.spec.array_id]
            active.discard(job)
            while behind and len(active) < limit:
                if (task := behind.popleft()).state != "done":
                    active.add(task)
                    self.sim.lift(task)
