-- The records, merged across sources and linked to their jobs. An attempt keeps its `attempt_no`, which is
-- unique in the store; `job_no` is that of the job's first attempt. Rows lie roughly in time order.

-- The periods that some source vouches for, by key of vocabulary.COVERAGE. A null bound is open.
create or replace table internal.coverage (cluster text, what text, began_at bigint, ended_at bigint);

-- Descriptions come from the newest attempt. The columns from wait_seconds on are filled by the timeline.
create or replace table internal.jobs (
    cluster text, job_no bigint, job_key text, job_id text, name text, tenant text, owner text, project text,
    job_type text, queue text, qos text, priority double, gpus bigint, gpu_model text, nodes bigint,
    cpus double, memory_mb bigint, time_limit bigint, state text, reason text, ended_by text,
    submitted_at bigint, started_at bigint, ended_at bigint, observed_at bigint, attempts bigint,
    run_seconds bigint, gpu_seconds double, gpu_share double, accelerator text, resources text,
    size_unknown boolean, end_unknown boolean, wait_is_lower_bound boolean,
    wait_seconds bigint, queued_seconds bigint, cause text, submission_seconds bigint,
    admission_seconds bigint, matching_seconds bigint, preparation_seconds bigint, startup_seconds bigint,
    release_seconds bigint
);

-- Times are in order: submitted_at <= waited_until <= process_at <= first_step_at <= ran_until <= released_at.
-- waited_until is its start, else its end, else when it was last seen; for a record with only a run time it
-- equals submitted_at. ran_until is null if it never started, else its end or when it was last seen.
-- An attempt that is over at an unknown time (`end_unknown`) ends as early as it can have.
-- process_at, first_step_at and released_at are null where no source covers them. The held_ amounts are filled
-- in for every attempt that started; gpus and nodes are never null.
create or replace table internal.attempts (
    cluster text, attempt_no bigint, job_no bigint, attempt bigint, waited_until bigint, ran_until bigint,
    end_unknown boolean, {attempt_columns}
);

-- One row per member. No time is null: what is still held is cut at the cluster's as_of, plus one second.
-- An attempt that started on unknown nodes has one row with its totals and no node.
-- `resources` are the totals of `shared_by` members.
create or replace table internal.holdings (
    cluster text, attempt_no bigint, job_no bigint, node text, gpus bigint, cpus double, memory_mb bigint,
    began_at bigint, ended_at bigint, released_at bigint, resources text, shared_by bigint
);

-- Without duplicates. No time is null.
create or replace table internal.spans (
    cluster text, attempt_no bigint, job_no bigint, source_id bigint, line bigint, began_at bigint,
    ended_at bigint, cause text, firm boolean, rule text, blockers text[], why text, detail text
);

-- Without duplicates, and with actors named where a uid is known. An event of no known job has no job_no.
-- An `inferred` one is in no source: a resubmission, which is on the new job and names the cancelled one.
create or replace table internal.events (
    cluster text, attempt_no bigint, job_no bigint, source_id bigint, line bigint, happened_at bigint,
    kind text, job_id text, actor text, node text, rule text, other_job text, value double, detail text,
    factors text, field text, before text, inferred boolean
);
