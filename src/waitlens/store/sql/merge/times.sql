-- Puts each attempt's times in order, adds what events, spans and coverage say, and writes the attempts.

create or replace temp table told as
select attempt_no, max(process_at) as told_process_at, min(first_step_at) as told_first_step_at,
    max(released_at) as told_released_at, max(prepared_at) as prepared_at, max(freed_at) as freed_at
from (
    select attempt_no,
        if(kind = 'process_started', happened_at, null) as process_at,
        if(kind = 'first_step' and happened_at >= started_at - clock_slack(), happened_at, null) as first_step_at,
        case kind when 'released' then happened_at when 'releasing' then happened_at + 1 end as released_at
    from linked_events join numbered using (attempt_no)
    where kind in ('process_started', 'first_step', 'released', 'releasing')
    union all by name
    select attempt_no,
        if(cause = 'cleanup', null, coalesce(ended_at, getvariable('as_of'))) as prepared_at,
        if(cause = 'cleanup', coalesce(ended_at, getvariable('as_of')), null) as freed_at
    from linked_spans where cause = 'cleanup' or cause in getvariable('preparation_causes')
    union all by name
    select attempt_no, coalesce(released_at, seen_at) as freed_at from linked_holdings
)
group by attempt_no;

set variable prepared = (
    select coalesce(list([began_at, ended_at]), []) from internal.coverage
    where is_ours(cluster) and what = 'preparation'
);
set variable released = (
    select coalesce(list([began_at, ended_at]), []) from internal.coverage
    where is_ours(cluster) and what = 'release'
);
create or replace temp macro if_covered(moment, periods) as if(
    len(periods) > 0
        and len(list_filter(periods, lambda period: (moment >= period[1]) is not false and moment < period[2])) > 0,
    moment, null
);

-- Keeps the wide rows streaming past the narrow tables, in their order.
set disabled_optimizers = 'join_order, build_side_probe_side';

insert into internal.attempts by name
with
ordered as (
    select * replace (
        not_before(started_at, submitted_at) as started_at,
        not_before(
            coalesce(ended_at, case
                when not is_over(state) then null
                when run_seconds is null then coalesce(started_at, submitted_at)
                else started_at + run_seconds
            end),
            greatest(submitted_at, started_at)
        ) as ended_at,
        not_before(eligible_at, submitted_at) as eligible_at,
        clamped(admitted_at, submitted_at, started_at) as admitted_at,
        coalesce(gpus, held_gpus, 0) as gpus,
        greatest(coalesce(nodes, len(node_names)), 1) as nodes,
        coalesce(size_unknown and coalesce(gpus, held_gpus) is null, false) as size_unknown,
        if(prefers is null, requires, list_filter(requires, lambda clause: clause not in prefers)) as requires,
        coalesce(person, ended_by) as ended_by
    ), is_over(state) and merged.ended_at is null and run_seconds is null as end_unknown
    from merged
    join (select record_no, attempt_no, job_no, attempt, next_at from numbered) using (record_no)
    left join told using (attempt_no)
    left join people on actor = ended_by
),
bounded as (
    select *,
        greatest(least(observed_at, next_at), submitted_at, started_at) as last_seen,
        coalesce(started_at, if(run_seconds is null, null, submitted_at), ended_at, last_seen) as waited_until,
        if(started_at is null, null, coalesce(ended_at, last_seen)) as ran_until,
        coalesce(
            told_process_at, process_at, prepared_at, if_covered(started_at, getvariable('prepared'))
        ) as process_from,
        coalesce(if(told_first_step_at > ran_until + clock_slack(), null, told_first_step_at), first_step_at)
            as stepping_from,
        coalesce(told_released_at, released_at, freed_at, if_covered(ended_at, getvariable('released')))
            as free_from
    from ordered
)
select getvariable('cluster') as cluster, * exclude (
    record_no, next_at, actor, person, last_seen, process_from, stepping_from, free_from,
    told_process_at, told_first_step_at, told_released_at, prepared_at, freed_at
) replace (
    if(started_at is null, null, clamped(process_from, started_at, ran_until)) as process_at,
    if(
        started_at is null, null,
        clamped(stepping_from, least(greatest(started_at, process_from), ran_until), ran_until)
    ) as first_step_at,
    if(started_at is null or ended_at is null, null, not_before(free_from, ended_at)) as released_at,
    coalesce(held_gpus, if(started_at is null, null, gpus)) as held_gpus,
    coalesce(held_resources, if(started_at is null, null, resources)) as held_resources,
    coalesce(held_cpus, if(started_at is null, null, coalesce(cpus, 0))) as held_cpus,
    coalesce(held_memory_mb, if(started_at is null, null, coalesce(memory_mb, 0))) as held_memory_mb
)
from bounded;

reset disabled_optimizers;

create or replace temp view written as
from internal.attempts where is_ours(cluster) and is_touched(job_id);

insert into internal.spans by name
select cluster, span.* replace (not_before(coalesce(span.ended_at, case
    when cause = 'cleanup' then released_at
    when cause = 'warmup' then coalesce(first_step_at, ran_until)
    when cause in getvariable('preparation_causes') then coalesce(process_at, ran_until)
end, waited_until), began_at) as ended_at)
from linked_spans span join written using (attempt_no)
order by began_at, attempt_no, firm, span.line;
