-- Each spell's clock runs during its stretches only, so the time that a job was in the way is two readings of it.
clock as materialized (
    select spell, began_at, ended_at,
           (sum(ended_at - began_at) over (partition by spell order by began_at))::bigint - (ended_at - began_at) as before
    from waited
),
timed as (
    select c.*, coalesce(b.before + least(c.held_until, b.ended_at) - b.began_at, 0)
              - coalesce(a.before + least(c.held_from, a.ended_at) - a.began_at, 0) as seconds
    from ({steps}) c (spell, job_no, attempt_no, gpus, cpus, held_from, held_until)
    asof left join clock a on a.spell = c.spell and a.began_at <= c.held_from
    asof left join clock b on b.spell = c.spell and b.began_at <= c.held_until
)
select s.cause, t.job_no, max(t.attempt_no) as attempt_no, max(t.gpus)::bigint as gpus,
       least(sum(t.seconds), max(t.held_until) - min(t.held_from))::bigint as seconds,
       sum(t.seconds * t.gpus)::double as gpu_seconds, sum(t.seconds * t.cpus) as cpu_seconds,
       min(t.held_from) as held_from, max(t.held_until) as held_until
from timed t join spells s using (spell) where t.seconds > 0 group by s.cause, t.job_no
