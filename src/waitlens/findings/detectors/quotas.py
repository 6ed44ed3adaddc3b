"""Quotas that are too tight, lie idle, or live on borrowing."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from statistics import fmean
from typing import NamedTuple

from waitlens.cluster.limits import Claimant, applies
from waitlens.cluster.nodes import in_force
from waitlens.findings.finding import NO_ROOM, Changes, Detector, Finding, Thresholds, dominated, lasted
from waitlens.findings.scope import Scope
from waitlens.model.units import DAY
from waitlens.store.reads.findings.quotas import BesideUse, Binding, HeldByOthers, HeldWithRoom
from waitlens.store.reads.selection import Affected, Hit

_SLICES = 12
_SLACK = 0.05  # of a job's size: averages blur the moments at which jobs start and end


class Use(NamedTuple):
    """Of a quota that held for the whole period."""

    name: str
    amount: float
    cohort: str | None
    used: list[float]  # on average, in each twelfth

    @property
    def unused(self) -> float:
        return self.amount - fmean(self.used)

    @property
    def borrowed(self) -> float:
        return fmean(max(used - self.amount, 0) for used in self.used)


def _uses(scope: Scope, thresholds: Thresholds) -> list[Use]:
    from waitlens.findings.quotas import quotas  # a diagnosis does without Polars

    shared = quotas(scope) if scope.seconds >= thresholds["period_seconds"] else []
    overall = {quota.limit.name for quota in shared if quota.limit.gpu_model is None}
    return [
        Use(limit.name, quota.amount[0], limit.cohort, scope.grid.means(quota.used, _SLICES))
        for quota in shared
        if (limit := quota.limit).per == "group" and limit.kind != "guarantee" and quota.amount[0]
        if all(map(scope.lasted_through, quota.versions)) and not (limit.gpu_model and limit.name in overall)
    ]


def _set_to(scope: Scope, amounts: dict[str, float]) -> Changes:
    return {f"quota.{name}.gpus": amount for name, amount in amounts.items() if scope.size == "gpus"}


class TightQuota(Finding[HeldWithRoom]):
    raises: dict[str, tuple[float, float]]  # from and to, of every quota that held them
    queued_share: float
    needless_share: float  # of the time that they held jobs


def tight_quota(scope: Scope, thresholds: Thresholds) -> TightQuota | None:
    if scope.size != "gpus" or not lasted(scope, thresholds, "quota"):
        return None
    amounts = {
        limit.name: limit.amount
        for limit in scope.site.limits
        if (limit.resource, limit.measure, limit.valid_until) == ("gpus", "level", None)
        and limit.per in ("group", "tenant", "owner")
        and limit.amount
        and not (limit.cohort or limit.gpu_model or limit.flavor)  # a cohort already lends what is idle
    }
    worst = next(
        (each for each in scope.all(Binding) if each.of_size and amounts.keys() >= set(each.rules)), None
    )
    if not worst or not worst.needless:
        return None
    held, share = (
        scope.affected(HeldWithRoom, rules=worst.rules),
        worst.needless / scope.queued_seconds,
    )
    if share < thresholds["queued_share"] or held.count < thresholds["jobs"]:
        return None
    # A rise by less than one of those jobs might admit none.
    raised: dict[str, float] = {
        name: ceil(max(amounts[name] * thresholds["raise_by"], amounts[name] + worst.usual_size))
        for name in worst.rules
    }
    raises = {name: (amounts[name], amount) for name, amount in raised.items()}
    return TightQuota(held, raises, share, worst.needless / worst.held, changes=_set_to(scope, raised))


class IdleQuota(Finding[HeldByOthers]):
    idle: list[Use]


def idle_quota(scope: Scope, thresholds: Thresholds) -> IdleQuota | None:
    """Only while others wait for theirs: else nobody would gain from it."""
    uses = _uses(scope, thresholds) if scope.spent_on("quota") else []
    idle = [
        use
        for use in sorted(uses, key=lambda use: -use.unused)
        if fmean(used <= thresholds["used_share"] * use.amount for used in use.used)
        >= thresholds["time_share"]
    ]
    if not idle or not (others := scope.affected(HeldByOthers, idle=[use.name for use in idle])):
        return None
    giver, moved = idle[0], idle[0].amount // 2
    amounts = {use.name: use.amount for use in uses if use is not giver}
    takers = next((each.rules for each in scope.all(Binding) if amounts.keys() >= set(each.rules)), [])
    after = {giver.name: giver.amount - moved} | {name: amounts[name] + moved for name in takers}
    cost = min(others.cost or 0, sum(use.unused for use in idle) * scope.seconds)
    return IdleQuota(replace(others, cost=cost), idle, changes=_set_to(scope, after) if takers else {})


class BorrowedQuota(Finding[Hit]):
    borrowers: list[Use]
    lender: str
    moved: float


def borrowed_quota(scope: Scope, thresholds: Thresholds) -> BorrowedQuota | None:
    members = [use for use in _uses(scope, thresholds) if use.cohort]
    borrowers = [
        use
        for use in sorted(members, key=lambda use: -use.borrowed)
        if sum(used > (1 + thresholds["over_share"]) * use.amount for used in use.used)
        >= max(thresholds["time_share"] * _SLICES, 1)
    ]
    if not borrowers:
        return None
    worst = borrowers[0]
    lender = max((use for use in members if use.cohort == worst.cohort), key=lambda use: use.unused)
    if lender.unused <= 0:  # the cohort's own quota was borrowed
        return None
    moved = min(ceil(worst.borrowed), lender.amount)
    changes = _set_to(scope, {worst.name: worst.amount + moved, lender.name: lender.amount - moved})
    cost = sum(use.borrowed for use in borrowers) * scope.seconds
    return BorrowedQuota(Affected(cost=cost), borrowers, lender.name, moved, changes=changes)


class Owed(BesideUse):
    share: str  # the quota or queue
    amount: float
    used: float
    borrowed: dict[str, float]  # the most first


class BorrowingNotReturned(Finding[Owed]):
    may_not_reclaim: bool


def borrowing_not_returned(scope: Scope, thresholds: Thresholds) -> BorrowingNotReturned | None:
    site, causes = scope.site, ("quota", *NO_ROOM)
    if not dominated(scope, thresholds, *causes):
        return None
    by_weight, in_cohorts = bool(site.setting("proportion")), any(limit.cohort for limit in site.limits)
    waits = (
        scope.all(BesideUse, causes=causes, by_weight=by_weight, **thresholds)
        if by_weight or in_cohorts
        else []
    )
    if not (owed := Affected.among([debt for wait in waits if (debt := _debt(scope, wait))])):
        return None
    queue = owed.worst[0].queue
    changes = {f"queue.{queue}.reclaim": "any"} if queue and in_cohorts else {}
    return BorrowingNotReturned(owed, site.setting("reclaim", "queue", queue) == "never", changes=changes)


def _debt(scope: Scope, wait: BesideUse) -> Owed | None:
    """If it was within its own share, while others were over theirs."""
    slack = _SLACK * wait.size
    for own, shares, used in _shares(scope, wait):
        excess = sorted(((used.get(name, 0) - amount, name) for name, amount in shares.items()), reverse=True)
        borrowed = {name: over for over, name in excess if over > slack and name not in (own, "")}
        if borrowed and used.get(own, 0) + wait.size <= shares[own] + slack:
            return Owed(**vars(wait), share=own, amount=shares[own], used=used.get(own, 0), borrowed=borrowed)
    return None


def _shares(scope: Scope, wait: BesideUse) -> Iterator[tuple[str, dict[str, float], dict[str, float]]]:
    """The name of a share that the job has, and the amount and the use of all that it is pooled with."""
    site = scope.site
    who = Claimant(
        wait.tenant, wait.owner, wait.queue, wait.qos, wait.project, wait.gpu_model, (*(wait.flavors or ()),)
    )
    members = [
        each
        for each in site.limits
        if each.cohort and each.resource == scope.size and in_force(each, wait.since)
    ]
    for own in (limit for limit in members if applies(limit, who)):
        shares = {
            each.name: each.amount
            for each in members
            if (each.cohort, each.flavor) == (own.cohort, own.flavor)
        }
        yield (
            own.name,
            shares,
            {name: (wait.by_quota or {}).get(f"{name}/{own.flavor or ''}", 0) for name in shares},
        )

    if wait.by_queue and wait.queue and not wait.rule:  # under a rule, a cap of its own held it
        wanted = wait.by_queue | {wait.queue: wait.by_queue.get(wait.queue, 0) + wait.size}
        weights = {name: site.setting("weight", "queue", name, wait.since) or 1 for name in wanted}
        left = scope.installed(wait.since)
        shares = {}
        for name in sorted(wanted, key=lambda name: wanted[name] / weights[name]):
            shares[name] = left * weights[name] / sum(weights.values())
            left -= min(shares[name], wanted[name])  # what one does not want goes to the others
            del weights[name]
        yield wait.queue, shares, wait.by_queue


_TIGHT = {"min_seconds": 30, "queued_share": 0.05, "jobs": 5, "raise_by": 1.5}
_IDLE = {"period_seconds": 3 * DAY, "used_share": 0.25, "time_share": 0.8}
_BORROWED = {"period_seconds": 3 * DAY, "over_share": 0.1, "time_share": 0.6}
DETECTORS = (
    Detector(
        borrowing_not_returned,
        "priority",
        "admins",
        {"min_seconds": 20, "wait_share": 0.5},
        in_diagnosis=True,
    ),
    Detector(tight_quota, "rules", "platform", _TIGHT),
    Detector(idle_quota, "rules", "platform", _IDLE, observe_days=28),
    # The work was done; only its guarantee is missing.
    Detector(borrowed_quota, "rules", "platform", _BORROWED, observe_days=28, weight=0.2),
)
