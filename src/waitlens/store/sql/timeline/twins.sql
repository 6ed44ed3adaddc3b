-- Unstarted tasks of an array that are alike and stand one behind the other. All but the first few of such a run wait
-- exactly as the last of those does, which is their `model`.
create or replace temp table twins as
with
unstarted as not materialized (
    from internal.attempts where cluster = getvariable('cluster') and array_id is not null and started_at is null
        and admitted_at is null and attempt = 1 and waited_until >= getvariable('first_day')
),
crowded as (select submitted_at from unstarted group by all having count(*) > {first_few}),
told_of as (
    select attempt_no from internal.spans union select attempt_no from internal.events
    union select attempt_no from internal.holdings join internal.attempts using (attempt_no) where started_at is null
),
kinds as (
    select attempt_no, hash(*columns(* exclude (attempt_no, job_no, job_id, alias))) as kind
    from unstarted semi join crowded using (submitted_at) anti join told_of using (attempt_no)
),
line as (
    select job_no, attempt_no, kind, row_number() over (order by submitted_at, length(job_id), job_id, uid) as place
    from internal.attempts semi join crowded using (submitted_at) left join kinds using (attempt_no)
    where cluster = getvariable('cluster')
),
runs as (
    select *, place - row_number() over (partition by kind order by place) as run from line where kind is not null
)
select job_no, attempt_no,
    nth_value(attempt_no, {first_few}) over (partition by kind, run order by place rows unbounded preceding) as model
from runs qualify model <> attempt_no;
