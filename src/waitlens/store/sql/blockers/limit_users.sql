-- Those who used up its limits, and under an array's throttle the other tasks.
limit_users as (
    select distinct s.spell, u.job_no, u.attempt_no, u.gpus, u.cpus, u.began_at, u.ended_at
    from (select spell, admitted_at, unnest(in_the_way) as meter_no from spells) s
    join internal.limit_use u using (meter_no)
    where u.amount > 0 and u.job_no <> {waiter} and u.submitted_at <= {until} and u.ended_at > {since}
        and u.began_at is distinct from s.admitted_at  -- one that was admitted in the same moment did not keep it out
    union all
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, a.started_at, a.ran_until
    from spells s join nearby a on a.cluster = s.cluster and a.array_id = s.array_id
    where s.cause in {limit_users} and s.rule is null and s.attempt = 1 and a.started_at is not null
)
