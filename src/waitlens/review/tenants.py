"""What each tenant and project used, and whether it was treated like the others."""

import json

from waitlens.review.grid import Grid
from waitlens.review.groups import UNNAMED, by_size
from waitlens.review.quotas import Quotas
from waitlens.review.scope import JOBS, Data, Scope, hours, share

_UNFAIR_RATIO = 1.5


def usage(scope: Scope, grid: Grid, quotas: Quotas, field: str) -> list[Data]:
    """GPU-hours held within the period, by tenant or project, the largest first."""
    rows = scope.dicts(f"""
        select {field} as holder,
            sum(held_{{size}} * (least(ran_until, $ended) - greatest(started_at, $began))) as used
        from internal.attempts where cluster = $cluster and started_at < $ended and ran_until > $began
        group by holder having used > 0 order by used desc, holder""")
    total, own = sum(row["used"] for row in rows), quotas.of(field)
    return [
        {
            "name": row["holder"] or UNNAMED,
            "gpu_hours": hours(row["used"]),
            "share": share(row["used"], total),
            "quota_gpu_hours": grid.hours(own[row["holder"]].amount) if row["holder"] in own else None,
        }
        for row in rows
    ]


def fairness(scope: Scope, used: list[Data]) -> list[Data]:
    """Each tenant's queueing beside that of other tenants' jobs of the same sizes.

    Jobs that never started count too, unless they were impossible.
    """
    rows = scope.dicts(f"""
        with cells as (
            select coalesce(tenant, '{UNNAMED}') as holder, {by_size(scope).name} as size, count(*) as jobs,
                sum(queued_seconds) as queued, count(*) - count(started_at) as never_started,
                count(*) filter (attempts > 1 or state = 'preempted') as interrupted
            from {JOBS} where cause is distinct from 'infeasible' group by all
        ), compared as (
            select *, jobs * (sum(queued) over alike - queued) / nullif(sum(jobs) over alike - jobs, 0) as expected
            from cells window alike as (partition by size)
        )
        select holder as name, sum(jobs) as jobs, sum(never_started) as never_started,
            sum(interrupted) as interrupted, sum(queued) as queued, sum(jobs) filter (expected is not null) as alike,
            sum(queued) filter (expected is not null) / alike as mean_queued, sum(expected) / alike as mean_of_others
        from compared group by holder order by queued desc, holder""")
    total = sum(row["queued"] or 0 for row in rows)
    shares = {row["name"]: row["share"] for row in used}
    entitled = _entitlements(scope, used)
    for row in rows:
        row["standing"] = _standing(scope, row.pop("alike") or 0, row["mean_queued"], row["mean_of_others"])
        row["queued_share"] = share(row.pop("queued"), total)
        row["used_share"] = shares.get(row["name"])
        row["entitled_share"] = entitled.get(row["name"])
    return rows


def _standing(scope: Scope, jobs: int, own: float, others: float) -> str:
    if jobs < scope.settings.review.small_group:
        return "too_few"
    if abs(own - others) < scope.settings.min_cause_seconds or max(own, others) < _UNFAIR_RATIO * min(
        own, others
    ):
        return "even"
    return "longer" if own > others else "shorter"


def _entitlements(scope: Scope, used: list[Data]) -> dict[str, float | None]:
    """Each tenant's part of the fair-share tree where that counts, else of the quotas if all have one."""
    if not scope.site.setting("weight.fair_share"):
        granted = {row["name"]: row["quota_gpu_hours"] for row in used}
        if None in granted.values():
            return {}
        return {name: share(amount, sum(granted.values())) for name, amount in granted.items()}

    tree = [entry for entry in scope.site.settings if entry.scope == "tenant"]
    parents = {entry.name: json.loads(entry.value) for entry in tree if entry.key == "parent"}
    weights = {entry.name: json.loads(entry.value) for entry in tree if entry.key == "shares"}
    weights = {name: weight for name, weight in weights.items() if isinstance(weight, int | float)}
    siblings: dict[str | None, float] = {}
    for name, weight in weights.items():
        siblings[parents.get(name)] = siblings.get(parents.get(name), 0) + weight

    def part(name: str | None, seen: frozenset[str] = frozenset()) -> float:
        if name is None or name in seen or name not in weights:
            return 1
        return float(
            weights[name] / (siblings[parents.get(name)] or 1) * part(parents.get(name), seen | {name})
        )

    return {name: round(part(name), 4) for name in weights}
