-- What the timeline derives. Rows never cross a UTC midnight, so a load redoes only the days that it changes.

-- How the cluster was pictured. `picture` is nodes, inferred, pool or none.
create or replace table internal.pictures (cluster text, picture text, fingerprint text);

-- The nodes that the ladder used: those of the sources, those inferred from jobs, or pools.
create or replace table internal.machines (cluster text, inferred boolean, {node_columns});

-- Each set of nodes that some job could use. Here and in verdicts, `day` is the first on which it may be used.
create or replace table internal.pools (cluster text, pool_no bigint, nodes text[], day bigint);

-- All that a stretch says apart from its times. Millions of rows share a few of these.
create or replace table internal.verdicts (
    cluster text, verdict_no bigint, segment text, cause text, evidence text, rule text, otherwise text,
    assumes text, detail text, blockers text[], source_id bigint, line bigint,
    limit_kind text, limit_resource text, limit_per text, day bigint
);

-- Stretches that have a cause. A row with a track_no stands for that track's rows within its bounds.
create or replace table internal.stretch_rows (
    cluster text, job_no bigint, attempt_no bigint, began_at bigint, ended_at bigint, verdict_no bigint,
    pool_no bigint, track_no bigint
);

-- The verdicts over time that many waiting jobs of one shape share.
create or replace table internal.track_rows (cluster text, track_no bigint, began_at bigint, ended_at bigint, verdict_no bigint);

-- The highest-ranked waiting job that wanted some of a pool's nodes and was not held by a limit.
create or replace table internal.heads (cluster text, pool_no bigint, began_at bigint, ended_at bigint, attempt_no bigint);

-- The stretches, added up. `day` is the start of the UTC day.
create or replace table internal.total_rows (
    cluster text, job_no bigint, attempt_no bigint, day bigint, verdict_no bigint, seconds bigint
);
