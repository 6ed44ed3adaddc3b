"""A lane whose jobs evict those of other lanes."""

from collections.abc import Iterator

from waitlens.model.errors import UsageError
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.parts.selection import named
from waitlens.replay.policy import Policy
from waitlens.replay.world import World, unknown_name


class PreemptingLanes(Policy):
    keys = (Key("lane.*.preempts", "names", (), "The lower lanes whose jobs it evicts, in that order."),)
    uses = (Evictor,)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        known = set(named("lane", rules))
        for lane, others in rules.each("lane.*.preempts").items():
            for other in others:
                if other not in known:
                    raise unknown_name(other, "lane", known)
                if rules.of("lane.*.level", other) >= rules.of("lane.*.level", lane):
                    raise UsageError(
                        f"Lane {lane} may only preempt lower lanes, not {other}. Raise lane.{lane}.level."
                    )

    def victims(self, job: Job) -> Iterator[Job]:
        for lane in self.rules.of("lane.*.preempts", job.spec.lane):
            yield from (victim for victim in reversed(self.sim.running) if victim.spec.lane == lane)

    def exposes(self, victim: Job, job: Job) -> bool:
        return victim.spec.lane in self.rules.of("lane.*.preempts", job.spec.lane)
