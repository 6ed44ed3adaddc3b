"""The builder's `Invariants` watch every run here: nodes, quotas, whole gangs, and no job lost."""

from dataclasses import replace
from random import Random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenarios import Invariants, job, nodes, pool, quota, replay

from waitlens.cluster.company import Company, Sharer
from waitlens.cluster.fit import nodes_of, within
from waitlens.cluster.nodes import Fleet
from waitlens.cluster.placement import fit_under
from waitlens.cluster.request import Request, gang_of, placings_of
from waitlens.cluster.resources import WHOLE_NODE, plus
from waitlens.model.placement import Rule, packed
from waitlens.model.records import Node, Outage, Reservation
from waitlens.replay.job import Job
from waitlens.replay.policy_file import KEYS
from waitlens.replay.room import Room
from waitlens.replay.shapes import Shapes

PARTS = '[{"count": 1, "gpus": 4}, {"count": 2, "gpus": 1, "cpus": 2}]'
RULES_OF_PLACEMENT = [
    Rule("together", "one rack", "rack"),
    Rule("contiguous", "in a row"),
    Rule("apart", "alone", mark="m"),
    Rule("near", "beside", "rack", mark="m"),
    Rule("spread", "even", "rack", mark="m"),
]
REQUESTS = st.builds(
    lambda **given: Request(**given),
    nodes=st.integers(1, 3),
    gpus=st.sampled_from([0, 1, 2, 3, 6, 8, 12, 30]),
    cpus=st.sampled_from([None, 0.5, 3, 12, 40]),
    memory_mb=st.sampled_from([None, 10, 90]),
    members_share_nodes=st.booleans(),
    gpu_model=st.sampled_from([None, "a100", "h100"]),
    parts=st.sampled_from([None, None, None, PARTS]),
    resources=st.sampled_from([None, None, '{"shard": 3}', '{"nic": 1}']),
    exclusive=st.sampled_from([None, None, True]),
    exclusive_owner=st.sampled_from([None, None, True]),
    oversubscribe=st.sampled_from([None, 2]),
    placement=st.sampled_from([None] * 5 + [packed([rule]) for rule in RULES_OF_PLACEMENT]),
    marks=st.sampled_from([(), ("m",)]),
)
PLAIN = st.builds(
    Node,
    name=st.just("n"),
    gpus=st.sampled_from([0, 4, 8, 32]),
    cpus=st.sampled_from([None, 4, 48]),
    memory_mb=st.sampled_from([None, 100]),
    gpu_model=st.sampled_from(["a100", "h100"]),
    rack=st.sampled_from(["r1", "r2"]),
)
INTRICATE = [
    {"gpus": 4, "resources": '{"shard": 16, "nic": 2}', "shares": ["shard"]},
    {"gpus": 8, "resources": '{"gpus:a100": 2, "gpus:h100": 6}', "gpu_model": "a100|h100"},
]


@settings(max_examples=200)
@given(
    st.lists(PLAIN, min_size=1, max_size=6),
    st.booleans(),
    st.lists(st.tuples(REQUESTS, st.sampled_from("xy"), st.integers(0, 63), st.booleans()), max_size=12),
)
def test_the_indexed_fit_agrees_with_the_plain_one(machines, is_basic, steps):
    special = [] if is_basic else INTRICATE
    machines = [
        replace(node, name=f"n{at}", **(special[at] if at < len(special) else {}))
        for at, node in enumerate(machines)
    ]
    fleet = Fleet(machines, () if is_basic else ("shard", "nic", WHOLE_NODE))
    shapes = Shapes(fleet, "nodes")
    room, placed = Room(shapes, by_owner=True), []
    for request, owner, usable, release_one in steps:
        asking = Job(job("j", owner=owner)._replace(request=request), shapes[request], 0)
        company, taken = Company(), [fleet.layout.nothing] * len(machines)
        for other in placed:
            for node, amounts in other.placement:
                taken[node] = plus(taken[node], amounts)
                company.add(node, other.spec.request.marks, sharer(other), 1)
        free = [fleet.left(node, each) for node, each in enumerate(taken)]
        gang, placings = gang_of(request, fleet, "nodes"), placings_of(request, fleet)
        up = [left if usable >> node & 1 else None for node, left in enumerate(free)]
        plain = fit_under(placings, within(gang, ~company.barred(sharer(asking))), up, company)
        asking.placement = room.place(asking, usable & nodes_of(gang)) or []
        assert room.free == free
        assert bool(asking.placement) == bool(plain)
        assert bool(asking.shape.nodes) == (fit_under(placings, gang, fleet.capacity, None) is not None)
        if asking.placement:
            room.shift(asking, -1)
            placed.append(asking)
        if release_one and placed:
            room.shift(placed.pop(0), 1)


def sharer(job):
    return Sharer(job.spec.owner, bool(job.spec.request.exclusive_owner))


