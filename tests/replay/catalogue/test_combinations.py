"""Random combinations of all policies, watched by the builder's `Invariants`."""

from dataclasses import replace
from random import Random

import pytest
from scenarios import job, nodes, pool, quota, replay

from waitlens.model.records import Outage, Reservation
from waitlens.replay.policies import POLICIES
from waitlens.replay.policy_file import KEYS

NODES = nodes(2, prefix="a", cpus=24, gpu_model="a100", rack="r1", queues=["a", "b"])
NODES += nodes(2, prefix="h", cpus=32, gpu_model="h100", rack="r2", queues=["a"])
NODES += [replace(NODES[0], name="small", gpus=4, queues=["b"])]
SITE = {
    "limits": [quota("eval", 16), quota("a", 24, "queues", cohort="c"), quota("b", 16, "queues", cohort="c")],
    "outages": [Outage(node="a1", began_at=50, ended_at=120)],
    "reservations": [Reservation(name="r", began_at=100, ended_at=400, nodes=["h2"])],
}
GROUPS = {
    "class.low.qos": "low",
    "class.nlp.tenants": "nlp",
    "lane.short.shortest": 0.4,
    "lane.short.level": 2,
    "lane.large.largest": 0.3,
    "lane.large.level": 1,
    "lane.rest.all": True,
}
MECHANISMS = [
    {"class.nlp.value": 5, "score.value": 10, "busy.value": 0, "busy.above": 1},
    {"class.low.deadline": 200, "score.urgency": 10, "score.urgency_doubles": 30},
    {"score.critical_path": 5, "score.fan_out": 5},
    {"inherit_priority": True},
    {"class.low.boost": 2, "class.low.boost_until": "1970-01-01 00:02"},
    {"lane.short.order": "sjf", "lane.large.order": "largest"},
    {"lane.short.guarantee": 0.2, "lane.large.guarantee": 0.3},
    {"lane.large.cap": 0.4},
    {"lane.short.guarantee": 0.2, "lane.short.lend_guarantee": True, "lane.large.order": "shares"},
    {"backfill_per_owner": 2, "backfill_depth": 4},
    {"lane.short.jobs_per_person": 1, "lane.rest.size_per_person": 4},
    {"lane.rest.hours": "00:02-00:30"},
    {"lane.large.dedicated": "00:03-00:20"},
    {"lane.rest.idle_only": True},
    {"lane.short.preempts": "rest,large"},
    {"queue.b.merge_into": "a"},
    {"borrow": "idle", "quota.eval.lend": 4},
    {"borrow": "reclaim", "quota.eval.gpus": 4, "quota.eval.borrow": 12},
    {"tenant.nlp.budget": 0.1, "tenant.eval.budget": 0.2, "tenant.nlp.advance": 0.1, "budget_period": 120},
    {"qos.high.priority": 5, "qos.high.headroom": 0.25},
    {"qos.high.priority": 5, "qos.high.headroom": 0.5, "headroom_follows": 60},
    {"lend.reservations": "*"},
    {"ageing.after": 40},
    {"class.low.min_share": 0.1, "min_share.period": 30},
    {"max_wait": 90},
    {"preempt_boost": 1},
    {"preempt_interruptible_only": True, "class.low.interruptible": True},
    {"grace": 10, "checkpoint_time": 5, "class.nlp.checkpoint": 20},
    {"preempt_per_job": 2, "preempt_interval": 15},
    {"preempt_hours": "00:01-00:04"},
    {"preempt_release": 7},
    {"progressive.enabled": True, "progressive.migrate_after": 20, "class.low.elastic": 0.5},
    {"topology.wait": 30, "topology.slowdown": 1.5},
    {"prefer_model": "fastest", "model.h100.speed": 2, "model.h100.price": 3},
    {"add_nodes": 1},
    {"add_nodes": -1},
    {"failure_margin": 0.2},
    {"load": 1.5},
    {"class.nlp.shrink": 0.5},
    {"class.low.defer": 30},
    {"class.tiny.max_size": 1, "class.tiny.drop": True},
    {"accurate_limits": 1.1},
    {"max_preparation": 0, "max_release": 3},
    {"weight.age": 100, "weight.fair_share": 100, "estimates": "exact"},
    {"queue.a.reclaim": "any", "queue.b.preempt_within": "lower", "qos.high.preempts": "low"},
    {"two_step": True},
    {"queue.a.strict": True, "queue.a.tier": 1},
    {"backfill_interval": 20, "queue_depth": 3},
    {"head_blocks": False, "overcommit": 1.2, "proportion": True},
]


def random_jobs(random):
    jobs = []
    for number, at in enumerate(sorted(random.sample(range(200), 24))):
        gpus = random.choice([0, 1, 2, 4, 8, 16])
        jobs.append(
            job(
                str(number),
                at=at,
                run=random.randrange(10, 150),
                limit=random.randrange(1, 200),
                gpus=gpus,
                nodes=2 if gpus == 16 else random.choice([1, 1, 2]),
                cpus=random.choice([1, 4, 16]),
                tenant=["nlp", "eval"][number % 2],
                owner=random.choice(["ann", "bob"]),
                queue=random.choice("ab"),
                qos=["low", "high", "low"][number % 3],
                priority=random.randrange(3),
                preparation=random.choice([0, 5]),
                release=random.choice([0, 0, 15]),
                parents=[str(random.randrange(number))] if number and random.random() < 0.2 else [],
                withdrawn_at=random.choice([None] * 7 + [220]),
                reruns=random.choice([()] * 4 + [((5, 20),)]),
            )
        )
    return jobs


def random_run(seed):
    random = Random(seed)
    rules = GROUPS | {
        name: random.choice(KEYS[name].choices)
        for name in ("order", "backfill", "preemption", "preempt_mode", "placement")
    }
    for mechanism in random.sample(MECHANISMS, random.choice([2, 5, 12, 25])):
        rules |= mechanism
    if on_pool := seed % 4 == 0:
        rules = {name: value for name, value in rules.items() if not name.startswith("model.")}
    return replay(pool(32) if on_pool else NODES, random_jobs(random), rules, draw=seed % 3, **SITE)


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_any_combination_keeps_the_invariants_and_strands_no_job(first):
    for seed in range(first, first + 50):
        run = random_run(seed)
        if not run.scenario.rules["proportion"]:  # under which a job can be too large for its queue's share
            assert set(run.never.values()) <= {"its owner cancelled it"}, seed
        assert run.outcome.preemptions < 100, seed
        evicted = [spec for spec in run.scenario.world.submissions if run.outcome.preempted[spec.no]]
        assert not run.scenario.rules["preempt_interruptible_only"] or all(
            spec.interruptible for spec in evicted
        ), seed
        assert max(run.outcome.preempted.values(), default=0) <= (
            run.scenario.rules["preempt_per_job"] or 99
        ), seed
        assert seed % 10 or random_run(seed).spells == run.spells, seed


def test_the_combinations_cover_the_catalogue():
    used = {policy for seed in range(60) for policy in random_run(seed).scenario.policies}
    unused = {policy.__name__ for policy in POLICIES if policy.keys or policy.chosen_by} - {
        each.__name__ for each in used
    }
    assert unused == {"Pool", "Flavors"}


def test_an_unused_policy_is_never_created():
    policies = replay(nodes(), [job("a")]).scenario.policies
    assert [policy.__name__ for policy in policies] == ["RecordedOrder"]
