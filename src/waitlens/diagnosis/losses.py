"""Work and GPU time that a job lost: to preemption, and to holding part of a gang."""

from typing import Any

from waitlens.diagnosis.job import Attempt, Life
from waitlens.model.wording import count, duration, listing


def preemptions(life: Life) -> dict[str, Any] | None:
    recorded = {event.attempt_no: event.other_job for event in life.events if event.kind == "preempted"}
    each = [
        _preemption(attempt, attempt.preempted_by or recorded.get(attempt.attempt_no))
        for attempt in life.preempted
    ]
    if not each:
        return None
    lost = sum(one["lost_seconds"] for one in each)
    gpu_hours = sum(one["lost_seconds"] * one["gpus"] for one in each) / 3600
    by = list(dict.fromkeys(one["by"] for one in each if one["by"]))
    checkpoints = all(attempt.checkpoint_seconds for attempt in life.attempts)
    work = f"{duration(lost)} of work" + (f" ({_gpu_hours(gpu_hours)})" if gpu_hours else "")
    cost = (
        f"{work} was lost since its checkpoints"
        if checkpoints
        else f"Up to {work} was lost, less what it had saved"
    )
    times = "once" if len(each) == 1 else f"{len(each):,} times"
    return {
        "count": len(each),
        "lost_seconds": lost,
        "lost_gpu_hours": round(gpu_hours, 3),
        "each": each,
        "summary": f"Preempted {times}{f', by {listing(by)}' if by else ''}. {cost}.",
    }


def _preemption(attempt: Attempt, by: str | None) -> dict[str, Any]:
    ran = (attempt.ran_until or 0) - attempt.started_at if attempt.started_at is not None else 0
    return {
        "attempt": attempt.attempt,
        "happened_at": attempt.ran_until or attempt.waited_until,
        "by": by,
        "gpus": attempt.held_gpus or 0,
        "ran_seconds": ran,
        "lost_seconds": ran % attempt.checkpoint_seconds if attempt.checkpoint_seconds else ran,
    }


def partial_gang(life: Life) -> dict[str, Any] | None:
    """What members that already had a node held while the others waited."""
    if life.job.nodes <= 1:
        return None
    waited_until = {attempt.attempt_no: attempt.waited_until for attempt in life.attempts}
    holdings = life.store.rows(
        "select attempt_no, gpus, began_at, released_at from internal.holdings where job_no = $job_no",
        job_no=life.job_no,
    )
    spells = [
        (gpus, min(released, waited_until[attempt]) - began) for attempt, gpus, began, released in holdings
    ]
    idle = [(gpus, seconds) for gpus, seconds in spells if gpus and seconds > 1]
    if not idle:
        return None
    gpus, longest = sum(gpus for gpus, _ in idle), max(seconds for _, seconds in idle)
    gpu_hours = sum(gpus * seconds for gpus, seconds in idle) / 3600
    return {
        "members": len(idle),
        "gpus": gpus,
        "idle_gpu_hours": round(gpu_hours, 3),
        "summary": f"{count(len(idle), 'member')} held {count(gpus, 'GPU')} idle for up to {duration(longest)} "
        f"while the rest waited: {_gpu_hours(gpu_hours)}.",
    }


def _gpu_hours(hours: float) -> str:
    return (
        count(round(hours, 2 if hours < 10 else None), "GPU-hour")
        if hours >= 0.01
        else "under 0.01 GPU-hours"
    )
