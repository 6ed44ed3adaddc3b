-- The union of the periods that sources vouch for. Gaps under an hour are the pauses between exports.
delete from internal.coverage where is_ours(cluster);

insert into internal.coverage
with
claims as (
    select unnest(provides) as what, covered_from, observed_at from internal.sources where is_ours(cluster)
    union
    select unnest(provides), covered_from, observed_at from internal.assemblies where is_ours(cluster)
),
moments as (select distinct observed_at from internal.sources where is_ours(cluster)),
periods as (
    -- Files that were taken together end together.
    select what, coalesce(covered_from, getvariable('always')) as began_at, moments.observed_at + 1 as ended_at
    from claims asof join moments on claims.observed_at + export_slack() >= moments.observed_at
),
gaps as (
    select *, began_at - max(ended_at) over (
        partition by what order by began_at, ended_at rows between unbounded preceding and 1 preceding
    ) >= 3600 as after_gap
    from periods
),
islands as (select *, count(*) filter (after_gap) over (partition by what order by began_at) as island from gaps)
select getvariable('cluster'), what, nullif(min(began_at), getvariable('always')), max(ended_at)
from islands group by what, island order by all;

-- A log may know a person only by number.
create or replace temp table people as
select 'uid ' || owner_uid as actor, arg_max(owner, (submitted_at, owner)) as person
from internal.attempt_records where is_ours(cluster) and owner_uid <> '0' and owner is not null group by all
union all
select 'uid 0', 'root';
