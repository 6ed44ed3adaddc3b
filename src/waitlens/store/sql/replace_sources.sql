-- Adds the sources in `loaded`, and lists in `outdated` those whose records must go.

-- A file that nothing dates adds nothing to a dated copy of itself.
delete from loaded where dated_by = 'file' and sha256 in (
    select sha256 from internal.sources where is_ours(cluster) and dated_by <> 'file' and source_id not in (
        select source_id from loaded
    )
);

-- The same file again, now dated, dated earlier or read in another zone, corrects its last load.
create or replace temp table outdated as
select distinct earlier.source_id
from internal.sources earlier join loaded using (cluster, sha256)
where earlier.source_id = loaded.source_id or earlier.dated_by = 'file'
    or (earlier.path = loaded.path and (earlier.observed_at > loaded.observed_at or getvariable('new_zone')));

delete from internal.sources where source_id in (from outdated);
insert into internal.sources by name from loaded;

-- Of a file that is collected again and again without a change, the first and the last sighting say it all.
create or replace temp table repeated as
select source_id from internal.sources where is_ours(cluster)
window sightings as (partition by format, regexp_extract(path, '[^/]*$') order by observed_at, sha256)
qualify lag(sha256) over sightings = sha256 and lead(sha256) over sightings = sha256;

delete from internal.sources where source_id in (from repeated);
insert into outdated from repeated;
delete from loaded where source_id in (from repeated);
