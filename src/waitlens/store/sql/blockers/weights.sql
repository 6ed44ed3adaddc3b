-- Each spell's clock runs during its stretches only, so the time that a job was in the way is two readings of it.
clock as materialized (
    select spell, began_at, ended_at,
           (sum(ended_at - began_at) over (partition by spell order by began_at))::bigint - (ended_at - began_at) as before
    from waited
),
timed as (
    select c.*, coalesce(a.before + least(c.held_from, a.ended_at) - a.began_at, 0) as first_reading,
           coalesce(b.before + least(c.held_until, b.ended_at) - b.began_at, 0) as last_reading
    from ({steps}) c (spell, job_no, attempt_no, gpus, cpus, held_from, held_until, step)
    asof left join clock a on a.spell = c.spell and a.began_at <= c.held_from
    asof left join clock b on b.spell = c.spell and b.began_at <= c.held_until
),
-- Members come and go one by one. Their GPUs add up while they are there together, and their time does not.
levels as (
    select spell, step, job_no, attempt_no, held_from, held_until,
           sum(sign) over so_far as members, sum(sign * gpus) over so_far as gpus, sum(sign * cpus) over so_far as cpus,
           lead(reading) over so_far - reading as seconds
    from (
        select *, unnest([1, -1]) as sign, unnest([first_reading, last_reading]) as reading
        from timed where first_reading < last_reading
    )
    window so_far as (partition by spell, step, job_no order by reading, sign rows unbounded preceding)
),
weights as (
    select spell, job_no, max(attempt_no) as attempt_no, max(gpus) as gpus, sum(seconds) filter (members > 0) as seconds,
           sum(seconds * gpus) as gpu_seconds, sum(seconds * cpus) as cpu_seconds,
           min(held_from) as held_from, max(held_until) as held_until
    from levels group by spell, step, job_no
    qualify row_number() over (partition by spell, job_no order by sum(seconds) filter (members > 0) desc, step) = 1
)
select s.cause, t.job_no, max(t.attempt_no) as attempt_no, max(t.gpus)::bigint as gpus, sum(t.seconds)::bigint as seconds,
       sum(t.gpu_seconds)::double as gpu_seconds, sum(t.cpu_seconds) as cpu_seconds,
       min(t.held_from) as held_from, max(t.held_until) as held_until
from weights t join spells s using (spell) group by s.cause, t.job_no
