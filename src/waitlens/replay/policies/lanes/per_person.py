"""Limits per person, so that nobody can fill a fast lane."""

from collections import defaultdict

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policy import Policy


class PerPerson(Policy):
    """A person's first job always passes. Jobs without a recorded owner are not limited."""

    keys = (
        Key("lane.*.jobs_per_person", "integer", None, "The most jobs that one person runs in it.", least=1),
        Key("lane.*.size_per_person", "number", None, "The most GPUs (or CPUs) that one person holds in it."),
    )
    needs = ("owner",)

    def begin(self) -> None:
        self._running: dict[tuple[str | None, str | None], dict[Job, int]] = defaultdict(dict)

    def admit(self, job: Job) -> str | None:
        lane, owner = job.spec.lane, job.spec.owner
        if not (lane and owner and (theirs := self._running[lane, owner])):
            return None
        jobs, size = (self.rules.of(key.name, lane) for key in self.keys)
        held = (sum(theirs.values()) + job.shape.size) / self.sim.outcome.per_unit
        over = (jobs is not None and len(theirs) >= jobs) or (size is not None and held > size)
        return f"its owner is at the limit of lane {lane}" if over else None

    def on_start(self, job: Job) -> None:
        self._running[job.spec.lane, job.spec.owner][job] = job.shape.size

    def on_end(self, job: Job) -> None:
        del self._running[job.spec.lane, job.spec.owner][job]
