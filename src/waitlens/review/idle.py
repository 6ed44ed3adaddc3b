"""GPUs that stood idle while jobs were queued for them, by reason."""

from collections import Counter

import polars as pl

from waitlens.review.demand import Demand
from waitlens.review.grid import Grid
from waitlens.review.scope import Data, Scope
from waitlens.review.supply import Supply

# Reason: the idle GPUs that it draws on, and the cause of the jobs that wanted them (None: any cause).
Reasons = dict[str, tuple[str, str | None]]
_ON_ITS_ISLAND: Reasons = {
    "booked": ("free", "priority"),
    "limit": ("free", "limit"),
    "scheduler_latency": ("free", "scheduler_latency"),
    "fragmented": ("free", "fragmentation"),
    "unexplained": ("free", "unknown"),
    "unreleased": ("unreleased", None),
    "reserved": ("reserved", None),
    "drained": ("drained", None),
    "constraint": ("free", "constraint"),
    "too_few": ("free", None),
}
_ON_OTHERS: Reasons = {"constraint": ("free", "constraint"), "out_of_reach": ("free", None)}
_NEEDS = {"fragmented": "nodes", "unreleased": "release", "reserved": "reservations", "drained": "outages"}
_COULD_NOT_USE_THEM = ("not_admitted", "infeasible")


def idle(scope: Scope, grid: Grid, supply: Supply, demand: Demand) -> Data:
    """No GPU counts twice, and at no tick do more count than the queued jobs asked for."""
    if lacking := ["nodes"] if scope.site.node_knowledge == "none" else scope.missing("jobs"):
        return {"gpu_hours": None, "capacity_gpu_hours": None, "reasons": [], "missing": lacking}
    found = _by_reason(grid, supply, demand)
    missing = scope.missing("release", "reservations", "outages")
    missing += ["nodes"] if scope.site.node_knowledge == "pool" else []
    unseen = [reason for reason, source in _NEEDS.items() if source in missing and reason not in found]
    reasons = [(reason, round(ticks * grid.step / 3600, 4)) for reason, ticks in found.most_common()]
    return {
        "gpu_hours": round(sum(hours for _, hours in reasons), 4),
        "capacity_gpu_hours": grid.hours(supply.total["capacity"]),
        "reasons": [
            {"reason": reason, "gpu_hours": hours}
            for reason, hours in (dict(reasons) | dict.fromkeys(unseen)).items()
        ],
        "missing": missing,
    }


def _by_reason(grid: Grid, supply: Supply, demand: Demand) -> Counter[str]:
    """In GPUs times ticks. Each island serves its own jobs first; then what is left is set against the rest."""
    found: Counter[str] = Counter()
    spare, unserved = {"free": grid.zeros()}, dict[str, pl.Series]()
    for island in sorted({*supply.islands, *(island for island, _ in demand)}):
        left = supply.islands[island].to_dict() if island in supply.islands else {}
        wanted = {
            cause: level["size"] * grid.listed
            for (where, cause), level in demand.items()
            if where == island and cause not in _COULD_NOT_USE_THEM
        }
        found += _match(_ON_ITS_ISLAND, left, wanted)
        spare["free"] += left.get("free", 0)
        unserved |= {cause: size + unserved.get(cause, 0) for cause, size in wanted.items()}
    return found + _match(_ON_OTHERS, spare, unserved)


def _match(reasons: Reasons, left: dict[str, pl.Series], wanted: dict[str, pl.Series]) -> Counter[str]:
    """Takes what it matches out of `left` and `wanted`."""
    found: Counter[str] = Counter()
    for reason, (kind, only) in reasons.items():
        for cause in sorted(wanted):
            if kind in left and only in (None, cause):
                taken = left[kind].zip_with(left[kind] < wanted[cause], wanted[cause])
                left[kind], wanted[cause] = left[kind] - taken, wanted[cause] - taken
                found[reason] += round(taken.sum())
    return found
