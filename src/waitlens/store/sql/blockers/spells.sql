-- The job's stretches that each question is about. A spell is those of one attempt that have the same blockers.
waited as materialized (
    select *, dense_rank() over (
        order by question, attempt_no, cause, rule, why, pool_no, in_the_way, domain, mark, blockers
    ) as spell
    from (
        select question, since, cluster, attempt_no, cause, rule, why, in_the_way, domain, mark, blockers,
               greatest(began_at, since) as began_at, least(ended_at, until) as ended_at,
               case when segment <> 'admission' then pool_no end as pool_no
        from internal.caused, (values {questions}) asked (question, about, since, until)
        where job_no = {waiter} and coalesce(cause = about, true) and began_at < until and ended_at > since
    )
),
spells as materialized (
    select s.* replace (case when why = 'passed_over_room' then a.node_names else domain end as domain),
           a.owner, a.gpus, a.resources, a.exclusive, a.depends_on, a.array_id, a.eligible_at, a.admitted_at, a.started_at,
           a.attempt
    from (
        select spell, question, since, cluster, attempt_no, cause, rule, why, pool_no, in_the_way, domain, mark, blockers,
               min(began_at) as began_at, max(ended_at) as ended_at
        from waited group by all
    ) s join internal.requests a on a.attempt_no = s.attempt_no and a.job_no = {waiter}
),
-- The other attempts that were alive then. Each step after this gives some of them, with when they were in the way.
nearby as not materialized (
    select cluster, job_no, attempt_no, job_id, alias, array_id, owner, gpus, cpus, gpu_share, gpu_model, held_gpu_model,
           exclusive, marks, submitted_at, waited_until, started_at, ran_until, ended_at,
           coalesce(released_at, ran_until, waited_until) + 3600 as remembered_until
    from internal.attempts where submitted_at <= {until} and remembered_until >= {since} and job_no <> {waiter}
)
