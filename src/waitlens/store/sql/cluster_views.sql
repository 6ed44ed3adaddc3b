-- Rules of the domain that SQL states. The timeline, the reports and the replay all read these.

-- Each attempt with what it asks of the nodes: the columns of cluster.request.Request.
create or replace view internal.requests as
select a.* replace (
        a.exclusive or t.exclusive as exclusive, a.exclusive_owner or t.exclusive_owner as exclusive_owner
    ),
    case when a.queue is not null then list_prepend(a.queue, coalesce(a.other_queues, [])) end as queues,
    t.oversubscribe, t.placement as queue_placement
from internal.attempts a
left join internal.queue_terms t
    on t.cluster = a.cluster and t.queue is not distinct from a.queue
    and t.began_at <= a.submitted_at and a.submitted_at < t.ended_at;

-- When each attempt counts against limits, as whom, and for how much: from its admission, if one is recorded, even
-- while it finds no nodes.
create or replace view internal.charges as
select cluster, job_no, attempt_no, submitted_at, started_at, tenant, owner, queue, qos, project,
    coalesce(held_gpu_model, gpu_model) as gpu_model, coalesce(held_flavors, flavors, []) as flavors,
    coalesce(held_gpus, gpus) as gpus, coalesce(held_cpus, cpus, 0) as cpus,
    coalesce(held_memory_mb, memory_mb, 0) as memory_mb, greatest(nodes, coalesce(len(node_names), 0)) as nodes,
    coalesce(held_resources, resources) as resources, node_names, started_at + time_limit as due_at,
    coalesce(admitted_at, started_at) as began_at,
    coalesce(ran_until, waited_until) + (ended_at is null)::int as ended_at
from internal.attempts where coalesce(admitted_at, started_at) is not null;

-- The same for each meter that counts the attempt, with the amount of the meter's resource.
create or replace view internal.meter_charges as
select m.meter_no, c.cluster, c.job_no, c.attempt_no, c.submitted_at, c.started_at, c.gpus, c.cpus,
    c.began_at, c.ended_at, m.valid_from, m.valid_until,
    case m.resource
        when 'gpus' then c.gpus when 'cpus' then c.cpus when 'memory_mb' then c.memory_mb when 'nodes' then c.nodes
        when 'jobs' then 1 when 'seconds' then 0
        else coalesce(json_extract(c.resources, '$.' || to_json(m.resource))::double, 0)
    end as amount
from internal.meters m
join internal.meter_users u on u.cluster = m.cluster and u.meter_no = m.meter_no
join internal.charges c on c.cluster = u.cluster and c.tenant is not distinct from u.tenant
    and c.owner is not distinct from u.owner and c.queue is not distinct from u.queue
    and c.qos is not distinct from u.qos and c.project is not distinct from u.project
    and c.gpu_model is not distinct from u.gpu_model and c.flavors = u.flavors;

-- The part of that in which the meter's version of the limit held.
create or replace view internal.limit_use as
select * exclude (valid_from, valid_until)
    replace (greatest(began_at, valid_from) as began_at, least(ended_at, valid_until) as ended_at)
from internal.meter_charges where greatest(began_at, valid_from) < least(ended_at, valid_until);

-- What jobs held. Where only pools are known, a job lies in the most particular one that serves its queue and model.
create or replace view internal.pool_holdings as
select h.* replace (home.name as node)
from internal.holdings h join internal.attempts a on a.attempt_no = h.attempt_no join (
    select kind.cluster, kind.queue, kind.model,
        first(m.name order by m.queues is null, m.gpu_model is null, m.name) as name
    from (select distinct cluster, queue, coalesce(held_gpu_model, gpu_model) as model from internal.attempts) kind
    join internal.machines m on m.cluster = kind.cluster and m.is_pool
        and coalesce(list_contains(m.queues, kind.queue), true) and coalesce(lower(m.gpu_model) = lower(kind.model), true)
    group by kind.cluster, kind.queue, kind.model
) home on home.cluster = a.cluster and home.queue is not distinct from a.queue
    and home.model is not distinct from coalesce(a.held_gpu_model, a.gpu_model);

-- All that a node's state over time is made of, apart from holdings. A null bound is open.
create or replace view internal.node_spells as
select cluster, name as node, 'present' as kind, valid_from as began_at, valid_until as ended_at, gpus
from internal.machines where is_pool is not true
union all
select cluster, node, case when gpus is null then 'out' else 'partly out' end, began_at, ended_at, gpus
from internal.outages where node is not null
union all
select cluster, unnest(nodes), 'reserved', began_at, ended_at, null from internal.reservations where floats_by is null;

-- From the first submission to the newest source.
create or replace view internal.bounds as
select c.cluster, min(j.submitted_at) as first_at, c.as_of
from internal.clusters c join internal.jobs j on j.cluster = c.cluster group by c.cluster, c.as_of;
