-- Measured use of GPUs, and whose it was. docs/usage.md states the rules. Keep to SQL that DuckDB 1.0 knows.

-- Each time in which GPUs of an attempt were idle. With `is_mean`, only their mean over all of it is known.
create or replace view internal.idle_spells as
with
worked as (
    select cluster, attempt_no, job_no, job_id, alias, held_gpus, ran_until as ended_at,
        coalesce(first_step_at, process_at, started_at) as began_at,
        job_no = arg_max(job_no, submitted_at) over (partition by cluster, job_id) as is_newest,
        -- Slurm measures a step as it ends, and gives 0 for MIG.
        ended_at is not null and not regexp_matches(coalesce(held_gpu_model, gpu_model, ''), '\dg\.\d+gb') as has_peak
    from internal.attempts where held_gpus > 0
),
measured as (
    select s.*, f.observed_at, case when f.dated_by <> 'file' then f.observed_at end as taken_at,
        list_position(['gpu_util', 'engine_active', 'sm_active', 'gpu_peak'], s.metric) + 10 * (s.node is null)::int
            + 10 * (s.device is null)::int + 100 * (s.began_at is null)::int as coarseness
    from internal.samples s join internal.sources f on f.source_id = s.source_id
),
own as (
    select w.attempt_no, m.node, m.device, m.began_at is null as is_mean, m.value,
        greatest(w.began_at, m.began_at) as began_at, least(w.ended_at, coalesce(m.ended_at, m.taken_at)) as ended_at
    from measured m
    join (select *, unnest(list_distinct([job_id, alias])) as id from worked) w on w.cluster = m.cluster and w.id = m.job_id
    where coalesce(m.began_at < w.ended_at and w.began_at < m.ended_at, w.is_newest)
        and (m.metric <> 'gpu_peak' or w.has_peak)
    qualify rank() over (
        partition by w.attempt_no order by m.coarseness, case when m.began_at is null then m.observed_at end desc
    ) = 1
),
of_nodes as (
    select * from measured where node is not null and began_at is not null and not contains(coalesce(device, ''), '/')
    qualify coarseness = min(coarseness) over (partition by cluster, node)
),
sizes as (
    select s.cluster, s.node, greatest(max(m.gpus), count(distinct s.device)) as gpus
    from (select distinct cluster, node, device from of_nodes) s
    join internal.machines m on m.cluster = s.cluster and m.name = s.node group by s.cluster, s.node
),
quiet as (
    select attempt_no, null as cluster, node, device, is_mean, began_at, ended_at
    from own group by attempt_no, node, device, is_mean, began_at, ended_at having avg(value) < {idle_below}
    union all
    -- A node's mean must be so low that none of its GPUs can have been busy.
    select null, s.cluster, s.node, s.device, false, s.began_at, s.ended_at
    from of_nodes s join sizes n on n.cluster = s.cluster and n.node = s.node
    where s.value * case when s.device is null then n.gpus else 1 end < {idle_below}
),
opening as (
    select *, coalesce(began_at > max(ended_at) over (
        partition by attempt_no, cluster, node, device order by began_at, ended_at
        rows between unbounded preceding and 1 preceding
    ), true) as opens
    from quiet
),
spells as (
    select attempt_no, cluster, node, device, is_mean, min(began_at) as began_at, max(ended_at) as ended_at
    from (
        select *, sum(opens::int) over (
            partition by attempt_no, cluster, node, device order by began_at, ended_at
        ) as spell
        from opening
    )
    group by attempt_no, cluster, node, device, is_mean, spell having max(ended_at) - min(began_at) >= {shortest_idle}
),
node_steps as (
    select s.cluster, s.node, case when e.side = 1 then s.began_at else s.ended_at end as moment, n.gpus,
        sum(e.side * case when s.device is null then n.gpus else 1 end) as change
    from spells s join sizes n on n.cluster = s.cluster and n.node = s.node cross join (values (1), (-1)) e(side)
    group by s.cluster, s.node, moment, n.gpus
),
busy as (
    select cluster, node, moment as began_at, lead(moment) over so_far as ended_at, gpus - sum(change) over so_far as at_most
    from node_steps window so_far as (partition by cluster, node order by moment) qualify at_most < gpus
),
held as (
    select w.cluster, w.attempt_no, w.job_no, h.node, w.began_at, w.ended_at, sum(h.gpus) as gpus
    from worked w join internal.holdings h on h.attempt_no = w.attempt_no
    where w.began_at < w.ended_at and w.cluster in (select cluster from spells)
    group by w.cluster, w.attempt_no, w.job_no, h.node, w.began_at, w.ended_at
)
select w.cluster, w.job_no, w.attempt_no, s.node, s.began_at, s.ended_at, s.is_mean,
    case when s.device is not null then 1 when s.node is null then w.held_gpus else (
        select sum(h.gpus) from internal.holdings h where h.attempt_no = s.attempt_no and h.node = s.node
    ) end::bigint as gpus
from spells s join worked w on w.attempt_no = s.attempt_no where gpus > 0
union all
-- Nothing says which of a node's GPUs are whose, so a job gets as many of the busy ones as it can have had.
select h.cluster, h.job_no, h.attempt_no, h.node, greatest(h.began_at, b.began_at), least(h.ended_at, b.ended_at),
    false, (h.gpus - b.at_most)::bigint
from (select *, unnest(range(began_at // 86400, ended_at // 86400 + 1)) as day from held) h
join (select *, unnest(range(began_at // 86400, ended_at // 86400 + 1)) as day from busy) b
    on b.cluster = h.cluster and b.node = h.node and b.day = h.day
where h.day = greatest(h.began_at, b.began_at) // 86400 and h.gpus > b.at_most
    and greatest(h.began_at, b.began_at) < least(h.ended_at, b.ended_at)
    and h.attempt_no not in (select attempt_no from own);

create or replace view samples as
select m.cluster, m.job_id, m.node, m.device, m.metric, m.value as percent, m.lowest, m.highest,
    to_timestamp(m.began_at) as began_at, to_timestamp(m.ended_at) as ended_at, s.path as source, m.line
from internal.samples m left join internal.sources s on s.source_id = m.source_id;

create or replace view idle_spells as
select j.job_key, i.cluster, j.job_id, j.tenant, j.queue, i.node, to_timestamp(i.began_at) as began_at,
    to_timestamp(i.ended_at) as ended_at, i.gpus, i.gpus * (i.ended_at - i.began_at) as gpu_seconds, i.is_mean
from internal.idle_spells i join internal.jobs j on j.job_no = i.job_no;
