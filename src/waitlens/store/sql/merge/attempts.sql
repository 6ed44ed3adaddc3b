-- One row per attempt, numbered and grouped into jobs. Attempts are wide and many, so the only wide rows that
-- are copied on the way are those with several records.

create or replace temp view touched_records as
select record.rowid as record_no, record.* exclude (cluster, assembled_by) replace (
    coalesce(record.observed_at, source.observed_at) as observed_at
), source.latest, source.sha256
from internal.attempt_records record left join internal.sources source using (source_id)
where is_ours(record.cluster) and is_touched(job_id) and state is not null;

-- What an assembler knows better from the site's other files. There is at most one for an attempt.
create or replace temp table corrections as
select job_id, submitted_at, struct_pack(
    started_at, process_at, gpus, cpus, memory_mb, size_unknown, gpu_share, as_typed, grown_by, exclusive, placement,
    depends_on, gate_cause, gate_why, gate_rule, reservation, ages, held_gpus,
    resources  -- these are added to those that it has
) as better
from internal.attempt_records where is_ours(cluster) and is_touched(job_id) and state is null;

create or replace temp table repeats as
with
repeated as (select job_id, submitted_at from touched_records group by all having count(*) > 1),
records as (
    select record_no, job_id, submitted_at, observed_at, latest, sha256, line,
        coalesce(uid, max(uid) over (partition by job_id, submitted_at)) as uid,
        is_over(state) or ended_at is not null as finished,
        list_count([tenant, qos, eligible_at::text, priority::text, gpus::text, memory_mb::text, reason]) as detail
    from touched_records semi join repeated using (job_id, submitted_at)
)
select record_no, min(record_no) over attempt as group_no,
    row_number() over (
        attempt order by finished desc, observed_at desc, if(finished, 0, latest) desc, detail desc, latest desc,
            sha256, line desc
    ) as rank
from records window attempt as (partition by job_id, submitted_at, uid);

create or replace temp table combined as
select * exclude (newest, first_priority, last_reason, known_gate, gate_detail, in_full, all_queues) replace (
    first_priority.priority as priority, first_priority.priority_at as priority_at,
    last_reason.reason as reason,
    last_reason.cause as reason_cause,
    -- Accounting lacks the options in a script, and the other queues of a job that has started.
    coalesce(in_full.requires, requires) as requires,
    coalesce(in_full.resources, resources) as resources,
    coalesce(in_full.placement, placement) as placement,
    case
        when newest.state = 'pending' then other_queues
        when queue in all_queues then list_filter(all_queues, lambda other: other <> queue)
        else newest.other_queues
    end as other_queues,
    if(gate_detail.cause = known_gate, gate_detail.why, null) as gate_why,
    -- What only describes a job while it waits, or only once it runs, is not inherited from another state.
    if(newest.state = 'pending', other_qos, newest.other_qos) as other_qos,
    if(newest.state = 'pending', expected_at, null) as expected_at,
    if(newest.state = 'pending', newest.started_at, started_at) as started_at,
    if(newest.gate_cause is null, eligible_at, newest.eligible_at) as eligible_at,
    if(coalesce(eligible_at::text, newest.gate_cause) is null, null, coalesce(known_gate, gate_cause)) as gate_cause
)
from (
    select group_no as record_no, {newest_values},
        arg_min(struct_pack(state, other_queues, other_qos, started_at, eligible_at, gate_cause), rank) as newest,
        arg_min(nullif(gate_cause, 'unknown'), rank) as known_gate,
        arg_min(struct_pack(cause := gate_cause, why := gate_why), rank) filter (gate_why is not null) as gate_detail,
        arg_min(struct_pack(requires, resources, placement), rank) filter (request_complete) as in_full,
        arg_min(list_prepend(queue, other_queues), rank) filter (len(other_queues) > 0) as all_queues,
        -- That at submission if any has it, since a live one lags behind its age.
        arg_max(struct_pack(priority, priority_at), (priority_at is null, -observed_at, -coalesce(latest, observed_at), rank))
            filter (priority is not null) as first_priority,
        arg_min(struct_pack(reason, cause := reason_cause), rank)
            filter (coalesce(reason, reason_cause) is not null) as last_reason
    from touched_records join repeats using (record_no) group by group_no
);

