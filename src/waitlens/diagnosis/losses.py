"""Work and GPU time that a job lost: to preemption, to holding part of a gang, and to a slow release."""

from typing import NamedTuple

from waitlens.diagnosis.job import Life
from waitlens.store.reads.job import Attempt, Holding


class Preemption(NamedTuple):
    attempt: int
    happened_at: int
    by: str | None
    gpus: int
    ran_seconds: int
    lost_seconds: int


class Preemptions(NamedTuple):
    each: list[Preemption]
    lost_seconds: int
    lost_gpu_hours: float
    checkpoints_known: bool  # without them, what was lost is at most this


class PartialGang(NamedTuple):
    members: int
    gpus: int
    longest_seconds: int
    idle_gpu_hours: float


def preemptions(life: Life) -> Preemptions | None:
    recorded = {event.attempt_no: event.other_job for event in life.events if event.kind == "preempted"}
    each = [_preemption(one, one.preempted_by or recorded.get(one.attempt_no)) for one in life.preempted]
    if not each:
        return None
    gpu_hours = round(sum(one.lost_seconds * one.gpus for one in each) / 3600, 4)
    known = all(attempt.checkpoint_seconds for attempt in life.attempts)
    return Preemptions(each, sum(one.lost_seconds for one in each), gpu_hours, known)


def _preemption(attempt: Attempt, by: str | None) -> Preemption:
    ran = (attempt.ran_until or 0) - attempt.started_at if attempt.started_at is not None else 0
    lost = ran % attempt.checkpoint_seconds if attempt.checkpoint_seconds else ran
    at = attempt.ran_until or attempt.waited_until
    return Preemption(attempt.attempt, at, by, attempt.held_gpus or 0, ran, lost)


def partial_gang(life: Life) -> PartialGang | None:
    """What members that already had a node held while the others waited. Independent ones were at work."""
    if life.job.nodes <= 1 or life.attempts[-1].independent:
        return None
    until = {attempt.attempt_no: attempt.waited_until for attempt in life.attempts}
    spells = [
        (held.gpus, min(held.released_at, until[held.attempt_no]) - held.began_at) for held in life.holdings
    ]
    idle = [(gpus, seconds) for gpus, seconds in spells if gpus and seconds > 1]
    if not idle:
        return None
    gpu_hours = round(sum(gpus * seconds for gpus, seconds in idle) / 3600, 4)
    return PartialGang(
        len(idle), sum(gpus for gpus, _ in idle), max(seconds for _, seconds in idle), gpu_hours
    )


def releases(life: Life, attempt: int) -> list[Holding]:
    """What that attempt held on each node, the last to be given back first."""
    number = life.attempts[attempt - 1].attempt_no
    own = (held for held in life.holdings if held.attempt_no == number and held.node)
    return sorted(own, key=lambda held: -held.released_at)
