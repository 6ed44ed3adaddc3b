"""What became of a period's jobs."""

from datetime import datetime
from typing import Final

from waitlens.model.causes import SEGMENTS
from waitlens.store.reads.selection import HAD_ROOM, PREEMPTED, UNSAVED, Row

FATES: Final = ("pending", "impossible", "removed", "gave_up", "no_start_recorded")
# It ran, though no source says when.
UNRECORDED: Final = """(started_at is null
    and coalesce(state in ('completed', 'running', 'suspended') or (state <> 'pending' and run_seconds > 0), false))"""
# A bare user number may be the owner's, where no source has the owner's number.
_NEVER = f"""(
    select *, ended_by is null or starts_with(ended_by, 'uid ') as by_anyone, case
        when {UNRECORDED} then 'no_start_recorded'
        when cause = 'infeasible' then 'impossible'
        when state = 'pending' then 'pending'
        when state = 'cancelled' and (by_anyone or coalesce(ended_by = owner, ended_by <> 'root')) then 'gave_up'
        else 'removed' end as fate
    from $their_jobs where started_at is null)"""
_STARTED = "internal.attempts where $ours and started_at >= $began and started_at < $ended"


class SegmentTime(Row):
    """Null where no source covers it."""

    segment: str
    job_hours: float | None
    gpu_hours: float | None

    SQL = f"""select unnest({list(SEGMENTS)}) as segment,
        unnest([{", ".join(f"sum({name}_seconds)" for name in SEGMENTS)}]) / 3600 as job_hours,
        unnest([{", ".join(f"sum({name}_seconds * size)" for name in SEGMENTS)}]) / 3600 as gpu_hours
            from $their_jobs"""


class Fate(Row):
    fate: str
    jobs: int
    median_wait: float | None
    max_wait: int | None
    job_hours: float | None

    SQL = f"""select fate, count(*) as jobs, median(wait_seconds) as median_wait, max(wait_seconds) as max_wait,
        sum(wait_seconds) / 3600 as job_hours from {_NEVER} group by fate order by list_position({list(FATES)}, fate)"""


class Unstarted(Row):
    """The ten that waited the longest, with at most three of one tenant, queue and fate."""

    job: str
    tenant: str | None
    queue: str | None
    gpus: float
    fate: str
    wait_seconds: int | None
    cause: str | None

    SQL = f"""select job_id as job, tenant, queue, size as gpus, fate, wait_seconds, cause
        from {_NEVER} where fate <> 'no_start_recorded'
        qualify row_number() over (partition by tenant, queue, fate order by wait_seconds desc, job_id) <= 3
        order by wait_seconds desc, job_id limit 10"""


class Cancellations(Row):
    canceller_unknown: int
    resubmitted: int

    SQL = f"""select count(*) filter (fate = 'gave_up' and by_anyone) as canceller_unknown, count(*) filter (exists (
            from internal.events e where e.cluster = $cluster and kind = 'resubmitted' and other_job = gone.job_id
                and happened_at >= gone.submitted_at)) as resubmitted
        from {_NEVER} gone"""


class Preemptions(Row):
    preemptions: int
    jobs_preempted: int
    jobs_preempted_again: int
    lost_gpu_hours: float | None
    checkpoints_known: bool
    jobs_rerun: int

    SQL = f"""select coalesce(sum(times), 0) as preemptions, count(*) as jobs_preempted,
            count(*) filter (times > 1) as jobs_preempted_again, sum(lost) / 3600 as lost_gpu_hours,
            coalesce(bool_and(checkpoints), false) as checkpoints_known,
            (select count(*) from $their_jobs where attempts > 1) as jobs_rerun
        from (
            select count(*) as times, sum(held_$size * {UNSAVED}) as lost,
                bool_and(checkpoint_seconds is not null) as checkpoints
            from internal.attempts where $ours and ran_until >= $began and ran_until < $ended and {PREEMPTED}
            group by job_no)"""


class Delay(Row):
    """Time for which attempts held their nodes without working."""

    segment: str
    attempts: int
    median: float | None
    p90: float | None
    max: float | None
    gpu_hours: float | None

    SQL = f"""select segment, count(delay) as attempts, median(delay) as median, quantile_cont(delay, 0.9) as p90,
            max(delay) as max, sum(delay * size) / 3600 as gpu_hours
        from (
            select unnest({list(SEGMENTS[3:])}) as segment, held_$size as size,
                unnest([process_at - started_at, first_step_at - process_at, released_at - ran_until])::double as delay
            from {_STARTED}
        ) group by segment having attempts > 0 order by list_position({list(SEGMENTS)}, segment)"""


class TimeLimits(Row):
    attempts: int
    median_used: float
    under_a_tenth: float
    timed_out: float

    SQL = f"""select count(*) as attempts, median(used) as median_used, avg((used < 0.1)::int) as under_a_tenth,
            avg((state = 'timeout')::int) as timed_out
        from (select state, (ran_until - started_at) / time_limit as used from {_STARTED}
            and ended_at is not null and time_limit > 0 and state <> 'preempted')"""


class Backfilled(Row):
    share: float | None

    SQL = f"select avg(backfilled::int) as share from {_STARTED}"


class RuleDelay(Row):
    """Where several rules held a job, each has those seconds."""

    name: str
    jobs: int
    job_hours: float
    gpu_hours: float
    would_wait_anyway: float | None
    causes: list[str]

    SQL = f"""select rule as name, count(distinct job_key) as jobs, sum(seconds) / 3600 as job_hours,
            sum(seconds * size) / 3600 as gpu_hours, list_sort(list(distinct hit.cause)) as causes,
            1 - coalesce(sum(seconds) filter ({HAD_ROOM}), 0) / sum(seconds) filter (otherwise <> 'unknown')
                as would_wait_anyway
        from rule_hits hit join $their_jobs using (job_key) group by rule"""


class LongWait(Row):
    """Jobs of one tenant, queue and cause count once, so that one large array does not fill the list.

    Nor may forgotten jobs: those that never started come before the others for at most half of the places.
    """

    job_key: str
    job_id: str
    submitted_at: datetime
    queued_seconds: int
    alike: int  # the others that it stands for, which queued at least half as long

    SQL = """from (
            from (
                select *, started_at is null as unstarted, count(*) over kin - 1 as alike
                from (
                    from $their_jobs where queued_seconds >= $least
                    qualify 2 * queued_seconds >= max(queued_seconds)
                        over (partition by coalesce(tenant, owner), queue, cause)
                ) window kin as (partition by coalesce(tenant, owner), queue, cause)
                qualify row_number() over (kin order by queued_seconds desc, job_key desc) = 1
            ) order by unstarted
                    and row_number() over (partition by unstarted order by queued_seconds desc, job_key) > $most / 2,
                queued_seconds desc, job_key
            limit $most
        ) order by queued_seconds desc, job_key"""


class Assumed(Row):
    name: str

    SQL = """select distinct unnest(string_split(assumes, ',')) as name from internal.verdicts
        where verdict_no in (select verdict_no from $their_cause_seconds) and assumes <> ''"""


class Arrivals(Row):
    last: datetime
    without_gpus: int

    SQL = "select max(submitted_at) as last, count(*) filter (gpus = 0) as without_gpus from $their_jobs"


class RuleEvent(Row):
    happened_at: int
    rule: str | None
    field: str | None
    detail: str | None

    SQL = """select happened_at, rule, field, detail from internal.events
        where cluster = $cluster and kind = 'rule_changed'"""
