"""The recorded limits: quotas with borrowing and lending, licences and budgets."""

from collections.abc import Iterable
from math import inf, log2
from typing import NamedTuple

from waitlens.cluster.limits import Charge, Check, Claimant, Demand, Ledger, applies, is_shared
from waitlens.cluster.meters import NOWHERE, Budget, Meter, Stay
from waitlens.cluster.nodes import in_force
from waitlens.cluster.resources import CPUS, GPUS, MILLI, UNBOUNDED
from waitlens.model.records import Limit
from waitlens.model.units import MINUTE
from waitlens.replay.job import Allowance, Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Amount, Remark, remark
from waitlens.replay.world import Submission, World, budget_of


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
        self._reasons: dict[Meter, Remark] = {}
        self._stays: dict[Job, Stay] = {}
        self._budgets: dict[Budget, None] = {}  # of the ledger, as they are met
        self._spent = dict(self.sim.world.spent)
        self._has_stays = any(limit.measure != "level" for limit in self.sim.world.limits)
        self._may_leap = not self.sim.hooks("on_refused")  # those have to see each refusal
        self._open_ledger()
        changes = {time for limit in self.sim.world.limits for time in (limit.valid_from, limit.valid_until)}
        for time in sorted(time for time in changes if time and time > self.sim.now):
            self.sim.at(time, self._open_ledger)

    def _open_ledger(self) -> None:
        limits = [limit for limit in self.sim.world.limits if in_force(limit, int(self.sim.now))]
        self._advance()
        self._spent |= {budget_of(each): each.used for each in self._budgets if each.limit.measure == "spent"}
        self._budgets.clear()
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

    def _advance(self) -> None:
        for budget in self._budgets:
            budget.advance(self.sim.now)

    def _meet(self, meters: Iterable[Meter]) -> None:
        for meter in meters:
            if isinstance(meter, Budget) and meter not in self._budgets:
                self._budgets[meter] = None
                meter.used = self._spent.get(budget_of(meter), 0) if meter.limit.measure == "spent" else 0
                meter.advance(self.sim.now)

    def options(self, job: Job) -> list[Option]:
        if job in self._options:
            return self._options[job]
        spec = job.spec
        seconds, labels = spec.time_limit or 0, (spec.tenant, spec.owner, spec.queue, spec.qos, spec.project)
        key = (
            labels,
            spec.flavors,
            job.shape,
            spec.was_limited,
            seconds if seconds > self._free_seconds else 0,
        )
        if (options := self._alike.get(key)) is None:
            options = self._alike[key] = [
                Option(flavor, way, self._checks(way, spec), spec.demand, {})
                for flavor, way in self._ways(spec.who)
            ]
        self._options[job] = options
        return options

    def _checks(self, who: Claimant, spec: Submission) -> tuple[Check, ...]:
        """What was spent before the store begins, and any reset, are not known. So it takes the scheduler's word."""
        checks = self.ledger.checks(who, spec.demand)
        self._meet(meter for check in checks for meter in check.meters)
        return tuple(check for check in checks if spec.was_limited or not is_spent(check.meters[0].limit))

    def _ways(self, who: Claimant) -> list[tuple[str | None, Claimant]]:
        if who not in self._known_ways:
            flavors = dict.fromkeys(limit.flavor for limit in self._flavored if applies(limit, who))
            self._known_ways[who] = [(name, who._replace(flavors=(name,))) for name in flavors if name]
        return self._known_ways[who] or [(None, who)]

    def open_option(self, job: Job) -> Option | None:
        if self._budgets:
            self._advance()
        for option in self._options.get(job) or self.options(job):
            for check in option.checks:
                if not check.passes():
                    break
            else:
                return option
        return None

    def broken(self, job: Job) -> list[Check]:
        """Every limit that holds it now."""
        if job.granted or self.open_option(job):
            return []
        return [check for check in self.options(job)[0].checks if not check.passes()]

    def borrows(self, job: Job) -> bool:
        option = self.open_option(job)
        return option is not None and any(
            check.meters[0].used + check.amount > check.meters[0].limit.amount for check in option.checks
        )

    def admit(self, job: Job) -> Remark | None:
        if job.granted or self.open_option(job):
            return None
        first, *others = self.options(job)
        (meter, *flavors), amount = next(check for check in first.checks if not check.passes())
        if isinstance(meter, Budget):
            if meter.limit.measure == "remaining" or meter.limit.half_life:
                self.sim.wake(self._eased_at(meter, amount))
        elif self._may_leap and not (others or flavors):
            job.allowance = self._allowances.setdefault(meter, Allowance(meter.available()))
            job.allowance.nodes |= job.shape.nodes
            job.asks = float(amount)
        if meter not in self._reasons:
            self._reasons[meter] = limit_reason(meter.limit)
        return self._reasons[meter]

    def _eased_at(self, budget: Budget, amount: float) -> float:
        """The soonest that it could have room, were no other job to start."""
        at = budget.next_crossing(amount, int(self.sim.now))
        if not budget.limit.half_life:
            return at
        room = budget.limit.amount - amount
        return max(at, self.sim.now + budget.limit.half_life * log2(budget.used / room)) if room > 0 else inf

    def on_edit(self, job: Job) -> None:
        self._options.pop(job, None)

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
        fleet = self.sim.world.fleet
        model = fleet.nodes[job.placement[0][0]].gpu_model if job.placement else None
        if (charges := option.charges.get(model)) is None:
            who = option.who._replace(gpu_model=model) if model and "|" not in model else option.who
            if job.spec.request.exclusive and job.placement:
                charges = self.ledger.charges(who, _whole_nodes(job, option.demand))
            else:
                charges = option.charges[model] = self.ledger.charges(who, option.demand)
            self._meet(meter for meter, _ in charges)
        if self._has_stays:
            nodes = dict.fromkeys(
                fleet.nodes[node].name for node, _ in job.placement if not fleet.nodes[node].is_pool
            )
            began = job.started_at if job.placement else self.sim.now
            self._stays[job] = Stay(tuple(nodes), job.spec.time_limit and began + job.spec.time_limit)
        self.flavors[job], self.charged[job] = option.flavor, charges
        self.shift(job, 1)

    def shift(self, job: Job, sign: int) -> None:
        stay, now = self._stays.get(job, NOWHERE), self.sim.now
        for meter, amount in self.charged.get(job, ()):
            meter.add(sign * amount, stay, now)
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
            self._stays.pop(job, None)
        self._options.pop(job, None)


