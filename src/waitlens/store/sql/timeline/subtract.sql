-- Takes the seconds in `removed` out of the totals.
create or replace temp table remaining as
select job_no, attempt_no, verdict_no, sum(seconds)::bigint as seconds
from (
    select * exclude (cluster) from internal.total_rows where attempt_no in (select attempt_no from removed)
    union all by name
    select * replace (-seconds as seconds) from removed
)
group by all having sum(seconds) > 0;

delete from internal.total_rows where attempt_no in (select attempt_no from removed);
insert into internal.total_rows by name select getvariable('cluster') as cluster, * from remaining order by all;
drop table remaining;
