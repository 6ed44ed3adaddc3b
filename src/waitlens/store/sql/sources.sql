-- What was loaded. The tables of its records follow from model/records.py. Times are epoch seconds.
create schema if not exists internal;

-- The secret keys the pseudonyms of --redact.
create table internal.meta (format_version integer not null, secret text not null);

-- The public views that waitlens defined, as against an analyst's own.
create table internal.published (name text);

-- `zone_from` is user, files or machine. The zone of the first two is never changed without --tz.
create table internal.clusters (cluster text, zone text, zone_from text, as_of bigint, min_cause_seconds bigint);

create table internal.sources (
    source_id bigint, cluster text, path text, family text, format text, sha256 text,
    covered_from bigint, provides text[], used bigint, skipped bigint, rejected bigint, lost_values bigint,
    origin text,  -- the absolute path
    latest bigint,  -- the last past time in the file
    observed_at bigint,
    dated_by text,  -- user, collect or clock; as a lower bound, latest or neighbours; for want of any time, file
    read_in text,  -- the zone of its times that carry none; null if it has no such time
    readers integer,  -- the permission bits that it allows the store
    -- The load that brought it, and what that load took the cluster's zone and name from.
    load_no bigint, zone text, zone_from text, names_cluster boolean
);

-- What a family's files vouch for together.
create or replace table internal.assemblies (
    cluster text, family text, observed_at bigint, covered_from bigint, provides text[]
);