def limit_reason(limit: Limit) -> Remark:
    if limit.measure in ("remaining", "spent"):
        minutes = round(limit.amount / MINUTE)
        code = {"gpus": "over_gpu_budget", "cpus": "over_cpu_budget"}.get(limit.resource, "over_budget")
        return remark(code, kind=limit.kind, name=limit.name, number=minutes, resource=limit.resource)
    return remark("over_limit", kind=limit.kind, name=limit.name, amount=Amount(limit.amount, limit.resource))


def _free_seconds(limits: list[Limit]) -> float:
    """The longest time limit that none of these counts or refuses."""
    caps = (
        limit.amount if limit.per == "job" and limit.resource == "seconds" else 0
        for limit in limits
        if limit.resource == "seconds" or limit.measure in ("remaining", "spent")
    )
    return min(caps, default=inf)


def is_spent(limit: Limit) -> bool:
    return limit.measure == "spent" and is_shared(limit)


def _whole_nodes(job: Job, asked: Demand) -> Demand:
    """An exclusive job is charged for all that it holds, where its nodes' sizes are known."""
    gpus, cpus = (sum(amounts[place] for _, amounts in job.placement) for place in (GPUS, CPUS))
    return asked._replace(gpus=gpus, cpus=cpus / MILLI if cpus < UNBOUNDED else asked.cpus)
