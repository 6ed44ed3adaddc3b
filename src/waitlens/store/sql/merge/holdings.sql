-- What each attempt held on each node, and until when.

create or replace temp macro cut(moment) as if(moment >= getvariable('as_of'), getvariable('as_of') + 1, moment);

set variable collected_from = (
    select coalesce(list(covered_from order by covered_from), []) from internal.sources
    where is_ours(cluster) and format like '%-collected' and 'jobs' in provides
);

-- An attempt that was last seen running may have run on until its time limit, but not into its next attempt, nor
-- into a period whose jobs were all collected.
create or replace temp view holders as
select cluster, attempt_no, job_no, node_names, held_gpus, held_cpus, held_memory_mb, held_resources, started_at, ended_at,
    released_at, coalesce(ended_at, least(next_at, cut(greatest(
        observed_at + export_slack(), if(is_over(state), null, started_at + time_limit)
    )), list_filter(getvariable('collected_from'), lambda began: began > observed_at)[1])) as held_until
from written left join (select attempt_no, next_at from numbered where next_at is not null) using (attempt_no);

create or replace temp table node_releases as
select attempt_no, node, max(happened_at + (kind = 'releasing')::int) as node_released_at
from linked_events where kind in ('released', 'releasing') and node is not null group by all;

insert into internal.holdings
with
members as (
    select * exclude (node_names), unnest(names) as node, generate_subscripts(names, 1) as member, len(names) as size
    from (
        select *, if(len(node_names) > 0, node_names, [null]) as names
        from holders anti join linked_holdings using (attempt_no) where started_at is not null
    )
),
slowest as (select attempt_no, max(node_released_at) as slowest_at from node_releases group by all)
select cluster, attempt_no, job_no, node, held_gpus // size + (member <= held_gpus % size)::int,
    held_cpus / size, held_memory_mb // size, started_at, greatest(held_until, started_at),
    -- Where one node is known to have been the slow one, the others were free at once.
    greatest(held_until, started_at, case
        when ended_at is null then null
        when node_released_at is not null then node_released_at
        when slowest_at + clock_slack() >= released_at then null
        else released_at
    end), held_resources, size
from members left join node_releases using (attempt_no, node) left join slowest using (attempt_no);

insert into internal.holdings
with members as (
    select cluster, holding.*, node_released_at, held_until, coalesce(holding.released_at, case
        when holders.ended_at is null then held_until
        when seen_at < holders.ended_at then coalesce(holders.released_at, holders.ended_at)
        else cut(seen_at)
    end) as free_at
    from linked_holdings holding join holders using (attempt_no) left join node_releases using (attempt_no, node)
)
select cluster, attempt_no, job_no, node, coalesce(gpus, 0), coalesce(cpus, 0), coalesce(memory_mb, 0), began_at,
    greatest(began_at, coalesce(ended_at, least(free_at, held_until))) as worked_until,
    greatest(worked_until, coalesce(node_released_at, free_at)), resources, 1
from members order by began_at, attempt_no, node;
