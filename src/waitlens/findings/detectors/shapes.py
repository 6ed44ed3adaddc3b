"""Shapes of jobs, and places in line, that leave GPUs unused."""

from typing import Literal

from waitlens.findings.finding import (
    NO_ROOM,
    STORIES,
    Changes,
    Detector,
    Finding,
    Thresholds,
    dominated,
    lasted,
    wasted_much,
)
from waitlens.findings.scope import Scope
from waitlens.model.causes import QUEUED_SEGMENTS
from waitlens.store.reads.findings.shapes import Behind, Greedy, Head, PartialGang, Scattered, WholeNodes

Remedy = Literal["strict", "backfill", "time_limits", "depth"]


def partial_gang(scope: Scope, thresholds: Thresholds) -> Finding[PartialGang] | None:
    if not lasted(scope, thresholds, *QUEUED_SEGMENTS):
        return None
    if scope.job_no is not None and not any(each.early_binds for each in scope.site.waits_of(scope.job_no)):
        return None
    return Finding(gangs) if (gangs := scope.affected(PartialGang, **thresholds)) else None


class HeadOfLine(Finding[Behind]):
    remedy: Remedy
    queued_share: float
    heads: dict[int, Head]  # by job_no
    is_sure: bool  # no unseen limit or node can have been the cause


def head_of_line_blocking(scope: Scope, thresholds: Thresholds) -> HeadOfLine | None:
    """Under backfill, a job that would have delayed the head was rightly held, and does not count."""
    site, share = scope.site, scope.share_of_queued("priority")
    if share < thresholds["queued_share"] or not dominated(scope, thresholds, "priority"):
        return None
    if not (behind := scope.affected(Behind, causes=["priority"], remedy="any", **thresholds)):
        return None
    queue, backfill = behind.worst[0].rule, site.setting("backfill")
    remedies: dict[Remedy, Changes] = {"time_limits": {"accurate_limits": 2}}
    if queue and site.setting("strict", "queue", queue):
        remedies = {"strict": {f"queue.{queue}.strict": False}}
    elif backfill == "none":
        remedies = {"backfill": {"backfill": "easy"}}
    elif backfill:
        remedies["depth"] = {}
    helped = {
        each: scope.affected(Behind, causes=["priority"], remedy=each, **thresholds) for each in remedies
    }
    remedy = max(helped, key=lambda each: helped[each].cost or 0)
    heads = {
        job.job_no: head
        for job in helped[remedy].worst[:STORIES]
        for head in (() if job.rule else scope.all(Head, job_no=job.job_no))  # a strict queue has its own
    }
    is_sure = site.node_knowledge != "pool" and not scope.missing("limits")
    return (
        HeadOfLine(helped[remedy], remedy, share, heads, is_sure, changes=remedies[remedy])
        if helped[remedy]
        else None
    )


def small_jobs_block_large(scope: Scope, thresholds: Thresholds) -> Finding[Scattered] | None:
    if not dominated(scope, thresholds, "fragmentation"):
        return None
    blocked = scope.affected(Scattered, causes=["fragmentation"], **thresholds)
    placement = "pack" if scope.site.setting("placement") == "spread" else "least_fragmentation"
    return Finding(blocked, changes={"placement": placement}) if blocked else None


def oversized_request(scope: Scope, thresholds: Thresholds) -> Finding[Greedy] | None:
    """Stranded GPUs only cost something where jobs found GPUs free and could not use them."""
    if (scope.job and scope.job.cause != "fragmentation") or not lasted(scope, thresholds, "fragmentation"):
        return None
    greedy = scope.affected(Greedy, **thresholds)
    return Finding(greedy) if wasted_much(scope, thresholds, greedy) else None


def whole_nodes(scope: Scope, thresholds: Thresholds) -> Finding[WholeNodes] | None:
    if not lasted(scope, thresholds, *NO_ROOM):
        return None
    closed = scope.affected(WholeNodes, **thresholds)
    return Finding(closed) if wasted_much(scope, thresholds, closed) else None


_BEHIND = {"min_seconds": 30, "wait_share": 0.5, "queued_share": 0.1}
_SCATTERED = {"min_seconds": 30, "wait_share": 0.33, "small_share": 0.75, "nodes": 2}
_OVERSIZED = {"min_seconds": 30, "node_share": 0.5, "times_its_gpus": 2, "use_share": 0.01}
DETECTORS = (
    Detector(partial_gang, "shapes", "admins", {"min_seconds": 15}, in_diagnosis=True, is_fact=True),
    Detector(head_of_line_blocking, "shapes", "admins", _BEHIND, in_diagnosis=True),
    Detector(small_jobs_block_large, "shapes", "admins", _SCATTERED, in_diagnosis=True),
    Detector(oversized_request, "shapes", "admins", _OVERSIZED, in_diagnosis=True),
    Detector(
        whole_nodes,
        "shapes",
        "admins",
        {"min_seconds": 30, "asked_share": 0.5, "use_share": 0.01},
        is_fact=True,
    ),
)
