import json

import pytest
from support import FIXTURES

from waitlens.explain.replay.document import forecast_document, what_if_document
from waitlens.pipeline.opening import open_store
from waitlens.replay.forecast import look_ahead
from waitlens.replay.what_if import try_changes


def what_if(store, job_no):
    return what_if_document(try_changes(store, job_no))


def forecast(store, job_no):
    return forecast_document(look_ahead(store, job_no), store.zone)


def ask(question, lens, job_id):
    store = open_store(lens.db)
    [(job_no,)] = store.rows("select job_no from internal.jobs where job_id = $id", id=job_id)
    return question(store, job_no)


@pytest.mark.parametrize(
    ("job_id", "best"),
    [
        ("5207", "Accept any GPU model"),
        ("5226", "Drop its constraint nvme"),
        ("5229", "Split it into 2 nodes of 4 GPUs"),
        ("5252", "Ask for 4 CPUs, not 24 CPUs, on each node"),
        ("5270", "Ask for 40 GiB of memory, not 96 GiB of memory, on each node"),
        ("5208", "Ask for a time limit of 1m, not 20m"),
        ("5239", "Ask for a time limit of 1m, not 10m"),
        ("5215", "Ask for a time limit of 1h, not 4h"),
        ("5224", "Lend out reservation r1041"),
        ("5236", "Lift the limit of QOS tier2"),
        ("5237", "Lift the limit of account speech"),
        ("5259", "Bring back gpu06"),
        ("5272", "Keep queue pod1 open"),
        ("5276", "Release nodes as soon as a job ends"),
        ("5212", "Give preempted jobs no grace time"),
        ("5241", "Give it top priority"),
        ("5206", "Ask for 8 GPUs, not 16, and run for longer"),
        ("5230", "Protect it from preemption"),
        ("5278", "Let QOS gold preempt copper"),
        ("5222", None),
    ],
)
def test_the_top_what_if_answers_the_planted_cause(recording, job_id, best):
    answer = ask(what_if, recording("slurm-planted"), job_id)
    assert answer["trusted"]
    assert next((trial["title"] for trial in answer["helps"]), None) == best


def test_priority_does_not_cure_fragmentation(recording):
    answer = ask(what_if, recording("slurm-planted"), "5229")
    assert "priority" in [trial["change"] for trial in answer["no_help"]]
    assert answer["helps"][0]["saved"] == pytest.approx(88, abs=2)


def test_it_names_whom_a_change_would_delay(recording):
    [trial] = ask(what_if, recording("slurm-planted"), "5265")["helps"]
    assert [each["job"] for each in trial["delayed"]] == ["5267"]


def test_a_victim_is_delayed_and_a_job_that_waits_either_way_is_not(recording):
    [trial] = ask(what_if, recording("slurm-planted"), "5278")["helps"]
    assert [each["job"] for each in trial["delayed"]] == ["5275"]
    [trial] = ask(what_if, recording("kueue-planted"), "speech/s2s-train-30")["helps"]
    assert trial["delayed"] == []


def test_lent_quota_is_best_reclaimed(recording):
    answer = ask(what_if, recording("kueue-planted"), "nlp/mt-finetune-24")
    assert answer["helps"][0]["title"] == "Let queue nlp-main reclaim what it lent"
    assert answer["helps"][0]["delayed_count"] == 1


def test_a_job_that_hardly_queued_is_not_replayed(recording):
    answer = ask(what_if, recording("slurm-planted"), "5200")
    assert answer["helps"] == answer["no_help"] == []


def test_a_wait_through_too_many_arrivals_is_not_replayed_and_says_so(recording, monkeypatch):
    monkeypatch.setattr("waitlens.replay.what_if._MOST_ARRIVALS", 1)
    out = recording("slurm-planted").run("diagnose", "5229", "--what-if")
    assert "too many to replay for every change" in " ".join(out.split())


def test_in_a_queue_too_deep_for_every_change_only_priority_is_tried(recording, monkeypatch):
    monkeypatch.setattr("waitlens.replay.what_if._WORK_OF_ALL", 1)
    lens = recording("slurm-busy")
    told = lens.json("diagnose", "41263", "--what-if")["what_if"]
    assert [each["change"] for each in told["helps"]] == ["priority"]
    assert "changes were not tried, since replaying them would take too long" in " ".join(
        lens.run("diagnose", "41263", "--what-if").split()
    )


def test_a_pending_job_probably_starts_by_its_blockers_time_limit(recording):
    answer = ask(forecast, recording("slurm-planted"), "5282")
    assert answer["summary"].startswith("Probably starts by 2026-12-25 06:21")


