"""A normal job to hold beside the slow one, and where the two first differ."""

from typing import NamedTuple

from waitlens.diagnosis.delay import Delay, seconds_by
from waitlens.diagnosis.job import Life
from waitlens.store.reads.around import most_alike

_FASTER = 10  # a job that has a cause of its own is still normal if it lost this many times less
_REQUEST = ("queue", "qos", "tenant", "gpus", "nodes", "cpus", "memory_mb", "time_limit", "priority")


class Difference(NamedTuple):
    field: str
    job: object
    reference: object


class Divergence(NamedTuple):
    segment: str
    cause: str
    began_at: int
    seconds: int
    reference_seconds: int


class Reference(NamedTuple):
    life: Life
    chosen: bool  # by the user
    was_in_the_way: bool
    first_divergence: Divergence | None
    differences: list[Difference]  # in what the two asked for


def reference(life: Life, delay: Delay | None, chosen: Life | None, min_seconds: int) -> Reference | None:
    blockers = [blocker.job_no for blocker in delay.blockers.heaviest] if delay else []
    other = chosen
    if other is None:
        segment, little = (delay.segment, delay.seconds // _FASTER) if delay else ("matching", 0)
        if (job_no := most_alike(life.store, life.job, segment, little, blockers)) is None:
            return None
        other = life.of(job_no)
    pairs = [Difference(field, getattr(life.job, field), getattr(other.job, field)) for field in _REQUEST]
    pairs.append(Difference("asked_model", life.attempts[-1].gpu_model, other.attempts[-1].gpu_model))
    differences = [pair for pair in pairs if pair.job != pair.reference]
    divergence = _first_divergence(life, other, min_seconds)
    return Reference(other, chosen is not None, other.job_no in blockers, divergence, differences)


def _first_divergence(life: Life, other: Life, min_seconds: int) -> Divergence | None:
    """The earliest segment in which the job took clearly longer than the other."""
    for segment in dict.fromkeys(stretch.segment for stretch in life.stretches if stretch.cause):
        own, its = life.job.segments[segment], other.job.segments[segment]
        if own is None or its is None or own - its < max(min_seconds, its / 4, 1):
            continue
        within = [stretch for stretch in life.stretches if stretch.segment == segment]
        parted_at, matched = within[0].began_at, 0
        for stretch in within:  # they part once the job has spent as long there as the other did in all
            parted_at = stretch.began_at + its - matched
            matched += stretch.seconds
            if matched > its:
                break
        return Divergence(segment, seconds_by(within, "cause").most_common(1)[0][0], parted_at, own, its)
    return None
