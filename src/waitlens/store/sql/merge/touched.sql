-- Jobs whose merged rows depend on more than their own records.

-- What is still going on is cut at as_of, which has moved.
insert into touched
select job_id from internal.attempts where is_ours(cluster) and (
    ended_at is null or attempt_no in (
        select attempt_no from internal.holdings
        where is_ours(cluster) and released_at > getvariable('earlier_as_of')
    )
);

-- Whether silence means a segment of 0 depends on what is covered.
insert into touched
with
periods as (
    select what, coalesce(began_at, getvariable('always')) as began_at, ended_at, side
    from (
        select *, -1 as side from earlier_coverage
        union all
        select *, 1 from internal.coverage where is_ours(cluster)
    )
    where what in ('preparation', 'release')
),
steps as (
    select what, edge, sum(sum(step)) over (partition by what order by edge) <> 0 as changed,
        lead(edge) over (partition by what order by edge) as next_edge
    from (select what, unnest([began_at, ended_at]) as edge, unnest([side, -side]) as step from periods)
    group by what, edge
)
select job_id
from internal.attempts join steps on changed and started_at < next_edge and ran_until >= edge
where is_ours(cluster);

insert into touched select job_id from internal.events semi join people using (actor) where is_ours(cluster);

delete from touched where name is null;
