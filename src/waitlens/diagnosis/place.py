"""A job's place among the waiting jobs of its queue."""

from typing import Any

from waitlens.model.stretch import Stretch
from waitlens.timeline.site import Site

# Equal ranks go by submission, and a job that can never start is ahead of nobody.
# A priority that was set by hand no longer ages.
_PLACES_QUERY = """
    with waiting as (
        select at_time, job_no, job_id, attempt_no, submitted_at, priority, coalesce(eligible_at, submitted_at) as since
        from internal.attempts, unnest($times::bigint[]) times(at_time)
        where cluster = $cluster and queue is not distinct from $queue
            and submitted_at <= $last and waited_until > $first and waited_until > submitted_at
            and (eligible_at is not null or gate_cause is null or job_no = $job_no)
            and job_no not in (select job_no from internal.cause_seconds
                where cause = 'infeasible' and day between $first - 86400 and $last and job_no <> $job_no)
            and (since <= at_time or job_no = $job_no) and submitted_at <= at_time and at_time < waited_until),
    edits as (
        select attempt_no, happened_at, value from internal.events
        where kind = 'priority_changed' and happened_at between $edited_since and $last),
    ranked as (
        select at_time, job_no, row_number() over (partition by at_time order by coalesce(
            (select arg_max(value, happened_at) from edits
                where edits.attempt_no = waiting.attempt_no and happened_at <= at_time),
            coalesce(priority, 0) + $age_weight * least((at_time - since) / $max_age, 1)
        ) desc, submitted_at, length(job_id), job_id) as place, count(*) over (partition by at_time) as waiting
        from waiting)
    select at_time as "at", place, waiting from ranked where job_no = $job_no order by at_time
"""
_EDITS_LOOKBACK = 30 * 86_400


def places(
    site: Site, job_no: int, queue: str | None, in_line: list[Stretch], points: int
) -> list[dict[str, Any]]:
    """At times spread evenly over the stretches in which it stood in line."""
    times = _spread(in_line, points)
    if not times:
        return []
    return site.store.dicts(
        _PLACES_QUERY,
        times=times,
        first=times[0],
        last=times[-1],
        edited_since=times[0] - _EDITS_LOOKBACK,
        queue=queue,
        job_no=job_no,
        age_weight=site.setting("weight.age", at=times[0]) or 0,
        max_age=site.setting("max_age", at=times[0]) or 1,
    )


def _spread(stretches: list[Stretch], points: int) -> list[int]:
    total = sum(stretch.seconds for stretch in stretches)
    offsets = sorted({(total - 1) * point // (points - 1) for point in range(points)}, reverse=True)
    times, passed = [], 0
    for stretch in stretches if total else ():
        while offsets and offsets[-1] < passed + stretch.seconds:
            times.append(stretch.began_at + offsets.pop() - passed)
        passed += stretch.seconds
    return times
