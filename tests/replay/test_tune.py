from event_log import HOUR, EventLog
from support import FIXTURES

from waitlens.ingest.spellings import TUNINGS


def test_backfill_is_turned_on_where_really_doing_so_helped(recording):
    """The same submissions waited 259 s without it, and 43 to 58 s in two runs with it."""
    twin = recording("slurm-busy-twin")
    found = twin.json("tune")
    best = found["options"][0]
    assert best["apply"].startswith("SchedulerType=sched/backfill\n")
    assert best["undo"].startswith("SchedulerType=sched/builtin")
    assert 20 <= best["wait"]["mean"] <= 90
    assert found["searched"]["to"] <= found["confirmed_on"]["from"]
    assert best["unseen"]["wait"]["mean"] < best["unseen"]["baseline"]["mean"] / 2


def test_a_gain_that_later_jobs_do_not_bear_out_is_no_option(tmp_path):
    log = EventLog(nodes=["n1"])
    log.add("setting", key="backfill", to="none")
    for hour in range(15):  # in the first ten hours a short job stands behind a long one; then all are alike
        first = 3000 if hour < 10 else 100
        at = hour * HOUR
        log.job(f"a{hour}", at, at, at + 100, gpus=8, time_limit=100)
        log.job(f"b{hour}", at + 1, at + 100, at + 100 + first, gpus=8, time_limit=first)
        log.job(f"c{hour}", at + 2, at + 100 + first, at + 200 + first, gpus=8, time_limit=100)
    lens = log.load(tmp_path, until=16 * HOUR)
    found = lens.json("tune")
    assert found["options"] == []
    assert {"order": "sjf"} in [option["changes"] for option in found["unconfirmed"]]
    assert "Nothing beats today's rules" in lens.run("tune")


def test_settings_that_no_source_gives_are_not_tuned(lens):
    lens.run("ingest", FIXTURES / "slurm-busy-twin" / "logs" / "sacct.txt.gz", "--tz", "UTC")
    found = lens.json("tune", "--goal", "p90")
    assert (found["obstacle"], found["options"]) == ("no_settings", [])


def test_a_cluster_queue_is_patched_by_name():
    assert TUNINGS["kubernetes"].spelled({"queue.a.b.strict": False}) == [
        """kubectl patch clusterqueue a.b --type=merge -p '{"spec": {"queueingStrategy": "BestEffortFIFO"}}'"""
    ]
