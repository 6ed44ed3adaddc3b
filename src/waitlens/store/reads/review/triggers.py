"""What changed as waits rose: from $since, a little before the period, to its end."""

from datetime import datetime

from waitlens.store.reads.findings.waits import SIZES
from waitlens.store.reads.selection import Row


class Trigger(Row):
    at: datetime


class NodesOut(Trigger):
    """Nodes, or queues, that went out for one reason."""

    until: datetime | None
    nodes: list[str]
    queues: list[str]
    size: float
    reason: str | None
    actor: str | None

    SQL = f"""select min(began) as "at", if(bool_and(ended is not null), max(ended), null) as until, reason, actor,
            coalesce(list(node order by node) filter (node is not null), []) as nodes, coalesce(sum(out), 0) as size,
            coalesce(list(queue order by queue) filter (node is null), []) as queues
        from (
            select node, queue, reason, actor, min(began_at) as began, max(coalesce(gpus, size)) as out,
                if(bool_and(ended_at is not null), max(ended_at), null) as ended
            from internal.outages left join {SIZES} using (node)
            where cluster = $cluster and state <> 'coming' and began_at >= $since and began_at < $ended
                and coalesce(ended_at > $began, true) group by all
        ) group by reason, actor order by size desc, 1"""


class Reserved(Trigger):
    """A reservation that jobs of the period waited for, and that was not there long before."""

    name: str
    nodes: list[str]
    seconds: int

    SQL = """select min(began_at) as "at", name, coalesce(any_value(nodes), []) as nodes, any_value(seconds) as seconds
        from internal.reservations join (
            select rule as name, sum(seconds) as seconds from $their_cause_seconds where cause = 'reservation'
                group by rule
        ) using (name)
        where cluster = $cluster and began_at >= $since and coalesce(ended_at > $began, true) group by name
            order by 4 desc, 2"""


class LargeJob(Trigger):
    job: str
    tenant: str | None
    size: float
    seconds: int

    SQL = """select started_at as "at", job_id as job, tenant, held_$size as size, ran_until - started_at as seconds
        from internal.attempts
        where cluster = $cluster and started_at >= $since and started_at < $ended and size >= $least
            and 4 * (least(ran_until, $ended) - greatest(started_at, $began)) >= $ended - $began
            and size > (select quantile_disc($size, 0.9) from internal.jobs where cluster = $cluster and $size > 0)
        order by size * seconds desc, job limit 2"""


class Burst(Trigger):
    """What was submitted by all, by a tenant or for a GPU model, beside the same time in other $turns of a $cycle."""

    dimension: str
    name: str
    jobs: int
    gpu_hours: float
    largest: float  # the GPU-hours of one job
    usual_jobs: float
    usual_gpu_hours: float
    high_gpu_hours: float  # their upper quartile

    SQL = """select dimension, name, min(first_at) filter (turn = 0) as "at", sum(many) filter (turn = 0) as jobs,
            sum(work) filter (turn = 0) as gpu_hours, max(most) filter (turn = 0) as largest,
            coalesce(sum(many) filter (turn <> 0), 0) / len($turns) as usual_jobs,
            coalesce(sum(work) filter (turn <> 0), 0) / len($turns) as usual_gpu_hours,
            coalesce(quantile_cont(work, 0.75) filter (turn <> 0), 0) as high_gpu_hours
        from (
            select dimension, name, turn, min(submitted_at) as first_at, count(*) as many, sum(hours) as work,
                max(hours) as most
            from (
                select unnest(['all', 'tenant', 'gpu_model']) as dimension, unnest(['', tenant, gpu_model]) as name,
                    submitted_at, floor((submitted_at - $began) / $cycle)::bigint as turn,
                    coalesce($size * run_seconds, 0) / 3600 as hours
                from internal.jobs
                where cluster = $cluster and (turn = 0 or turn in $turns) and submitted_at - turn * $cycle < $ended
            ) where name is not null group by all
        ) group by dimension, name having jobs > 0 order by dimension, name"""


class Life(Row):
    """A job of a swimlane."""

    job: str
    tenant: str | None
    size: float
    submitted_at: datetime
    waited_until: datetime
    ran_until: datetime
    cause: str | None

    SQL = """select j.job_id as job, j.tenant, size, a.submitted_at, waited_until,
            coalesce(ran_until, waited_until) as ran_until, cause
        from $their_jobs j join internal.attempts a using (job_no) where queued_seconds > 0
        qualify row_number() over (partition by job_no order by waited_until - a.submitted_at desc) = 1
        order by queued_seconds desc, job limit 8"""


class Holder(Life):
    """Those that held the most within the period. For one queue, on the nodes that serve it."""

    gpu_hours: float

    SQL = """select job_id as job, tenant, held_$size as size, submitted_at, waited_until, ran_until, null as cause,
            held / 3600 as gpu_hours
        from internal.attempts join (
            select attempt_no, sum($size * (least(released_at, $ended) - greatest(began_at, $began))) as held
            from internal.holdings where cluster = $cluster and began_at < $ended and released_at > $began
                and ($queue is null or node is null or node in (
                    select name from internal.machines where cluster = $cluster and coalesce($queue in queues, true)))
            group by attempt_no
        ) using (attempt_no) where held > 0 and started_at is not null order by held desc, job limit 8"""
