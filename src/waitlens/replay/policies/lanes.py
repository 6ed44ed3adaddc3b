"""Lanes: queues that a policy file lays over the recorded ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from waitlens.model.errors import UsageError
from waitlens.replay.hooks import Standing
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.parts.selection import condition_keys, named, report, select
from waitlens.replay.policy import LAST, LEVEL, MOST_LEVELS, Policy
from waitlens.replay.remarks import job_count, remark
from waitlens.replay.world import World, unknown_name


class Routing(Policy):
    """Route each job to a lane. It keeps the nodes, limits and rules of its recorded queue.

    Of the lanes that would take a job, the highest gets it, and then the narrowest.
    """

    keys = condition_keys("lane")

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(named("lane", rules))

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        lanes: dict[int, str] = {}
        for lane in sorted(
            select("lane", rules, world), key=lambda lane: -rules.of("lane.*.level", lane.name)
        ):
            taken, lost = (
                lane.members - lanes.keys(),
                Counter(lanes[no] for no in lane.members & lanes.keys()),
            )
            lanes |= dict.fromkeys(taken, lane.name)
            if taken or not lost:
                report("lane", lane, len(taken), world)
            if lost and not (taken and rules.of("lane.*.all", lane.name)):
                said = remark(
                    "lane_loses", lane=lane.name, jobs=job_count(lost.total()), to=tuple(sorted(lost))
                )
                (world.assumptions if taken else world.lacks).append(said)
        world.rewrite(lambda spec: spec._replace(lane=lanes[spec.no]) if spec.no in lanes else spec)


_ORDERS: Final[dict[str, Callable[[Job], float]]] = {
    "fifo": lambda job: 0,
    "sjf": lambda job: -job.estimate,
    "smallest": lambda job: -job.shape.size,
    "largest": lambda job: job.shape.size,
}


class Levels(Policy):
    """Multi-level queues: a higher lane goes first, and each level has an order of its own."""

    ranks_eviction = True
    keys = (
        Key(
            "lane.*.level",
            "integer",
            0,
            "A higher level goes first. Jobs in no lane are at 0.",
            least=-MOST_LEVELS,
            most=MOST_LEVELS,
        ),
        Key(
            "lane.*.order", "choice", None, "The lane's own order, in place of `order`.", (*_ORDERS, "shares")
        ),
    )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        orders: dict[int, str | None] = {0: None} if any(not spec.lane for spec in world.submissions) else {}
        for lane in named("lane", rules):
            level, order = rules.of("lane.*.level", lane), rules.of("lane.*.order", lane)
            if orders.setdefault(level, order) != order:
                raise UsageError(
                    f"Lane {lane} shares level {level} with jobs in another order. Give lane.{lane}.level its own."
                )

    def begin(self) -> None:
        self._levels = self.rules.each("lane.*.level")
        orders = _ORDERS | {"shares": self._share}
        self._orders = {lane: orders[name] for lane, name in self.rules.each("lane.*.order").items() if name}
        self._held: Counter[tuple[str | None, str | None]] = Counter()  # by lane and tenant

    def _share(self, job: Job) -> float:
        tenant = job.spec.tenant
        return float(-self._held[job.spec.lane, tenant] / (self.rules.of("tenant.*.shares", tenant) or 1e-9))

    def on_start(self, job: Job) -> None:
        self._count(job, 1)

    def on_end(self, job: Job) -> None:
        self._count(job, -1)

    def _count(self, job: Job, sign: int) -> None:
        if self._orders.get(job.spec.lane) == self._share:
            self._held[job.spec.lane, job.spec.tenant] += sign * job.shape.size
            self.sim.rerank()

    def tier(self, job: Job) -> float:
        return float(self._levels.get(job.spec.lane, 0) * LEVEL)

    def revise(self, job: Job, standing: Standing) -> Standing:
        order = self._orders.get(job.spec.lane)
        return (standing[0], order(job)) if order else standing


class IdleOnly(Policy):
    """A lane that only uses what nobody else wants."""

    keys = (Key("lane.*.idle_only", "flag", False, "Its jobs go last, and any other job evicts them."),)
    uses, ranks_eviction = (Evictor,), True

    def begin(self) -> None:
        self._lanes = {lane for lane, idle in self.rules.each("lane.*.idle_only").items() if idle}
        self._running: dict[Job, None] = {}

    def tier(self, job: Job) -> float:
        return LAST if job.spec.lane in self._lanes else 0

    def on_start(self, job: Job) -> None:
        if job.spec.lane in self._lanes:
            self._running[job] = None

    def on_end(self, job: Job) -> None:
        self._running.pop(job, None)

    def victims(self, job: Job) -> Iterable[Job]:
        return () if job.spec.lane in self._lanes else reversed(self._running)

    def exposes(self, victim: Job, job: Job) -> bool:
        return victim in self._running and job.spec.lane not in self._lanes


class PreemptingLanes(Policy):
    """A lane whose jobs evict those of other lanes."""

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
        level = self.sim.policy(Evictor).level
        for lane in self.rules.of("lane.*.preempts", job.spec.lane):
            in_lane = (victim for victim in reversed(self.sim.running) if victim.spec.lane == lane)
            yield from (victim for victim in in_lane if level(victim) <= level(job))

    def exposes(self, victim: Job, job: Job) -> bool:
        return victim.spec.lane in self.rules.of("lane.*.preempts", job.spec.lane)
