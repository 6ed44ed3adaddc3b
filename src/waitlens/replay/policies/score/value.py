"""Priority for business value."""

from waitlens.replay.job import Job
from waitlens.replay.policies.score.load import Factor, weight_keys


class Value(Factor):
    name = "value"
    keys = weight_keys(name, "a job's value, as a share of the highest")
    needs = ("value",)

    def begin(self) -> None:
        super().begin()
        self._highest = max((abs(spec.value or 0) for spec in self.sim.world.submissions), default=0) or 1

    def factor(self, job: Job) -> float:
        return (job.spec.value or 0) / self._highest
