insert into touched
with names as (
    select job_id, alias, uid from internal.attempt_records
    where is_ours(cluster) and (alias <> job_id or uid is not null)
    union all select job_id, null, uid from internal.event_records where is_ours(cluster) and uid is not null
    union all select job_id, null, uid from internal.span_records where is_ours(cluster) and uid is not null
    union all select job_id, null, uid from internal.holding_records where is_ours(cluster) and uid is not null
)
select distinct name
from (
    select unnest([job_id, alias, uid]) as name from names
    where is_touched(job_id) or is_touched(alias) or is_touched(uid)
) anti join touched using (name)
where name is not null
