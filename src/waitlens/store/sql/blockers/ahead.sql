-- Whoever was first in line.
ahead as (
    select s.spell, a.job_no, a.attempt_no, a.gpus, a.cpus, h.began_at, h.ended_at
    from spells s join internal.heads h using (pool_no) join nearby a on a.attempt_no = h.attempt_no
    where s.cause in {ahead}
)
