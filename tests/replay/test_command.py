import csv
import json
import re
import tomllib
from statistics import mean

import pytest
from browser import opened

from waitlens.replay import runner
from waitlens.replay.policy_file import KEYS

QUICK = ("--draws", 2)


def waits(lens, tmp_path, *args):
    lens.run("replay", "--jobs-out", tmp_path / "jobs.csv", *args)
    with (tmp_path / "jobs.csv").open() as file:
        return {row.pop("job_id"): row for row in csv.DictReader(file)}


def error(jobs, column="baseline_wait"):
    return mean(
        abs(float(row[column]) - float(row["recorded_wait"])) for row in jobs.values() if row["recorded_wait"]
    )


@pytest.mark.parametrize(
    ("name", "most"), [("slurm-planted", 2), ("kueue-planted", 8), ("volcano-planted", 3)]
)
def test_the_baselines_of_the_planted_recordings_start_their_jobs_on_time(recording, tmp_path, name, most):
    assert error(waits(recording(name), tmp_path, "--draws", 1)) <= most


def test_the_match_with_history_says_which_jobs_it_cannot_count(recording):
    summary = recording("volcano-planted").json("replay", "--draws", 1)["fidelity"]["summary"]
    assert re.search(r"leaves out \d jobs? which only the replay starts", summary)


def test_turning_backfill_off_costs_what_it_cost_the_real_twin(recording):
    report = recording("slurm-busy").json("replay", "--set", "backfill=none", "--draws", 5)
    [scenario] = report["scenarios"]
    assert report["fidelity"]["grade"] == "good"
    assert scenario["verdict"] == "worse"
    assert 0.6 * 259 < scenario["wait"]["mean"] < 1.25 * 259
    assert (
        scenario["gain_hours"]["low"] <= scenario["gain_hours"]["value"] <= scenario["gain_hours"]["high"] < 0
    )
    assert scenario["utilisation"] < report["baseline"]["utilisation"]
    assert scenario["losers"][0].startswith("priority low")


def test_a_sweep_compares_each_value_and_names_who_loses(recording):
    out = recording("slurm-busy").run("replay", "--sweep", "quota.eval.gpus=8,16", *QUICK)
    assert re.search(r"^8 .* worse", out, re.M) and re.search(r"^16 .* same", out, re.M)
    assert "quota.eval.gpus=8: tenant eval (mean" in out
    assert max(map(len, out.splitlines())) <= 80


def test_the_printed_policy_is_the_baseline_and_can_be_edited(recording, tmp_path):
    lens = recording("slurm-planted")
    text = lens.run("replay", "--show-policy")
    assert "# Not modelled: JobSubmitPlugins=lua" in text
    assert tomllib.loads(text)["qos"]["gold"]["preempts"] == ["bronze", "iron"]
    (tmp_path / "same.toml").write_text(text)
    (tmp_path / "calm.toml").write_text(text.replace('preemption = "qos"', 'preemption = "none"'), "utf-16")
    report = lens.json(
        "replay", "--policy", tmp_path / "same.toml", "--policy", tmp_path / "calm.toml", *QUICK
    )
    same, calm = report["scenarios"]
    assert (same["name"], same["changes"], same["verdict"]) == ("same", {}, "same")
    assert (calm["changes"], report["baseline"]["preemptions"], calm["preemptions"]) == (
        {"preemption": "none"},
        4,
        0,
    )


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("backfil=easy", "Did you mean backfill?"),
        ("backfill=eazy", "Did you mean easy?"),
        ("quota.nlp.gpu=4", "Did you mean quota.nlp.gpus?"),
        ("quota.speach.gpus=4", "Did you mean speech?"),
        ("queue.pod11.tier=2", "Did you mean pod1?"),
        ("qos.gold.preempts=iron,bronce", "Did you mean bronze?"),
        ("quota.nlp.gpus=-1", "must be at least 0"),
        ("grace=soon", "a duration such as 90s"),
        ("grace=nan", "a duration such as 90s"),
        ("backfill", "takes KEY=VALUE"),
    ],
)
def test_a_wrong_key_or_value_is_refused_with_the_nearest_right_one(recording, setting, said):
    result = recording("slurm-planted").attempt("replay", "--set", setting)
    assert (result.code, result.out) == (2, "")
    assert said in " ".join(result.err.split())


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("order = fifo", "line 1"),
        ("[weight]\nages = 1", "line 2: There is no key weight.ages. Did you mean weight.age?"),
        ("qos.gold.preempts = [\n'iron',\n]\ngrace = 'soon'\norder = 'fifo'\n", "line 4: grace=soon"),
    ],
)
def test_a_wrong_policy_file_is_named(recording, tmp_path, text, said):
    (tmp_path / "p.toml").write_text(text)
    result = recording("slurm-planted").attempt("replay", "--policy", tmp_path / "p.toml")
    assert result.code == 1
    assert "p.toml" in result.err and said in result.err


