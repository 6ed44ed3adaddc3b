-- What the timeline derives. It works a period at a time, and a load redoes only the days that it changes.

-- `asked` has the resources beyond the basic three that some job asks for.
create or replace table internal.node_knowledge (
    cluster text, knowledge text, asked text[], has_exclusive_owners boolean, fingerprint text
);

-- The nodes that the ladder used: those of the sources, those inferred from jobs, or pools.
create or replace table internal.machines (cluster text, inferred boolean, {node_columns});

-- What a queue's settings add to the request of each of its jobs. Rows of one queue do not overlap.
create or replace table internal.queue_terms (
    cluster text, queue text, began_at bigint, ended_at bigint, exclusive boolean, exclusive_owner boolean,
    oversubscribe bigint, placement text
);

-- One row for each version of a limit, and each tenant or owner who has its amount to themselves.
create or replace table internal.meters (cluster text, meter_no bigint, share_of text, {limit_columns});

-- Whom each meter counts, as cluster/limits.py decides it.
create or replace table internal.meter_users (
    cluster text, meter_no bigint, tenant text, owner text, queue text, qos text, project text, gpu_model text,
    flavors text[]
);

-- Each set of nodes that some job could use, the resource that it is counted in, and those cut from their GPUs.
create or replace table internal.pools (
    cluster text, pool_no bigint, nodes text[], unit text, shares text[], period bigint
);

-- All that a stretch says apart from its times. Millions of rows share a few of these.
create or replace table internal.verdicts (
    cluster text, verdict_no bigint, period bigint, segment text, cause text, evidence text, rule text,
    otherwise text, assumes text, why text, detail text, source_id bigint, line bigint,
    blockers text[],  -- job ids, where a source names them
    broken bigint[], in_the_way bigint[],  -- meters: every one that held the job, and those whose users did
    domain text[], mark text,  -- under a rule of placement, the nodes or the mark of those in the way
    test text, fallback_no bigint  -- the test that can refute it, and the verdict that then stands instead
);

-- Stretches that have a cause. A row with a track_no stands for that track's rows within its bounds.
create or replace table internal.stretch_rows (
    cluster text, job_no bigint, attempt_no bigint, began_at bigint, ended_at bigint, verdict_no bigint,
    pool_no bigint, track_no bigint
);

-- The verdicts over time that many waiting jobs of one shape share.
create or replace table internal.track_rows (
    cluster text, track_no bigint, began_at bigint, ended_at bigint, verdict_no bigint
);

-- The highest-ranked waiting job that wanted some of a pool's nodes and was not held by a limit.
create or replace table internal.heads (cluster text, pool_no bigint, began_at bigint, ended_at bigint, attempt_no bigint);

-- The stretches, added up.
create or replace table internal.total_rows (
    cluster text, job_no bigint, attempt_no bigint, verdict_no bigint, seconds bigint
);

-- What happened at `found_at` failed this test, so none of the attempt's verdicts that it tests stands.
create or replace table internal.refutations (
    cluster text, job_no bigint, attempt_no bigint, test text, found_at bigint
);
