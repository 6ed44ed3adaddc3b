-- The ids, aliases and uids whose records a load changed.
create or replace temp table touched (name text);

create or replace temp macro is_touched(id) as getvariable('everything') or id in (select name from touched);
create or replace temp macro is_ours(cluster) as cluster = getvariable('cluster');
create or replace temp macro is_over(state) as state not in {open_states};

-- How far the clocks of two sources, and the moments at which one export's files were taken, may differ.
create or replace temp macro clock_slack() as 2;
create or replace temp macro export_slack() as 300;

-- `greatest` and `least` ignore a null; these keep it.
create or replace temp macro not_before(moment, bound) as if(moment < bound, bound, moment);
create or replace temp macro clamped(moment, low, high) as not_before(if(moment > high, high, moment), low);

set variable earlier_as_of = (select as_of from internal.clusters where is_ours(cluster));
create or replace temp table earlier_coverage as from internal.coverage where is_ours(cluster);

-- A mark says that something holds from a time on. Those that are there only before a load (side -1), or only
-- after it (side 1), are its changes. Which file said it is no part of a mark.
create or replace temp table marks (what ubigint, happened_at bigint, side integer);

create or replace temp macro marks_of(name, began, ended) as table
    select hash(name, what, edge) as what, happened_at
    from (
        select
            hash(*columns(lambda c: c not in (
                'assembled_by', 'source_id', 'line', 'observed_at', 'valid_until', 'ended_at'
            ))) as what,
            unnest([0, 1]) as edge, unnest([coalesce(began, getvariable('always')), ended]) as happened_at
        from query_table('internal.' || name) where is_ours(cluster)
    );

create or replace temp view site_marks as
    from marks_of('nodes', valid_from, valid_until)
    union all from marks_of('limits', valid_from, valid_until)
    union all from marks_of('settings', valid_from, valid_until)
    union all from marks_of('outages', began_at, ended_at)
    union all from marks_of('reservations', least(created_at, began_at), ended_at)
    union all from marks_of('coverage', began_at, ended_at);

create or replace temp view job_marks as
with ours as (from internal.attempts where is_ours(cluster) and is_touched(job_id))
select unnest(mark) from (
    select unnest([
        (hash(
            attempt_no, job_no, attempt, array_id, array_limit, tenant, owner, project, queue, other_queues, qos,
            priority, gate_cause, time_limit, nodes, gpus, cpus, memory_mb, members_share_nodes, flexible,
            exclusive, gpu_model, requires, tolerates, parts, reservation, flavors, depends_on, reason_cause,
            eligible_at, admitted_at is null, resources, accelerator, size_unknown, request_complete, independent,
            autoscaled,
            exclusive_owner, prefers, placement, marks, other_qos, priority_at, nice, ages, gate_why, gate_rule
        ), submitted_at),
        (hash(attempt_no, 'admitted'), admitted_at),
        (hash(
            attempt_no, started_at, process_at, first_step_at, held_gpus, held_cpus, held_memory_mb,
            held_resources, held_gpu_model, held_flavors, backfilled
        ), waited_until),
        (hash(attempt_no, state, preempted_by, released_at), coalesce(ran_until, waited_until))
    ]::struct(what ubigint, happened_at bigint)[]) as mark
    from ours
)
union all
select hash(attempt_no, node, gpus, cpus, memory_mb, resources, unnest([0, 1, 2])),
    unnest([began_at, ended_at, released_at])
from internal.holdings semi join ours using (attempt_no)
union all
select hash(attempt_no, cause, firm, rule, blockers, why, detail, unnest([0, 1])), unnest([began_at, ended_at])
from internal.spans semi join ours using (attempt_no)
union all
select hash(attempt_no, kind, node, rule, other_job, value, field, before),
    if(field is null, happened_at, ours.submitted_at)  -- an edit tells what was asked before it
from internal.events join (select attempt_no, submitted_at from ours) ours using (attempt_no) where not inferred;
