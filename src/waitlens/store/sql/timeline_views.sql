-- The public face of the timeline, and the internal views that it shares with the reports.

-- For an attempt whose record refutes a verdict, the one that stands instead.
create or replace view internal.replacements as
with refuted as (
    select r.job_no, r.attempt_no, v.verdict_no, v.fallback_no
    from (select distinct job_no, attempt_no, test from internal.refutations) r join internal.verdicts v using (test)
)
select one.* replace (coalesce(next.fallback_no, one.fallback_no) as fallback_no)
from refuted one left join refuted next on next.attempt_no = one.attempt_no and next.verdict_no = one.fallback_no;

create or replace view internal.cause_seconds as
select t.* exclude (verdict_no), v.verdict_no, v.segment, v.cause, v.evidence, v.rule, v.otherwise, v.broken
from (
    select t.* replace (coalesce(r.fallback_no, t.verdict_no) as verdict_no)
    from internal.total_rows t left join internal.replacements r using (job_no, attempt_no, verdict_no)
) t join internal.verdicts v using (verdict_no);

-- Every stretch that has a cause, with each reference to a track spelled out.
create or replace view internal.caused as
select s.* exclude (verdict_no), v.* exclude (cluster, period, test, fallback_no) replace (
    case when v.cause = 'priority' then coalesce(v.why, deep.test) else v.why end as why
)
from (
    select s.* replace (coalesce(r.fallback_no, s.verdict_no) as verdict_no)
    from (
        select * exclude (track_no) from internal.stretch_rows where track_no is null
        union all
        select s.cluster, s.job_no, s.attempt_no, greatest(s.began_at, t.began_at), least(s.ended_at, t.ended_at),
               t.verdict_no, s.pool_no
        from internal.stretch_rows s
        join internal.track_rows t on t.track_no = s.track_no and t.began_at < s.ended_at and t.ended_at > s.began_at
    ) s left join internal.replacements r using (job_no, attempt_no, verdict_no)
) s join internal.verdicts v using (verdict_no)
left join (select distinct attempt_no, test from internal.refutations where test = 'backfill_depth') deep
    on deep.attempt_no = s.attempt_no;

-- The rows as they are stored, before any refutation: for sums over many jobs that share tracks.
create or replace view internal.stretches as
select s.* exclude (verdict_no), v.* exclude (cluster, verdict_no, period)
from internal.stretch_rows s left join internal.verdicts v using (verdict_no);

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
       src.path as source, case when s.source_id is null then a.line else s.line end as line, s.why
from (
    -- Cut at every UTC midnight, and not only at those where a load happened to begin.
    select * exclude (day) replace (greatest(began_at, day) as began_at, least(ended_at, day + 86400) as ended_at)
    from (select *, unnest(range(began_at - (began_at % 86400 + 86400) % 86400, ended_at, 86400)) as day from internal.caused)
    union all by name select * from internal.work
) s
join internal.attempts a on a.attempt_no = s.attempt_no and a.job_no = s.job_no
join internal.jobs j on j.job_no = s.job_no
left join internal.sources src on src.source_id = coalesce(s.source_id, a.source_id) and src.cluster = j.cluster
order by s.job_no, a.attempt, s.began_at;

create or replace view wait_causes as
select j.job_key, j.cluster, j.job_id, c.segment, c.cause, c.seconds
from (select job_no, segment, cause, sum(seconds)::bigint as seconds from internal.cause_seconds group by all) c
join internal.jobs j using (job_no);

create or replace view rule_hits as
select j.job_key, j.cluster, j.job_id, c.rule, c.cause, c.otherwise, c.seconds
from (
    select job_no, rule, cause, otherwise, sum(seconds)::bigint as seconds
    from (
        select job_no, rule, cause, otherwise, seconds from internal.cause_seconds where rule is not null and broken is null
        union all
        select c.job_no, names.rule, c.cause, c.otherwise, c.seconds from internal.cause_seconds c join (
            select distinct v.verdict_no, m.name as rule
            from (select verdict_no, unnest(broken) as meter_no from internal.verdicts) v join internal.meters m using (meter_no)
        ) names using (verdict_no)
    ) group by all
) c
join internal.jobs j using (job_no);
