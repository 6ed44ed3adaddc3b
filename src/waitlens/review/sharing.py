"""Who got the GPUs: each tenant's use and standing, and what became of each quota."""

import json
from collections import Counter, defaultdict
from statistics import median
from typing import Literal

import polars as pl

from waitlens.findings.quotas import Quota, quotas, whose
from waitlens.findings.scope import Scope, share
from waitlens.model.data import Data
from waitlens.store.reads.findings.quotas import Claim, QuotaWait
from waitlens.store.reads.review.groups import Queueing
from waitlens.store.reads.review.state import Held

_UNFAIR_RATIO = 1.5
Standing = Literal["too_few", "even", "longer", "shorter"]


class Usage(Held):
    quota_gpu_hours: float | None


class Fairness(Queueing):
    standing: Standing
    used_share: float | None
    entitled_share: float | None


class Reclaim(Data):
    """The waits of jobs that were within their own quota when they came, while some of it was lent out."""

    jobs: int
    median: float
    max: int


class QuotaUse(Data):
    name: str
    kind: str
    gpu_model: str | None
    whose: tuple[tuple[str, ...], ...]
    gpus: float
    granted_gpu_hours: float
    used_gpu_hours: float
    unplaced_gpu_hours: float  # of those: by jobs that were admitted, and had no nodes
    peak_gpus: float
    full_share: float | None
    cohort: str | None
    borrowed_gpu_hours: float | None
    lent_gpu_hours: float | None
    reclaim: Reclaim | None


def usage(scope: Scope, by: str) -> list[Usage]:
    """By tenant or project. Its quota is the smallest that covers all of its jobs, and is shared with no other."""
    claims, own = scope.all(Claim) if quotas(scope) else [], dict[str | None, float]()
    many = Counter(getattr(claim, by) for claim in claims)
    for quota in sorted(quotas(scope), key=lambda quota: -float(quota.amount.sum())):
        meters, is_kept = set(quota.meters), quota.limit.kind == "guarantee"
        counted = Counter(
            getattr(claim, by)
            for claim in claims
            if (claim.queue == quota.limit.name if is_kept else not meters.isdisjoint(claim.meters))
        )
        if quota.limit.per == by or (quota.limit.per == "group" and len(counted) == 1):
            own |= {name: scope.grid.hours(quota.amount) for name in counted if counted[name] == many[name]}
    return [Usage(**vars(held), quota_gpu_hours=own.get(held.name)) for held in scope.all(Held, by=by)]


def fairness(scope: Scope, used: list[Usage]) -> list[Fairness]:
    shares, entitled = {each.name: each.share for each in used}, _entitlements(scope, used)
    return [
        Fairness(
            **vars(row),
            standing=_standing(scope, row),
            used_share=shares.get(row.name),
            entitled_share=entitled.get(row.name),
        )
        for row in scope.all(Queueing)
    ]


def _standing(scope: Scope, row: Queueing) -> Standing:
    if row.compared_jobs < scope.settings.review.small_group:
        return "too_few"
    own, others = row.mean_queued or 0, row.mean_of_others or 0
    if abs(own - others) < scope.settings.min_cause_seconds or max(own, others) < _UNFAIR_RATIO * min(
        own, others
    ):
        return "even"
    return "longer" if own > others else "shorter"


def _entitlements(scope: Scope, used: list[Usage]) -> dict[str | None, float | None]:
    """Each tenant's part of the fair-share tree where that counts, else of the quotas if all have one."""
    if not scope.site.setting("weight.fair_share"):
        granted = [each.quota_gpu_hours for each in used]
        total = None if None in granted else sum(filter(None, granted))
        return {each.name: share(each.quota_gpu_hours, total) for each in used}

    tree = [entry for entry in scope.site.settings if entry.scope == "tenant"]
    parents = {entry.name: json.loads(entry.value) for entry in tree if entry.key == "parent"}
    weights = {entry.name: json.loads(entry.value) for entry in tree if entry.key == "shares"}
    weights = {name: weight for name, weight in weights.items() if isinstance(weight, int | float)}
    siblings: dict[str | None, float] = defaultdict(float)
    for name, weight in weights.items():
        siblings[parents.get(name)] += weight

    def part(name: str | None, seen: frozenset[str] = frozenset()) -> float:
        if name is None or name in seen or name not in weights:
            return 1
        return float(
            weights[name] / (siblings[parents.get(name)] or 1) * part(parents.get(name), seen | {name})
        )

    return {name: part(name) for name in weights}


def quota_use(scope: Scope) -> list[QuotaUse]:
    """The most used first."""
    shared, hours, rows = [each for each in quotas(scope) if each.limit.per == "group"], scope.grid.hours, []
    for quota in shared:
        limit, used = quota.limit, quota.used
        lent = (
            _lent(quota, [each for each in shared if each.limit.cohort == limit.cohort])
            if limit.cohort
            else None
        )
        rows.append(
            QuotaUse(
                limit.name,
                limit.kind,
                limit.gpu_model,
                whose(limit),
                gpus=max(quota.amount),
                granted_gpu_hours=hours(quota.amount),
                used_gpu_hours=hours(used),
                unplaced_gpu_hours=hours(quota.unplaced),
                peak_gpus=max(used),
                full_share=share(hours((used >= quota.amount) & (quota.amount > 0)), hours(quota.amount > 0)),
                cohort=limit.cohort,
                borrowed_gpu_hours=None if lent is None else hours(quota.borrowed),
                lent_gpu_hours=None if lent is None else hours(lent),
                reclaim=_reclaim(scope, quota, lent) if lent is not None and lent.sum() else None,
            )
        )
    return sorted(rows, key=lambda row: (-row.used_gpu_hours, row.name))


def _lent(quota: Quota, cohort: list[Quota]) -> pl.Series:
    """Nothing records whose GPUs were borrowed, so each lender bears it in proportion to what it left idle."""

    def spare(member: Quota) -> pl.Series:
        return (member.amount - member.used).clip(0, member.limit.lending_limit)

    nothing = quota.amount * 0
    borrowed, offered = sum((each.borrowed for each in cohort), nothing), sum(map(spare, cohort), nothing)
    return spare(quota) * (borrowed / offered).fill_nan(0).clip(0, 1)


def _reclaim(scope: Scope, quota: Quota, lent: pl.Series) -> Reclaim | None:
    grid, room = scope.grid, quota.amount - quota.used
    seconds = [
        wait.seconds
        for wait in (scope.all(QuotaWait, meters=quota.meters) if quota.meters else ())
        if lent[tick := min(-((grid.began - wait.submitted_at) // grid.step), grid.ticks - 1)] > 0
        and wait.size <= room[tick]
    ]
    return Reclaim(len(seconds), median(seconds), max(seconds)) if seconds else None