@pytest.mark.parametrize(
    ("job_id", "summary"),
    [
        (
            "bio/fold-xl-02",
            "Will never start as submitted: it would not fit on its nodes even if they were empty.",
        ),
        ("search/rerank-xl-25", "No forecast: the jobs in its way have no known end."),
    ],
)
def test_a_forecast_says_when_there_is_no_start_to_give(recording, job_id, summary):
    assert ask(forecast, recording("kueue-planted"), job_id)["summary"] == summary


@pytest.mark.parametrize(
    ("bound", "said"), [("_MOST_JOBS", "too many to look ahead"), ("_MOST_WORK", "too far off to follow")]
)
def test_a_forecast_gives_up_on_a_large_backlog_and_says_so(recording, monkeypatch, bound, said):
    monkeypatch.setattr(f"waitlens.replay.forecast.{bound}", 1)
    answer = ask(forecast, recording("slurm-planted"), "5282")
    assert answer["outlook"] == "unknown" and said in answer["summary"]


def test_a_job_that_waits_beside_free_nodes_gets_no_forecast(lens):
    lens.run("ingest", FIXTURES / "cases" / "03-never-started.sacct", "--tz", "UTC")
    assert "something else is holding it" in ask(forecast, lens, "303")["summary"]


@pytest.mark.parametrize(
    ("name", "job_id", "best"),
    [
        ("slurm-site-a", "730132", "Provide more of the licence ansys"),
        ("slurm-site-a", "730125", "Share its nodes with other jobs"),
        ("slurm-site-a", "730178", "Let the exclusive jobs in its way share their nodes"),
        ("slurm-site-a", "730224", "Let the jobs of queue whole share nodes"),
        ("slurm-site-a", "730123", "Drop its placement rule --switches=1"),
        ("slurm-site-a", "730206", None),  # it asked for 2 CPUs, and its memory made that 41
        ("slurm-site-b", "88245", "Ask for a time limit of 1m, not 20m"),
        ("slurm-site-b", "88220", "Ask for a time limit of 1m, not 4h"),
        ("slurm-site-b", "88251", "Give preempted jobs no grace time"),
        ("slurm-site-b", "88277", "Let backfill try every waiting job"),
    ],
)
def test_the_top_what_if_answers_a_sites_mechanism(recording, name, job_id, best):
    answer = ask(what_if, recording(name), job_id)
    assert answer["trusted"]
    assert next((trial["title"] for trial in answer["helps"]), None) == best


def test_a_replay_that_misses_the_wait_rules_nothing_out(recording):
    answer = ask(what_if, recording("slurm-site-a"), "730153")  # --contiguous, in a script
    assert (answer["trusted"], answer["helps"], answer["no_help"]) == (False, [], [])
    assert answer["summary"].startswith("The replay misses this wait")


def test_a_forecast_waits_for_a_budget(recording):
    assert ask(forecast, recording("slurm-site-b"), "88255")["summary"].startswith(
        "Probably starts by 2026-12-25 17:23"
    )


NOON = 1_772_452_800


def pending_behind(lens, tmp_path, *events, **asked):
    """A job that has waited for ten minutes, and one that took the only node an hour before."""
    events = [
        {"event": "node", "node": "n1", "gpus": 8},
        {"time": NOON - 4200, "event": "submitted", "job": "holder", "gpus": 8, **asked},
        {"time": NOON - 4200, "event": "allocated", "job": "holder", "node_names": ["n1"]},
        {"time": NOON - 600, "event": "submitted", "job": "waits", "gpus": 8, "time_limit": 600},
        *events,
        {"time": NOON, "event": "export", "since": NOON - 4200},
    ]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    lens.run("ingest", tmp_path / "events.jsonl", "--tz", "UTC")
    return ask(forecast, lens, "waits")["summary"]


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        (7200, "Probably starts by 2026-03-02 12:50"),
        (600, "No forecast: the jobs in its way have no known end."),
    ],
)
def test_a_blocker_that_is_past_its_time_limit_has_no_end(lens, tmp_path, limit, said):
    assert pending_behind(lens, tmp_path, time_limit=limit).startswith(said)


@pytest.mark.parametrize(
    ("event", "said"),
    [
        ({"event": "held"}, "its owner holds it"),
        ({"event": "blocked", "cause": "policy"}, "a rule or an administrator"),
    ],
)
def test_a_held_job_gets_no_start(lens, tmp_path, event, said):
    held = {"time": NOON - 300, "job": "waits", **event}
    assert pending_behind(lens, tmp_path, held, time_limit=7200).startswith(f"Cannot start yet: {said}")
