"""Findings about shapes, time limits, overheads and what owners do."""

import pytest
from histories import Chronicle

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


@pytest.mark.parametrize(("run", "limit"), [(2 * HOUR, DAY), (30, 60)])
def test_a_time_limit_is_not_blamed_if_the_job_was_too_long_or_its_limit_short_enough(found, run, limit):
    history = Chronicle().nodes("a", "b").job("old", 0, 0, HOUR, on=["a"])
    history.job("wide", 1, HOUR, HOUR + 60, on="ab", gpus=16, priority=2)
    history.job("small", 2, HOUR + 60, HOUR + 60 + run, on=["b"], priority=1, time_limit=limit)
    assert found(history.export(4 * HOUR)).period(loose_time_limits={"jobs": 1, "used_share": 0.5}) == {}


def test_exclusive_jobs_are_not_said_to_ask_for_too_many_cpus(found):
    history = Chronicle().nodes("a", "b").job("waits", 1, HOUR, 2 * HOUR, on=["a"], gpus=1)
    for node in "ab":
        history.job(node, 0, 0, HOUR, on=[node], gpus=1, cpus=64, exclusive=True)
    [(pattern, finding)] = found(history.export(2 * HOUR)).period().items()
    assert (pattern, finding["gpu_hours"]) == ("whole_nodes", 14)
    assert finding["evidence"][0] == "Job a asked for 1 GPU, and kept 8 GPUs from others for 1h."


def test_approvals_get_a_finding_and_a_table(lens, found):
    history = Chronicle().nodes("a")
    for turn in range(5):
        at = turn * DAY
        history.job(f"job{turn}", at, at + HOUR, at + 2 * HOUR, on=["a"])
        history.say(at, "approval_requested", job=f"job{turn}").say(
            at + HOUR, "approved", job=f"job{turn}", actor="li"
        )
    assert found(history.export(5 * DAY)).period()["slow_approval"]["gpu_hours"] == 40
    [row] = lens.json("review", "--no-replay")["approvals"]
    assert (row["approver"], row["jobs"], row["median_seconds"]) == ("li", 5, HOUR)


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
        == "Job hopeless has been pending for 1d, and fits on no nodes."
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
    assert not finding or finding["summary"].startswith(
        "The p90 queued time of jobs of 8 GPUs or more rose from 1m"
    )


def test_without_nodes_or_rules_nothing_is_guessed(found):
    history = Chronicle().job("waits", 1, 5 * HOUR, 6 * HOUR, priority=1)
    for turn in range(5):
        history.job(f"later{turn}", turn * HOUR, turn * HOUR, (turn + 1) * HOUR, priority=100)
    assert found(history).period() == {}


@pytest.mark.parametrize("value", [0, 1e9])
def test_any_threshold_that_the_settings_accept_works(recorded, value):
    thresholds = {pattern: dict.fromkeys(keys, value) for pattern, keys in default_thresholds().items()}
    for name in ("slurm-planted", "kueue-planted"):
        assert bool(recorded(name).period(**thresholds)) == (value == 0)


def test_measured_idle_gpus_are_found_with_those_who_waited_for_them(lens, found, tmp_path):
    history = Chronicle().nodes("a").job("waits", 1, 2 * HOUR, 3 * HOUR, on=["a"], tenant="cv")
    history.job("notebook", 0, 0, 2 * HOUR, on=["a"], gpus=4).job("trains", 0, 0, 2 * HOUR, on=["a"], gpus=4)
    assert "idle_allocation" not in found(history.export(3 * HOUR)).period()
    (tmp_path / "usage.csv").write_text("job_id,gpu_util\nnotebook,2\ntrains,90\n")
    lens.run("ingest", tmp_path / "usage.csv")
    [finding] = lens.json("review", "--no-replay")["findings"]
    assert (finding["pattern"], finding["jobs"], finding["gpu_hours"]) == ("idle_allocation", ["notebook"], 8)
    assert finding["evidence"][1] == "Those who waited most were of cv (1 job)."
