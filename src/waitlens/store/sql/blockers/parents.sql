-- Where no source names what it depended on: the owner's jobs whose end made it eligible.
parents as (
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, s.began_at, s.ended_at
    from spells s join nearby a on a.cluster = s.cluster and a.owner = s.owner
    where s.cause in {parents} and s.depends_on is null and s.blockers is null
        and a.submitted_at <= s.began_at and a.ended_at between s.eligible_at - 60 and s.eligible_at
    qualify a.ended_at = max(a.ended_at) over (partition by s.spell)
)
