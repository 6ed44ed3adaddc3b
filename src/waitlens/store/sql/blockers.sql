-- Who stood in the way of one job between two times. store/blockers.py fills this in.
with life as materialized (
    -- A spell is the stretches of one attempt that have the same blockers. Its clock runs during them only.
    select *, dense_rank() over (order by attempt_no, cause, rule, pool_no, limit_resource, limit_per, blockers) as spell
    from (
        select * replace (
            greatest(began_at, {since}) as began_at, least(ended_at, {until}) as ended_at,
            case when segment <> 'admission' then pool_no end as pool_no
        )
        from internal.caused
        where job_no = {waiter} and {causes} and began_at < {until} and ended_at > {since}
    )
), clock as materialized (
    select spell, began_at, ended_at,
           (sum(ended_at - began_at) over (partition by spell order by began_at))::bigint
               - (ended_at - began_at) as before
    from life
), nearby as not materialized (
    select * from internal.attempts
    where submitted_at <= {until} and coalesce(released_at, ran_until, waited_until) >= {since} - 3600 and job_no <> {waiter}
), spells as materialized (
    select s.*, a.tenant, a.owner, a.queue, a.qos, a.project, a.flavors, a.gpus, a.depends_on, a.array_id,
           a.eligible_at, a.admitted_at, a.attempt
    from (
        select spell, cluster, attempt_no, cause, rule, pool_no, limit_kind, limit_resource, limit_per, blockers,
               min(began_at) as began_at, max(ended_at) as ended_at
        from life group by all
    ) s join (select * from internal.attempts where job_no = {waiter}) a using (attempt_no)
), holders as (
    select s.spell, h.job_no, h.attempt_no, sum(h.gpus) as gpus, sum(h.cpus) as cpus,
           case when s.cause = 'unreleased' then h.ended_at else h.began_at end as held_from,
           h.released_at as held_until
    from (
        select spell, cause, gpus, spells.cluster, began_at, ended_at, unnest(p.nodes) as node
        from spells join internal.pools p using (pool_no)
        where cause in ('capacity', 'fragmentation', 'constraint', 'node_unavailable', 'unreleased')
    ) s
    join (select * from internal.holdings where began_at < {until} and released_at > {since} and job_no <> {waiter}) h
      on h.cluster = s.cluster and h.node = s.node
    -- Jobs without GPUs matter to one with GPUs only where they strand some; the smallest are system pods.
    where h.gpus > 0 or s.gpus = 0 or (s.cause = 'fragmentation' and h.cpus >= 2)
    group by all
), pool_holders as (
    select s.spell, a.job_no, a.attempt_no, a.held_gpus, a.held_cpus,
           case when s.cause = 'unreleased' then a.ran_until else a.started_at end, coalesce(a.released_at, a.ran_until)
    from spells s
    join internal.pools p using (pool_no)
    join internal.machines m on m.cluster = s.cluster and m.is_pool and list_contains(p.nodes, m.name)
    join nearby a on a.cluster = s.cluster and a.started_at is not null
    where s.cause in ('capacity', 'constraint', 'unreleased') and coalesce(list_contains(m.queues, a.queue), true)
      and (a.held_gpus > 0 or s.gpus = 0)
    group by all
), ahead as (
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, h.began_at, h.ended_at
    from spells s join internal.heads h using (pool_no) join nearby a on a.attempt_no = h.attempt_no
    where s.cause = 'priority'
), own_limits as materialized (
    select s.spell, s.began_at as probed_at, s.tenant as its_tenant, s.owner as its_owner, l.*
    from spells s join internal.limits l
      on l.cluster = s.cluster and l.name = s.rule and l.kind = s.limit_kind and l.resource = s.limit_resource
     and l.per = s.limit_per
    where l.per not in ('job', 'node')
      and coalesce(l.valid_from < s.ended_at, true) and coalesce(l.valid_until > s.began_at, true)
      and coalesce(list_contains(l.tenants, s.tenant), true) and coalesce(list_contains(l.owners, s.owner), true)
      and coalesce(list_contains(l.queues, s.queue), true) and coalesce(list_contains(s.flavors, l.flavor), true)
), charged as materialized (
    select l.spell, l.is_own, l.name, l.flavor, l.amount, a.job_no, a.attempt_no,
           coalesce(a.held_gpus, a.gpus) as gpus, coalesce(a.held_cpus, a.cpus) as cpus,
           coalesce(a.admitted_at, a.started_at) as charged_from, coalesce(a.ran_until, a.waited_until) as charged_until,
           case l.resource when 'gpus' then coalesce(a.held_gpus, a.gpus) when 'cpus' then a.cpus
                           when 'memory_mb' then a.memory_mb when 'nodes' then a.nodes else 1 end as used,
           charged_from <= l.probed_at and l.probed_at < charged_until as at_first
    from (
        select true as is_own, * from own_limits
        union all
        select false, o.spell, o.probed_at, o.its_tenant, o.its_owner, peer.*
        from own_limits o join internal.limits peer
          on peer.cluster = o.cluster and peer.cohort = o.cohort and peer.resource = o.resource
         and peer.flavor is not distinct from o.flavor and peer.name <> o.name
        where coalesce(peer.valid_from <= o.probed_at, true) and coalesce(peer.valid_until > o.probed_at, true)
    ) l
    join nearby a on a.cluster = l.cluster and coalesce(a.admitted_at, a.started_at) is not null
    where (l.tenants is null or list_contains(l.tenants, a.tenant)) and (l.owners is null or list_contains(l.owners, a.owner))
      and (l.queues is null or list_contains(l.queues, a.queue)) and (l.qos is null or l.qos = a.qos)
      and (l.project is null or l.project = a.project)
      and (l.gpu_model is null or lower(l.gpu_model) = lower(coalesce(a.held_gpu_model, a.gpu_model)))
      and coalesce(list_contains(coalesce(a.held_flavors, a.flavors), l.flavor), true)
      and (l.per <> 'tenant' or a.tenant = l.its_tenant) and (l.per <> 'owner' or a.owner = l.its_owner)
), limit_users as (
    -- Its own limit's users, and while they leave some of its share unused, the queues that borrow.
    select distinct spell, job_no, attempt_no, gpus, cpus, charged_from, charged_until from charged
    where used > 0
    qualify is_own or (
        sum(used * at_first::int) over (partition by spell, name, flavor) > amount
        and coalesce(sum(used * at_first::int) filter (is_own) over (partition by spell, flavor)
                     < max(amount) filter (is_own) over (partition by spell, flavor), true)
    )
), named as (
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, s.began_at, s.ended_at
    from (select *, unnest(coalesce(blockers, case when cause = 'dependency' then depends_on end)) as id from spells) s
    join nearby a on a.cluster = s.cluster and s.id in (a.job_id, a.alias, a.array_id) and a.submitted_at < s.ended_at
    -- A victim may be back in the queue already, while its earlier attempt is still leaving.
    qualify row_number() over (partition by s.spell, a.job_id order by
        s.cause in ('preemption', 'unreleased') and coalesce(a.started_at > s.began_at, true),
        a.submitted_at > s.began_at, -a.submitted_at) = 1
), parents as (
    -- Where no source names them, they are the owner's jobs whose end made it eligible.
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, s.began_at, s.ended_at
    from spells s join nearby a on a.cluster = s.cluster and a.owner = s.owner
    where s.cause = 'dependency' and s.depends_on is null and s.blockers is null
      and a.submitted_at <= s.began_at and a.ended_at between s.eligible_at - 60 and s.eligible_at
    qualify a.ended_at = max(a.ended_at) over (partition by s.spell)
), siblings as (
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, a.started_at, a.ran_until
    from spells s join nearby a on a.cluster = s.cluster and a.array_id = s.array_id
    where s.cause = 'policy' and s.rule is null and s.attempt = 1 and a.started_at is not null
), timed as (
    select c.*, coalesce(b.before + least(c.held_until, b.ended_at) - b.began_at, 0)
              - coalesce(a.before + least(c.held_from, a.ended_at) - a.began_at, 0) as seconds
    from ({kinds}) c (spell, job_no, attempt_no, gpus, cpus, held_from, held_until)
    asof left join clock a on a.spell = c.spell and a.began_at <= c.held_from
    asof left join clock b on b.spell = c.spell and b.began_at <= c.held_until
)
select s.cause, t.job_no, max(t.attempt_no) as attempt_no, max(t.gpus)::bigint as gpus,
       least(sum(t.seconds), max(t.held_until) - min(t.held_from))::bigint as seconds,
       sum(t.seconds * t.gpus)::double as gpu_seconds, sum(t.seconds * t.cpus) as cpu_seconds,
       min(t.held_from) as held_from, max(t.held_until) as held_until
from timed t join spells s using (spell)
-- A job that was admitted in the same moment did not keep it out.
where t.seconds > 0 and (s.cause not in ('quota', 'policy') or t.held_from is distinct from s.admitted_at)
group by s.cause, t.job_no
