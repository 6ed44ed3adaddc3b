"""Progressive preemption: shrink a victim, else suspend it, and migrate it if that lasts."""

from typing import NamedTuple

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import UNLIMITED, Eviction, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.eviction_terms import Terms
from waitlens.replay.policy import FIRST
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World, shrunk


class _Pause(NamedTuple):
    nodes: NodeSet  # where its state is
    until: float  # it may resume only there


class Progressive(Terms):
    """No work is lost. A shrunk job stays small to its end."""

    keys = (
        Key("progressive.enabled", "flag", False, "Victims shrink, suspend or migrate, and lose no work."),
        Key(
            "progressive.migrate_after", "seconds", 600, "A suspended job waits this long for its own nodes."
        ),
        Key(
            "progressive.migrate_time",
            "seconds",
            120,
            "Time that resuming on other nodes adds to its run.",
            most=86_400,
        ),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if rules["progressive.enabled"] else remark("key_off", key="progressive.enabled")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        world.assumptions.append(remark("victims_move"))
        if not any(spec.min_gpus and spec.request.gpus for spec in world.submissions):
            world.lacks.append(remark("nothing_elastic"))

    def begin(self) -> None:
        super().begin()
        self._paused: dict[Job, _Pause] = {}
        self._shrinking: set[Job] = set()  # until it runs again
        self._allowed: dict[Job, NodeSet] = {}  # for a shrunk job: the nodes that it could use before

    def leave(self, victim: Job, eviction: Eviction) -> None:
        eviction.lost = eviction.delay = 0
        eviction.keeps_place, eviction.cancel = True, False

    def on_release(self, job: Job) -> None:
        if job.eviction and not self._shrink(job):
            until = self.sim.now + self.rules["progressive.migrate_after"]
            self._paused[job] = _Pause(job.nodes, until)
            self.sim.wake(until)

    def _shrink(self, job: Job) -> bool:
        spec = job.spec
        if not (spec.min_gpus and spec.request.gpus):
            return False
        smaller = shrunk(spec, spec.min_gpus / spec.request.gpus)
        shape = self.sim.shapes[smaller.request]
        if smaller is spec or not shape.nodes:
            return False
        slower = spec.request.gpus / smaller.request.gpus
        self._allowed[job] = job.shape.nodes
        self._shrinking.add(job)
        job.spec, job.shape, job.placings = spec._replace(request=smaller.request), shape, shape.placings
        job.work, job.estimate = job.work * slower, min(job.estimate * slower, UNLIMITED)
        job.reruns = tuple((delay, run * slower) for delay, run in job.reruns)
        return True

    def tier(self, job: Job) -> float:
        return FIRST if job in self._shrinking else 0

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        pause = self._paused.get(job)
        return nodes & (
            pause.nodes if pause and self.sim.now < pause.until else self._allowed.get(job, nodes)
        )

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        pause = self._paused.get(job)
        return [tier & pause.nodes for tier in tiers] + tiers if pause else tiers

    def on_start(self, job: Job) -> None:
        self._shrinking.discard(job)
        pause = self._paused.pop(job, None)
        if pause and job.nodes & ~pause.nodes:
            job.work += self.rules["progressive.migrate_time"]
            self.sim.outcome.lost += self.rules["progressive.migrate_time"] * job.shape.size
