-- Adds each changed job's stretches up into its row.
insert into stale
select job_no from internal.jobs where cluster = getvariable('cluster') and wait_seconds is null
union select job_no from internal.attempts where cluster = getvariable('cluster')
    and greatest(waited_until, first_step_at, process_at, ran_until, released_at) >= {first_day};

create or replace temp table spent_by_cause as
select job_no, segment, cause, sum(seconds)::bigint as seconds
from internal.cause_seconds semi join stale using (job_no) group by all;

create or replace temp table totals as
select * from (
    -- A job with only a run time, or whose times run backwards, has no wait that is known.
    select job_no, sum(waited_until - submitted_at) as waited, {seen}
    from internal.attempts semi join stale using (job_no)
    anti join (from internal.events where kind = 'clock_fault') using (job_no)
    group by job_no having not bool_and(started_at is null and run_seconds is not null)
) life
left join (select job_no, {sums} from spent_by_cause group by job_no) spent using (job_no)
left join (
    select job_no, max(seconds) as seconds, arg_min(cause, (-seconds, cause)) as cause
    from (select job_no, cause, sum(seconds)::bigint as seconds from spent_by_cause group by all) group by job_no
) top using (job_no);

-- Keeps the jobs streaming past their totals in the order of their rows. Updates in any other take quadratic time.
set disabled_optimizers = 'join_order, build_side_probe_side';
update internal.jobs set wait_seconds = waited, queued_seconds = waited - coalesce(submission, 0),
                         cause = case when seconds >= {least} then totals.cause end, {assignments}
from totals where jobs.job_no = totals.job_no;
reset disabled_optimizers;

drop table totals;
drop table stale;
drop table spent_by_cause;
