-- Public views that add up the others, so that an analyst's common questions take one short query.

create or replace view outages as
select o.cluster, o.node, o.queue, to_timestamp(o.began_at) as began_at, to_timestamp(o.ended_at) as ended_at,
    coalesce(o.ended_at, c.as_of) - o.began_at as seconds, o.state, o.gpus, o.reason, o.actor, s.path as source, o.line
from internal.outages o join internal.clusters c on c.cluster = o.cluster
left join internal.sources s on s.source_id = o.source_id;

create or replace view cause_costs as
select c.job_key, c.cluster, c.job_id, j.tenant, j.owner, j.queue, j.gpu_model, j.gpus, j.submitted_at, c.segment, c.cause,
    c.seconds, c.seconds * coalesce(j.gpus, j.gpu_share) / 3600 as gpu_hours
from wait_causes c join jobs j on j.job_key = c.job_key;

-- The mean of each measure in each hour. A span is two steps, so the work does not grow with its length.
create or replace view internal.hourly as
with
waits as (
    select cluster, queue, greatest(submitted_at, eligible_at) as began_at, waited_until as ended_at,
        greatest(gpus, gpu_share) as gpus
    from internal.attempts where eligible_at is not null or gate_cause is null
),
states as (
    select s.* replace (epoch(began_at)::bigint as began_at, epoch(ended_at)::bigint as ended_at), m.gpu_model
    from node_states s
    join (select cluster, name, max(gpu_model) as gpu_model from internal.machines group by all) m
        on m.cluster = s.cluster and m.name = s.node
),
spans as (
    select cluster, 'queue' as scope, queue as name, 'jobs_waiting' as measure, began_at, ended_at, 1::double as weight from waits
    union all select cluster, 'queue', queue, 'gpus_waiting', began_at, ended_at, gpus from waits
    union all select cluster, 'queue', queue, 'gpus_held', started_at, ran_until, greatest(held_gpus, gpu_share)
        from internal.attempts where started_at is not null
    union all select cluster, 'model', gpu_model, 'gpus', began_at, ended_at, gpus from states
    union all select cluster, 'model', gpu_model, 'gpus_held', began_at, ended_at, gpus_held from states
    union all select cluster, 'model', gpu_model, 'free_' || state, began_at, ended_at, gpus_free from states
    union all select cluster, 'limit', meter_no::text, 'used', began_at, ended_at, amount from internal.limit_use
),
steps as (
    select s.cluster, scope, name, measure, side * weight as step,
        least(greatest(case when side = 1 then began_at else ended_at end, first_at), as_of) as moment
    from spans s join internal.bounds b on b.cluster = s.cluster cross join (values (1), (-1)) e(side)
    where began_at < ended_at and weight > 0
),
changes as (
    select cluster, scope, name, measure, moment - moment % 3600 as hour, sum(step) as step,
        sum(step * (moment % 3600)) as missed
    from steps group by all
),
hours as (
    select *, least(hour + 3600, as_of) - hour as reach, least(hour + 3600, as_of) - greatest(hour, first_at) as seconds
    from (
        select cluster, scope, name, measure, first_at, as_of, unnest(range(first_at - first_at % 3600, as_of, 3600)) as hour
        from (select distinct cluster, scope, name, measure from changes) join internal.bounds using (cluster)
    )
)
select h.cluster, h.scope, h.name, h.measure, h.hour, abs(round((
        coalesce(sum(c.step) over (partition by h.cluster, h.scope, h.name, h.measure order by h.hour), 0) * h.reach
        - coalesce(c.missed, 0)
    ) / h.seconds, 3)) as mean
from hours h left join changes c on c.cluster = h.cluster and c.scope = h.scope and c.name is not distinct from h.name
    and c.measure = h.measure and c.hour = h.hour;

create or replace view queue_hours as
select cluster, name as queue, to_timestamp(hour) as hour,
    sum(mean * (measure = 'jobs_waiting')::int) as jobs_waiting, sum(mean * (measure = 'gpus_waiting')::int) as gpus_waiting,
    sum(mean * (measure = 'gpus_held')::int) as gpus_held
from internal.hourly where scope = 'queue' group by all;

create or replace view model_hours as
select *, round(gpus_held / nullif(gpus, 0), 4) as utilisation from (
    select cluster, name as gpu_model, to_timestamp(hour) as hour, sum(mean * (measure = 'gpus')::int) as gpus,
        sum(mean * (measure = 'gpus_held')::int) as gpus_held, sum(mean * (measure = 'free_idle')::int) as gpus_on_idle_nodes,
        sum(mean * (measure = 'free_busy')::int) as gpus_fragmented, sum(mean * (measure = 'free_reserved')::int) as gpus_reserved,
        sum(mean * (measure = 'free_unavailable')::int) as gpus_unavailable
    from internal.hourly where scope = 'model' group by all
);

