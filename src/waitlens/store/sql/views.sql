create or replace view jobs as
select job_key, cluster, job_id, name, tenant, owner, project, job_type, queue, qos, priority, gpus, gpu_model,
    nodes, cpus, memory_mb, time_limit as time_limit_seconds, state, reason, ended_by,
    to_timestamp(submitted_at) as submitted_at, to_timestamp(started_at) as started_at,
    to_timestamp(ended_at) as ended_at, to_timestamp(observed_at) as observed_at, attempts, run_seconds,
    gpu_seconds, wait_seconds, queued_seconds, cause, submission_seconds, admission_seconds, matching_seconds,
    preparation_seconds, startup_seconds, release_seconds
from internal.jobs;

create or replace view events as
select job.job_key, event.cluster, event.job_id, to_timestamp(event.happened_at) as happened_at, event.kind,
    event.actor, event.node, event.rule, event.other_job, event.value, event.detail, source.path as source, event.line
from internal.events event
left join internal.jobs job on job.job_no = event.job_no
left join internal.sources source on source.source_id = event.source_id;

create or replace view rejected_rows as
select rejected.cluster, source.path as source, rejected.line, rejected.reason
from internal.rejected left join internal.sources source on source.source_id = rejected.source_id;