JOBS = st.lists(
    st.fixed_dictionaries(
        {
            "at": st.integers(0, 200),
            "run": st.integers(0, 150),
            "limit": st.integers(1, 200),
            "gpus": st.sampled_from([0, 1, 2, 4, 8, 16]),
            "nodes": st.integers(1, 2),
            "cpus": st.sampled_from([1, 4, 16]),
            "members_share_nodes": st.booleans(),
            "tenant": st.sampled_from(["nlp", "eval"]),
            "queue": st.sampled_from("ab"),
            "qos": st.sampled_from(["low", "high"]),
            "priority": st.integers(0, 2),
            "release": st.sampled_from([0, 0, 15]),
            "withdrawn_at": st.sampled_from([None, None, None, 220]),
            "reruns": st.sampled_from([(), (), ((5, 20),)]),
        }
    ),
    min_size=3,
    max_size=14,
).map(lambda rows: [job(str(number), **row) for number, row in enumerate(rows)])
RULES = st.fixed_dictionaries(
    {
        name: st.sampled_from(KEYS[name].choices)
        for name in ("order", "backfill", "preemption", "preempt_mode")
    },
    optional={
        "head_blocks": st.booleans(),
        "queue_depth": st.just(2),
        "backfill_interval": st.just(30),
        "backfill_resolution": st.just(60),
        "estimates": st.just("exact"),
        "weight.age": st.just(100),
        "weight.fair_share": st.just(100),
        "grace": st.just(10),
        "requeue_delay": st.just(20),
        "qos.high.preempts": st.just("low"),
        "queue.a.tier": st.just(1),
        "queue.a.strict": st.booleans(),
        "queue.a.reclaim": st.just("any"),
        "queue.b.preempt_within": st.just("lower"),
        "two_step": st.booleans(),
        "overcommit": st.just(1.2),
        "proportion": st.booleans(),
    },
)
SITE = {
    "limits": [quota("eval", 8), quota("a", 12, "queues", cohort="c"), quota("b", 8, "queues", cohort="c")],
    "outages": [Outage(node="n1", began_at=50, ended_at=120)],
    "reservations": [Reservation(name="r", began_at=150, ended_at=180, nodes=["n2"])],
}


def gpus_held(run, jobs, at, **who):
    mine = [spec for spec in jobs if all(getattr(spec, name) == value for name, value in who.items())]
    spells = ((spec, spell) for spec in mine for spell in run.spells.get(spec.job_id, ()))
    return sum(spec.request.gpus for spec, (start, end, _) in spells if start <= at < end)


@settings(max_examples=200)
@given(st.sampled_from([nodes(3, cpus=24), pool(24)]), JOBS, RULES, st.integers(0, 2))
def test_any_rules_keep_the_invariants_and_repeat_from_their_seed(machines, jobs, rules, draw):
    run = replay(machines, jobs, rules, draw, **SITE)
    for start in (start for spells in run.spells.values() for start, _, _ in spells):
        assert gpus_held(run, jobs, start, tenant="eval") <= 8
        assert gpus_held(run, jobs, start) <= 20
    assert replay(machines, jobs, rules, draw, **SITE).spells == run.spells


@settings(max_examples=100)
@given(
    st.sampled_from([nodes(4), pool(32)]),
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 99)), max_size=12),
)
def test_conservative_backfill_never_delays_an_earlier_job(machines, sizes):
    jobs = [
        job(str(at), at=at, nodes=count, gpus=8 * count, run=run) for at, (count, run) in enumerate(sizes)
    ]
    starts = replay(machines, jobs, backfill="conservative").starts
    in_order = replay(machines, jobs, backfill="none").starts
    assert all(starts[name] <= in_order[name] for name in starts)


@settings(max_examples=150)
@given(JOBS, st.sampled_from(["none", "easy", "conservative"]), st.sampled_from([[], [quota("eval", 8)]]))
def test_looking_only_where_something_changed_starts_the_same_jobs(jobs, backfill, limits):
    machines = nodes(2, queues=["a"]) + nodes(2, prefix="m", queues=["b"])
    rules = {"backfill": backfill, "estimates": "exact", "head_blocks": False}
    jobs = [spec._replace(run=spec.run + 1, release=0, reruns=()) for spec in jobs]
    quick = replay(machines, jobs, rules, limits=limits).spells
    with patch.object(
        Invariants, "before_pass", lambda self: None
    ):  # with this hook, a pass looks everywhere
        assert replay(machines, jobs, rules, limits=limits).spells == quick


def crowd(seed):
    """More than six nodes can take, mostly of jobs that share a node."""
    random = Random(seed)
    return [
        job(
            str(number),
            at=10 * number,
            run=(run := random.randint(5, 900)),
            limit=run * random.randint(1, 4),
            gpus=(gpus := random.choice([1, 1, 1, 2, 2, 4, 6, 8, 16])),
            nodes=2 if gpus == 16 or (gpus == 4 and number % 2) else 1,
            cpus=random.choice([2, 2, 4, 16]),
            tenant=random.choice(["nlp", "eval"]),
            priority=random.random(),
        )
        for number in range(150)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_bookings_that_are_put_off_or_ruled_out_change_no_start(seed):
    rules = {"backfill": "conservative", "backfill_resolution": 60, "backfill_window": 600 * (1 + seed % 4)}
    site = {"limits": [quota("eval", 20)]} if seed % 3 == 0 else {}
    quick = replay(nodes(6, cpus=24), crowd(seed), rules, **site).spells
    # With these hooks, every job ahead books before any start, and none is taken to be hopeless.
    with patch.multiple(
        Invariants, prefer=lambda self, job, tiers: tiers, usable=lambda self, job, nodes: nodes
    ):
        assert replay(nodes(6, cpus=24), crowd(seed), rules, **site).spells == quick


@pytest.mark.parametrize("seed", range(4))
def test_ranking_only_the_newest_and_the_oldest_again_changes_no_start(seed):
    rules = {"priorities": "recorded", "weight.age": 1, "max_age": 700, "priority_period": 45}
    quick = replay(nodes(6, cpus=24), crowd(seed), rules).spells
    with patch.object(Invariants, "revise", lambda self, job, standing: standing):
        assert replay(nodes(6, cpus=24), crowd(seed), rules).spells == quick
