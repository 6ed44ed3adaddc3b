"""What the choice between hardware, preemption and shares rests on."""

from typing import Final

from waitlens.store.reads.selection import PREEMPTED, Row

WAITING_FOR_ROOM: Final = """select coalesce(eligible_at, submitted_at) as began_at, waited_until as ended_at,
        coalesce($size, 0) as waiting
    from $their_attempts where job_no in (select job_no from $their_jobs where cause in $causes)"""
_INTERACTIVE = "interactive|infer|serv(e|ing|ice)|notebook|debug"


class WantedModel(Row):
    """Of the nodes on which the jobs ran that had waited for room."""

    model: str
    share: float  # of that waiting

    SQL = """select model, waited / sum(waited) over () as share from (
            select model, sum(seconds * h.gpus) as waited from (
                select attempt_no, sum(seconds) as seconds from $their_cause_seconds where cause in $causes group by all
            ) join internal.holdings h using (attempt_no) join (
                select name as node, max(gpu_model) as model from internal.machines
                where cluster = $cluster and valid_until is null and gpus > 0 group by name
            ) using (node) where model is not null group by model
        ) where waited > 0 order by waited desc, model"""


class NeverRan(Row):
    job_id: str

    SQL = (
        "select job_id from $their_jobs where started_at is null and queued_seconds > $least order by job_id"
    )


class Workload(Row):
    interruptible: float | None  # of the use; None if no source says
    preempted: int
    completed: float | None  # of those
    urgent: float | None  # of the jobs
    tenants: int
    largest_tenant: float | None  # of the use
    large_job: float | None  # the 0.99 quantile of size
    usual_run: float | None  # of the job that holds the average busy GPU

    SQL = f"""from (
            select if(count(is_safe) > 0, coalesce(sum(used) filter (is_safe) / nullif(sum(used), 0), 0), null)
                as interruptible,
                avg((deadline is not null or regexp_matches(concat(job_type, ' ', queue), '{_INTERACTIVE}', 'i'))::int)
                    filter (attempt = 1) as urgent
            from (select *, held_$size * (ran_until - started_at) as used,
                coalesce(interruptible, checkpoint_seconds > 0) as is_safe from $their_attempts)
        ), (
            select count(*) as preempted, avg((state = 'completed')::int) as completed from $their_jobs
            where job_no in (select job_no from internal.attempts where {PREEMPTED})
        ), (
            select count(*) as tenants, max(used) / sum(used) as largest_tenant from (
                select sum(size * run_seconds) as used from $their_jobs where tenant is not null group by tenant
            ) where used > 0
        ), (
            select quantile_disc(size, 0.99) as large_job,
                sum(size * run_seconds::double * run_seconds) / nullif(sum(size * run_seconds), 0) as usual_run
            from $their_jobs where size > 0)"""
