"""The delay before a victim's GPU memory is really free."""

from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key
from waitlens.replay.policies.parts.terms import Terms


class MemoryDelay(Terms):
    keys = (Key("preempt_release", "seconds", None, "Time from a victim's end until its GPUs are free."),)

    def leave(self, victim: Job, eviction: Eviction) -> None:
        eviction.release = self.rules["preempt_release"]
