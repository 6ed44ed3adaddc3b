-- Each holding, span and event finds its attempt: by uid, else by id or alias, the latest submitted by its time.
-- A requeued job enters the queue in the second that its run ends, so what belongs to a run goes to the latest
-- attempt that had started.
create or replace temp table links as
with
facts as (
    select 'holding' as kind, rowid as fact_no, job_id, uid, began_at as happened_at, false as of_run
    from internal.holding_records where is_ours(cluster) and is_touched(job_id)
    union all
    select 'span', rowid, job_id, uid, began_at, cause = 'cleanup'
    from internal.span_records where is_ours(cluster) and is_touched(job_id)
    union all
    select 'event', rowid, job_id, uid, happened_at,
        kind in ('preempted', 'requeued', 'released', 'releasing', 'process_started', 'first_step')
    from internal.event_records where is_ours(cluster) and is_touched(coalesce(job_id, uid))
),
keyed as materialized (
    select kind, fact_no, happened_at, hash(of_run, case
        when uid is null then hash('id', job_id)
        when uid in (select uid from numbered) then hash('uid', uid)
        else hash('id without uid', job_id)
    end) as key
    from facts
),
names as (
    select attempt_no, job_no, attempt, submitted_at, started_at, ended_at, unnest([
        hash('id', job_id),
        if(alias <> job_id, hash('id', alias), null),
        if(uid is null, hash('id without uid', job_id), hash('uid', uid))
    ]) as name
    from numbered where exists (from keyed)
),
targets as (
    select hash(of_run, name) as key, job_no, attempt_no, attempt, ended_at,
        case when attempt = 1 then submitted_at - clock_slack() when of_run then started_at else submitted_at end
            as linked_from
    from names, (values (false), (true)) kinds(of_run)
    where name is not null and linked_from is not null and key in (select key from keyed)
)
select kind, fact_no, attempt_no, job_no
from keyed asof join targets on keyed.key = targets.key and happened_at >= linked_from
-- Much later, the id means another job that no source lists.
where ended_at is null or happened_at <= ended_at + 30 * 86400;

create or replace temp view linked_events as
select attempt_no, job_no, record.*
from internal.event_records record join links on links.kind = 'event' and fact_no = record.rowid;

create or replace temp table linked_spans as
select attempt_no, job_no, record.* exclude (cluster, assembled_by, job_id, uid)
from internal.span_records record
join links on kind = 'span' and fact_no = record.rowid
left join internal.sources source using (source_id)
qualify row_number() over (
    partition by attempt_no, began_at, cause, rule, firm
    order by ended_at desc nulls last, source.observed_at desc, sha256, line
) = 1;

-- Members can be alike, so an attempt's holdings all come from its newest source, or all from an assembler.
create or replace temp table linked_holdings as
select attempt_no, job_no, node, gpus, cpus, memory_mb, resources, began_at, ended_at, released_at,
    coalesce(assembly.observed_at, source.observed_at) as seen_at
from internal.holding_records record
join links on kind = 'holding' and fact_no = record.rowid
left join internal.sources source using (source_id)
left join internal.assemblies assembly on is_ours(assembly.cluster) and assembly.family = assembled_by
qualify rank() over (
    partition by attempt_no
    order by seen_at desc, assembled_by, if(assembled_by is null, (latest, sha256), null) desc
) = 1;
