"""A bound on what a group of jobs may hold, under which small jobs cannot starve a large one."""

from collections.abc import Hashable
from math import inf
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from waitlens.replay.job import Job
from waitlens.replay.policies.evictor import Evictor, fewest
from waitlens.replay.policies.parts.tally import Tally
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark

Group = TypeVar("Group", bound=Hashable)


class _Turn(NamedTuple):
    """When the first job that waits under a ceiling expects to fit, and how much will have come free."""

    job: Job
    at: float
    freed: float


class Ceiling(Policy, Generic[Group]):
    """A refused job books no nodes, so the first one books its turn here, and later ones may not delay it.

    A job that is too large for the ceiling runs alone.
    """

    def group(self, job: Job) -> Group:
        raise NotImplementedError

    def left(self, group: Group) -> float:
        """How much more the group may take now; infinite if it has no ceiling."""
        raise NotImplementedError

    def makes_room(self, running: Job, group: Group) -> bool:
        """Whether the end of this job adds to what is left."""
        return True

    def why(self, group: Group) -> Remark:
        raise NotImplementedError

    def begin(self) -> None:
        self.tally = Tally(self.sim)
        self._evictor = self.sim.policy(Evictor) if self.sim.has(Evictor) else None
        self._turns: dict[Group, _Turn | None] = {}

    def before_pass(self) -> None:
        self._turns.clear()

    def on_start(self, job: Job) -> None:
        self.tally.add(job, self.group(job))
        self._turns.clear()

    def on_release(self, job: Job) -> None:
        self.tally.remove(job)

    def admit(self, job: Job) -> Remark | None:
        group, size = self.group(job), job.shape.size
        if not size or (left := self.left(group)) == inf:
            return None
        if size > left:
            alone = not any(other.shape.size and self.makes_room(other, group) for other in self.sim.running)
            return None if alone else self.why(group)
        if group not in self._turns:
            self._turns[group] = self._first_turn(group, left)
        turn = self._turns[group]
        if turn and turn.job.rank < job.rank and self.sim.now + job.estimate > turn.at:
            return self.why(group) if left + turn.freed - size < turn.job.shape.size else None
        return None

    def on_refused(self, job: Job) -> None:
        """A job that may evict others for nodes may also evict them for room under the ceiling."""
        sim, group = self.sim, self.group(job)
        if job.refusal != self.why(group) or not self._evictor or self._evictor.awaits_victims(job):
            return
        if job.shape.size <= self.left(group):
            return  # it only gives way to an earlier job
        usable = sim.usable(job)

        def shift(victim: Job, sign: int) -> None:
            sim.room.shift(victim, sign)
            self.tally.shift(victim, -sign)

        def fits() -> object:
            return job.shape.size <= self.left(group) and sim.room.place(job, usable)

        helpful = self._evictor.offered(job, lambda victim: self.makes_room(victim, group))
        self._evictor.evict(fewest(helpful, shift, fits), job)

    def _first_turn(self, group: Group, left: float) -> _Turn | None:
        reasons = (None, self.why(group))
        waiting = (job for job in self.sim.queue if job.refusal in reasons and self.group(job) == group)
        first = next((job for job in waiting if job.shape.size > left), None)
        at, freed = self.sim.now, 0
        if first is None:
            return None
        for running in sorted(self.sim.running, key=attrgetter("due")):
            if left + freed < first.shape.size and self.makes_room(running, group):
                at, freed = running.due, freed + running.shape.size
        return _Turn(first, at, freed) if freed else None
