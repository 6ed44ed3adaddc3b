"""When a job may queue: holds, dependencies, array throttles and edits."""

from collections import defaultdict, deque

from waitlens.replay.engine import NEVER_RELEASED
from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World

_AT_SUBMISSION = 2  # seconds: a controller takes a moment to stamp a hold that was there from the start


class Holds(Policy):
    """Recorded holds and approvals, at their recorded times."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(spec.holds for spec in world.submissions)

    def on_submit(self, job: Job) -> None:
        for began, ended in job.spec.holds:
            if began <= max(self.sim.now, job.spec.submitted_at + _AT_SUBMISSION):
                self.sim.hold(job, NEVER_RELEASED)
            else:
                self.sim.at(began, self.sim.hold, job, NEVER_RELEASED)
            self.sim.at(ended, self.sim.lift, job)


class Dependencies(Policy):
    """A job waits for its parents to end in the replay, whenever they ended in history."""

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
                self.sim.hold(job, remark("parent_never_ends"))

    def on_done(self, job: Job) -> None:
        self._unfinished.discard(job.spec.no)
        for child in self._children.pop(job.spec.no, ()):
            self.sim.lift(child)


class ArrayThrottle(Policy):
    """An array runs at most so many of its tasks at once.

    Tasks beyond the limit stay out of the queue, so a large array does not fill a pass.
    """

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
                self.sim.hold(job, remark("array_never_ends"))

    def on_done(self, job: Job) -> None:
        if limit := job.spec.array_limit:
            active, behind = self._active[job.spec.array_id], self._behind[job.spec.array_id]
            active.discard(job)
            while behind and len(active) < limit:
                if (task := behind.popleft()).state != "done":
                    active.add(task)
                    self.sim.lift(task)
