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
    ("bound", "said"), [("_MOST_JOBS", "too many to look ahead"), ("_MOST_WORK", "too long to follow")]
)
def test_a_forecast_gives_up_on_a_large_backlog_and_says_so(recording, monkeypatch, bound, said):
    monkeypatch.setattr(f"waitlens.replay.forecast.{bound}", 1)
    answer = ask(forecast, recording("slurm-planted"), "5282")
    assert answer["outlook"] == "unknown" and said in answer["summary"]


def test_a_job_that_waits_beside_free_nodes_gets_no_forecast(lens):
    lens.run("ingest", FIXTURES / "cases" / "03-never-started.sacct", "--tz", "UTC")
    assert "something else is holding it" in ask(forecast, lens, "303")["summary"]