def test_preemption_can_be_tried_where_it_was_off_and_takes_the_grace_given(recording):
    sweep = ("--set", "preemption=priority", "--sweep", "grace=0,1h", "--draws", 1)
    prompt, patient = recording("slurm-busy").json("replay", *sweep)["scenarios"]
    assert prompt["preemptions"] > 0 and prompt["lost_hours"] > 0
    assert patient["lost_hours"] == 0


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("grace=60", "grace has no effect without a rule that preempts"),
        ("topology.wait=1m", "topology.wait has no effect without placement=topology"),
        ("half_life=1h", "half_life has no effect without order=recorded and a weight.fair_share"),
        ("preemption=qos", "no QOS preempts another"),
        ("preemption=tier", "every job is in one tier"),
        ("ageing.after=4h", "No job waits the 4h of ageing.after"),
        ("backfill=conservative", "The scenario's rules are the recorded ones"),
    ],
)
def test_a_change_that_does_nothing_says_why(recording, setting, said):
    assert said in " ".join(recording("slurm-busy").run("replay", "--set", setting, "--draws", 1).split())


def test_the_waits_of_jobs_never_replace_the_store(recording):
    lens = recording("slurm-planted")
    assert "is a DuckDB file" in lens.attempt("replay", "--jobs-out", lens.db, "--draws", 1).err


@pytest.mark.parametrize("typed", ["low, iron", '["low", "iron"]'])
def test_a_list_may_be_typed_plainly_or_as_in_a_file(typed):
    assert KEYS["qos.*.preempts"].parse(typed) == ("low", "iron")


def test_no_key_is_a_prefix_of_another():
    assert not [name for name in KEYS for other in KEYS if other.startswith(name + ".")]


def test_a_new_quota_counts_the_jobs_that_it_shuts_out(recording):
    [scenario] = recording("slurm-planted").json("replay", "--set", "quota.pod4.gpus=2", *QUICK)["scenarios"]
    assert scenario["no_longer_start"] > 0
    assert "would no longer start" in scenario["summary"]
    assert {"job": "5206", "reason": "queue pod4 allows 2 GPUs"} in scenario["never"]


def test_a_period_begins_from_the_recorded_state(recording, tmp_path):
    lens = recording("slurm-planted")
    [[submitted]] = lens.rows("select submitted_at from jobs where job_id = '5229'")
    jobs = waits(lens, tmp_path, "--from", submitted, "--draws", 1)
    assert "5200" not in jobs
    assert (
        jobs["5229"].items() >= {"recorded_wait": "88", "baseline_wait": "88", "scenario_wait": "88"}.items()
    )
    assert "no job submitted in that period" in lens.attempt("replay", "--to", "2001-01-01").err


def test_results_depend_on_the_seed_and_not_on_the_workers(recording, monkeypatch):
    lens = recording("slurm-busy")
    alone = lens.json("replay", *QUICK)
    assert lens.json("replay", "--seed", 1, *QUICK)["baseline"] != alone["baseline"]
    monkeypatch.setattr(runner, "_LEAST_SHARED", 0)
    assert lens.json("replay", *QUICK) == alone


def test_a_table_of_run_times_replays_on_a_pool_of_the_size_given(lens, tmp_path):
    table = tmp_path / "table.csv"
    rows = ["job_id,submit_time,duration,gpus", "=a,2026-01-05 10:00:00,100,8", "b,2026-01-05 10:00:10,100,8"]
    table.write_text("\n".join(rows) + "\n")
    lens.run("ingest", table, "--tz", "UTC")
    report = lens.json("replay")
    assert report["fidelity"]["grade"] == "unknown"
    assert "one pool of 16 GPUs" in report["assumptions"][0]
    jobs = waits(lens, tmp_path, "--set", "pool.gpus=8", "--draws", 1)
    assert list(jobs) == ["'=a", "b"]
    assert jobs["b"].items() >= {"recorded_wait": "", "baseline_wait": "90", "scenario_wait": "90"}.items()


def test_a_poor_baseline_is_said_plainly_and_the_page_keeps_names_as_text(lens, tmp_path):
    tenant = "<b>x</b></script>"
    events = [{"event": "node", "node": "n1", "gpus": 8}]
    for name, who in (("a", tenant), ("b", "other")):
        events += [
            {"time": "2026-01-05T10:00:00Z", "event": "submitted", "job": name, "gpus": 2, "tenant": who},
            {"time": "2026-01-05T12:00:00Z", "event": "allocated", "job": name, "node_names": ["n1"]},
            {"time": "2026-01-05T13:00:00Z", "event": "ended", "job": name, "state": "completed"},
        ]
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    lens.run("ingest", tmp_path / "events.jsonl")
    out = lens.run("replay", "--set", "pool.gpus=2", "--html", tmp_path / "replay.html")
    assert "Warning: The baseline matches history poorly" in out
    with opened(tmp_path / "replay.html") as page:
        assert "poorly" in page.inner_text(".warning")
        assert f"tenant {tenant}" in page.inner_text("main")
        assert page.locator(".plot").count() >= 2
