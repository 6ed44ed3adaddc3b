from zoneinfo import ZoneInfo

from scenarios import job, nodes, replay


def whole(name, **more):
    return job(name, gpus=8, **more)


def order(jobs, rules=None, **more):
    """In which the jobs start on one node that is busy at first."""
    starts = replay(nodes(), [whole("running"), *jobs], rules, **more).starts
    return sorted(starts, key=starts.get)[1:]


def test_business_value():
    jobs = [whole("sweep", at=1, job_type="research"), whole("model", at=2, job_type="production")]
    rules = {"class.paying.types": "prod*", "class.paying.value": 10, "score.value": 100}
    assert order(jobs) == ["sweep", "model"]
    assert order(jobs, rules) == ["model", "sweep"]


def test_deadline_urgency():
    """Ten points of priority outweigh a deadline that is far away, and not one that is near."""
    jobs = [
        *(whole(f"other{number}", at=1, priority=10) for number in range(6)),
        whole("due", at=2, deadline=600),
    ]
    rules = {"score.urgency": 30, "score.urgency_doubles": 50}
    before, after = (replay(nodes(), [whole("running"), *jobs], each) for each in ({}, rules))
    assert (before.ends["due"], after.ends["due"]) == (800, 600)
    assert [run.outcome.figures["deadlines_missed"] for run in (before, after)] == [1, 0]
    assert after.starts["other3"] == before.starts["other3"]
    assert after.starts["other4"] == before.starts["other4"] + 100


def test_critical_path():
    jobs = [
        whole("alone", at=1),
        whole("first", at=2),
        job("second", at=2, gpus=0, run=900, parents=["first"]),
    ]
    rules = {"score.critical_path": 1, "head_blocks": False}
    before, after = (replay(nodes(), [whole("running"), *jobs], each) for each in ({}, rules))
    assert (before.ends["second"], after.ends["second"]) == (1200, 1100)
    assert (before.starts["alone"], after.starts["alone"]) == (100, 200)


def test_fan_out():
    jobs = [whole("narrow", at=1), whole("wide", at=2), job("only", at=3, gpus=0, parents=["narrow"])]
    jobs += [job(f"shard{number}", at=3, gpus=0, parents=["wide"]) for number in range(3)]
    rules = {"score.fan_out": 1, "head_blocks": False}
    before, after = (replay(nodes(), [whole("running"), *jobs], each) for each in ({}, rules))
    assert (before.starts["shard0"], after.starts["shard0"]) == (300, 200)
    assert (before.starts["only"], after.starts["only"]) == (200, 300)


def test_weights_that_switch_with_load():
    jobs = [whole("cheap", at=1, value=1), whole("dear", at=2, value=9)]
    rules = {"busy.value": 100, "busy.above": 2.5}
    assert order(jobs, rules) == ["cheap", "dear"]
    assert order([*jobs, whole("more", at=3)], rules) == ["dear", "cheap", "more"]


def test_priority_inheritance():
    jobs = [
        whole("export", at=1, priority=1),
        whole("middling", at=2, priority=5),
        whole("convert", at=3, priority=1, parents=["export"]),
        whole("release", at=3, priority=9, parents=["convert"]),
    ]
    assert order(jobs) == ["middling", "export", "convert", "release"]
    assert order(jobs, inherit_priority=True) == ["export", "convert", "release", "middling"]


def test_a_parent_is_not_evicted_by_a_job_below_its_child():
    jobs = [
        whole("parent", priority=1),
        whole("child", priority=9, parents=["parent"]),
        whole("x", at=5, priority=5),
    ]
    assert replay(nodes(), jobs, preemption="priority").starts["x"] == 5
    assert replay(nodes(), jobs, preemption="priority", inherit_priority=True).starts["x"] == 200


def test_exceptions_that_expire():
    jobs = [whole("other", at=1), whole("paper1", at=2, tenant="nlp"), whole("paper2", at=3, tenant="nlp")]
    rules = {"class.paper.tenants": "nlp", "class.paper.boost": 1}
    assert order(jobs, rules) == ["paper1", "paper2", "other"]
    rules["class.paper.boost_until"] = "1970-01-01 09:02:30"
    assert order(jobs, rules, zone=ZoneInfo("Asia/Tokyo")) == ["paper1", "other", "paper2"]
