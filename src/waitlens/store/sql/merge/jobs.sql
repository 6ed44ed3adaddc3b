-- One row per job: its newest attempt's description, with the totals of all its attempts.

create or replace temp macro worked(started_at, ran_until, suspended_seconds, run_seconds) as
    if(started_at is null, run_seconds, greatest(ran_until - started_at - coalesce(suspended_seconds, 0), 0));

create or replace temp table earlier_attempts as
select job_no, min(submitted_at) as first_submitted_at, min(started_at) as first_started_at,
    sum(worked(started_at, ran_until, suspended_seconds, run_seconds)) as earlier_seconds,
    sum(worked(started_at, ran_until, suspended_seconds, run_seconds) * (held_gpus + coalesce(gpu_share, 0)))
        as earlier_gpu_seconds
from written semi join (from numbered where next_at is not null) using (attempt_no) group by job_no;

-- An id and a second name a job, unless two uids share both.
create or replace temp table namesakes as
select job_no, uid as namesake from numbered where attempt = 1 and uid is not null
qualify count(*) over (partition by job_id, submitted_at) > 1;

insert into internal.jobs by name
with newest as (
    select *, if(end_unknown, null, worked(started_at, ran_until, suspended_seconds, run_seconds)) as seconds,
        coalesce(first_submitted_at, submitted_at) as began_at
    from written anti join (from numbered where next_at is not null) using (attempt_no)
    left join earlier_attempts using (job_no) left join namesakes using (job_no)
)
select cluster, job_no,
    concat(cluster, '/', job_id, strftime(epoch_ms(began_at * 1000), '@%Y%m%dT%H%M%SZ'), '/' || namesake) as job_key,
    job_id, name, tenant, owner, project, job_type, queue, qos, priority, gpus,
    coalesce(gpu_model, held_gpu_model) as gpu_model, nodes, cpus, memory_mb, time_limit, state, reason, ended_by,
    began_at as submitted_at, least(first_started_at, started_at) as started_at, ended_at, observed_at,
    attempt as attempts, coalesce(seconds + earlier_seconds, seconds, earlier_seconds) as run_seconds,
    coalesce(seconds * (coalesce(held_gpus, gpus) + coalesce(gpu_share, 0)), 0)
        + coalesce(earlier_gpu_seconds, 0) as gpu_seconds,
    gpu_share, accelerator, resources, size_unknown, end_unknown,
    if(state = 'pending', source_id in (
        select source_id from internal.sources where not ({is_dated})
    ), end_unknown and started_at is null) as wait_is_lower_bound
from newest;
