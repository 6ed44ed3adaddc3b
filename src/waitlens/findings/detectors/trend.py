"""One kind of job waits much longer than it used to, while utilisation stays flat."""

from dataclasses import replace
from datetime import datetime

from waitlens.findings.finding import Detector, Finding, Thresholds
from waitlens.findings.scope import Scope
from waitlens.model.period import Period
from waitlens.model.units import DAY
from waitlens.store.reads.findings.trend import BUSY, Shift, Shifted, Sizes


class StructuralChange(Finding[Shifted]):
    shifts: list[Shift]  # the costliest first
    large: float  # the size from which a job is large
    middle: datetime
    busy_before: float
    busy_after: float


def structural_change(scope: Scope, thresholds: Thresholds) -> StructuralChange | None:
    sizes = scope.one(Sizes)
    if sizes.large is None or sizes.last - scope.began < thresholds["period_seconds"]:
        return None
    scope = scope.during(
        Period(scope.began, sizes.last + 1)
    )  # after the last submission the cluster only drains
    if not (shifts := scope.all(Shift, large=sizes.large, **thresholds)):
        return None
    before, after = scope.grid.means(scope.grid.summed(scope.frame(BUSY))["busy"], 2)
    if not before or after > (1 + thresholds["flat_share"]) * before:
        return None
    jobs = scope.affected(Shifted, large=sizes.large, dimension=shifts[0].dimension, name=shifts[0].name)
    middle = scope.time(scope.began + scope.seconds // 2)
    return StructuralChange(replace(jobs, cost=shifts[0].cost), shifts, sizes.large, middle, before, after)


_SHIFTED = {"period_seconds": 7 * DAY, "jobs": 30, "job_share": 0.02, "growth": 2, "flat_share": 0.05}
DETECTORS = (Detector(structural_change, "shapes", "platform", _SHIFTED, observe_days=28),)
