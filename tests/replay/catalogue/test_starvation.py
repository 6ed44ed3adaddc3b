from scenarios import job, nodes, replay

STREAM = [job(f"high{number}", at=number * 90, gpus=8, qos="high", priority=9) for number in range(8)]
LOW = job("low", at=1, gpus=8, qos="low", priority=1)


def test_ageing():
    before, after = (replay(nodes(), [*STREAM, LOW], rules).starts for rules in ({}, {"ageing.after": 250}))
    assert (before["low"], after["low"]) == (800, 300)
    assert (before["high3"], after["high3"]) == (300, 400)


def test_ageing_climbs_past_higher_lanes_up_to_its_bound():
    rules = {"lane.top.qos": "high", "lane.top.level": 2, "ageing.after": 150, "ageing.every": 100}
    assert replay(nodes(), [*STREAM, LOW], rules).starts["low"] == 400
    assert replay(nodes(), [*STREAM, LOW], rules | {"ageing.levels": 2}).starts["low"] == 800


def test_a_minimum_share():
    jobs = [job(f"high{number}", gpus=2, priority=9) for number in range(20)]
    jobs += [job(f"low{number}", gpus=2, qos="low") for number in range(8)]
    fixed = {"class.low.qos": "low", "class.low.min_share": 0.25, "min_share.growth": 0}
    growing = fixed | {"min_share.growth": 0.25, "min_share.period": 200}

    def low_jobs_by_round(rules):
        starts = [start for name, start in replay(nodes(), jobs, rules).starts.items() if "low" in name]
        return [starts.count(at) for at in (0, 100, 200, 300)]

    assert low_jobs_by_round({}) == [0, 0, 0, 0]
    assert low_jobs_by_round(fixed) == [1, 1, 1, 1]
    assert low_jobs_by_round(growing) == [1, 1, 2, 2]
    assert [replay(nodes(), jobs, rules).starts["high19"] for rules in ({}, growing)] == [400, 600]


def test_a_maximum_wait():
    before, after = (
        replay(nodes(), [*STREAM, LOW], rules, preemption="priority") for rules in ({}, {"max_wait": 250})
    )
    assert (before.ends["low"], after.ends["low"]) == (900, 400)
    assert after.outcome.preemptions == 0
    assert (before.starts["high3"], after.starts["high3"]) == (300, 400)


def test_a_boost_after_each_preemption():
    jobs = [job("low", gpus=8, priority=1)]
    jobs += [job(f"high{number}", at=50 + 60 * number, gpus=8, run=20, priority=9) for number in range(4)]
    before, after = (
        replay(nodes(), jobs, rules, preemption="priority") for rules in ({}, {"preempt_boost": 1})
    )
    assert (before.outcome.preemptions, before.ends["low"]) == (4, 350)
    assert (after.outcome.preemptions, after.ends["low"]) == (1, 170)
    assert (before.waits["high1"], after.waits["high1"]) == (0, 60)
