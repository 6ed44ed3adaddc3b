-- Whoever was first in line. Where the job later passed that one, the room was kept for another: the waiting job that
-- took its nodes next, if any did.
ahead as (
    with first_in_line as (
        select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, h.began_at, h.ended_at,
               a.waited_until > s.started_at as was_passed
        from spells s join internal.heads h using (pool_no) join nearby a on a.attempt_no = h.attempt_no
        where s.cause in {ahead} and h.began_at < s.ended_at and h.ended_at > s.began_at
    ), takers as (
        select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, greatest(a.submitted_at, a.eligible_at) as ready_at, a.started_at
        from spells s join internal.pools p using (pool_no)
        join internal.attempts a on a.submitted_at <= {until} and a.started_at >= {since} and a.job_no <> {waiter}
            and a.cluster = s.cluster and a.started_at between greatest(s.ended_at - 2, s.since) and s.started_at
        where s.spell in (select spell from first_in_line where was_passed) and list_has_any(p.nodes, a.node_names)
            and 2 * ready_at <= s.began_at + s.ended_at
        qualify a.started_at = min(a.started_at) over (partition by s.spell)
    )
    select * exclude (was_passed) from first_in_line where was_passed is not true or spell not in (select spell from takers)
    union all
    select * from takers
)