create or replace temp macro with_more(amounts, more) as
    if(amounts is null or more is null, coalesce(amounts, more), json_merge_patch(amounts, more)::text);

create or replace temp view merged as
select * exclude (better) replace (
    coalesce(better.started_at, started_at) as started_at, coalesce(better.process_at, process_at) as process_at,
    if(better.size_unknown, null, coalesce(better.gpus, gpus)) as gpus,
    if(better.size_unknown, null, coalesce(better.held_gpus, held_gpus)) as held_gpus,
    coalesce(better.size_unknown, size_unknown) as size_unknown, coalesce(better.gpu_share, gpu_share) as gpu_share,
    with_more(resources, better.resources) as resources,
    if(held_resources is null, null, with_more(held_resources, better.resources)) as held_resources,
    coalesce(better.cpus, cpus) as cpus, coalesce(better.memory_mb, memory_mb) as memory_mb,
    nullif(coalesce(better.as_typed, as_typed), '{{}}') as as_typed,
    nullif(coalesce(better.grown_by, grown_by), []) as grown_by,
    coalesce(better.exclusive, exclusive) as exclusive, coalesce(better.ages, ages) as ages,
    nullif(coalesce(better.placement, placement), '[]') as placement,
    coalesce(better.depends_on, depends_on) as depends_on, coalesce(better.reservation, reservation) as reservation,
    coalesce(better.gate_cause, gate_cause) as gate_cause, coalesce(better.gate_why, gate_why) as gate_why,
    coalesce(better.gate_rule, gate_rule) as gate_rule
)
from (
    select * exclude (latest, sha256) from touched_records anti join repeats using (record_no)
    union all by name
    from combined
)
left join corrections using (job_id, submitted_at);

create or replace temp table numbered as
with
known as (
    select job_id, uid, submitted_at, attempt_no from internal.attempts
    where is_ours(cluster) and is_touched(job_id)
),
attempts as (
    select record_no, merged.job_id, merged.uid, alias, owner, merged.submitted_at, started_at, ended_at,
        requeued or (ended_at is null and not is_over(state)) as goes_on,
        if(requeued is null and state in ('preempted', 'failed'), ended_at + 3600, null) as may_return_until,
        coalesce(attempt_no, (select coalesce(max(attempt_no), 0) from internal.attempts) + row_number() over (
            order by attempt_no is not null, merged.submitted_at, length(merged.job_id), merged.job_id, merged.uid
        )) as attempt_no
    from merged left join known
        on known.job_id = merged.job_id and known.submitted_at = merged.submitted_at
        and known.uid is not distinct from merged.uid
),
shared as (select coalesce(uid, job_id) as identity from attempts group by all having count(*) > 1),
chained as (
    select *, case
        when row_number() over id = 1 then false
        when uid is not null then true
        when lag(owner) over id <> owner then false
        else (lag(goes_on) over id or submitted_at <= lag(may_return_until) over id) is true
    end as continues
    from attempts semi join shared on identity = coalesce(uid, job_id)
    window id as (partition by coalesce(uid, job_id) order by submitted_at, job_id)
),
grouped as (
    select *, last_value(if(continues, null, attempt_no) ignore nulls) over (
        partition by coalesce(uid, job_id) order by submitted_at, job_id
    ) as job_no
    from chained
)
select * exclude (owner, goes_on, may_return_until, continues), row_number() over job as attempt,
    lead(submitted_at) over job as next_at
from grouped window job as (partition by job_no order by submitted_at, job_id)
union all
select * exclude (owner, goes_on, may_return_until), attempt_no, 1, null
from attempts anti join shared on identity = coalesce(uid, job_id);

create or replace temp table replaced as
select attempt_no from internal.attempts where is_ours(cluster) and is_touched(job_id);

delete from internal.holdings where attempt_no in (from replaced);
delete from internal.spans where attempt_no in (from replaced);
delete from internal.jobs where job_no in (from replaced);
delete from internal.attempts where attempt_no in (from replaced);
delete from internal.events where is_ours(cluster) and (inferred or job_id is null or is_touched(job_id));