create or replace view quota_hours as
select h.cluster, m.name as rule, m.kind, m.resource, m.gpu_model, m.flavor, m.share_of, to_timestamp(h.hour) as hour,
    m.amount, h.mean as used
from internal.hourly h join internal.meters m on m.cluster = h.cluster and m.meter_no::text = h.name
where h.scope = 'limit' and m.measure = 'level' and m.per not in ('job', 'node')
    and h.hour + 3600 > coalesce(m.valid_from, h.hour) and h.hour < coalesce(m.valid_until, h.hour + 1);

-- A place is a set of nodes or a limit. Time is counted in ticks, a thousand to the store's period, and a running total of
-- each tenant's use of each place then gives its use during any wait by one subtraction.
create or replace view blocking as
with
ticks as (select cluster, first_at, greatest((as_of - first_at) // 1000, 1) as tick from internal.bounds),
node_sets as (select cluster, pool_no, unit, nodes, hash(nodes, unit = 'cpus')::text as place from internal.pools),
waits as (
    select c.cluster, a.tenant, c.cause, c.seconds, greatest(a.gpus, a.gpu_share) as gpus,
        (greatest(a.submitted_at, a.eligible_at) - first_at) // tick as first_tick, (a.waited_until - 1 - first_at) // tick as last_tick,
        case when c.cause in {holders} then s.place else 'limit ' || v.in_the_way[1] end as place
    from internal.cause_seconds c join internal.verdicts v on v.verdict_no = c.verdict_no
    join internal.attempts a on a.attempt_no = c.attempt_no join ticks t on t.cluster = c.cluster
    left join (
        select attempt_no, arg_max(pool_no, (ended_at - began_at, began_at)) as pool_no
        from internal.stretch_rows where pool_no is not null group by attempt_no
    ) p on p.attempt_no = c.attempt_no
    left join node_sets s on s.pool_no = p.pool_no
    where c.cause in {holders} or c.cause in {limit_users}
),
alike as (
    select row_number() over () as wait_no, * from (
        select cluster, tenant, cause, place, first_tick, last_tick, sum(seconds) as seconds, sum(seconds * gpus) as gpu_seconds
        from waits group by all
    )
),
held as (
    select h.cluster, h.node, null as place, a.tenant, h.began_at, h.released_at as ended_at,
        greatest(h.gpus, a.gpu_share) as gpus, h.cpus
    from (select * from internal.holdings union all select * from internal.pool_holdings) h
    join internal.attempts a on a.attempt_no = h.attempt_no where h.node is not null
    union all
    select u.cluster, null, 'limit ' || u.meter_no, a.tenant, u.began_at, u.ended_at, u.amount, 0
    from internal.limit_use u join internal.attempts a on a.attempt_no = u.attempt_no
),
ticked as (
    select cluster, node, place, tenant, at_tick, sum(gpus * seconds) as gpus, sum(cpus * seconds) as cpus from (
        select *, least(ended_at, first_at + (at_tick + 1) * tick) - greatest(began_at, first_at + at_tick * tick) as seconds
        from (
            select *, unnest(range(greatest(began_at - first_at, 0) // tick, (ended_at - 1 - first_at) // tick + 1)) as at_tick
            from held join ticks using (cluster) where began_at < ended_at
        )
    ) group by all
),
totals as (
    select cluster, place, tenant, at_tick, sum(used) over (partition by cluster, place, tenant order by at_tick) as so_far
    from (
        select t.cluster, coalesce(t.place, s.place) as place, coalesce(t.tenant, '') as tenant, t.at_tick,
            sum(case when s.in_cpus then t.cpus else t.gpus end) as used
        from ticked t left join (
            select distinct cluster, place, unit = 'cpus' as in_cpus, unnest(nodes) as node from node_sets
        ) s on s.cluster = t.cluster and s.node = t.node
        group by all
    ) where used > 0 and place in (select place from alike)
),
shares as (
    select wait_no, blocker, used / sum(used) over (partition by wait_no) as share from (
        select w.wait_no, w.blocker, last.so_far - coalesce(first.so_far, 0) as used
        from (
            select w.*, u.tenant as blocker from alike w
            join (select distinct cluster, place, tenant from totals) u on u.cluster = w.cluster and u.place = w.place
        ) w
        asof join totals last
            on last.cluster = w.cluster and last.place = w.place and last.tenant = w.blocker and last.at_tick <= w.last_tick
        asof left join totals first
            on first.cluster = w.cluster and first.place = w.place and first.tenant = w.blocker and first.at_tick < w.first_tick
    ) where used > 1e-6
)
select w.cluster, w.tenant, w.cause, nullif(s.blocker, '') as blocker_tenant,
    round(sum(w.seconds * coalesce(s.share, 1)), 1) as seconds,
    round(sum(w.gpu_seconds * coalesce(s.share, 1)) / 3600, 4) as gpu_hours
from alike w left join shares s on s.wait_no = w.wait_no group by all;
