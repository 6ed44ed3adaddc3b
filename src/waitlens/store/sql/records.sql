-- What the sources said. Everything else in the store can be rebuilt from these tables.
-- model/records.py explains the columns. Times are epoch seconds.
create schema internal;

-- The secret keys the pseudonyms of --redact.
create table internal.meta (format_version integer not null, secret text not null);

create table internal.clusters (cluster text, zone text, as_of bigint, min_cause_seconds bigint);

-- `latest` is the last past time in the file. An `undated` one was observed at its modification time.
create table internal.sources (
    source_id bigint, cluster text, path text, family text, format text, sha256 text,
    observed_at bigint, covered_from bigint, provides text[], used bigint, skipped bigint, rejected bigint,
    latest bigint, undated boolean
);

-- What a family's files vouch for together.
create table internal.assemblies (
    cluster text, family text, observed_at bigint, covered_from bigint, provides text[]
);

-- `assembled_by` names the family whose assembler made the row; it is null for a row from a reader.
create table internal.attempt_records (
    cluster text, assembled_by text, source_id bigint, line bigint, job_id text, submitted_at bigint,
    state text, uid text, alias text, array_id text, array_limit bigint, observed_at bigint,
    requeued boolean, name text, tenant text, owner text, owner_uid text, project text, job_type text,
    queue text, other_queues text[], qos text, priority double, eligible_at bigint, gate_cause text,
    admitted_at bigint, started_at bigint, process_at bigint, first_step_at bigint, ended_at bigint,
    released_at bigint, suspended_seconds bigint, run_seconds bigint, time_limit bigint, nodes bigint,
    gpus bigint, cpus double, memory_mb bigint, members_share_nodes boolean, flexible boolean,
    exclusive boolean, gpu_model text, requires text[], tolerates text[], parts text, reservation text,
    flavors text[], depends_on text[], node_names text[], held_gpus bigint, held_cpus double,
    held_memory_mb bigint, held_gpu_model text, held_flavors text[], backfilled boolean, reason text,
    reason_cause text, preempted_by text, ended_by text, deadline bigint, value double,
    checkpoint_seconds bigint, interruptible boolean, min_gpus bigint
);

create table internal.holding_records (
    cluster text, assembled_by text, source_id bigint, line bigint, job_id text, uid text, node text,
    began_at bigint, ended_at bigint, released_at bigint, gpus bigint, cpus double, memory_mb bigint
);

create table internal.span_records (
    cluster text, assembled_by text, source_id bigint, line bigint, job_id text, uid text, began_at bigint,
    ended_at bigint, cause text, firm boolean, rule text, blockers text[], detail text
);

create table internal.event_records (
    cluster text, assembled_by text, source_id bigint, line bigint, happened_at bigint, kind text,
    job_id text, uid text, actor text, node text, rule text, other_job text, value double, detail text
);

create table internal.nodes (
    cluster text, assembled_by text, source_id bigint, line bigint, valid_from bigint, valid_until bigint,
    observed_at bigint, name text, gpus bigint, cpus double, memory_mb bigint, gpu_model text,
    queues text[], features text[], taints text[], rack text, is_pool boolean
);

create table internal.outages (
    cluster text, assembled_by text, source_id bigint, line bigint, began_at bigint, ended_at bigint,
    node text, queue text, state text, reason text, actor text
);

create table internal.reservations (
    cluster text, assembled_by text, source_id bigint, line bigint, name text, began_at bigint,
    ended_at bigint, planned_end bigint, created_at bigint, nodes text[], tenants text[], owners text[],
    maintenance boolean, automatic boolean
);

create table internal.limits (
    cluster text, assembled_by text, source_id bigint, line bigint, valid_from bigint, valid_until bigint,
    observed_at bigint, name text, kind text, resource text, amount double, per text, tenants text[],
    owners text[], queues text[], qos text, project text, gpu_model text, slot text, precedence bigint,
    flavor text, cohort text, borrowing_limit double, lending_limit double, expires_at bigint
);

create table internal.settings (
    cluster text, assembled_by text, source_id bigint, line bigint, valid_from bigint, valid_until bigint,
    observed_at bigint, scope text, name text, key text, value text, expires_at bigint
);

create table internal.notes (
    cluster text, assembled_by text, source_id bigint, line bigint, kind text, key text, body text,
    observed_at bigint
);

create table internal.rejected (
    cluster text, assembled_by text, source_id bigint, line bigint, reason text
);
