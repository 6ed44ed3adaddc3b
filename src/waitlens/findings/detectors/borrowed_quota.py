"""A tenant or queue that lives on borrowed quota."""

from math import ceil

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.quotas import Quota, quotas
from waitlens.findings.search import Affected, Search
from waitlens.model.wording import listing

_NAMED = 5


def find(search: Search) -> Finding | None:
    if not any(limit.cohort for limit in search.site.limits):
        return None
    members = [quota for quota in quotas(search) if quota.cohort]
    borrowers = sorted(
        (quota for quota in members if _is_chronic(search, quota)), key=_borrowed, reverse=True
    )
    if not borrowers:
        return None
    worst, borrowed = borrowers[0], sum(map(_borrowed, borrowers))
    lender = max(
        (quota for quota in members if quota.cohort == worst.cohort), key=lambda q: q.amount - q.mean_use
    )
    moved = min(ceil(_borrowed(worst)), lender.amount)
    amounts = {worst.name: worst.amount + moved, lender.name: lender.amount - moved}
    return Finding(
        f"{listing([quota.name for quota in borrowers])} ran on borrowed quota for most of the period, "
        f"{search.amount(borrowed)} on average, which the lenders can take back.",
        f"Move {search.amount(moved)} of quota from {lender.name} to {worst.name}.",
        Affected(cost=borrowed * search.seconds),
        evidence=[
            f"{quota.name} used {quota.mean_use:,.1f} on average, against a quota of {search.amount(quota.amount)}."
            for quota in borrowers[:_NAMED]
        ],
        changes={f"quota.{name}.gpus": amount for name, amount in amounts.items() if search.size == "gpus"},
    )


def _is_chronic(search: Search, quota: Quota) -> bool:
    over = sum(used > (1 + search.thresholds["over_share"]) * quota.amount for used in quota.used)
    return over >= max(search.thresholds["time_share"] * len(quota.used), 1)


def _borrowed(quota: Quota) -> float:
    return sum(max(used - quota.amount, 0) for used in quota.used) / len(quota.used)


DETECTOR = Detector(
    pattern="borrowed_quota",
    title="Chronically borrowed quota",
    find=find,
    thresholds={"period_seconds": 3 * 86_400, "over_share": 0.1, "time_share": 0.6},
    cost_is="run on borrowed quota",
    weight=0.2,  # the work was done; only its guarantee is missing
    stage="rules",
    owner=PLATFORM,
    observe_days=28,
    rollback="Give it back if the lender's jobs start to wait for quota.",
)
