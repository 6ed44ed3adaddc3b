"""A victim uses its grace time to write a checkpoint."""

from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.terms import Terms


class CheckpointOnNotice(Terms):
    """Only a job that checkpoints at all can. It leaves as soon as it has written one."""

    keys = (Key("checkpoint_time", "seconds", None, "Time that a victim needs to write a checkpoint."),)
    needs = ("checkpoint_seconds",)

    def leave(self, victim: Job, eviction: Eviction) -> None:
        writing = self.rules["checkpoint_time"]
        if victim.spec.checkpoint_seconds and eviction.grace >= writing and not eviction.cancel:
            eviction.grace = writing
            eviction.lost = writing * victim.speed  # it does no work while it writes
