"""The recorded priority rules: weighted factors where their weights are known, else each job's priority."""

from waitlens.cluster.resources import MILLI, UNBOUNDED
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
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
    """Each factor lies between 0 and 1. Age moves in steps, once a `priority_period`."""

    chosen_by = ("order", "recorded")
    switch = "order=recorded and a weight"
    keys = (
        *(Key(f"weight.{name}", "number", None, f"Priority for {what}.") for name, what in _WEIGHTS.items()),
        Key("max_age", "seconds", 7 * 86_400, "The wait at which age earns its full weight.", least=1),
        Key("priority_period", "seconds", 300, "Time between recalculations of priorities.", least=1),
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
            or any(rules[f"weight.{factor}"] for factor in _WEIGHTS)
            or len({tiers.get(queue, 0) for queue in {spec.queue for spec in world.submissions}}) > 1
            or any(spec.edits or spec.reservation for spec in world.submissions)
        )

    def begin(self) -> None:
        rules, sim = self.rules, self.sim
        self._weighted = is_weighted(rules)
        self._weights = {factor: rules[f"weight.{factor}"] or 0 for factor in _WEIGHTS}
        self._tiers, self._classes = rules.each("queue.*.tier"), rules.each("qos.*.priority")
        self._queues = _normalised(rules.each("queue.*.priority"))
        self._qos = _normalised(self._classes)
        self._tenants = _normalised(rules.each("tenant.*.priority") | rules.each("owner.*.priority"))
        self._gpus = sum(size[0] for size in sim.room.capacity) or 1
        self._cpus = sum(size[1] for size in sim.room.capacity) or UNBOUNDED
        self._per_second = self._weights["age"] / rules["max_age"]
        self._fixed: dict[Job, float] = {}
        self._edited: set[Job] = set()
        self._aged_to = sim.now
        if self._per_second:
            sim.every(rules["priority_period"], self._age)

    def _age(self) -> None:
        self._aged_to = self.sim.now
        self.sim.rerank()

    def on_submit(self, job: Job) -> None:
        spec = job.spec
        if self._weighted:
            self._fixed[job] = self._factors(job) if any(self._weights.values()) else 0
        else:
            of_class = self._classes.get(spec.qos)
            self._fixed[job] = (spec.priority or 0) if of_class is None else of_class
        for at, priority in spec.edits:
            self.sim.at(at, self._edit, job, priority)

    def _edit(self, job: Job, priority: float) -> None:
        if job in self._fixed:
            self._fixed[job] = priority
            self._edited.add(job)
            self.sim.rerank()

    def on_done(self, job: Job) -> None:
        del self._fixed[job]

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
        return float(self._tiers.get(job.spec.queue, 0) + (_RESERVED_TIER if job.spec.reservation else 0))

    def score(self, job: Job) -> float:
        if not self._per_second or job in self._edited:  # a priority set by hand stays as it was set
            return self._fixed[job]
        earned = max(0, self._aged_to - job.eligible_at) * self._per_second
        return self._fixed[job] + float(min(earned, self._weights["age"]))


def _normalised(priorities: dict[str | None, float | None]) -> dict[str | None, float]:
    largest = max((priority or 0 for priority in priorities.values()), default=0)
    return {name: (priority or 0) / largest for name, priority in priorities.items()} if largest > 0 else {}
