"""Caps on how often preemption happens."""

from math import inf

from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.terms import Terms


class FrequencyCap(Terms):
    keys = (
        Key("preempt_per_job", "integer", None, "The most times that one job is preempted."),
        Key("preempt_interval", "seconds", 0, "After a preemption, the cluster has no other for this long."),
    )
    _quiet_until = -inf

    def spares(self, victim: Job, job: Job) -> bool:
        most = self.rules["preempt_per_job"]
        return self.sim.now < self._quiet_until or (most is not None and victim.preemptions >= most)

    def on_preempt(self, victim: Job, eviction: Eviction) -> None:
        self._quiet_until = self.sim.now + self.rules["preempt_interval"]
        self.sim.wake(self._quiet_until)
