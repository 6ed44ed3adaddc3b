"""Who a limit charges, and how much of each shared quota was used over a period."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Final

from waitlens.cluster.limits import Claimant, applies
from waitlens.findings.search import Row, Search
from waitlens.findings.slices import sliced
from waitlens.model.records import Limit

CLAIMANT: Final = """tenant, owner, queue, qos, project, coalesce(held_gpu_model, gpu_model) as gpu_model,
    coalesce(held_flavors, flavors, []) as flavors"""
SLICES: Final = 12


def claimant(row: Row) -> Claimant:
    return Claimant(*(row[name] for name in Claimant._fields[:-1]))._replace(
        flavors=tuple(row["flavors"] or ())
    )


@dataclass(frozen=True)
class Quota:
    name: str
    amount: float
    cohort: str | None
    used: list[float]  # on average, in each slice of the period

    @property
    def mean_use(self) -> float:
        return sum(self.used) / len(self.used)


def lasting(search: Search, limit: Limit) -> bool:
    """Whether this version was in force for the whole period."""
    return (limit.valid_from or 0) <= search.began and (limit.valid_until or search.ended) >= search.ended


def quotas(search: Search) -> list[Quota]:
    """Those that held for a period of $period_seconds or more. Flavors and models are added up."""
    named = defaultdict(list)
    for limit in search.site.limits:
        if limit.resource == search.size and limit.per == "group" and limit.amount and lasting(search, limit):
            named[limit.name].append(limit)
    if not named or search.seconds < search.thresholds["period_seconds"] or not search.knows("jobs"):
        return []
    usage = defaultdict(list)
    for row in (
        search.rows(f"""
        select {CLAIMANT}, slice, sum(held_{search.size} * part) as used
        from {sliced(search, SLICES, "started_at", "ran_until")} where held_{search.size} > 0 group by all""")
    ):
        usage[claimant(row)].append(row)
    return [_quota(name, limits, usage) for name, limits in named.items()]


def _quota(name: str, limits: list[Limit], usage: dict[Claimant, list[Row]]) -> Quota:
    # Beside a cap on all models, one on a single model is part of it.
    limits = [limit for limit in limits if limit.gpu_model is None] or limits
    used = [0.0] * SLICES
    for who, rows in usage.items():
        if any(applies(limit, who) for limit in limits):
            for row in rows:
                used[row["slice"]] += row["used"]
    amount = sum({(limit.flavor, limit.gpu_model): limit.amount for limit in limits}.values())
    return Quota(name, amount, limits[0].cohort, used)
