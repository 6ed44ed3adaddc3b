-- Recorded events, once each, and those that follow from the jobs themselves.

insert into internal.events by name
with named as (
    select record.cluster, attempt_no, links.job_no, source_id, line, happened_at, record.kind,
        coalesce(numbered.job_id, record.job_id, record.uid) as job_id, coalesce(person, actor) as actor,
        node, rule, other_job, value, detail, factors, field, before
    from internal.event_records record
    left join links on links.kind = 'event' and fact_no = record.rowid
    left join numbered using (attempt_no)
    left join people using (actor)
    where is_ours(record.cluster)
        and (coalesce(record.job_id, record.uid) is null or is_touched(coalesce(record.job_id, record.uid)))
)
select *, false as inferred from named
qualify row_number() over (
    partition by job_id, happened_at, kind, node, rule, other_job, value, detail, field
    order by before is null, actor, source_id, line
) = 1
order by happened_at, source_id, line;

insert into internal.events by name
select cluster, attempt_no, job_no, source_id, line, ended_at as happened_at, 'cancelled' as kind, job_id,
    ended_by as actor, false as inferred
from written anti join (from internal.events where kind = 'cancelled') using (attempt_no)
where ended_by is not null and ended_at is not null;

-- The same owner, name and shape again, within two minutes of giving up on a wait.
insert into internal.events by name
with
given_up as materialized (
    select *, hash(owner, name, gpus, nodes) as shape from internal.jobs
    where is_ours(cluster) and state = 'cancelled' and started_at is null and ended_at > submitted_at
        and owner is not null and name is not null
),
alike as (
    select cluster, job_no, job_id, owner, source_id, line, submitted_at, hash(owner, name, gpus, nodes) as shape
    from internal.attempts where is_ours(cluster) and attempt = 1 and shape in (select shape from given_up)
    qualify row_number() over (partition by shape, submitted_at order by length(job_id), job_id) = 1
)
select alike.cluster, alike.job_no as attempt_no, alike.job_no, source_id, line, alike.submitted_at as happened_at,
    'resubmitted' as kind, alike.job_id, alike.owner as actor, given_up.job_id as other_job, true as inferred
from given_up asof join alike on given_up.shape = alike.shape and given_up.ended_at <= alike.submitted_at
where alike.submitted_at <= given_up.ended_at + 120
qualify row_number() over (partition by alike.job_no order by given_up.ended_at desc, given_up.job_id) = 1;
