"""Preempt only the jobs that are known to be interruptible."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.terms import Terms


class InterruptibleOnly(Terms):
    """Without it, only a job that is known not to be interruptible is safe."""

    keys = (Key("preempt_interruptible_only", "flag", False, "A job is safe unless it is interruptible."),)
    needs = ("interruptible",)

    def spares(self, victim: Job, job: Job) -> bool:
        return not victim.spec.interruptible
