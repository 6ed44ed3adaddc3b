-- The public views of what the sources said. comments.toml describes them. Keep to SQL that DuckDB 1.0 knows.

create or replace view jobs as
select job_key, cluster, job_id, name, tenant, owner, project, job_type, queue, qos, priority,
    case when not size_unknown and (gpus > 0 or gpu_share is null) then gpus end as gpus, gpu_model, nodes, cpus, memory_mb, time_limit as time_limit_seconds, state, reason, ended_by,
    to_timestamp(submitted_at) as submitted_at, to_timestamp(started_at) as started_at,
    to_timestamp(case when not end_unknown then ended_at end) as ended_at, to_timestamp(observed_at) as observed_at, attempts, run_seconds,
    gpu_seconds, wait_seconds, queued_seconds, cause, submission_seconds, admission_seconds, matching_seconds,
    preparation_seconds, startup_seconds, release_seconds, wait_is_lower_bound, gpu_share, accelerator, resources
from internal.jobs;

create or replace view attempts as
select j.job_key, a.cluster, a.job_id, a.attempt, a.array_id, a.queue, a.qos, a.priority,
    case when not a.size_unknown and (a.gpus > 0 or a.gpu_share is null) then a.gpus end as gpus,
    a.nodes, a.state,
    to_timestamp(a.submitted_at) as submitted_at, to_timestamp(a.eligible_at) as eligible_at,
    to_timestamp(a.admitted_at) as admitted_at, to_timestamp(a.started_at) as started_at,
    to_timestamp(a.process_at) as process_at, to_timestamp(a.first_step_at) as first_step_at,
    to_timestamp(case when not a.end_unknown then a.ended_at end) as ended_at, to_timestamp(a.released_at) as released_at,
    case when a.started_at is not null or a.run_seconds is null then a.waited_until - a.submitted_at end
        as wait_seconds,
    case when a.started_at is null then a.run_seconds
        when not a.end_unknown then greatest(a.ran_until - a.started_at - coalesce(a.suspended_seconds, 0), 0) end as run_seconds,
    a.suspended_seconds, a.node_names, a.held_gpus, a.backfilled, a.preempted_by, s.path as source, a.line,
    a.value, to_timestamp(a.deadline) as deadline, a.interruptible, a.checkpoint_seconds, a.min_gpus, a.depends_on
from internal.attempts a
join internal.jobs j on j.job_no = a.job_no
left join internal.sources s on s.source_id = a.source_id;

create or replace view events as
select j.job_key, e.cluster, e.job_id, to_timestamp(e.happened_at) as happened_at, e.kind, e.actor, e.node, e.rule,
    e.other_job, e.value, e.detail, e.inferred, s.path as source, e.line
from internal.events e
left join internal.jobs j on j.job_no = e.job_no
left join internal.sources s on s.source_id = e.source_id;

create or replace view rules as
select r.cluster, r.name as rule, r.kind, r.resource, r.amount, r.per, r.tenants, r.owners, r.queues, r.qos,
    r.gpu_model, r.flavor, r.cohort, r.borrowing_limit, r.lending_limit, r.nodes,
    to_timestamp(r.valid_from) as valid_from, to_timestamp(r.valid_until) as valid_until, s.path as source, r.line,
    r.measure
from (
    select * from internal.limits
    union all by name
    select cluster, source_id, line, name, 'reservation' as kind, 'nodes' as resource, len(nodes) as amount,
        'group' as per, tenants, owners, nodes, began_at as valid_from, ended_at as valid_until
    from internal.reservations
) r
left join internal.sources s on s.source_id = r.source_id;

create or replace view nodes as
select m.cluster, m.name as node, m.gpus, m.gpu_model, m.cpus, m.memory_mb, m.queues, m.features, m.taints, m.rack,
    coalesce(m.is_pool, false) as is_pool, m.inferred, to_timestamp(m.valid_from) as valid_from,
    to_timestamp(m.valid_until) as valid_until, s.path as source, m.line, m.accelerator, m.resources
from internal.machines m
left join internal.sources s on s.source_id = m.source_id;

-- Each change to a node is a step, and a state is the sum of the steps so far.
create or replace view node_states as
with
spans as (
    select cluster, node, began_at, ended_at, (kind = 'present')::int as known,
        case when kind = 'present' then gpus end as size, case when kind = 'partly out' then gpus end as withheld,
        (kind = 'out')::int as outages, (kind = 'reserved')::int as reservations
    from internal.node_spells
    union all by name
    select cluster, node, began_at, released_at as ended_at, gpus as held, cpus as held_cpus, 1 as members
    from internal.holdings where node is not null
),
steps as (
    select s.*, b.as_of, e.side,
        least(greatest(
            case when e.side = 1 then coalesce(s.began_at, b.first_at) else coalesce(s.ended_at, b.as_of) end,
            b.first_at
        ), b.as_of) as moment
    from spans s join internal.bounds b on b.cluster = s.cluster cross join (values (1), (-1)) e(side)
),
states as (
    select cluster, node, moment, lead(moment) over so_far as next_moment,
        sum(sum(side * known)) over so_far as versions, sum(sum(side * size)) over so_far as sizes,
        coalesce(sum(sum(side * held)) over so_far, 0)::bigint as gpus_held,
        coalesce(sum(sum(side * withheld)) over so_far, 0)::bigint as gpus_out,
        coalesce(sum(sum(side * held_cpus)) over so_far, 0) as cpus_held,
        sum(sum(side * members)) over so_far > 0 as is_busy, sum(sum(side * outages)) over so_far > 0 as is_out,
        sum(sum(side * reservations)) over so_far > 0 as is_reserved
    from steps group by cluster, node, moment
    window so_far as (partition by cluster, node order by moment)
)
select cluster, node, to_timestamp(moment) as began_at, to_timestamp(next_moment) as ended_at,
    next_moment - moment as seconds,
    case when is_out then 'unavailable' when is_reserved then 'reserved' when is_busy then 'busy' else 'idle' end
        as state,
    (sizes / versions)::bigint as gpus, gpus_held,
    greatest((sizes / versions)::bigint - gpus_held - gpus_out, 0) as gpus_free,
    abs(round(cpus_held, 3)) as cpus_held
from states where versions > 0 and next_moment is not null;

create or replace view sources as
select cluster, path as source, format, to_timestamp(covered_from) as covered_from,
    to_timestamp(observed_at) as observed_at, provides, used, skipped, rejected, sha256, lost_values
from internal.sources;

create or replace view rejected_rows as
select r.cluster, s.path as source, r.line, r.reason
from internal.rejected r left join internal.sources s on s.source_id = r.source_id where r.field is null;

create or replace view lost_values as
select r.cluster, s.path as source, r.line, r.field, r.reason
from internal.rejected r left join internal.sources s on s.source_id = r.source_id where r.field is not null;
