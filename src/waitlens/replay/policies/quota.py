"""The recorded limits, with borrowing and lending."""

from math import inf
from typing import NamedTuple

from waitlens.cluster.limits import Charge, Check, Claimant, Demand, Ledger, applies, is_shared
from waitlens.cluster.meters import Meter
from waitlens.cluster.nodes import in_force
from waitlens.model.records import Limit
from waitlens.replay.job import Allowance, Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Option(NamedTuple):
    """One way for a job to get its quota. There is one for each flavor that it may use."""

    flavor: str | None
    who: Claimant
    checks: tuple[Check, ...]
    demand: Demand
    charges: dict[str | None, list[Charge]]  # by the GPU model that it gets, filled in as jobs start


class Quota(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        """Caps on time limits cost nothing while no job exceeds one."""
        if any(limit.resource != "seconds" or is_shared(limit) for limit in world.limits):
            return True
        free = _free_seconds(world.limits)
        return free < inf and any((spec.time_limit or 0) > free for spec in world.submissions)

    def begin(self) -> None:
        self.charged: dict[Job, list[Charge]] = {}
        self.flavors: dict[Job, str | None] = {}  # of the jobs that are charged
        self._allowances: dict[Meter, Allowance] = {}
        self._may_leap = not self.sim.hooks("on_refused")  # those have to see each refusal
        self._open_ledger()
        changes = {time for limit in self.sim.world.limits for time in (limit.valid_from, limit.valid_until)}
        for time in sorted(time for time in changes if time and time > self.sim.now):
            self.sim.at(time, self._open_ledger)

    def _open_ledger(self) -> None:
        limits = [limit for limit in self.sim.world.limits if in_force(limit, int(self.sim.now))]
        self.ledger = Ledger(limits)
        self._flavored = [limit for limit in limits if limit.flavor]
        self._known_ways: dict[Claimant, list[tuple[str | None, Claimant]]] = {}
        self._options: dict[Job, list[Option]] = {}
        self._alike: dict[tuple[object, ...], list[Option]] = {}  # shared by jobs that ask the same
        self._free_seconds = _free_seconds(limits)
        while self._allowances:
            self._allowances.popitem()[1].left = inf
        charged, self.charged = self.charged, {}
        for job in charged:
            self._charge(job)
        self.sim.stir()

    def options(self, job: Job) -> list[Option]:
        if job in self._options:
            return self._options[job]
        spec = job.spec
        labels = (spec.tenant, spec.owner, spec.queue, spec.qos, spec.project)
        seconds = spec.time_limit or 0
        key = (labels, spec.flavors, job.shape, seconds if seconds > self._free_seconds else 0)
        if (options := self._alike.get(key)) is None:
            request = spec.request
            demand = Demand(request.gpus, request.cpus or 0, request.memory_mb or 0, request.nodes, seconds)
            options = self._alike[key] = [
                Option(flavor, who, self.ledger.checks(who, demand), demand, {})
                for flavor, who in self._ways(Claimant(*labels, request.gpu_model, spec.flavors))
            ]
        self._options[job] = options
        return options

    def _ways(self, who: Claimant) -> list[tuple[str | None, Claimant]]:
        if who not in self._known_ways:
            flavors = dict.fromkeys(limit.flavor for limit in self._flavored if applies(limit, who))
            self._known_ways[who] = [(name, who._replace(flavors=(name,))) for name in flavors if name]
        return self._known_ways[who] or [(None, who)]

    def open_option(self, job: Job) -> Option | None:
        for option in self.options(job):
            for check in option.checks:
                if not check.passes():
                    break
            else:
                return option
        return None

    def borrows(self, job: Job) -> bool:
        option = self.open_option(job)
        return option is not None and any(
            check.meters[0].used + check.amount > check.meters[0].limit.amount for check in option.checks
        )

    def admit(self, job: Job) -> str | None:
        if job.granted or self.open_option(job):
            return None
        first, *others = self.options(job)
        (meter, *flavors), amount = next(check for check in first.checks if not check.passes())
        if self._may_leap and not (others or flavors):
            job.allowance = self._allowances.setdefault(meter, Allowance(meter.available()))
            job.allowance.nodes |= job.shape.nodes
            job.asks = float(amount)
        limit = meter.limit
        return f"{limit.kind} {limit.name} allows {limit.amount:,.10g} {_NOUNS.get(limit.resource, limit.resource)}"

    def on_grant(self, job: Job) -> None:
        self._charge(job)

    def on_start(self, job: Job) -> None:
        if job not in self.charged:
            self._charge(job)

    def _charge(self, job: Job) -> None:
        options = self.options(job)
        option = options[0]
        if len(options) > 1:
            kept = (each for each in options if each.flavor == self.flavors.get(job))
            option = next(kept, None) or self.open_option(job) or option
        model = self.sim.world.fleet.nodes[job.placement[0][0]].gpu_model if job.placement else None
        if model not in option.charges:
            who = option.who._replace(gpu_model=model) if model else option.who
            option.charges[model] = self.ledger.charges(who, option.demand)
        self.flavors[job], self.charged[job] = option.flavor, option.charges[model]
        self.shift(job, 1)

    def shift(self, job: Job, sign: int) -> None:
        for meter, amount in self.charged.get(job, ()):
            meter.used += sign * amount
            for each in meter.cohort or (meter,):
                if allowance := self._allowances.get(each):
                    allowance.left = each.available()
                    if sign < 0:
                        self.sim.reconsider(allowance.nodes)

    def on_end(self, job: Job) -> None:
        if not job.eviction:  # a victim keeps its quota until it has really left
            self._refund(job)

    def on_release(self, job: Job) -> None:
        self._refund(job)

    def on_done(self, job: Job) -> None:
        if not job.eviction:
            self._refund(job)

    def _refund(self, job: Job) -> None:
        if job in self.charged:
            self.shift(job, -1)
            del self.charged[job], self.flavors[job]
        self._options.pop(job, None)


_NOUNS = {
    "gpus": "GPUs",
    "cpus": "CPUs",
    "memory_mb": "MB of memory",
    "nodes": "nodes",
    "jobs": "jobs",
    "seconds": "seconds of time limit",
}


def _free_seconds(limits: list[Limit]) -> float:
    """The longest time limit that none of these counts or refuses."""
    caps = (limit.amount if limit.per == "job" else 0 for limit in limits if limit.resource == "seconds")
    return min(caps, default=inf)
