"""Progressive preemption: shrink a victim, else suspend it, and migrate it if that lasts."""

from itertools import takewhile
from typing import NamedTuple

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.request import Request
from waitlens.replay.job import UNLIMITED, Eviction, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.eviction_terms import Terms
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import Submission, World, shrunk


class _Pause(NamedTuple):
    nodes: NodeSet  # where its state is
    since: float
    until: float  # it may resume only there


class Progressive(Terms):
    """No work is lost. An elastic victim goes on with what is left to it, and grows back when there is room."""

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
        self._full: dict[
            Job, tuple[Submission, float]
        ] = {}  # of those that run small: the job, and its estimate
        self._growing: set[Job] = set()  # stopped for an instant, to go on larger
        self._on_edit = self.sim.hooks("on_edit")

    def leave(self, victim: Job, eviction: Eviction) -> None:
        eviction.lost = eviction.delay = 0
        eviction.keeps_place, eviction.cancel = True, False

    def on_release(self, job: Job) -> None:
        if job in self._full:
            self._resize(job, *self._full.pop(job))
        if job.eviction or job in self._growing:
            until = self.sim.now + self.rules["progressive.migrate_after"]
            self._paused[job] = _Pause(job.nodes, self.sim.now, until)
            self.sim.wake(until)
        elif self._full:  # there is no pass while nobody waits
            self.sim.at(self.sim.now, self._grow_all)

    def on_done(self, job: Job) -> None:
        self._paused.pop(job, None)

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        pause = self._paused.get(job)
        return (
            nodes & pause.nodes
            if pause and self.sim.now < pause.until and job not in self._growing
            else nodes
        )

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        pause = self._paused.get(job)
        return [tier & pause.nodes for tier in tiers] + tiers if pause else tiers

    def on_start(self, job: Job) -> None:
        pause = self._paused.pop(job, None)
        if job in self._full:
            job.speed *= job.spec.request.gpus / self._full[job][0].request.gpus
        if pause and job.nodes & ~pause.nodes:
            job.work += self.rules["progressive.migrate_time"] * job.speed
            self.sim.outcome.lost += self.rules["progressive.migrate_time"] * job.shape.size

    def before_pass(self) -> None:
        for job in [job for job in self._paused if job in self._growing and job.state == "waiting"]:
            self._go_on(job)
            self._growing.remove(job)

    def after_pass(self) -> None:
        for job, pause in list(self._paused.items()):
            if job.state == "waiting" and (pause.since == self.sim.now or not self._gives_way(job)):
                self._go_on(job)
        self._grow_all()

    def _grow_all(self) -> None:
        for job in list(self._full):
            if (
                job.state == "running"
                and job.started_at < self.sim.now
                and not (job.eviction or self._gives_way(job))
            ):
                self._grow(job)

    def _gives_way(self, job: Job) -> bool:
        ahead = takewhile(lambda other: other.rank < job.rank, self.sim.queue)
        return any(other.shape.nodes & job.shape.nodes and not other.refusal for other in ahead)

    def _go_on(self, job: Job) -> None:
        """At the largest size that has room."""
        sim, full, estimate = self.sim, job.spec, job.estimate
        usable = sim.usable(job)
        for request in _sizes(full):
            slower = full.request.gpus / request.gpus
            self._resize(job, full._replace(request=request), min(estimate * slower, UNLIMITED))
            if (placement := sim.place(job, usable & job.shape.nodes)) and not sim.refusal(job):
                self._full |= {job: (full, estimate)} if slower > 1 else {}
                sim.start(job, placement)
                return
        if job.spec is not full:
            self._resize(job, full, estimate)

    def _grow(self, job: Job) -> None:
        sim, full = self.sim, self._full[job][0]
        larger = [request for request in _sizes(full) if request.gpus > job.spec.request.gpus][-1]
        trial = Job(full, sim.shapes[larger], sim.now)
        sim.room.shift(job, 1)
        has_room = sim.room.place(trial, sim.usable(job) & trial.shape.nodes & sim.shapes[full.request].nodes)
        sim.room.shift(job, -1)
        if has_room:
            job.work -= (sim.now - job.started_at) * job.speed
            self._growing.add(job)
            sim.stop(job, 0, again_after=0)

    def _resize(self, job: Job, spec: Submission, estimate: float) -> None:
        job.spec, job.shape = spec, self.sim.shapes[spec.request]
        for hook in self._on_edit:
            hook(job)
        job.placings, job.estimate = job.shape.placings, estimate


def _sizes(spec: Submission) -> list[Request]:
    """Of an elastic job, the largest first: by whole nodes, and then on one."""
    gpus, nodes = spec.request.gpus, spec.request.nodes or 1
    if not (spec.min_gpus and gpus):
        return []
    shares = [
        *(left / nodes for left in range(nodes, 1, -1)),
        *(left / gpus for left in range(gpus // nodes, 0, -1)),
    ]
    return list(dict.fromkeys([spec.request, *(shrunk(spec, share).request for share in shares)]))
