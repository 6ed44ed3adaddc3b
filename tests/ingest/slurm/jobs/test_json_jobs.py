import json

import pytest
from slurm_jobs import NINE, fixture, read_file

from waitlens.ingest import json_stream

UNSET = {"set": False, "infinite": False, "number": 0}


def number(value):
    return {"set": True, "infinite": False, "number": value}


def accounted(job_id, **changes):
    """As from v0.0.40 on."""
    times = {"submission": NINE, "eligible": NINE, "start": NINE + 9, "end": NINE + 99, "limit": number(5)}
    gpus = [{"type": "gres", "name": "gpu:h100", "count": 4}, {"type": "energy", "name": "", "count": -2}]
    return {
        "job_id": job_id,
        "array": {"job_id": 0, "task_id": UNSET, "task": ""},
        "time": times,
        "state": {"current": ["COMPLETED"], "reason": "None"},
        "nodes": "gpu01",
        "priority": number(40),
        "tres": {"requested": gpus, "allocated": gpus},
    } | changes


def test_the_recording_gives_the_same_jobs_as_its_text():
    columns = (
        "job_id",
        "submitted_at",
        "state",
        "tenant",
        "queue",
        "gpus",
        "nodes",
        "time_limit",
        "array_limit",
    )
    text = read_file(fixture("slurm-oddities/logs/sacct.txt")).rows(*columns)
    assert set(read_file(fixture("slurm-oddities/alt/sacct.json")).rows(*columns)) == set(text)


def test_newer_versions_wrap_numbers_and_list_states(read):
    task = accounted(8, array={"job_id": 7, "task_id": number(0), "task": ""})
    found = read(json.dumps({"jobs": [accounted(1), task]}))
    assert found.rows("job_id", "state", "priority", "time_limit", "gpus", "gpu_model") == [
        (job, "completed", 40, 300, 4, "h100") for job in ("1", "7_0")
    ]


def test_a_live_jobs_forecast_is_not_a_start(read):
    job = {
        "job_id": 3,
        "job_state": ["PENDING"],
        "state_reason": "JobHeldUser",
        "nodes": "",
        "node_count": number(2),
        "tres_per_node": "gres/gpu:a100:8",
        "excluded_nodes": "gpu03",
        **{"submit_time": number(NINE), "eligible_time": number(NINE), "start_time": number(NINE + 500)},
    }
    found = read(json.dumps({"jobs": [job]}))
    assert found.rows("started_at", "gate_cause", "gpus", "requires") == [
        (None, "user_hold", 16, ["!node=gpu03"])
    ]
    assert (found.facts.latest, found.facts.provides) == (NINE, set())


@pytest.mark.parametrize(
    "write",
    [
        lambda jobs: json.dumps({"meta": {}, "jobs": jobs, "errors": []}, indent=2),
        lambda jobs: json.dumps({"jobs": jobs}),
        lambda jobs: "".join(json.dumps({"jobs": [job]}) for job in jobs),
        lambda jobs: "\n".join(map(json.dumps, jobs)),
        json.dumps,
        lambda jobs: "sacct: error: no such plugin\n" + json.dumps({"jobs": jobs}, indent=2),
    ],
    ids=["indented", "one line", "joined documents", "jq -c", "jq .jobs", "after a warning"],
)
def test_jobs_are_streamed_in_chunks(read, monkeypatch, write):
    monkeypatch.setattr(json_stream, "_CHUNK", 37)
    found = read(write([accounted(job) for job in (1, 2, 3)]))
    assert (found.column("job_id"), found.rejected) == (["1", "2", "3"], [])


def test_a_cut_file_keeps_its_whole_jobs_and_names_the_line(read):
    lines = ['{"jobs": [', f"{json.dumps(accounted(1))},", "7,", json.dumps(accounted(2))[:50]]
    found = read("\n".join(lines))
    assert found.column("job_id") == ["1"]
    assert [line for line, _ in found.rejected] == [3, 4]


def test_half_a_character_in_a_name_does_not_cost_the_file(read):
    assert read(json.dumps({"jobs": [accounted(1, name="é\ud800")]})).column("name") == ["é?"]
