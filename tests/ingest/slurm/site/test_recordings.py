"""The mechanisms of production sites, as two recordings of Slurm 24.11 show them."""

import json

import pytest
from support import FIXTURES, Lens


def attempt(lens, job, columns):
    return lens.rows(f"select {columns} from internal.attempts where job_id = '{job}' order by attempt")[-1]


@pytest.mark.parametrize(
    ("job", "gpus", "cpus", "typed", "why"),
    [
        ("730125", 1, 4, None, ["exclusive"]),
        ("730154", 2, 8, None, ["exclusive"]),  # from a script
        ("730231", 1, 4, None, ["exclusive"]),  # still pending
        ("730224", 1, 4, None, ["exclusive_queue"]),
        ("730183", 4, 32, None, ["default_per_gpu"]),
        ("730206", 1, 41, '{"cpus": 2}', ["memory_per_cpu"]),
        ("730121", 1, 32, '{"cpus": 16}', ["whole_cores"]),
        ("730211", 2, 32, '{"cpus": 8}', ["socket_binding"]),
        ("730200", 16, 64, None, None),  # it got 4 nodes of 2 to 4
    ],
)
def test_what_a_job_needed_and_why(recording, job, gpus, cpus, typed, why):
    found = attempt(recording("slurm-site-a"), job, "gpus, cpus, as_typed, grown_by, exclusive")
    assert found == [gpus, cpus, typed, why, ("exclusive" in str(why)) or None]


@pytest.mark.parametrize(
    ("job", "columns", "values"),
    [
        ("730132", "resources", ['{"license:ansys": 2}']),
        ("730160", "resources", ['{"license:matlab": 1}']),  # not among the accounted TRES
        ("730196", "resources", ['{"lscratch": 400}']),
        ("730173", "gpus, resources, gpu_share * 4", [0, '{"shard": 1}', 1]),
        ("730191", "exclusive, exclusive_owner", [None, True]),
        ("730167", "requires, prefers", [[], ["nvme"]]),
        ("730131", "ages", [False]),
        ("730133", "ages", [None]),
        ("730182", "gate_cause, gate_why", ["approval", "held_after_failure"]),
        ("730212", "started_at - submitted_at, process_at - started_at", [1, 69]),
        ("730230", "gpu_model, request_complete, expected_at > submitted_at", ["a100", True, True]),
    ],
)
def test_requests_and_hardware(recording, job, columns, values):
    assert attempt(recording("slurm-site-a"), job, columns) == values


def test_a_wait_for_switches_is_capped_by_the_site(recording):
    [rule] = json.loads(attempt(recording("slurm-site-a"), "730123", "placement")[0])
    assert (rule["level"], rule["most"], rule["gives_up_after"]) == ("switch", 1, 300)


def test_nodes_with_models_shares_and_cores_kept_for_the_system(recording):
    nodes = recording("slurm-site-a").rows(
        "select gpus, gpu_model, cpus, memory_mb, resources, shares from internal.nodes "
        "where name in ('mig01', 'spec01', 'viz01') order by name"
    )
    assert nodes == [
        [
            8,
            "1g.10gb|3g.40gb|a100",
            64,
            512_000,
            '{"gpus:1g.10gb": 4, "gpus:3g.40gb": 2, "gpus:a100": 2}',
            None,
        ],
        [4, "a100", 56, 472_000, None, None],
        [2, "l40s", 64, 512_000, '{"lscratch": 800, "shard": 8}', ["shard"]],
    ]


@pytest.mark.parametrize(
    ("job", "gate"),
    [
        ("88224", ["reservation", "reservation_not_begun", "class1", None]),
        ("88236_1", ["dependency", "same_task", None, ["88233_1"]]),
        ("88256", ["dependency", "never_satisfied", None, ["88250"]]),
        ("88248", ["policy", "requeue_delay", None, None]),
    ],
)
def test_why_a_job_was_not_eligible(recording, job, gate):
    assert attempt(recording("slurm-site-b"), job, "gate_cause, gate_why, gate_rule, depends_on") == gate


def test_budgets_are_in_seconds_and_dated(recording):
    limits = recording("slurm-site-b").rows(
        "select name, measure, amount, half_life, valid_until is null from internal.limits "
        "where name in ('climate', 'neuro', 'onenode') order by name, amount"
    )
    assert limits == [
        ["climate", "remaining", 6000, None, True],
        ["neuro", "spent", 720, 604_800, False],
        ["neuro", "spent", 300_000, 604_800, True],
        ["onenode", "distinct", 1, None, True],
    ]


def test_an_edit_has_its_old_value_only_if_the_submit_line_does(recording):
    edits = "select job_id, field, before from internal.events where field is not null order by 1"
    assert recording("slurm-site-b").rows(edits) == [
        ["88210", "queue", None],
        ["88215", "time_limit", None],
        ["88220", "time_limit", "14400"],
        ["88240", "qos", None],
    ]


def test_a_node_joins_a_partition_when_the_log_says(recording):
    versions = "select queues from internal.nodes where name = 'n13' order by valid_from nulls first"
    assert recording("slurm-site-b").rows(versions) == [[["spare"]], [["debug", "spare"]]]


def test_the_site_loaded_after_its_jobs_corrects_them_all_the_same(recording, tmp_path):
    logs, lens = FIXTURES / "slurm-site-a" / "logs", Lens(tmp_path / "store.duckdb")
    for files in (logs.glob("sacct.*"), logs.glob("s[ac][co]*"), [logs]):
        lens.run("ingest", *files, "--tz", "UTC", "--as-of", "2026-12-25T17:01:00")
        # Accounting alone shows the boot too, by when the node was woken.
        if (logs / "sacctmgr-event.txt").name in str(lens.rows("select path from internal.sources")):
            assert attempt(lens, "730212", "process_at - started_at") == [69]
    query = "select job_id, gpus, cpus, as_typed, grown_by, exclusive, gate_why from internal.attempts order by all"
    assert lens.rows(query) == recording("slurm-site-a").rows(query)
