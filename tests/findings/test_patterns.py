"""The six patterns of single jobs. Each history has the pattern on one node, and its near miss on another."""

import pytest
from histories import Chronicle
from support import FIXTURES, truth

HOUR = 3600


def two_queues():
    return Chronicle().nodes("a", queues=["a"]).nodes("b", queues=["b"])


@pytest.mark.parametrize("name", ["slurm-planted", "kueue-planted", "volcano-planted"])
def test_planted_patterns_are_found_and_normal_jobs_have_none(recorded, name):
    found = recorded(name)
    period = found.period()
    for case in truth(name)["cases"]:
        if case["cause"] is None:
            assert found.job(case["job"]) == {}
        for pattern in case["patterns"]:
            assert pattern in found.job(case["job"])
            assert case["job"] in period[pattern]["jobs"]


@pytest.mark.parametrize("run", [20, 20 * HOUR])
def test_starvation_is_being_passed_and_not_a_long_wait_in_line(found, run):
    history = two_queues()
    for turn in range(5):
        span = (turn * run, (turn + 1) * run)
        history.job(f"later{turn}", max(span[0] - 5, 0), *span, on=["a"], queue="a", priority=2)
        history.job(f"earlier{turn}", 0, *span, on=["b"], queue="b")
    for queue in "ab":
        history.job(f"waits-{queue}", 1, 5 * run, 6 * run, on=[queue], queue=queue, priority=1)
    found = found(history.export(6 * run))

    finding = found.period()["starvation"]
    assert finding["jobs"] == ["waits-a"]
    assert finding["gpu_hours"] == pytest.approx(8 * (5 * run - 1) / HOUR, abs=1e-3)
    assert "while 4 jobs that came after it" in found.job("waits-a")["starvation"]["summary"]
    assert "starvation" not in found.job("waits-b")
    assert "starvation" not in found.period(starvation={"overtakers": 5})


def test_forty_seconds_are_no_starvation(lens):
    lens.run("ingest", FIXTURES / "design" / "short-wait.jsonl", "--tz", "UTC")
    assert lens.json("diagnose", "big")["findings"] == lens.json("review", "--no-replay")["findings"] == []


@pytest.mark.parametrize(
    ("run", "filler_ends", "starved"), [(HOUR, 300, True), (24 * HOUR, 300, False), (HOUR, None, False)]
)
def test_no_job_starves_that_runs_far_longer_or_could_never_have_had_the_room(
    found, run, filler_ends, starved
):
    history = Chronicle().nodes("a", "b").job("filler", 0, 0, filler_ends, on=["b"])
    for turn in range(5):
        history.job(
            f"later{turn}", max(100 * turn - 5, 0), 100 * turn, 100 * turn + 100, on=["a"], priority=2
        )
    history.job("wide", 1, *((500, 500 + run) if filler_ends else ()), on="ab", gpus=16, priority=1)
    found = found(history.export(500 + run if filler_ends else 500))
    assert ("starvation" in found.period(starvation={"later_share": 0.5})) == starved


def test_starvation_says_how_many_waits_did_not_end_in_a_start(found):
    history = Chronicle().nodes("a")
    for turn in range(5):
        history.job(
            f"later{turn}", max(turn * HOUR - 5, 0), turn * HOUR, (turn + 1) * HOUR, on=["a"], priority=2
        )
    history.job("waits", 1, priority=1)
    summary = found(history.export(5 * HOUR)).period()["starvation"]["summary"]
    assert summary.endswith("For 1 job, that wait did not end in a start.")


def test_the_longest_of_a_finding_may_be_a_job_too_cheap_to_be_listed(found):
    history = Chronicle().nodes("a")
    for turn in range(60):
        at, gpus, release = turn * HOUR, *((8, 100) if turn else (1, 300))
        history.job(f"job{turn}", at, at, at + 600, on=["a"], gpus=gpus, release=at + 600 + release)
    finding = found(history.export(60 * HOUR)).period()["slow_release"]
    assert finding["summary"] == "60 jobs kept GPUs for up to 5m after ending."
    assert "job0" not in finding["jobs"]


