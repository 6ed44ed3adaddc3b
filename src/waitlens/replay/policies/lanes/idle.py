"""A lane that only uses what nobody else wants."""

from collections.abc import Iterable

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.parts.levels import LAST
from waitlens.replay.policy import Policy


class IdleOnly(Policy):
    keys = (Key("lane.*.idle_only", "flag", False, "Its jobs go last, and any other job evicts them."),)
    uses = (Evictor,)

    def begin(self) -> None:
        self._lanes = {lane for lane, idle in self.rules.each("lane.*.idle_only").items() if idle}
        self._running: dict[Job, None] = {}

    def tier(self, job: Job) -> float:
        return LAST if job.spec.lane in self._lanes else 0

    def on_start(self, job: Job) -> None:
        if job.spec.lane in self._lanes:
            self._running[job] = None

    def on_end(self, job: Job) -> None:
        self._running.pop(job, None)

    def victims(self, job: Job) -> Iterable[Job]:
        return () if job.spec.lane in self._lanes else reversed(self._running)

    def exposes(self, victim: Job, job: Job) -> bool:
        return victim in self._running and job.spec.lane not in self._lanes
