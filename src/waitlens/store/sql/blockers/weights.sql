-- A clock runs during the stretches only, so the time that a job was in the way is two readings of it. The spells lie
-- end to end on its dial, since a window with partitions costs several times more.
clock as materialized (
    select (spell << 40) + began_at as dial, ended_at - began_at as length,
           (sum(ended_at - began_at) over (order by spell, began_at rows unbounded preceding))::bigint as after
    from waited
),
timed as (
    select c.*, coalesce(a.after - greatest(a.dial + a.length - from_dial, 0), 0) as first_reading,
           coalesce(b.after - greatest(b.dial + b.length - until_dial, 0), 0) as last_reading
    from (
        select *, (spell << 40) + held_from as from_dial, (spell << 40) + held_until as until_dial
        from ({steps}) c (spell, job_no, attempt_no, gpus, cpus, held_from, held_until, step)
    ) c
    asof left join clock a on a.dial <= from_dial
    asof left join clock b on b.dial <= until_dial
    where held_from < held_until
),
-- Members come and go one by one. Their GPUs add up while they are there together, and their time does not.
-- Each job's steps add up to nothing, so one running sum serves them all.
levels as (
    select spell, step, job_no, attempt_no, held_from, held_until,
           sum(sign) over so_far as members, sum(sign * gpus) over so_far as gpus,
           sum(sign * round(1000 * cpus)::bigint) over so_far / 1000 as cpus, lead(reading) over so_far - reading as seconds
    from (
        select *, unnest([1, -1]) as sign, unnest([first_reading, last_reading]) as reading
        from timed where first_reading < last_reading
    )
    window so_far as (order by spell, step, job_no, reading, sign rows unbounded preceding)
),
weights as (
    select spell, job_no, max(attempt_no) as attempt_no, max(gpus) as gpus, sum(seconds) filter (members > 0) as seconds,
           sum(seconds * gpus) as gpu_seconds, sum(seconds * cpus) as cpu_seconds,
           min(held_from) as held_from, max(held_until) as held_until
    from levels group by spell, step, job_no
    {best_step}
)
select s.question, s.cause, t.job_no, max(t.attempt_no) as attempt_no, max(t.gpus)::bigint as gpus, sum(t.seconds)::bigint as seconds,
       sum(t.gpu_seconds)::double as gpu_seconds, sum(t.cpu_seconds) as cpu_seconds,
       min(t.held_from) as held_from, max(t.held_until) as held_until
from weights t join spells s using (spell) group by s.question, s.cause, t.job_no
