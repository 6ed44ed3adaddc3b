"""Jobs that others pass, outrank or evict."""

from statistics import median

from waitlens.findings.finding import (
    FOR_ROOM,
    NO_ROOM,
    Changes,
    Detector,
    Finding,
    Thresholds,
    dominated,
    round_duration,
)
from waitlens.findings.scope import Scope
from waitlens.model.bands import starved_after
from waitlens.store.reads.findings.contention import (
    AtLevel,
    Inverted,
    Level,
    LevelUser,
    Looping,
    NearbyLevel,
    Overtaken,
)
from waitlens.store.reads.selection import Affected

MOST_LEVELS = 50  # with more, priority is a score of each job's own, which promises nothing
_FEW = 0.1


class Starvation(Finding[Overtaken]):
    unstarted: int
    patience: int


def starvation(scope: Scope, thresholds: Thresholds) -> Starvation | None:
    if not dominated(scope, thresholds, *FOR_ROOM):
        return None
    waits = scope.all(Overtaken, causes=FOR_ROOM, **thresholds)
    if not (starved := [wait for wait in waits if wait.queued > starved_after(wait.their_wait)]):
        return None
    patience = round_duration(starved_after(median(wait.queued for wait in starved) / 2))
    unstarted = {wait.job_no for wait in starved if wait.started_at is None}
    return Starvation(Affected.among(starved), len(unstarted), patience, changes={"ageing.after": patience})


class PriorityInversion(Finding[Inverted]):
    has_own_ranks: bool
    words: dict[float, str]


def priority_inversion(scope: Scope, thresholds: Thresholds) -> PriorityInversion | None:
    levels = scope.all(NearbyLevel) if dominated(scope, thresholds, *NO_ROOM) else []
    few = _FEW * sum(level.jobs for level in levels)
    high = [
        level.name
        for level in (levels if len(levels) <= MOST_LEVELS else ())
        if any(_outranks(level, other, thresholds) for other in levels)
        and sum(other.jobs for other in levels if _outranks(other, level, thresholds)) <= few
    ]
    if not high or not (inverted := scope.affected(Inverted, causes=NO_ROOM, levels=high, **thresholds)):
        return None
    changes = preempting(scope, inverted.worst[0].qos, inverted.worst[0].holder_qos)
    return PriorityInversion(inverted, scope.site.has_own_ranks, scope.site.priority_words, changes=changes)


def _outranks(high: Level, low: Level, thresholds: Thresholds) -> bool:
    return high.priority - low.priority > thresholds["priority_gap"] * max(
        abs(high.priority), abs(low.priority)
    )


def preempting(scope: Scope, high: str | None, low: str | None) -> Changes:
    mode = {
        ".".join([each.scope, each.name, each.key] if each.name else [each.key]): "requeue"
        for each in scope.site.settings
        if (each.key, each.value, each.valid_until) == ("preempt_mode", '"off"', None)
        and (each.scope != "qos" or each.name == low)
    }
    if not (high and low) or scope.site.setting("preemption") in ("tier", "priority"):
        return {"preemption": "priority"} | mode
    already = scope.site.setting("preempts", "qos", high) or []
    return {"preemption": "qos", f"qos.{high}.preempts": list(dict.fromkeys([*already, low]))} | mode


class PreemptionLoop(Finding[Looping]):
    safe_seconds: int


def preemption_loop(scope: Scope, thresholds: Thresholds) -> PreemptionLoop | None:
    if (scope.job and scope.job.attempts == 1) or not (looping := scope.affected(Looping, **thresholds)):
        return None
    safe = round_duration(2 * max(looping.worst[0].longest_run or 0, 30))
    return PreemptionLoop(looping, safe, changes={"preempt_exempt": safe})


class PriorityInflation(Finding[AtLevel]):
    level: str
    share: float
    before: float  # that share in the first half of the period
    after: float
    users: list[LevelUser]


def priority_inflation(scope: Scope, thresholds: Thresholds) -> PriorityInflation | None:
    levels = scope.all(Level)
    jobs, early = sum(level.jobs for level in levels), sum(level.early for level in levels)
    if not 1 < len(levels) <= MOST_LEVELS or jobs < thresholds["jobs"] or early in (0, jobs):
        return None
    top = levels[0]
    share, before, after = top.jobs / jobs, top.early / early, (top.jobs - top.early) / (jobs - early)
    # Of two levels the upper is often just the default, unless jobs are moving up into it.
    is_crowded = share >= thresholds["top_share"] and len(levels) > 2
    is_growing = after >= max(thresholds["top_share"], thresholds["growth"] * before)
    if not (_outranks(top, levels[1], thresholds) and (is_crowded or is_growing)):
        return None
    users = scope.all(LevelUser, level=top.name)
    return PriorityInflation(scope.affected(AtLevel, level=top.name), top.name, share, before, after, users)


_STARVING = {"min_seconds": 30, "wait_share": 0.5, "overtakers": 3, "later_share": 0.6, "run_share": 0.01}
_INVERTED = {"min_seconds": 20, "wait_share": 0.5, "priority_gap": 0.5}
_INFLATED = {"jobs": 30, "top_share": 0.4, "growth": 1.5, "priority_gap": 0.1}
DETECTORS = (
    Detector(starvation, "priority", "admins", _STARVING, in_diagnosis=True),
    Detector(priority_inversion, "priority", "admins", _INVERTED, in_diagnosis=True),
    Detector(preemption_loop, "priority", "admins", {"preemptions": 3}, in_diagnosis=True, is_fact=True),
    Detector(priority_inflation, "priority", "platform", _INFLATED, observe_days=28),
)
