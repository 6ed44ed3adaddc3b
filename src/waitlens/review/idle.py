"""GPUs that stood idle while jobs were queued for them, by reason."""

import polars as pl

from waitlens.review.grid import Grid
from waitlens.review.scope import Data, Scope

# Reason: the idle GPUs that it draws on, the cause of the jobs that wanted them (None: any), and its source.
_REASONS = {
    "booked": ("free", "priority", None),
    "limit": ("free", "limit", None),
    "scheduler_latency": ("free", "scheduler_latency", None),
    "fragmented": ("free", "fragmentation", "nodes"),
    "constraint": ("free", "constraint", "nodes"),
    "unexplained": ("free", "unknown", None),
    "unreleased": ("unreleased", None, "release"),
    "reserved": ("reserved", None, "reservations"),
    "drained": ("drained", None, "outages"),
    "too_few": ("free", None, None),
}
_COULD_NOT_USE_THEM = ("not_admitted", "infeasible")


def idle(scope: Scope, grid: Grid, supply: pl.DataFrame, demand: dict[str, pl.DataFrame]) -> Data:
    """No GPU counts twice, and at no tick do more count than the queued jobs asked for."""
    if scope.site.picture == "none":
        return {"gpu_hours": None, "capacity_gpu_hours": None, "reasons": [], "missing": ["nodes"]}
    nothing = pl.zeros(grid.ticks, eager=True)
    left = supply.to_dict()
    wanted = {cause: level["size"] for cause, level in demand.items() if cause not in _COULD_NOT_USE_THEM}
    unmet = sum(wanted.values(), nothing)
    missing = scope.missing("release", "reservations", "outages")
    missing += ["nodes"] if scope.site.picture == "pool" else []
    reasons: list[Data] = []
    for reason, (pool, cause, source) in _REASONS.items():
        asked = wanted.get(cause, nothing) if cause else unmet
        taken = left[pool].zip_with(left[pool] < asked, asked)
        left[pool], unmet = left[pool] - taken, unmet - taken
        if taken.sum() > 0:
            reasons.append({"reason": reason, "gpu_hours": grid.hours(taken)})
        elif source in missing:
            reasons.append({"reason": reason, "gpu_hours": None})
    return {
        "gpu_hours": round(sum(reason["gpu_hours"] or 0 for reason in reasons), 4),
        "capacity_gpu_hours": grid.hours(supply["capacity"]),
        "reasons": sorted(reasons, key=lambda reason: -(reason["gpu_hours"] or 0)),
        "missing": missing,
    }
