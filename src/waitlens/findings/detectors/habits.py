"""What owners, approvers and operators could do otherwise."""

from collections import Counter
from dataclasses import replace

from waitlens.findings.finding import NO_ROOM, Detector, Finding, Thresholds, dominated, lasted, wasted_much
from waitlens.findings.scope import Scope
from waitlens.model.units import DAY
from waitlens.store.reads.findings.habits import (
    Approvals,
    Approved,
    DelayedByLimit,
    HasSamples,
    LeftIdle,
    LimitUse,
    Loose,
    LooseTenant,
    Resubmitted,
    Slow,
    Stale,
    WaitedBeside,
)
from waitlens.store.reads.selection import Affected


class LooseTimeLimits(Finding[Loose]):
    use: LimitUse
    used_share: float
    tenants: list[LooseTenant]


def loose_time_limits(scope: Scope, thresholds: Thresholds) -> LooseTimeLimits | None:
    if (scope.job and not dominated(scope, thresholds, "priority")) or scope.site.setting(
        "backfill"
    ) == "none":
        return None
    use = scope.one(LimitUse, **thresholds)
    if use.loose < max(1 if scope.job else thresholds["jobs"], thresholds["job_share"] * use.jobs, 1):
        return None
    jobs: Affected[Loose]
    if scope.share_of_queued("unknown") < 0.5:
        jobs = scope.affected(DelayedByLimit, **thresholds)
    else:  # without causes, what the limits cost is not known
        jobs = replace(scope.affected(Loose, **thresholds), cost=None)
    tenants = scope.all(LooseTenant, **thresholds) if jobs and not scope.job else []
    return (
        LooseTimeLimits(jobs, use, thresholds["used_share"], tenants, changes={"accurate_limits": 2})
        if jobs
        else None
    )


def stale_pending(scope: Scope, thresholds: Thresholds) -> Finding[Stale] | None:
    if scope.job and scope.job.state != "pending":
        return None
    return Finding(stale) if (stale := scope.affected(Stale, **thresholds)) else None


def resubmission_churn(scope: Scope, thresholds: Thresholds) -> Finding[Resubmitted] | None:
    churned = scope.affected(Resubmitted, window=round(thresholds["window_seconds"]), **thresholds)
    return Finding(churned) if churned else None


class IdleAllocation(Finding[LeftIdle]):
    waited: list[WaitedBeside]  # beside the listed jobs


def idle_allocation(scope: Scope, thresholds: Thresholds) -> IdleAllocation | None:
    if (
        scope.size != "gpus"
        or not scope.all(HasSamples)
        or not (idle := scope.affected(LeftIdle, **thresholds))
    ):
        return None
    return IdleAllocation(
        idle, scope.all(WaitedBeside, idlers=[job.job_no for job in idle.worst], causes=NO_ROOM)
    )


class SlowApproval(Finding[Approved]):
    queued_share: float
    approvers: list[Approvals]


def slow_approval(scope: Scope, thresholds: Thresholds) -> SlowApproval | None:
    share = scope.share_of_queued("approval")
    if not lasted(scope, thresholds, "approval") or share < thresholds["queued_share"]:
        return None
    waited = scope.affected(Approved)
    return SlowApproval(waited, share, scope.all(Approvals)) if waited.count >= thresholds["jobs"] else None


class SlowPreparation(Finding[Slow]):
    cause: str


def slow_preparation(scope: Scope, thresholds: Thresholds) -> SlowPreparation | None:
    if not (slow := _slow(scope, thresholds, "preparation")):
        return None
    costs: Counter[str] = Counter()
    for job in slow.worst:
        costs[job.cause] += round(job.cost)
    return SlowPreparation(
        slow, costs.most_common(1)[0][0], changes={"max_preparation": thresholds["target_seconds"]}
    )


class SlowRelease(Finding[Slow]):
    target_seconds: float
    others_waited: int


def slow_release(scope: Scope, thresholds: Thresholds) -> SlowRelease | None:
    slow, target = _slow(scope, thresholds, "release"), thresholds["target_seconds"]
    waited = 0 if scope.job else scope.spent_on("unreleased")
    return SlowRelease(slow, target, waited, changes={"max_release": target}) if slow else None


def _slow(scope: Scope, thresholds: Thresholds, segment: str) -> Affected[Slow] | None:
    if not lasted(scope, thresholds, segment):
        return None
    slow = scope.affected(Slow, segment=segment, **thresholds)
    return slow if wasted_much(scope, thresholds, slow) else None


_LOOSE = {"min_seconds": 30, "wait_share": 0.5, "used_share": 0.2, "job_share": 0.3, "jobs": 20}
_STALE = {"age_seconds": 7 * DAY, "min_seconds": 300}
_CHURN = {"resubmissions": 3, "window_seconds": DAY}
_SLOW = {"min_seconds": 45, "use_share": 0.01, "target_seconds": 15}
# The weights: not every gap would have been taken, and jobs that wait or are given up hold nothing.
DETECTORS = (
    Detector(idle_allocation, "shapes", "platform", {"min_seconds": 1800, "idle_share": 0.5}, is_fact=True),
    Detector(loose_time_limits, "shapes", "owners", _LOOSE, observe_days=28, in_diagnosis=True, weight=0.5),
    Detector(
        stale_pending,
        "rules",
        "platform",
        _STALE,
        observe_days=7,
        in_diagnosis=True,
        weight=0.02,
        is_fact=True,
    ),
    Detector(
        resubmission_churn, "shapes", "platform", _CHURN, observe_days=28, in_diagnosis=True, weight=0.2
    ),
    Detector(
        slow_approval,
        "rules",
        "platform",
        {"min_seconds": 600, "queued_share": 0.05, "jobs": 5},
        is_fact=True,
    ),
    Detector(slow_preparation, "preparation", "operators", _SLOW, in_diagnosis=True, is_fact=True),
    Detector(slow_release, "preparation", "operators", _SLOW, in_diagnosis=True, is_fact=True),
)
