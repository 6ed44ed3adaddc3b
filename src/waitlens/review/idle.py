"""GPUs that stood idle while jobs were queued for them, by reason."""

from collections import Counter

import polars as pl

from waitlens.model.data import Data
from waitlens.model.units import HOUR
from waitlens.review.state import State

# Reason: the idle GPUs that it draws on, and the cause of the jobs that wanted them (None: any cause).
Reasons = dict[str, tuple[str, str | None]]
_ON_ITS_ISLAND: Reasons = {
    "booked": ("free", "priority"),
    "limit": ("free", "limit"),
    "scheduler_latency": ("free", "scheduler_latency"),
    "fragmented": ("free", "fragmentation"),
    "topology": ("free", "topology"),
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


class IdleFor(Data):
    reason: str
    gpu_hours: float | None  # None: the sources cannot show it


class Idle(Data):
    gpu_hours: float | None
    capacity_gpu_hours: float | None
    reasons: list[IdleFor]
    missing: list[str]


def idle(state: State) -> Idle:
    """No GPU counts twice, and at no tick do more count than the queued jobs asked for."""
    scope, grid = state.scope, state.grid
    if lacking := ["nodes"] if scope.site.node_knowledge == "none" else scope.missing("jobs"):
        return Idle(None, None, [], lacking)
    found = _by_reason(state)
    missing = scope.missing("release", "reservations", "outages") + ["nodes"] * (
        scope.site.node_knowledge == "pool"
    )
    reasons = [
        *(IdleFor(reason, ticks * grid.step / HOUR) for reason, ticks in found.most_common()),
        *(
            IdleFor(reason, None)
            for reason, source in _NEEDS.items()
            if source in missing and reason not in found
        ),
    ]
    return Idle(found.total() * grid.step / HOUR, grid.hours(state.supply["capacity"]), reasons, missing)


def _by_reason(state: State) -> Counter[str]:
    """In GPUs times ticks. Each island serves its own jobs first; then what is left is set against the rest."""
    found: Counter[str] = Counter()
    supply, spare, unserved = state.supply_by_island, {"free": state.grid.zeros()}, dict[str, pl.Series]()
    for island in sorted({*supply, *(island for island, _ in state.demand)}):
        left = supply[island].to_dict() if island in supply else {}
        wanted = {
            cause: level["size"] * state.grid.listed
            for (where, cause), level in state.demand.items()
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
