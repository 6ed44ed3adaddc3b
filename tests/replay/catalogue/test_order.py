from scenarios import job, nodes, replay

from waitlens.replay.policy_file import idle_keys

FULL = job("running", gpus=8)


def test_first_come_first_served():
    jobs = [FULL, job("early", at=1, gpus=8, priority=1), job("urgent", at=2, gpus=8, priority=9)]
    assert replay(nodes(), jobs).starts == {"running": 0, "urgent": 100, "early": 200}
    assert replay(nodes(), jobs, order="fifo").starts == {"running": 0, "early": 100, "urgent": 200}


def test_shortest_first():
    jobs = [FULL, job("long", at=1, gpus=8, run=500), job("short", at=2, gpus=8, run=10)]
    assert replay(nodes(), jobs).starts == {"running": 0, "long": 100, "short": 600}
    assert replay(nodes(), jobs, order="sjf").starts == {"running": 0, "short": 100, "long": 110}


def test_priority_tiers():
    jobs = [
        FULL,
        job("batch", at=1, gpus=8, queue="batch", priority=9),
        job("debug", at=2, gpus=8, queue="debug"),
    ]
    assert replay(nodes(), jobs).starts == {"running": 0, "batch": 100, "debug": 200}
    assert replay(nodes(), jobs, {"queue.debug.tier": 1}).starts == {"running": 0, "debug": 100, "batch": 200}


def started_first(run, tenant):
    return sum(name.startswith(tenant) and start == 0 for name, start in run.starts.items())


def test_weighted_shares():
    jobs = [job(f"{tenant}{number}", tenant=tenant) for tenant in ("nlp", "eval") for number in range(8)]
    assert started_first(replay(nodes(), jobs), "eval") == 0
    run = replay(nodes(), jobs, {"order": "shares", "tenant.nlp.shares": 3})
    assert (started_first(run, "nlp"), started_first(run, "eval")) == (6, 2)


def test_shares_are_not_called_idle_under_the_order_that_reads_them():
    changes = {"order": "shares", "tenant.nlp.shares": 3}
    assert idle_keys(changes, replay(nodes(), [job("a", tenant="nlp")], changes).scenario.policies) == []


def test_dominant_resource_fairness():
    """Three jobs of a take two thirds of the memory, and two of b two thirds of the GPUs."""
    jobs = [job(f"a{number}", tenant="a", gpus=1, memory_mb=4) for number in range(5)]
    jobs += [job(f"b{number}", tenant="b", gpus=3, memory_mb=1) for number in range(5)]
    machines = nodes(gpus=9, memory_mb=18)
    by_gpus, dominant = (
        replay(machines, jobs, order=order, head_blocks=False) for order in ("shares", "drf")
    )
    assert (started_first(by_gpus, "a"), started_first(by_gpus, "b")) == (4, 1)
    assert (started_first(dominant, "a"), started_first(dominant, "b")) == (3, 2)


def test_multi_level_queues():
    jobs = [
        FULL,
        job("small", at=1, gpus=5, qos="low"),
        job("large", at=2, gpus=8, qos="low"),
        job("long", at=3, gpus=8, qos="high", priority=5),
        job("short", at=4, gpus=8, qos="high", run=10),
    ]
    rules = {"lane.top.qos": "high", "lane.top.level": 1, "lane.top.order": "sjf"}
    rules |= {"lane.rest.all": True, "lane.rest.order": "largest"}
    assert replay(nodes(), jobs).starts == {
        "running": 0,
        "long": 100,
        "small": 200,
        "large": 300,
        "short": 400,
    }
    starts = replay(nodes(), jobs, rules).starts
    assert starts == {"running": 0, "short": 100, "long": 110, "large": 210, "small": 310}
