"""The jobs that are pending now."""

from datetime import datetime

from waitlens.model.causes import CauseName
from waitlens.store.reads.selection import QUEUED, WHOLE_GPUS, Row


class Pending(Row):
    """The longest first. Only the present attempt counts, and not the time that its owner held it back."""

    job: str
    tenant: str | None
    owner: str | None
    queue: str | None
    job_type: str | None
    gpus: int | None
    wait_is_lower_bound: bool
    queued_seconds: int
    cause: CauseName | None
    rule: str | None
    seen_at: datetime

    SQL = f"""with pending as (
            select j.job_id as job, j.tenant, j.owner, j.queue, j.job_type, j.gpus,
                attempt_no, waited_until as seen_at, wait_is_lower_bound
            from (select * replace ({WHOLE_GPUS} as gpus) from internal.jobs) j
            join internal.attempts a on a.job_no = j.job_no and a.attempt = j.attempts
            where j.cluster = $cluster and j.state = 'pending'
        ), causes as (
            select attempt_no, cause, rule, sum(seconds) as seconds
            from internal.cause_seconds semi join pending using (attempt_no) where {QUEUED} group by all
        ), verdicts as (
            select attempt_no, sum(seconds) as queued,
                arg_max((cause, rule), (of_cause, seconds, cause, rule)) as verdict
            from (select *, sum(seconds) over (partition by attempt_no, cause) as of_cause from causes)
                group by attempt_no
        )
        select *, coalesce(queued, 0) as queued_seconds, verdict[1] as cause, verdict[2] as rule
        from pending left join verdicts using (attempt_no) order by queued_seconds desc, length(job), job"""


class Listed(Row):
    """When the newest list of all jobs was taken, and the names that jobs have used."""

    as_of: int | None
    queues: list[str | None]
    job_types: list[str | None]

    SQL = """select coalesce(list(distinct queue order by queue), []) as queues,
            coalesce(list(distinct job_type), []) as job_types,
            coalesce((select max(ended_at) - 1 from internal.coverage where cluster = $cluster and what = 'jobs'),
                max(observed_at)) as as_of
        from internal.jobs where cluster = $cluster"""
