"""A job rises each time that it is preempted."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.levels import LEVEL, MOST_LEVELS
from waitlens.replay.policies.parts.terms import Terms


class PreemptionBoost(Terms):
    """A victim is not evicted again by a job that it now stands above."""

    keys = (
        Key("preempt_boost", "integer", 0, "Levels that a job rises with each preemption.", most=MOST_LEVELS),
    )

    def tier(self, job: Job) -> float:
        return float(min(job.preemptions * self.rules["preempt_boost"], MOST_LEVELS) * LEVEL)

    def spares(self, victim: Job, job: Job) -> bool:
        return victim.preemptions > 0 and self.sim.standing(victim) > self.sim.standing(job)
