"""What owners and operators could do otherwise."""

from waitlens.store.reads.selection import Hit, Row

_FINISHED = "$their_jobs where state = 'completed' and attempts = 1 and time_limit > 0 and run_seconds > 0"
_LOOSE = "run_seconds <= $used_share * time_limit"


class LimitUse(Row):
    jobs: int
    loose: int
    used: float  # by the median job

    SQL = f"""select count(*) as jobs, count(*) filter ({_LOOSE}) as loose, median(run_seconds / time_limit) as used
        from {_FINISHED}"""


class Loose(Hit):
    """Its `seconds` are those that it left unused."""

    time_limit: int
    run_seconds: int

    SQL = (
        f"select *, time_limit - run_seconds as seconds, seconds * size as cost from {_FINISHED} and {_LOOSE}"
    )


class DelayedByLimit(Loose):
    """For its `seconds` it stood beside free nodes: long enough for its run, and too short for its limit."""

    SQL = f"""select * replace (waited as seconds, waited * size as cost) from ({Loose.SQL}) join (
            select job_no, sum(seconds) as waited from $their_cause_seconds where cause = 'priority' group by job_no
        ) using (job_no) where run_seconds <= waited and waited < time_limit"""


class LooseTenant(Row):
    tenant: str
    jobs: int

    SQL = f"""select tenant, count(*) as jobs from ({Loose.SQL}) where tenant is not null
        group by tenant order by sum(cost) desc, tenant limit 3"""


class Stale(Hit):
    cause: str | None

    SQL = """select *, wait_seconds as seconds, queued_seconds * size as cost from $their_jobs
        where state = 'pending' and cause is distinct from 'begin_time'
            and (wait_seconds >= $age_seconds or (cause = 'infeasible' and wait_seconds >= $min_seconds))"""


class Resubmitted(Hit):
    """Its `seconds` are those that the job which it replaced had queued."""

    other_job: str
    times: int

    MOST = "times"
    _NEAR = "between $began - $window and $ended + $window"
    SQL = f"""with again as (
            select job_no, happened_at, other_job, count(*) over (
                partition by owner order by happened_at range between $window preceding and $window following
            ) as times
            from internal.events e join internal.jobs j using (job_no)
            where e.cluster = $cluster and kind = 'resubmitted' and submitted_at {_NEAR} and happened_at {_NEAR}
        ), given_up as (
            select job_id as given_up_id, submitted_at as first_at, queued_seconds as lost from internal.jobs
            where cluster = $cluster and state = 'cancelled' and started_at is null
        )
        select job_no, job_id, size, other_job, times, coalesce(lost, 0) as seconds, seconds * size as cost
        from again asof left join given_up on other_job = given_up_id and happened_at >= first_at
        join $their_jobs using (job_no) where times >= $resubmissions"""


class Slow(Hit):
    """It spent $min_seconds of an attempt in the $segment."""

    cause: str  # the main one, or node_boot

    SQL = """with causes as (
            select job_no, attempt_no, if(why = 'node_boot', why, c.cause) as main, sum(seconds) as part
            from $their_cause_seconds c join internal.verdicts using (verdict_no) where c.segment = $segment
                group by all
        ), attempts as (
            select job_no, arg_max(main, part) as main, sum(part) as total from causes
            group by job_no, attempt_no having total >= $min_seconds
        )
        select job_no, job_id, size, arg_max(main, total) as cause, sum(total) as seconds, seconds * size as cost
        from attempts join $their_jobs using (job_no) where size > 0 group by job_no, job_id, size"""


class Approved(Hit):
    rule: str | None
    was_granted: bool

    SQL = """select job_no, job_id, size, arg_max(rule, seconds) as rule, started_at is not null as was_granted,
            sum(seconds) as seconds, sum(seconds * size) as cost
        from $their_cause_seconds c join $their_jobs using (job_no) where c.cause = 'approval' group by all"""


class Approvals(Row):
    """By who approved, or else by the check that was waited for."""

    approver: str | None
    jobs: int
    started: int
    median_seconds: float
    max_seconds: int
    job_hours: float

    SQL = f"""select coalesce(actor, rule) as approver, count(*) as jobs, count(*) filter (was_granted) as started,
            median(seconds) as median_seconds, max(seconds) as max_seconds, sum(seconds) / 3600 as job_hours
        from ({Approved.SQL}) left join (
            select job_no, arg_max(actor, happened_at) as actor from $their_events where kind = 'approved'
                group by job_no
        ) using (job_no) group by 1 order by job_hours desc, 1"""


_IDLE = "(from internal.idle_spells where cluster = $cluster and ended_at > $began and began_at < $horizon)"


class HasSamples(Row):
    SQL = "from internal.samples where cluster = $cluster limit 1"


class LeftIdle(Hit):
    """Its `seconds` are those for which all its GPUs would have had to be idle to cost as much."""

    share: float  # of what it held

    SQL = f"""select job_no, job_id, size, cost, (cost / size)::bigint as seconds, least(cost / gpu_seconds, 1) as share
        from (select job_no, sum(gpus * (ended_at - began_at)) as cost from {_IDLE} group by job_no)
        join $their_jobs using (job_no) where size > 0 and seconds >= $min_seconds and share >= $idle_share"""


class WaitedBeside(Row):
    """While the jobs $idlers were idle: mainly for room on their nodes, or for their own tenant's quota."""

    tenant: str | None
    jobs: int

    SQL = f"""with idle as materialized (
            select i.job_no, i.began_at, i.ended_at, tenant, node_names
            from {_IDLE} i join internal.attempts using (attempt_no) where i.job_no in $idlers
        ), waits as materialized (
            select a.job_no, attempt_no, j.tenant, j.cause, coalesce(eligible_at, a.submitted_at) as since, waited_until
            from internal.attempts a join internal.jobs j using (job_no)
            where j.cluster = $cluster and (j.cause = 'quota' or j.cause in $causes) and waited_until > $began
        )
        select w.tenant, count(distinct w.job_no) as jobs
        from waits w join idle i on since < i.ended_at and waited_until > i.began_at left join (
            select attempt_no, max(pool_no) as pool_no from internal.stretch_rows semi join waits using (attempt_no)
            group by attempt_no
        ) using (attempt_no) left join internal.pools p using (pool_no)
        where w.job_no <> i.job_no
            and if(w.cause = 'quota', w.tenant = i.tenant, coalesce(list_has_any(p.nodes, i.node_names), false))
        group by w.tenant order by jobs desc, w.tenant"""
