"""Findings about shapes, time limits, overheads and what owners do."""

import pytest
from histories import Chronicle
from support import ROOT

from waitlens.findings import default_thresholds

HOUR, DAY = 3600, 86_400


@pytest.mark.parametrize(("started", "blocked"), [(HOUR + 60, True), (3, False)])
def test_a_small_job_behind_a_wide_one(found, started, blocked):
    history = Chronicle().nodes("a", "b").job("old", 0, 0, HOUR, on=["a"])
    history.job("wide", 1, HOUR, HOUR + 60, on="ab", gpus=16, priority=2)
    history.job("small", 2, started, started + 60, on=["b"], priority=1, time_limit=DAY)
    history.job("tight", 2, started, started + 60, on=["b"], gpus=0, cpus=1, priority=1, time_limit=90)
    found = found(history.export(3 * HOUR))
    assert ("head_of_line_blocking" in found.period()) == blocked
    assert ("loose_time_limits" in found.period(loose_time_limits={"jobs": 1})) == blocked
    assert "loose_time_limits" not in found.job("tight")


def test_the_head_of_the_line_is_named(recorded):
    summary = recorded("slurm-planted").job("5208")["head_of_line_blocking"]["summary"]
    assert summary.endswith("held behind 5206, which wanted 16 GPUs.")


@pytest.mark.parametrize(
    ("held", "wanted", "pattern", "jobs"),
    [
        ({"gpus": 2, "cpus": 16}, 8, "small_jobs_block_large", ["waits"]),
        ({"gpus": 1, "cpus": 60}, 2, "oversized_request", ["a", "b"]),
    ],
)
def test_fragmentation_by_scattered_jobs_or_by_cpus(found, held, wanted, pattern, jobs):
    history = Chronicle().nodes("a", "b").job("waits", 0, HOUR, 2 * HOUR, on=["a"], gpus=wanted, cpus=16)
    for node in "ab":
        history.job(node, 0, 0, HOUR, on=[node], **held)
    period = found(history.export(2 * HOUR)).period()
    assert {name: finding["jobs"] for name, finding in period.items()} == {pattern: jobs}


def test_stale_jobs_are_old_or_hopeless(found):
    history = Chronicle().nodes("a").job("holds", 0, 0, on=["a"])
    history.job("old", 0).job("recent", 9 * DAY).job("hopeless", 9 * DAY, gpus=64)
    found = found(history.export(10 * DAY))
    assert sorted(found.period()["stale_pending"]["jobs"]) == ["hopeless", "old"]
    assert (
        found.job("hopeless")["stale_pending"]["summary"]
        == "It has been pending for 1d, and fits on no nodes."
    )


def test_churn_is_more_than_one_resubmission(found):
    history = Chronicle().nodes("a").job("holds", 0, 0, on=["a"])
    for owner, tries in (("hasty", 4), ("calm", 2)):
        for turn in range(tries):
            history.job(f"{owner}{turn}", turn * 1000, end=turn * 1000 + 900, owner=owner, name="train")
    found = found(history.export(5000))
    finding = found.period()["resubmission_churn"]
    assert (finding["jobs"], finding["gpu_hours"]) == (["hasty1", "hasty2", "hasty3"], 3 * 2)
    assert "resubmission_churn" in found.job("hasty2")
    assert "resubmission_churn" not in found.job("calm1")


def test_slow_preparation_and_release(found):
    history = Chronicle().nodes("a", "b")
    for job, node, seconds in (("slow", "a", 900), ("quick", "b", 20)):
        history.job(job, 0, 0, HOUR, on=[node], release=HOUR + seconds)
        history.say(0, "preparing", job=job, cause="image").say(seconds, "process_started", job=job)
    found = found(history.export(2 * HOUR))
    assert {name: (each["jobs"], each["gpu_hours"]) for name, each in found.period().items()} == {
        "slow_preparation": (["slow"], 2),
        "slow_release": (["slow"], 2),
    }
    assert found.job("quick") == {}


@pytest.mark.parametrize(("late_run", "structural"), [(HOUR, True), (3 * HOUR, False)])
def test_large_jobs_wait_longer_at_the_same_load(found, late_run, structural):
    history = Chronicle().nodes("a", "b")
    for turn in range(80):
        at, (wait, run) = turn * 6 * HOUR, (2 * HOUR, late_run) if turn >= 40 else (60, HOUR)
        history.job(f"large{turn}", at, at + wait, at + wait + run, on=["a"])
        history.job(f"small{turn}", at, at, at + HOUR, on=["b"], gpus=1)
    finding = found(history.export(20 * DAY)).period().get("structural_change")
    assert bool(finding) == structural
    assert not finding or finding["summary"].startswith("The p90 wait of jobs of 8 GPUs or more rose from 1m")


def test_without_nodes_or_rules_nothing_is_guessed(found):
    history = Chronicle().job("waits", 1, 5 * HOUR, 6 * HOUR, priority=1)
    for turn in range(5):
        history.job(f"later{turn}", turn * HOUR, turn * HOUR, (turn + 1) * HOUR, priority=100)
    assert found(history).period() == {}


def test_the_manual_lists_every_pattern_with_its_thresholds():
    rows = {
        line.split("`")[1]: line
        for line in (ROOT / "docs/findings.md").read_text().splitlines()
        if line[:3] == "| `"
    }
    for pattern, thresholds in default_thresholds().items():
        assert all(f"`{name}` {value:.10g}" in rows[pattern] for name, value in thresholds.items()), pattern


@pytest.mark.parametrize("value", [0, 1e9])
def test_any_threshold_that_the_settings_accept_works(recorded, value):
    thresholds = {pattern: dict.fromkeys(keys, value) for pattern, keys in default_thresholds().items()}
    for name in ("slurm-planted", "kueue-planted"):
        assert bool(recorded(name).period(**thresholds)) == (value == 0)