def test_backfilling_beside_an_older_job_is_not_starvation(found):
    history = (
        Chronicle().nodes("a", "b").job("old", 0, 0, 400, on=["a"]).job("wide", 1, 400, 500, on="ab", gpus=16)
    )
    for turn in range(4):
        history.job(f"filler{turn}", 2 + 99 * turn, 2 + 99 * turn, 100 + 99 * turn, on=["b"])
    assert "starvation" not in found(history.export(500)).period()


def test_inversion_needs_a_much_lower_holder(found):
    history = two_queues()
    for queue, priority, qos in (("a", 10, "low"), ("b", 90, "usual")):
        history.job(f"holds-{queue}", 0, 0, HOUR, on=[queue], queue=queue, priority=priority, qos=qos)
        history.job(f"waits-{queue}", 0, HOUR, 2 * HOUR, on=[queue], queue=queue, priority=100, qos="high")
    finding = found(history.export(2 * HOUR)).period()["priority_inversion"]
    assert (finding["jobs"], finding["gpu_hours"]) == (["waits-a"], 8)
    assert finding["advice"] == "Let jobs of class high preempt those of class low."


def test_one_preemption_is_no_loop_and_checkpoints_limit_the_loss(found):
    history = two_queues()
    for queue, times in (("a", 3), ("b", 1)):
        history.job(queue, 0, queue=queue, checkpoint_seconds=900)
        for turn in range(times):
            history.say(turn * 2000, "allocated", job=queue, node_names=[queue])
            history.say(turn * 2000 + 1350, "ended", job=queue, state="preempted")
            history.say(turn * 2000 + 1350, "requeued", job=queue)
    finding = found(history.export(6000)).period()["preemption_loop"]
    assert (finding["jobs"], finding["gpu_hours"]) == (["a"], 3 * 8 * 450 / HOUR)


def test_maintenance_is_no_idle_reservation(found):
    history = two_queues()
    for node, kept in (("a", {"tenants": ["vip"]}), ("b", {"maintenance": True})):
        history.say(-10, "reservation", reservation=node, node_names=[node], starts_at=0, until=HOUR, **kept)
        history.job(f"waits-{node}", 0, HOUR, 2 * HOUR, on=[node], queue=node)
    finding = found(history.export(2 * HOUR)).period()["idle_reservation"]
    assert (finding["jobs"], finding["gpu_hours"]) == (["waits-a"], 8)


def test_a_reservation_that_its_owner_fills_is_not_idle(found):
    history = Chronicle().nodes("a", "b")
    history.say(
        -10, "reservation", reservation="r", node_names=["a", "b"], starts_at=0, until=HOUR, tenants=["vip"]
    )
    history.job("user", 0, 0, HOUR, on="ab", gpus=12, tenant="vip", reservation="r")
    found = found(history.job("waits", 0, HOUR, 2 * HOUR, on=["a"], gpus=2).export(2 * HOUR))
    assert found.store.rows("select cause from jobs where job_id = 'waits'") == [("reservation",)]
    assert "idle_reservation" not in found.period()


@pytest.mark.parametrize(("holder", "owed"), [("y", ["waits"]), ("x", None)])
def test_only_a_job_within_its_own_share_is_owed_it(found, holder, owed):
    history = Chronicle().nodes("a", "b", "c")
    for team in "xy":
        history.say(None, "rule", rule=team, queues=[team], resource="gpus", amount=8, cohort="lab")
    history.job("holds", 0, 0, HOUR, on="ab", gpus=16, queue=holder)
    history.job("waits", 0, HOUR, 2 * HOUR, on=["a"], queue="x")
    finding = found(history.export(2 * HOUR)).period().get("borrowing_not_returned")
    assert (finding and finding["jobs"]) == owed


def test_a_gang_is_partial_only_if_members_wait_for_each_other(found):
    history = Chronicle().nodes("a", "b", "c", "d")
    for job, nodes, first in (("slow", "ab", 0), ("quick", "cd", HOUR - 2)):
        history.job(job, 0, nodes=2, gpus=16)
        history.say(first, "bound", job=job, node=nodes[0], gpus=8)
        history.say(HOUR, "bound", job=job, node=nodes[1], gpus=8).say(HOUR, "allocated", job=job)
    finding = found(history.export(2 * HOUR)).period()["partial_gang"]
    assert (finding["jobs"], finding["gpu_hours"]) == (["slow"], 8)
