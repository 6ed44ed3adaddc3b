-- The public face of the timeline, and the internal views that it shares with the reports.

create or replace view internal.stretches as
select s.* exclude (verdict_no), v.* exclude (cluster, verdict_no, day)
from internal.stretch_rows s left join internal.verdicts v using (verdict_no);

create or replace view internal.tracks as
select t.* exclude (verdict_no), v.* exclude (cluster, verdict_no, day)
from internal.track_rows t join internal.verdicts v using (verdict_no);

create or replace view internal.cause_seconds as
select t.* exclude (verdict_no), v.segment, v.cause, v.evidence, v.rule, v.otherwise
from internal.total_rows t join internal.verdicts v using (verdict_no);

-- internal.stretches with each reference to a track spelled out.
create or replace view internal.caused as
select s.* exclude (verdict_no), v.* exclude (cluster, verdict_no, day)
from (
    select * exclude (track_no) from internal.stretch_rows where track_no is null
    union all
    select s.cluster, s.job_no, s.attempt_no, greatest(s.began_at, t.began_at), least(s.ended_at, t.ended_at),
           t.verdict_no, s.pool_no
    from internal.stretch_rows s
    join internal.track_rows t on t.track_no = s.track_no and t.began_at < s.ended_at and t.ended_at > s.began_at
) s join internal.verdicts v using (verdict_no);

-- Time at work. No source says when a job was suspended, only for how long, so that is put last.
create or replace view internal.work as
with ready as (
    select job_no, attempt_no, max(ended_at) as ready_at from internal.stretches
    where segment in ('preparation', 'startup') group by job_no, attempt_no
), spans as (
    select a.cluster, a.job_no, a.attempt_no, a.ran_until, coalesce(r.ready_at, a.started_at) as ready_at,
           greatest(a.ran_until - coalesce(a.suspended_seconds, 0), r.ready_at, a.started_at) as paused_at
    from internal.attempts a left join ready r on r.job_no = a.job_no and r.attempt_no = a.attempt_no
    where a.started_at is not null
)
select cluster, job_no, attempt_no, ready_at as began_at, paused_at as ended_at, 'running' as segment
from spans where ready_at < paused_at
union all
select cluster, job_no, attempt_no, paused_at, ran_until, 'suspended' from spans where paused_at < ran_until;

create or replace view stretches as
select j.job_key, j.cluster, j.job_id, a.attempt,
       to_timestamp(s.began_at) as began_at, to_timestamp(s.ended_at) as ended_at,
       s.ended_at - s.began_at as seconds, s.segment, s.cause, coalesce(s.evidence, 'recorded') as evidence,
       s.rule, s.otherwise, coalesce(string_split(nullif(s.assumes, ''), ','), []) as assumes, s.detail,
       src.path as source, case when s.source_id is null then a.line else s.line end as line
from (select * from internal.caused union all by name select * from internal.work) s
join internal.attempts a on a.attempt_no = s.attempt_no and a.job_no = s.job_no
join internal.jobs j on j.job_no = s.job_no
left join internal.sources src on src.source_id = coalesce(s.source_id, a.source_id) and src.cluster = j.cluster;

create or replace view wait_causes as
select j.job_key, j.cluster, j.job_id, c.segment, c.cause, c.seconds
from (select job_no, segment, cause, sum(seconds)::bigint as seconds from internal.cause_seconds group by all) c
join internal.jobs j using (job_no);

create or replace view rule_hits as
select j.job_key, j.cluster, j.job_id, c.rule, c.cause, c.otherwise, c.seconds
from (select job_no, rule, cause, otherwise, sum(seconds)::bigint as seconds
      from internal.cause_seconds where rule is not null group by all) c
join internal.jobs j using (job_no);
