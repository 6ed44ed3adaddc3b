-- Those whom a source names.
named as (
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, s.began_at, s.ended_at
    from (select *, unnest(coalesce(blockers, case when cause in {parents} then depends_on end)) as id from spells) s
    join nearby a on a.cluster = s.cluster and s.id in (a.job_id, a.alias, a.array_id) and a.submitted_at < s.ended_at
        and a.remembered_until >= s.since
    -- A victim may be back in the queue already, while its earlier attempt is still leaving.
    qualify row_number() over (partition by s.spell, a.job_id order by
        s.cause in ('preemption', 'unreleased') and coalesce(a.started_at > s.began_at, true),
        a.submitted_at > s.began_at, -a.submitted_at) = 1
)
