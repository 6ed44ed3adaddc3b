"""Keep a share of the cluster spare against failures."""

from math import inf

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.ceiling import Ceiling


class FailureMargin(Ceiling[bool]):
    """Nodes that are down come out of the margin first, and a job that has to run again may use it."""

    keys = (Key("failure_margin", "number", 0, "The share of the cluster that is kept spare.", most=0.9),)

    def begin(self) -> None:
        super().begin()
        self._up, self._most = 0, 0.0

    def group(self, job: Job) -> bool:
        """Whether it has run before."""
        return job.starts > 0

    def left(self, group: bool) -> float:
        sim = self.sim
        if self._up != sim.up:
            installed = sim.room.size(sim.world.fleet.present(int(sim.now)))
            self._up, self._most = sim.up, installed - installed * self.rules["failure_margin"]
        return inf if group or self._most >= self.tally.size else self._most - sim.room.used

    def why(self, group: bool) -> str:
        return "it would use the failure margin"
