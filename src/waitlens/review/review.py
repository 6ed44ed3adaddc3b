"""Puts the sections of a review together."""

from collections.abc import Callable

from waitlens.findings import for_period
from waitlens.findings.actions import plan
from waitlens.review import causes, waits
from waitlens.review.changes import judged_changes
from waitlens.review.contention import contention
from waitlens.review.coverage import HowToGet, coverage
from waitlens.review.demand import demand
from waitlens.review.grid import Grid
from waitlens.review.headlines import headlines
from waitlens.review.idle import idle
from waitlens.review.islands import find_islands
from waitlens.review.never_started import never_started
from waitlens.review.overheads import overheads
from waitlens.review.quotas import quota_use, read_quotas
from waitlens.review.reservations import reservation_use
from waitlens.review.rules import rules
from waitlens.review.scope import Data, Scope, share
from waitlens.review.supply import supply
from waitlens.review.tenants import fairness, usage
from waitlens.review.trends import trends
from waitlens.review.worst import worst_waits

Progress = Callable[[float, str], None]

_STATISTICS_DONE = 0.3  # of the progress bar; replays take the rest


def review(scope: Scope, how_to_get: HowToGet, *, replays: bool, progress: Progress) -> Data:
    scope.require_jobs()
    previous = scope.during(scope.period.previous(scope.store.zone))
    progress(0, "Counting waits")
    document = {
        "schema_version": 1,
        "cluster": scope.store.cluster,
        "period": {**scope.bounds(), "quarter": scope.period.quarter, "zone": str(scope.store.zone)},
        "unit": scope.unit,
        "coverage": coverage(scope, how_to_get),
        **_of_jobs(scope, previous),
    }
    progress(0.1, "Rebuilding the cluster's state")
    document |= _of_cluster(scope)
    progress(0.2, "Looking for patterns")
    document["worst_waits"] = worst_waits(scope)
    document["changes"] = judged_changes(scope, previous)
    store, began, ended = scope.store, scope.seen.began, scope.seen.ended
    document["findings"] = findings = for_period(store, began, ended, scope.settings)

    def replayed(part: float, doing: str) -> None:
        progress(_STATISTICS_DONE + part * (1 - _STATISTICS_DONE), doing)

    document |= plan(store, findings, began, ended, scope.settings, replays, replayed)
    return document | {"headlines": headlines(document)}


def _of_jobs(scope: Scope, previous: Scope) -> Data:
    by_cause = causes.causes(scope)
    return {
        "totals": waits.totals(scope),
        "previous": _previous(previous),
        "groups": waits.groups(scope, previous),
        "segments": causes.segments(scope),
        "causes": by_cause,
        "unexplained_share": causes.unexplained_share(by_cause),
        "never_started": never_started(scope),
        "rules": rules(scope),
        "contention": contention(scope),
        "overheads": overheads(scope),
    }


def _previous(previous: Scope) -> Data | None:
    totals = waits.totals(previous)
    about = {**previous.bounds(), "quarter": previous.period.quarter, "covered_share": previous.listed_share}
    return totals and about | totals


def _of_cluster(scope: Scope) -> Data:
    grid, islands = Grid.over(scope.seen, scope.covered("jobs")), find_islands(scope)
    offered, queued = supply(scope, grid, islands), demand(scope, grid, islands)
    quotas = read_quotas(scope, grid)
    used = {field: usage(scope, grid, quotas, field) for field in ("tenant", "project")}
    busy, capacity = (grid.hours(offered.total[name]) for name in ("busy", "capacity"))
    return {
        "utilisation": share(busy, capacity),
        "idle": idle(scope, grid, offered, queued),
        "over_time": trends(scope, grid, offered.total, queued),
        "usage": used,
        "fairness": fairness(scope, used["tenant"]),
        "quotas": quota_use(scope, grid, quotas.quotas),
        "reservations": reservation_use(scope),
    }
