"""The recorded limits, with borrowing and lending."""

from math import inf
from typing import NamedTuple

from waitlens.cluster.limits import Charge, Check, Claimant, Demand, Ledger, Meter, applies, is_shared
from waitlens.cluster.nodes import in_force
from waitlens.replay.job import Allowance, Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Option(NamedTuple):
    """One way for a job to get its quota. There is one for each flavor that it may use."""

    flavor: str | None
    who: Claimant
    checks: tuple[Check, ...]


class Quota(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        """Caps on time limits cost nothing while no job exceeds one."""
        if any(limit.resource != "seconds" or is_shared(limit) for limit in world.limits):
            return True
        longest = max((spec.time_limit or 0 for spec in world.submissions), default=0)
        return any(limit.amount < longest for limit in world.limits)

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
        while self._allowances:
            self._allowances.popitem()[1].left = inf
        charged, self.charged = self.charged, {}
        for job in charged:
            self._charge(job)
        self.sim.stir()

    def options(self, job: Job) -> list[Option]:
        if job not in self._options:
            spec = job.spec
            who = Claimant(
                spec.tenant,
                spec.owner,
                spec.queue,
                spec.qos,
                spec.project,
                spec.request.gpu_model,
                spec.flavors,
            )
            demand = _demand(job)
            self._options[job] = [
                Option(flavor, way, self.ledger.checks(way, demand)) for flavor, way in self._ways(who)
            ]
        return self._options[job]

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
        return f"{limit.kind} {limit.name} allows {limit.amount:,.10g} {_NOUNS[limit.resource]}"

    def on_grant(self, job: Job) -> None:
        self._charge(job)

    def on_start(self, job: Job) -> None:
        if job not in self.charged:
            self._charge(job)

    def _charge(self, job: Job) -> None:
        options = self.options(job)
        kept = [option for option in options if option.flavor and option.flavor == self.flavors.get(job)]
        flavor, who, _ = kept[0] if kept else (len(options) > 1 and self.open_option(job)) or options[0]
        if job.placement and (model := self.sim.world.fleet.nodes[job.placement[0][0]].gpu_model):
            who = who._replace(gpu_model=model)
        self.flavors[job] = flavor
        self.charged[job] = self.ledger.charges(who, _demand(job))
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
        self.shift(job, -1)
        for book in (self.charged, self.flavors, self._options):
            book.pop(job, None)


_NOUNS = {
    "gpus": "GPUs",
    "cpus": "CPUs",
    "memory_mb": "MB of memory",
    "nodes": "nodes",
    "jobs": "jobs",
    "seconds": "seconds of time limit",
}


def _demand(job: Job) -> Demand:
    request = job.spec.request
    return Demand(
        request.gpus, request.cpus or 0, request.memory_mb or 0, request.nodes, job.spec.time_limit or 0
    )
