create table internal.published as
select unnest([
    'jobs', 'attempts', 'events', 'rules', 'nodes', 'node_states', 'sources', 'rejected_rows', 'stretches',
    'wait_causes', 'rule_hits'
]) as name;

-- Format 1 did not note where a zone came from, so only jobs that two loads share can show it to be wrong.
create or replace table internal.clusters as select *, 'user' as zone_from from internal.clusters;

create or replace table internal.sources as
with collected as (
    select regexp_replace(path, '[^/]*$', '') as folder from internal.sources where ends_with(format, '-collected')
), marked as (select *, regexp_replace(path, '[^/]*$', '') in (from collected) as is_collected from internal.sources)
select source.* exclude (undated, is_collected),
    case
        when undated then 'file' when is_collected then 'collect' when latest is null then 'neighbours'
        when observed_at = latest then 'latest' else 'user'
    end as dated_by,
    if(is_collected or family = 'kubernetes' or contains(format, 'json') or format in ('swf', 'lsf'), null, zone)
        as read_in,
    0 as lost_values, 511 as readers, 0 as load_no, zone, zone_from, true as names_cluster
from marked source join internal.clusters using (cluster);

drop table internal.pictures;
drop view if exists internal.tracks;
drop view if exists internal.limit_hits;
