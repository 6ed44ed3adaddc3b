"""What a replay may recommend, and what it may infer."""

import json

import pytest

from waitlens import api

HOUR, MONDAY = 3_600, 1_772_409_600


@pytest.fixture
def history(lens, tmp_path):
    def load(*jobs):
        """Each job is a name, its submission, start and end in hours, and what it asks for of one node."""
        events = [{"event": "node", "node": "n1", "gpus": 8}]
        for name, *hours, asked in jobs:
            submitted, started, ended = (MONDAY + round(HOUR * at) for at in hours)
            events += [
                {
                    "time": submitted,
                    "event": "submitted",
                    "job": name,
                    "gpus": 8,
                    "time_limit": ended - started,
                }
                | asked,
                {"time": started, "event": "allocated", "job": name, "node_names": ["n1"]},
                {"time": ended, "event": "ended", "job": name, "state": "completed"},
            ]
        (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
        lens.run("ingest", tmp_path / "events.jsonl", "--tz", "UTC")
        return lens

    return load


LONG_THEN_URGENT = [
    ("long", 0, 0, 10, {"priority": 1}),
    ("urgent", 5, 10, 11, {"priority": 9, "qos": "high"}),
]


@pytest.mark.parametrize(
    ("changes", "cost", "said"),
    [
        ({"preemption": "priority"}, "lost_work", "lost to preemption rises from 0 to 40 GPU-hours"),
        (
            {"preemption": "priority", "preempt_mode": "cancel"},
            "unfinished",
            "1 job would start and never finish",
        ),
        ({"class.x.jobs": "long", "class.x.drop": True}, "unstarted", "1 job which would no longer start"),
        (
            {"class.x.all": True, "class.x.shrink": 0.5},
            "slower",
            "longer from submission to end: 11h on average",
        ),
    ],
)
def test_shorter_waits_that_cost_jobs_or_work_are_not_better(history, changes, cost, said):
    with api.connect(history(*LONG_THEN_URGENT).db) as store:
        [scenario] = store.replay(changes, draws=1)["scenarios"]
    assert scenario["gain_hours"]["value"] > 0
    assert (scenario["verdict"], scenario["costs"][0]) == ("mixed", cost)
    assert said in scenario["summary"]


def test_an_equal_mean_says_how_many_gain_and_lose_and_in_which_lane(history):
    lens = history(("a", 0, 0, 1, {}), ("b", 0.1, 1, 2, {}), ("c", 0.2, 2, 3, {"qos": "high"}))
    words = ("--set", "lane.top.qos=high", "--set", "lane.top.level=1", "--draws", 1)
    [scenario] = lens.json("replay", *words)["scenarios"]
    assert scenario["summary"] == "The mean wait stays at 54m. It is shorter for 1 job and longer for 1 job."
    assert "lane top (mean from 1h 48m to 48m)" in scenario["winners"]


def test_a_poor_baseline_picks_no_scenario(history):
    lens = history(("a", 0, 9, 10, {}), ("b", 0, 30, 31, {}))
    assert "too far from history to choose" in lens.run("replay", "--sweep", "add_nodes=1,2", "--draws", 1)


def days_with_maintenance():
    """Each morning four jobs wait for five hours on an idle node, and then run."""
    for day in range(50):
        yield f"night{day}", 24 * day, 24 * day, 24 * day + 1, {}
        yield from ((f"j{day}.{n}", 24 * day + 1, 24 * day + 6, 24 * day + 24, {"gpus": 2}) for n in range(4))


def test_downtime_is_inferred_listed_and_tested_on_later_jobs(history):
    lens = history(*days_with_maintenance())
    plain, calibrated = (lens.json("replay", "--draws", 1, *flag) for flag in (["--no-calibrate"], []))
    assert (plain["fidelity"]["grade"], plain["inferred"]) == ("poor", [])
    assert calibrated["inferred"] == [
        "Times in which nothing ran while jobs waited count as downtime: 50, of 10d 10h in all."
    ]
    assert (
        calibrated["fidelity"]["held_out"]["jobs"],
        calibrated["fidelity"]["held_out"]["error_per_job"],
    ) == (84, 0)


def test_a_limit_per_person_is_inferred(history):
    asked = {"gpus": 1, "owner": "ann"}
    jobs = [
        (f"j{day}.{n}", 3 * day, 3 * day + n // 2, 3 * day + n // 2 + 1, asked)
        for day in range(10)
        for n in range(4)
    ]
    report = history(*jobs).json("replay", "--calibrate", "--draws", 1)
    assert (report["inferred"], report["fidelity"]["error_per_job"]) == (
        ["One person runs at most 2 jobs at once."],
        0,
    )


def test_one_late_start_is_never_made_a_fact(history):
    lens = history(("a", 0, 0, 1, {}), ("b", 2, 50, 51, {}), ("c", 52, 52, 53, {}))
    assert lens.json("replay", "--calibrate", "--draws", 1)["inferred"] == []


def test_nodes_are_used_although_the_jobs_name_none(lens, tmp_path):
    rows = ["a,5,1,00:00,00:00,10:00", "b,5,1,00:00,00:00,10:00", "c,6,1,01:00,10:00,11:00"]
    lines = [
        ",".join(f"2026-03-02 {cell}:00" if ":" in cell else cell for cell in row.split(",")) for row in rows
    ]
    (tmp_path / "jobs.csv").write_text(
        "\n".join(["job_id,gpus,nodes,submit_time,start_time,end_time", *lines])
    )
    (tmp_path / "nodes.csv").write_text("name,gpus,rack\nn1,8,A\nn2,8,B\n")
    lens.run("ingest", tmp_path / "jobs.csv", tmp_path / "nodes.csv", "--tz", "UTC")
    assert lens.json("replay", "--draws", 1)["baseline"]["wait"]["max"] == 9 * HOUR
