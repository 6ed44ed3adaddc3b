"""Whom a limit applies to, and whether one more job would break it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from waitlens.cluster.meters import Budget, Meter, meter_for
from waitlens.model.records import Limit
from waitlens.model.resources import unpacked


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
    resources: str | None = None

    def of(self, resource: str) -> float:
        if resource in _OWN_FIELDS:
            return float(getattr(self, resource))
        return 1 if resource == "jobs" else unpacked(self.resources).get(resource, 0)


_OWN_FIELDS = frozenset(Demand._fields[:-1])
Charge = tuple[Meter, float]


class Check(NamedTuple):
    """Passes if any of its meters (there is one per flavor) has this much available."""

    meters: tuple[Meter, ...]
    amount: float

    def passes(self) -> bool:
        return any(meter.available() >= self.amount for meter in self.meters)

    def can_ever_pass(self) -> bool:
        return any(meter.available(idle=True) >= self.amount for meter in self.meters)

    def cause(self) -> str:
        """A shared resource is a quota. A job count, or a request that is over the limit alone, is policy."""
        limit = self.meters[0].limit
        if limit.is_license:
            return "license"
        return "quota" if limit.resource != "jobs" and self.can_ever_pass() else "policy"


class LimitBlock(NamedTuple):
    """Every limit that starting a job would break. The first gives the cause."""

    cause: str
    broken: tuple[Meter, ...]
    in_the_way: tuple[Meter, ...]  # whose jobs use them up


def broken_checks(checks: Iterable[Check], dated: bool) -> list[Check]:
    """Without its history (`dated`), a limit that running jobs exceed was evidently not in force as exported."""
    return [
        check
        for check in checks
        if not check.passes()
        and (
            dated or (meter := check.meters[0]).cohort or isinstance(meter, Budget) or meter.available() >= 0
        )
    ]


def block_of(checks: Iterable[Check], dated: bool) -> LimitBlock | None:
    if not (broken := broken_checks(checks, dated)):
        return None
    binding = {meter: meter.binding(check.amount) for check in broken for meter in check.meters}
    users = (
        each for meter, rule in binding.items() if is_shared(meter.limit) for each in meter.in_the_way(rule)
    )
    return LimitBlock(broken[0].cause(), tuple(dict.fromkeys(binding.values())), tuple(dict.fromkeys(users)))


def applies(limit: Limit, who: Claimant) -> bool:
    return (
        not limit.is_cohort
        and (limit.tenants is None or who.tenant in limit.tenants)
        and (limit.owners is None or who.owner in limit.owners)
        and (limit.queues is None or who.queue in limit.queues)
        and limit.qos in (None, who.qos)
        and limit.project in (None, who.project)
        and (limit.gpu_model is None or limit.gpu_model.lower() == (who.gpu_model or "").lower())
        and (limit.flavor is None or not who.flavors or limit.flavor in who.flavors)
    )


def is_shared(limit: Limit) -> bool:
    return limit.per not in ("job", "node")


def share_of(limit: Limit, who: Claimant) -> str | None:
    """Those with the same answer share the limit's amount."""
    return {"tenant": who.tenant, "owner": who.owner}.get(limit.per)


class Ledger:
    """The meters of the limits that are in force at one time."""

    def __init__(self, limits: Iterable[Limit]) -> None:
        self._by_tenant: dict[str | None, list[Limit]] = defaultdict(list)
        self._meters: dict[tuple[int, str | None], Meter] = {}
        self._charged: dict[Claimant, list[Meter]] = {}
        self._checked: dict[Claimant, list[tuple[Meter, ...]]] = {}
        lending = []
        for limit in limits:
            tenants: Sequence[str | None] = [None] if limit.tenants is None else limit.tenants
            for tenant in set(tenants):
                self._by_tenant[tenant].append(limit)
            if limit.cohort or limit.is_cohort:
                lending.append(self._meter(limit, Claimant()))
        _join_cohorts(lending)

    def meters(self) -> list[Meter]:
        """Those that have been asked for so far, and the cohorts above them."""
        found = dict.fromkeys(self._meters.values())
        return list(found | dict.fromkeys(meter.parent for meter in found if meter.parent))

    def charged(self, who: Claimant) -> list[Meter]:
        """The meters that count such a job. Of several flavors it uses the first."""
        if who not in self._charged:
            meters = [meter for meter in self.applying(who) if is_shared(meter.limit)]
            flavored = [meter.limit for meter in meters if meter.limit.flavor]
            first = {(limit.name, limit.resource): limit.flavor for limit in reversed(flavored)}
            self._charged[who] = [
                meter
                for meter in meters
                if meter.limit.flavor in (None, first.get((meter.limit.name, meter.limit.resource)))
            ]
        return self._charged[who]

    def charges(self, who: Claimant, demand: Demand) -> list[Charge]:
        """What to `add` to each meter while the job counts."""
        return [(meter, amount) for meter in self.charged(who) if (amount := demand.of(meter.limit.resource))]

    def checks(self, who: Claimant, demand: Demand) -> tuple[Check, ...]:
        """What must pass for the job to start. A per-job limit that it is within is left out."""
        if who not in self._checked:
            self._checked[who] = _flavors(_binding(self.applying(who)))
        checks = []
        for group in self._checked[who]:
            limit = group[0].limit
            amount = demand.of(limit.resource) / (max(demand.nodes, 1) if limit.per == "node" else 1)
            amount *= demand.seconds if isinstance(group[0], Budget) else 1
            if amount > (0 if is_shared(limit) else limit.amount):
                checks.append(Check(group, amount))
        return tuple(checks)

    def applying(self, who: Claimant) -> list[Meter]:
        near = self._by_tenant[None] + (self._by_tenant[who.tenant] if who.tenant is not None else [])
        return [self._meter(limit, who) for limit in near if applies(limit, who)]

    def _meter(self, limit: Limit, who: Claimant) -> Meter:
        key = id(limit), share_of(limit, who)
        if key not in self._meters:
            self._meters[key] = meter_for(limit, key[1])
        return self._meters[key]


def _join_cohorts(meters: list[Meter]) -> None:
    """A cohort that no record describes has no quota of its own. A circle of cohorts is cut where it closes."""
    cohorts = {
        (each.limit.name, each.limit.resource, each.limit.flavor): each
        for each in meters
        if each.limit.is_cohort
    }
    for meter in meters:
        limit = meter.limit
        if limit.cohort:
            bare = Limit(name=limit.cohort, kind="cohort", resource=limit.resource, amount=0, is_cohort=True)
            parent = cohorts.setdefault((limit.cohort, limit.resource, limit.flavor), Meter(bare))
            if _root(parent) is not meter:
                meter.parent = parent
                parent.children.append(meter)
    trees: dict[Meter, list[Meter]] = defaultdict(list)
    for meter in meters:
        if not meter.limit.is_cohort:
            meter.cohort = trees[_root(meter)]
            meter.cohort.append(meter)


def _root(meter: Meter) -> Meter:
    return _root(meter.parent) if meter.parent else meter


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
