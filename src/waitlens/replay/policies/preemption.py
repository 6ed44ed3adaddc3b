"""Who may evict whom for nodes: by QOS, by queue tier or by priority."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.scores import Factor
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World

_MARGIN = 0.1  # of the points that can be earned, which change with time: jobs would evict each other in turn


class Preemption(Policy):
    """Running jobs are kept by class, so that a job which may evict nobody costs no search."""

    uses = (Evictor,)

    def begin(self) -> None:
        self._evictor = self.sim.policy(Evictor)
        self._running: dict[Hashable, dict[Job, None]] = defaultdict(dict)

    def class_of(self, job: Job) -> Hashable:
        raise NotImplementedError

    def prey(self, job: Job) -> list[Hashable]:
        """The classes that it may evict, the most expendable first."""
        raise NotImplementedError

    def on_start(self, job: Job) -> None:
        self._running[self.class_of(job)][job] = None

    def on_end(self, job: Job) -> None:
        group = self.class_of(job)
        del self._running[group][job]
        if not self._running[group]:
            del self._running[group]

    def victims(self, job: Job) -> Iterator[Job]:
        level = self._evictor.level
        for group in self.prey(job):
            below = (victim for victim in self._running.get(group, ()) if level(victim) <= level(job))
            yield from sorted(below, key=_cheapest)


class ByQos(Preemption):
    chosen_by = ("preemption", "qos")
    switch = "preemption=qos"
    keys = (
        Key(
            "qos.*.preempts", "names", (), "The QOS names whose jobs it may evict.", names="qos", lists="qos"
        ),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if rules.is_set(cls.keys[0]) else remark("no_qos_preempts")

    def class_of(self, job: Job) -> Hashable:
        return job.spec.qos

    def prey(self, job: Job) -> list[Hashable]:
        names = self.rules.of("qos.*.preempts", job.spec.qos)
        return sorted(names, key=lambda name: self.rules.of("qos.*.priority", name) or 0)


class ByRank(Preemption):
    def class_of(self, job: Job) -> float:
        raise NotImplementedError

    def prey(self, job: Job) -> list[Hashable]:
        own = self.class_of(job)
        return [*sorted(rank for rank in self._running if isinstance(rank, float) and rank < own)]


class ByTier(ByRank):
    chosen_by = ("preemption", "tier")

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        tiers = {rules.of("queue.*.tier", queue) for queue in {spec.queue for spec in world.submissions}}
        return None if len(tiers) > 1 else remark("one_tier")

    def class_of(self, job: Job) -> float:
        return float(self.rules.of("queue.*.tier", job.spec.queue))


class ByPriority(ByRank):
    """By the rank that also orders the queue: levels, then the priority of its class or its own, plus its points.

    A victim keeps its place among its equals.
    """

    chosen_by = ("preemption", "priority")

    def class_of(self, job: Job) -> float:
        return priority_of(job, self.rules)

    def victims(self, job: Job) -> Iterator[Job]:
        rankers = self._evictor.rankers
        if not rankers:
            return super().victims(job)

        def rank(each: Job) -> tuple[float, float]:
            return self._evictor.level(each), self.class_of(each) + sum(one.score(each) for one in rankers)

        level, points = rank(job)
        bar = level, points - _MARGIN * sum(each.weight for each in rankers if isinstance(each, Factor))
        below = {victim: found for victim in self.sim.running if (found := rank(victim)) < bar}
        return iter(sorted(below, key=lambda victim: (below[victim], _cheapest(victim))))

    def leave(self, victim: Job, eviction: Eviction) -> None:
        eviction.keeps_place = True


def _cheapest(victim: Job) -> tuple[int, float]:
    return len(victim.placement), -victim.started_at


def priority_of(job: Job, rules: Rules) -> float:
    of_class = rules.of("qos.*.priority", job.spec.qos)
    return float((job.spec.priority or 0) if of_class is None else of_class)
