from zoneinfo import ZoneInfo

from scenarios import job, nodes, quota, replay

from waitlens.model.records import Outage

HOUR = 3_600
SHORT = {"lane.short.max_time": 20, "lane.short.max_size": 2}


def test_short_and_long_queues():
    jobs = [
        job("running", gpus=8),
        job("long", at=1, gpus=8),
        job("wide", at=2, gpus=4, run=10),
        job("short", at=3, run=10),
    ]
    assert replay(nodes(), jobs).starts == {"running": 0, "long": 100, "wide": 200, "short": 200}
    run = replay(nodes(), jobs, SHORT | {"lane.short.level": 1})
    assert run.starts == {"running": 0, "short": 100, "long": 110, "wide": 210}


def test_a_guarantee_for_each_lane():
    jobs = [job("long1", gpus=4), job("long2", gpus=4), job("short", at=5, gpus=2, run=10)]
    assert replay(nodes(), jobs).starts == {"long1": 0, "long2": 0, "short": 100}
    run = replay(nodes(), jobs, SHORT | {"lane.short.guarantee": 0.25})
    assert run.starts == {"long1": 0, "short": 5, "long2": 100}


def test_nothing_is_kept_for_a_lane_that_lacks_time_limits():
    jobs = [job(name, gpus=4)._replace(time_limit=None) for name in "ab"]
    run = replay(nodes(), jobs, {"lane.short.shortest": 0.4, "lane.short.guarantee": 0.25})
    assert run.starts == {"a": 0, "b": 0}
    assert run.lacks == ["Lane short (a time limit, which no job has) has no job, so its keys do nothing."]


def test_a_job_on_a_drained_node_takes_no_room_beside_a_guarantee():
    jobs = [job("old", gpus=8, run=1000), job("long", at=20, gpus=6), job("short", at=30, gpus=2, run=10)]
    drained = [Outage(node="n1", began_at=10)]
    run = replay(nodes(2), jobs, SHORT | {"lane.short.guarantee": 0.25}, outages=drained)
    assert run.starts == {"old": 0, "long": 20, "short": 30}


def test_a_cap_for_each_lane():
    jobs = [job("long1", gpus=4), job("long2", gpus=4), job("short", at=5, gpus=2, run=10)]
    run = replay(nodes(), jobs, {"lane.long.min_time": 60, "lane.long.cap": 0.5})
    assert replay(nodes(), jobs).starts == {"long1": 0, "long2": 0, "short": 100}
    assert run.starts == {"long1": 0, "short": 5, "long2": 100}


def test_small_jobs_do_not_starve_a_large_one_under_a_cap():
    jobs = [job("first"), job("large", at=1, gpus=4), job("quick", at=2, run=50)]
    jobs += [job(f"small{at}", at=at) for at in range(60, 600, 60)]
    starts = replay(nodes(), jobs, {"lane.x.all": True, "lane.x.cap": 0.5}).starts
    assert (starts["quick"], starts["large"]) == (2, 100)


def test_a_job_larger_than_its_cap_runs_alone():
    jobs = [job("first"), job("large", at=1, gpus=6), job("later", at=110)]
    starts = replay(nodes(), jobs, {"lane.x.all": True, "lane.x.cap": 0.5}).starts
    assert starts == {"first": 0, "large": 100, "later": 200}


def test_interactive_fast_lane():
    jobs = [job("running", gpus=8), job("batch", at=1, gpus=8)]
    jobs += [job(f"ann{number}", at=2, gpus=4, run=10, owner="ann", name="notebook") for number in (1, 2)]
    jobs += [job("bob", at=3, gpus=4, run=10, owner="bob", name="notebook")]
    rules = {"lane.fast.names": "note*", "lane.fast.level": 1}
    assert replay(nodes(), jobs).starts["bob"] == 210
    assert replay(nodes(), jobs, rules).starts["bob"] == 110
    for limit in ({"lane.fast.jobs_per_person": 1}, {"lane.fast.size_per_person": 6}):
        starts = replay(nodes(), jobs, rules | limit).starts
        assert starts == {"running": 0, "ann1": 100, "bob": 100, "ann2": 110, "batch": 120}


def test_batch_work_at_night():
    """The clock's zero is 09:00 in Tokyo."""
    jobs = [job("batch", gpus=8, run=4 * HOUR, qos="low"), job("daytime", at=HOUR, gpus=8)]
    rules = {"lane.batch.qos": "low", "lane.batch.hours": "20:00-06:00"}
    assert replay(nodes(), jobs).starts == {"batch": 0, "daytime": 4 * HOUR}
    assert replay(nodes(), jobs, rules, zone=ZoneInfo("Asia/Tokyo")).starts == {
        "batch": 11 * HOUR,
        "daytime": HOUR,
    }


def test_a_dedicated_window():
    jobs = [job(f"small{hour}", at=hour * HOUR, run=1.5 * HOUR) for hour in range(10)]
    jobs += [job("huge", at=1, nodes=2, gpus=16, run=HOUR)]
    rules = {"lane.huge.min_size": 16, "lane.huge.dedicated": "04:00-06:00"}
    before, after = (replay(nodes(2), jobs, each, head_blocks=False) for each in ({}, rules))
    assert (before.starts["huge"], after.starts["huge"]) == (10.5 * HOUR, 4 * HOUR)
    assert (after.waits["small2"], after.waits["small3"], before.waits["small3"]) == (0, 2 * HOUR, 0)


IDLE = {"lane.spare.qos": "low", "lane.spare.idle_only": True, "preempt_mode": "off"}


def test_idle_resources_only():
    jobs = [job("filler", gpus=8, qos="low"), job("real", at=30, gpus=8)]
    assert replay(nodes(), jobs).starts["real"] == 100
    run = replay(nodes(), jobs, IDLE)
    assert run.starts == {"filler": 0, "real": 30}
    assert (run.ends["filler"], run.outcome.lost) == (230, 30 * 8)


def test_a_job_evicts_for_room_beside_a_guarantee():
    jobs = [job("filler", gpus=6, qos="low"), job("real", at=30, gpus=4), job("short", at=40, gpus=2, run=10)]
    run = replay(nodes(), jobs, IDLE | SHORT | {"lane.short.guarantee": 0.25})
    assert run.starts == {"filler": 0, "real": 30, "short": 40}


def test_a_lane_that_preempts():
    jobs = [job("training", gpus=8), job("service", at=30, gpus=2, run=10)]
    rules = SHORT | {"lane.short.level": 1, "lane.rest.all": True, "preempt_mode": "off"}
    assert replay(nodes(), jobs, rules).ends == {"training": 100, "service": 110}
    assert replay(nodes(), jobs, rules | {"lane.short.preempts": "rest"}).ends == {
        "training": 140,
        "service": 40,
    }


def test_merging_queues():
    machines = nodes(prefix="a", queues=["a"]) + nodes(prefix="b", queues=["b"])
    limits = [quota("a", 8, "queues"), quota("b", 8, "queues")]
    jobs = [job("a1", gpus=8, queue="a"), job("a2", gpus=8, queue="a"), job("b1", at=10, gpus=8, queue="b")]
    assert replay(machines, jobs, limits=limits).starts == {"a1": 0, "a2": 100, "b1": 10}
    assert replay(machines, jobs, {"queue.a.merge_into": "b"}, limits=limits).starts == {
        "a1": 0,
        "a2": 0,
        "b1": 100,
    }
