"""Priority for a deadline, rising steeply as it nears."""

from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.score.load import Factor, weight_keys


class Urgency(Factor):
    """The factor is 1 from the last moment at which the job could start and still end in time."""

    name = "urgency"
    keys = (
        *weight_keys(name, "the nearness of a job's deadline"),
        Key("score.urgency_doubles", "seconds", 3_600, "Time in which urgency doubles.", least=1),
    )
    needs = ("deadline",)

    def begin(self) -> None:
        super().begin()
        self._doubles: float = self.rules["score.urgency_doubles"]
        self.sim.every(self.rules["priority_period"], self.sim.rerank)

    def before_pass(self) -> None:
        self.sim.rerank()

    def factor(self, job: Job) -> float:
        if job.spec.deadline is None:
            return 0
        slack = job.spec.deadline - self.sim.now - (job.estimate if job.estimate < UNLIMITED else 0)
        return float(0.5 ** (max(slack, 0) / self._doubles))
