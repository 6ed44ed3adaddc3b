-- Those who held its nodes, or under a rule of placement the nearest domain. Of an ended job, only the time since.
holders as (
    select s.spell, h.job_no, h.attempt_no, sum(h.gpus) as gpus, sum(h.cpus) as cpus,
           case when s.cause in {leftovers} then h.ended_at else h.began_at end as held_from, h.released_at as held_until
    from (
        select spells.*, p.unit, p.shares, unnest(coalesce(domain, p.nodes)) as node
        from spells join internal.pools p using (pool_no) where cause in {holders} or cause in {leftovers}
    ) s
    join (select * from ({holdings}) where began_at < {until} and released_at > {since} and job_no <> {waiter}) h
        on h.cluster = s.cluster and h.node = s.node and h.began_at < s.ended_at and h.released_at > s.began_at
    join nearby a on a.attempt_no = h.attempt_no
    where case
        when s.mark is not null then list_contains(a.marks, s.mark)
        -- Where enough is free of what it is counted in, something else is short. The smallest are system pods.
        when s.cause in ('fragmentation', 'topology')
            then h.gpus > 0 or h.cpus >= 2 or s.unit = 'cpus' or s.exclusive or a.gpu_share > 0
                or list_has_any(json_keys(h.resources), json_keys(s.resources))
        when starts_with(s.unit, 'gpus:')
            then h.gpus > 0 and coalesce(lower('gpus:' || coalesce(a.held_gpu_model, a.gpu_model)) = lower(s.unit), true)
        else s.unit = 'cpus' or h.gpus > 0 or a.gpu_share > 0 or a.exclusive
            or list_has_any(json_keys(h.resources), list_append(s.shares, s.unit))
    end
    group by all
)
