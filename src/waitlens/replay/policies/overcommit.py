"""Admit no more than a multiple of the cluster: the enqueue step of a gang scheduler."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policy import Policy


class Overcommit(Policy):
    """A granted job that can never be placed still counts, and keeps others out."""

    keys = (
        Key(
            "overcommit",
            "number",
            None,
            "Running and granted jobs may ask for this multiple of the cluster.",
            least=1,
        ),
    )

    def begin(self) -> None:
        size = self.sim.room.size(self.sim.world.fleet.present(int(self.sim.now)))
        self._budget = self.rules["overcommit"] * size or float("inf")
        self._granted: dict[Job, int] = {}

    def admit(self, job: Job) -> str | None:
        if job.granted or self.sim.room.used + sum(self._granted.values()) + job.shape.size <= self._budget:
            return None
        return "the cluster is overcommitted"

    def on_grant(self, job: Job) -> None:
        self._granted[job] = job.shape.size

    def on_start(self, job: Job) -> None:
        self._granted.pop(job, None)

    on_done = on_start
