"""The order of the queue."""

from collections.abc import Iterable
from operator import add

from waitlens.cluster.priority import Ageing
from waitlens.cluster.resources import CPUS, GPUS, MILLI, UNBOUNDED
from waitlens.replay.engine import Engine
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import World

_WEIGHTS = {
    "age": "time since it became eligible, up to max_age",
    "fair_share": "its owner's rank in the fair-share tree",
    "size": "its share of the nodes and CPUs",
    "gpus": "its share of the GPUs",
    "queue": "its queue's priority",
    "qos": "its QOS's priority",
    "tenant": "its owner's or tenant's priority",
}
_RESERVED_TIER = 100_000  # a job with a reservation goes before every queue's tier


def is_weighted(rules: Rules) -> bool:
    return any(rules[f"weight.{factor}"] is not None for factor in _WEIGHTS)


class RecordedOrder(Policy):
    """The recorded priority rules: weighted factors where their weights are known, else each job's priority.

    Each factor lies between 0 and 1. Age moves in steps, once a `priority_period`.
    """

    sim: Engine
    chosen_by = ("order", "recorded")
    switch = remark("switch_weight")
    keys = (
        *(Key(f"weight.{name}", "number", None, f"Priority for {what}.") for name, what in _WEIGHTS.items()),
        Key("max_age", "seconds", 7 * 86_400, "The wait at which age earns its full weight.", least=1),
        Key("priority_period", "seconds", 300, "Time between recalculations of priorities.", least=1),
        Key(
            "priorities",
            "choice",
            "computed",
            "Whether priorities are computed from the weights, or are the recorded ones plus ageing.",
            ("computed", "recorded"),
        ),
        Key("favor_small", "flag", False, "The size factor favours small jobs instead of large ones."),
        Key("queue.*.tier", "number", 0, "A higher tier goes first, whatever the priorities.", names="queue"),
        Key("queue.*.priority", "number", 0, "The queue's priority.", least=None, names="queue"),
        Key("qos.*.priority", "number", None, "The priority of a QOS or class.", least=None, names="qos"),
        Key("tenant.*.priority", "number", 0, "The tenant's priority.", names="tenant"),
        Key("owner.*.priority", "number", 0, "The priority of TENANT/OWNER."),
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        """With every weight at zero and one tier, the order is that of submission, which costs nothing."""
        if rules["order"] != "recorded":
            return False
        tiers = rules.each("queue.*.tier")
        return bool(
            not is_weighted(rules)
            or rules["priorities"] == "recorded"
            or any(rules[f"weight.{factor}"] for factor in _WEIGHTS)
            or len({tiers.get(queue, 0) for queue in {spec.queue for spec in world.submissions}}) > 1
            or any(spec.edits or spec.reservation or spec.nice for spec in world.submissions)
        )

    def begin(self) -> None:
        rules, sim = self.rules, self.sim
        self._weighted = is_weighted(rules)
        self._weights = {factor: rules[f"weight.{factor}"] or 0 for factor in _WEIGHTS}
        self._tiers, self._classes = rules.each("queue.*.tier"), rules.each("qos.*.priority")
        self._queues = _normalised(rules.each("queue.*.priority"))
        self._qos = _normalised(self._classes)
        self._tenants = _normalised(rules.each("tenant.*.priority") | rules.each("owner.*.priority"))
        self._gpus = sum(size[GPUS] for size in sim.room.capacity) or 1
        self._cpus = sum(size[CPUS] for size in sim.room.capacity) or UNBOUNDED
        self._ageing = Ageing(self._weights["age"], rules["max_age"])
        self._as_recorded = rules["priorities"] == "recorded"
        self._fixed: dict[Job, float] = {}
        self._edited: set[Job] = set()
        self._aged_to = sim.now
        self._all_age = all(spec.ages is not False for spec in sim.world.submissions)
        self._has_factors = any(
            weight for name, weight in self._weights.items() if name not in ("age", "fair_share")
        )
        self._known_tiers: dict[tuple[str | None, ...], float] = {}
        # Where age alone moves scores, what every job gains alike is left out, so that few change in a period.
        self._is_alone = len(sim.hooks("score")) == 1 and not sim.hooks("revise")
        self._max_age = float(rules["max_age"])
        self._rate = self._ageing.weight / self._max_age
        if self._ageing.weight:
            sim.every(rules["priority_period"], self._age)

    def _age(self) -> None:
        sim, newest = self.sim, self._aged_to
        self._aged_to, oldest = sim.now, sim.now - self._max_age
        sim.work += len(sim.queue) >> 4
        if not self._is_alone or self._edited or not self._all_age:
            sim.rescore()
        elif out_of_step := [job for job in sim.queue if not oldest <= job.eligible_at <= newest]:
            sim.rescore(out_of_step)

    def on_submit(self, job: Job) -> None:
        self.on_edit(job)
        for at, priority in job.spec.edits:
            self.sim.at(at, self._edit, job, priority)

    def on_edit(self, job: Job) -> None:
        if job not in self._edited and not job.starts:
            self._fixed[job] = self._unaged(job)

    def _unaged(self, job: Job) -> float:
        spec = job.spec
        if not self._weighted:
            of_class = self._classes.get(spec.qos)
            return (spec.priority or 0) if of_class is None else float(of_class)
        if self._as_recorded and spec.priority is not None:
            aged = spec.priority_at - max(spec.submitted_at, spec.eligible_at) if spec.priority_at else 0
            return spec.priority - self._ageing.points(aged)
        return (self._factors(job) if self._has_factors else 0) - (spec.nice or 0)

    def _edit(self, job: Job, priority: float) -> None:
        if job in self._fixed:
            self._fixed[job] = priority
            self._edited.add(job)
            self.sim.rerank()

    def on_done(self, job: Job) -> None:
        del self._fixed[job]
        self._edited.discard(job)

    def _factors(self, job: Job) -> float:
        spec, weights = job.spec, self._weights
        request = spec.request
        size = (request.nodes / len(self.sim.room.capacity) + (request.cpus or 0) * MILLI / self._cpus) / 2
        person = self._tenants.get(f"{spec.tenant}/{spec.owner}", self._tenants.get(spec.tenant, 0))
        return float(
            weights["size"] * (1 - size if self.rules["favor_small"] else size)
            + weights["gpus"] * request.gpus / self._gpus
            + weights["queue"] * self._queues.get(spec.queue, 0)
            + weights["qos"] * self._qos.get(spec.qos, 0)
            + weights["tenant"] * person
        )

    def tier(self, job: Job) -> float:
        spec = job.spec
        queues = spec.request.queues or (spec.queue,)
        if (tier := self._known_tiers.get(queues)) is None:
            tier = self._known_tiers[queues] = float(max(self._tiers.get(queue, 0) for queue in queues))
        return tier + _RESERVED_TIER if spec.reservation else tier

    def score(self, job: Job) -> float:
        if not self._rate:
            return self._fixed[job]
        # A priority that was set by hand stays as it was set.
        since = self._aged_to if job in self._edited or job.spec.ages is False else job.eligible_at
        if not self._is_alone:
            return self._fixed[job] + self._ageing.points(self._aged_to - since)
        since = min(max(since, self._aged_to - self._max_age), self._aged_to)
        return self._fixed[job] - self._rate * (since - self.sim.world.began)

    def scores(self, jobs: list[Job]) -> Iterable[float]:
        if self._is_alone or self._edited or not self._all_age:
            return super().scores(jobs)
        points = self._ageing.all_points(self._aged_to, [job.eligible_at for job in jobs])
        return map(add, map(self._fixed.__getitem__, jobs), points)


def _normalised(priorities: dict[str | None, float | None]) -> dict[str | None, float]:
    largest = max((priority or 0 for priority in priorities.values()), default=0)
    return {name: (priority or 0) / largest for name, priority in priorities.items()} if largest > 0 else {}


class FirstComeFirstServed(Policy):
    """First come, first served.

    With no tier and no score, the engine's own tie-break is the order of submission.
    """

    chosen_by = ("order", "fifo")


class LargeAndLate(Policy):
    """The order of many large centres: size, times the square of the wait over the time limit."""

    chosen_by = ("order", "wfp")

    def begin(self) -> None:
        self._ranked_at = self.sim.now

    def before_pass(self) -> None:
        if self.sim.now >= self._ranked_at + self.rules["priority_period"]:
            self._ranked_at = self.sim.now
            self.sim.rerank()

    def score(self, job: Job) -> float:
        return (max(self._ranked_at - job.eligible_at, 0) / job.estimate) ** 2 * job.shape.size


class ShortestFirst(Policy):
    """Shortest job first, by time limit, or with `estimates=exact` by true run time."""

    chosen_by = ("order", "sjf")

    def score(self, job: Job) -> float:
        return -job.estimate
