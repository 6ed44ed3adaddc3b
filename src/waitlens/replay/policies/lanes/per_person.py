"""Limits per person, so that nobody can fill a fast lane."""

from collections import defaultdict
from math import inf

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policy import Policy

Person = tuple[str | None, str | None]  # lane and owner


class PerPerson(Policy):
    """A person's first job always passes. Jobs without a recorded owner are not limited."""

    keys = (
        Key("lane.*.jobs_per_person", "integer", None, "The most jobs that one person runs in it.", least=1),
        Key("lane.*.size_per_person", "number", None, "The most GPUs (or CPUs) that one person holds in it."),
    )
    needs = ("owner",)

    def begin(self) -> None:
        self._most_jobs, self._most_size = (self.rules.each(key.name) for key in self.keys)
        self._running: dict[Person, set[Job]] = defaultdict(set)
        self._left: dict[Person, float] = {}  # the largest job that each may still start

    def admit(self, job: Job) -> str | None:
        lane = job.spec.lane
        over = job.shape.size > self._left.get((lane, job.spec.owner), inf)
        return f"its owner is at the limit of lane {lane}" if over else None

    def on_start(self, job: Job) -> None:
        if job.spec.lane and job.spec.owner:
            self._running[job.spec.lane, job.spec.owner].add(job)
            self._count((job.spec.lane, job.spec.owner))

    def on_end(self, job: Job) -> None:
        if job.spec.lane and job.spec.owner:
            self._running[job.spec.lane, job.spec.owner].remove(job)
            self._count((job.spec.lane, job.spec.owner))

    def _count(self, person: Person) -> None:
        theirs, jobs, size = (
            self._running[person],
            self._most_jobs.get(person[0]),
            self._most_size.get(person[0]),
        )
        if jobs is not None and len(theirs) >= jobs:
            self._left[person] = -inf
        elif size is not None and theirs:
            self._left[person] = size * self.sim.outcome.per_unit - sum(job.shape.size for job in theirs)
        else:
            self._left[person] = inf
