"""Who uses how much of each limit, and whether one more job would break it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from waitlens.model.records import Limit

_SLACK = 1e-6  # CPUs are fractions, and their sums drift


class Claimant(NamedTuple):
    """What a limit's filters look at. To charge a started job, give the model and flavors that it got."""

    tenant: str | None = None
    owner: str | None = None
    queue: str | None = None
    qos: str | None = None
    project: str | None = None
    gpu_model: str | None = None
    flavors: tuple[str, ...] = ()  # none: any


class Demand(NamedTuple):
    """A job's size, by Limit.resource."""

    gpus: float = 0
    cpus: float = 0
    memory_mb: float = 0
    nodes: float = 1
    seconds: float = 0
    jobs: float = 1


@dataclass(eq=False, slots=True)
class Meter:
    """The use of one limit by those who share its amount."""

    limit: Limit
    used: float = 0
    cohort: list["Meter"] = field(default_factory=list)  # itself included

    def available(self) -> float:
        limit = self.limit
        if not self.cohort:
            return limit.amount - self.used + _SLACK
        may_draw = self._offered() + (inf if limit.borrowing_limit is None else limit.borrowing_limit)
        pooled = sum(member._offered() for member in self.cohort)
        return max(0, self._kept() - self.used) + min(pooled, may_draw) + _SLACK

    def most(self) -> float:
        """What would be available if nothing ran."""
        idle = [Meter(member.limit) for member in self.cohort]
        return Meter(self.limit, cohort=idle).available()

    def _kept(self) -> float:
        return 0 if self.limit.lending_limit is None else max(0, self.limit.amount - self.limit.lending_limit)

    def _offered(self) -> float:
        """What it has left in the cohort's pool; negative while it borrows."""
        return self.limit.amount - self._kept() - max(0, self.used - self._kept())


Charge = tuple[Meter, float]


class Check(NamedTuple):
    """Passes if any of its meters (there is one per flavor) has this much available."""

    meters: tuple[Meter, ...]
    amount: float

    def passes(self) -> bool:
        return any(meter.available() >= self.amount for meter in self.meters)

    def can_ever_pass(self) -> bool:
        return any(meter.most() >= self.amount for meter in self.meters)

    def cause(self) -> str:
        """A shared resource is a quota. A job count, or a request that is over the limit alone, is policy."""
        shared = self.meters[0].limit.resource != "jobs" and self.can_ever_pass()
        return "quota" if shared else "policy"


def applies(limit: Limit, who: Claimant) -> bool:
    return (
        (limit.tenants is None or who.tenant in limit.tenants)
        and (limit.owners is None or who.owner in limit.owners)
        and (limit.queues is None or who.queue in limit.queues)
        and limit.qos in (None, who.qos)
        and limit.project in (None, who.project)
        and (limit.gpu_model is None or limit.gpu_model.lower() == (who.gpu_model or "").lower())
        and (limit.flavor is None or not who.flavors or limit.flavor in who.flavors)
    )


def is_shared(limit: Limit) -> bool:
    return limit.per not in ("job", "node")


class Ledger:
    """The meters of the limits that are in force at one time."""

    def __init__(self, limits: Iterable[Limit]) -> None:
        self._by_tenant: dict[str | None, list[Limit]] = defaultdict(list)
        self._meters: dict[tuple[int, str | None], Meter] = {}
        self._charged: dict[Claimant, list[Meter]] = {}
        self._checked: dict[Claimant, list[tuple[Meter, ...]]] = {}
        cohorts: dict[tuple[str, str, str | None], list[Meter]] = defaultdict(list)
        for limit in limits:
            tenants: Sequence[str | None] = [None] if limit.tenants is None else limit.tenants
            for tenant in set(tenants):
                self._by_tenant[tenant].append(limit)
            if limit.cohort:
                meter = self._meter(limit, Claimant())
                meter.cohort = cohorts[limit.cohort, limit.resource, limit.flavor]
                meter.cohort.append(meter)

    def charges(self, who: Claimant, demand: Demand) -> list[Charge]:
        """What to add to `used` while the job counts. Of several flavors it uses the first."""
        if who not in self._charged:
            self._charged[who] = [
                group[0] for group in _flavors(self._applying(who)) if is_shared(group[0].limit)
            ]
        return [(meter, amount) for meter in self._charged[who] if (amount := _amount(meter.limit, demand))]

    def checks(self, who: Claimant, demand: Demand) -> tuple[Check, ...]:
        """What must pass for the job to start. A per-job limit that it is within is left out."""
        if who not in self._checked:
            self._checked[who] = _flavors(_binding(self._applying(who)))
        checks = []
        for group in self._checked[who]:
            limit = group[0].limit
            amount = _amount(limit, demand)
            if amount > (0 if is_shared(limit) else limit.amount):
                checks.append(Check(group, amount))
        return tuple(checks)

    def _applying(self, who: Claimant) -> list[Meter]:
        near = self._by_tenant[None] + (self._by_tenant[who.tenant] if who.tenant is not None else [])
        return [self._meter(limit, who) for limit in near if applies(limit, who)]

    def _meter(self, limit: Limit, who: Claimant) -> Meter:
        key = id(limit), {"tenant": who.tenant, "owner": who.owner}.get(limit.per)
        if key not in self._meters:
            self._meters[key] = Meter(limit)
        return self._meters[key]


def _amount(limit: Limit, demand: Demand) -> float:
    total: float = getattr(demand, limit.resource, 0)
    return total / max(demand.nodes, 1) if limit.per == "node" else total


def _binding(meters: list[Meter]) -> list[Meter]:
    first: dict[str | None, int] = {}
    for limit in (meter.limit for meter in meters):
        first[limit.slot] = min(limit.precedence, first.get(limit.slot, limit.precedence))
    return [
        meter
        for meter in meters
        if meter.limit.slot is None or meter.limit.precedence == first[meter.limit.slot]
    ]


def _flavors(meters: list[Meter]) -> list[tuple[Meter, ...]]:
    groups: dict[object, list[Meter]] = defaultdict(list)
    for meter in meters:
        limit = meter.limit
        groups[(limit.name, limit.resource) if limit.flavor else meter].append(meter)
    return [tuple(group) for group in groups.values()]
