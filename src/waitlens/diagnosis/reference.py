"""A normal job to hold beside the slow one, and where the two first differ."""

from typing import Any

from waitlens.diagnosis.delay import Delay, seconds_by
from waitlens.diagnosis.job import Life
from waitlens.model.causes import SEGMENTS
from waitlens.model.wording import duration

_NEARBY = 7 * 86_400
_FASTER = 10  # a job that has a cause of its own is still normal if it lost this many times less
_LOST = " + ".join(f"coalesce(other.{segment}_seconds, 0)" for segment in SEGMENTS)
_SAME_SHAPE = "other.gpus = job.gpus and other.nodes = job.nodes and (job.gpus > 0 or other.cpus = job.cpus)"
_SAME_QUEUE = "other.queue is not distinct from job.queue"
_REQUEST = ("queue", "qos", "tenant", "gpus", "nodes", "cpus", "memory_mb", "time_limit", "priority")


def normal_job(life: Life, delay: Delay | None) -> Life | None:
    """The most alike of the jobs that ran with little delay: first its twins of that fortnight, then any."""
    job = life.job
    nearby = f"other.submitted_at between {job.submitted_at - _NEARBY} and {job.submitted_at + _NEARBY}"
    for among in (f"{nearby} and {_SAME_SHAPE} and {_SAME_QUEUE}", nearby, "true"):
        found = life.store.rows(
            f"""select other.job_no from internal.jobs other, (from internal.jobs where job_no = $job_no) job
            where other.cluster = $cluster and other.job_no <> $job_no and {among}
                and other.started_at is not null and other.attempts = 1 and (other.gpus > 0) = (job.gpus > 0)
                and (other.cause is null or {_LOST} <= $little)
            order by other.{delay.segment if delay else "matching"}_seconds is null,
                not coalesce({_SAME_SHAPE}, false), abs(ln((other.gpus + 1) / (job.gpus + 1))), not {_SAME_QUEUE},
                other.state not in ('completed', 'running'), other.cause is not null,
                other.name is distinct from job.name, other.gpu_model is distinct from job.gpu_model,
                other.owner is distinct from job.owner, other.tenant is distinct from job.tenant,
                abs(other.submitted_at - job.submitted_at), other.job_key
            limit 1""",
            job_no=job.job_no,
            little=(delay.seconds if delay else 0) // _FASTER,
        )
        if found:
            return life.of(found[0][0])
    return None


def differences(life: Life, other: Life) -> list[dict[str, Any]]:
    """What the two asked for differently."""
    pairs = [(field, getattr(life.job, field), getattr(other.job, field)) for field in _REQUEST]
    pairs.append(("asked_model", life.attempts[-1].gpu_model, other.attempts[-1].gpu_model))
    return [{"field": field, "job": own, "reference": its} for field, own, its in pairs if own != its]


def first_divergence(life: Life, other: Life, min_seconds: int) -> dict[str, Any] | None:
    """The earliest segment in which the job took clearly longer than the other."""
    for segment in dict.fromkeys(stretch.segment for stretch in life.stretches if stretch.cause):
        own, its = life.job.segments[segment], other.job.segments[segment]
        if own is None or its is None or own - its < max(min_seconds, its / 4, 1):
            continue
        within = [stretch for stretch in life.stretches if stretch.segment == segment]
        cause = seconds_by(within, "cause").most_common(1)[0][0]
        parted_at, matched = within[0].began_at, 0
        for stretch in within:  # they part once the job has spent as long there as the other did in all
            parted_at = stretch.began_at + its - matched
            matched += stretch.seconds
            if matched > its:
                break
        after = parted_at - life.job.submitted_at
        when = f", from {duration(after)} after it was submitted" if after >= min_seconds else ""
        return {
            "segment": segment,
            "cause": cause,
            "began_at": parted_at,
            "seconds": own,
            "reference_seconds": its,
            "summary": f"{segment.capitalize()} took {duration(own)} against {duration(its)}{when}.",
        }
    return None
