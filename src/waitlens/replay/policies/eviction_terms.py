"""Limits on preemption, and the terms on which a victim leaves."""

from math import inf

from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.parts.windows import Window
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World


class Terms(Policy):
    """The base of the policies that change how preemption works, and evict nobody themselves."""

    def begin(self) -> None:
        if not self.sim.has(Evictor):
            self.sim.outcome.remarks.add(remark("nothing_preempts", keys=self.asked(self.rules)))


class InterruptibleOnly(Terms):
    """Preempt only the jobs that are known to be interruptible.

    Without it, only a job that is known not to be interruptible is safe.
    """

    keys = (Key("preempt_interruptible_only", "flag", False, "A job is safe unless it is interruptible."),)

    def spares(self, victim: Job, job: Job) -> bool:
        return not victim.spec.interruptible


class FrequencyCap(Terms):
    """Caps on how often preemption happens."""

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


class PreemptionHours(Terms):
    """Preempt only at certain hours."""

    keys = (Key("preempt_hours", "text", None, "When jobs may be preempted, such as Mon-Fri 09:00-18:00."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        window = Window("preempt_hours", rules["preempt_hours"], world.zone)
        world.assumptions.append(remark("preempt_hours", hours=window.text, zone=str(world.zone)))

    def begin(self) -> None:
        super().begin()
        self._window = Window("preempt_hours", self.rules["preempt_hours"], self.sim.world.zone)

    def spares(self, victim: Job, job: Job) -> bool:
        opening, _ = self._window.around(self.sim.now)
        self.sim.wake(opening)
        return self.sim.now < opening


class CheckpointOnNotice(Terms):
    """A victim uses its grace time to write a checkpoint.

    Only a job that checkpoints at all can. It leaves as soon as it has written one.
    """

    keys = (Key("checkpoint_time", "seconds", None, "Time that a victim needs to write a checkpoint."),)
    needs = "checkpoint_seconds"

    def leave(self, victim: Job, eviction: Eviction) -> None:
        writing = self.rules["checkpoint_time"]
        if victim.spec.checkpoint_seconds and eviction.grace >= writing and not eviction.cancel:
            eviction.grace = writing
            eviction.lost = writing * victim.speed  # it does no work while it writes


class MemoryDelay(Terms):
    """The delay before a victim's GPU memory is really free."""

    keys = (Key("preempt_release", "seconds", None, "Time from a victim's end until its GPUs are free."),)

    def leave(self, victim: Job, eviction: Eviction) -> None:
        eviction.release = self.rules["preempt_release"]
