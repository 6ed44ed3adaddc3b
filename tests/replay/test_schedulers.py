"""Schedules worked out from each scheduler's documented rules."""

import pytest
from scenarios import job, nodes, pool, quota, replay

from waitlens.store.reads.replay import PastUse


@pytest.mark.parametrize("machines", [nodes(4), pool(32)])
def test_easy_protects_the_head_and_conservative_protects_everyone(machines):
    # a holds 3 of 4 nodes until 100. b books 2 for 100-200, and c all 4 for 200-300. d needs the idle
    # node until 253: harmless to b, which can use a's nodes, but it would put c off from 200 to 253.
    jobs = [
        job("a", gpus=24, nodes=3),
        job("b", at=1, gpus=16, nodes=2),
        job("c", at=2, gpus=32, nodes=4),
        job("d", at=3, gpus=8, run=250),
    ]
    assert replay(machines, jobs, backfill="easy").starts == {"a": 0, "d": 3, "b": 100, "c": 253}
    assert replay(machines, jobs, backfill="conservative").starts == {"a": 0, "b": 100, "c": 200, "d": 300}


def test_backfill_plans_with_time_limits_and_runs_on_its_interval():
    jobs = [
        job("a", gpus=8),
        job("head", at=1, gpus=16, nodes=2),
        job("padded", at=2, gpus=8, run=10, limit=200),
        job("tight", at=3, gpus=8, run=10, limit=60),
    ]
    rules = {"backfill": "conservative", "backfill_interval": 30}
    assert replay(nodes(2), jobs, rules).starts == {"a": 0, "tight": 30, "head": 100, "padded": 200}
    assert replay(nodes(2), jobs, rules, estimates="exact").starts["padded"] == 30


def test_a_job_books_the_gap_before_a_larger_jobs_booking():
    # n1 is due at 300 and n2 at 100, so big books both from 300. gap books n2 for 100-200, and late,
    # which fits beside b now and would be gone by 300, must not take that from it.
    jobs = [
        job("a", gpus=8, run=300),
        job("b", gpus=4),
        job("big", at=1, gpus=16, nodes=2),
        job("gap", at=2, gpus=8),
        job("late", at=3, gpus=4, run=150),
    ]
    run = replay(nodes(2), jobs, backfill="conservative")
    assert (run.starts["gap"], run.starts["big"], run.starts["late"]) == (100, 300, 400)


def test_a_part_of_a_node_is_booked_from_when_enough_is_free():
    jobs = [
        job("a", gpus=4),
        job("b", gpus=2, run=1000),
        job("head", at=1, gpus=6),
        job("c", at=2, gpus=2, run=500),
    ]
    assert replay(nodes(), jobs, backfill="easy").starts == {"a": 0, "b": 0, "head": 100, "c": 200}


def test_a_job_that_could_only_start_beyond_the_window_books_nothing():
    jobs = [job("a", gpus=8), job("big", at=1, gpus=16, nodes=2), job("small", at=2, run=500)]
    assert replay(nodes(2), jobs, backfill="conservative").starts["big"] == 100
    assert replay(nodes(2), jobs, backfill="conservative", backfill_window=60).starts["big"] == 502


def test_multifactor_priority_lets_age_overtake_a_better_qos():
    # At 600 old has 1000 * 0.1 + 2000 * 1 = 2100, and new has 1000 * 1 + 2000 * 60 / 500 = 1240.
    rules = {"weight.qos": 1000, "qos.low.priority": 10, "qos.high.priority": 100, "max_age": 500}
    jobs = [
        job("a", gpus=8, run=600),
        job("old", at=1, gpus=8, qos="low"),
        job("new", at=540, gpus=8, qos="high"),
    ]
    assert replay(nodes(), jobs, rules).starts["new"] == 600
    assert replay(nodes(), jobs, rules | {"weight.age": 2000}, priority_period=60).starts["old"] == 600


def test_a_queues_tier_comes_before_any_priority():
    jobs = [
        job("a", gpus=8),
        job("vip", at=1, gpus=8, priority=9999),
        job("debug", at=2, gpus=8, queue="debug"),
    ]
    assert replay(nodes(), jobs, {"queue.debug.tier": 2}).starts["debug"] == 100


def test_fair_tree_ranks_all_of_an_underserved_tenant_first():
    # By 100 nlp used 6 GPUs and vision 2, on equal shares. So vision's owners come first, the idle one
    # ahead; then nlp's idle owner, although she has used less than vision's busy one; then nlp's busy owner.
    def of(who, **more):
        return job(more.pop("name", who), tenant=who.split("/")[0], owner=who, **{"gpus": 8, "at": 1} | more)

    jobs = [of("nlp/busy", name="x", gpus=6, at=0), of("vision/busy", name="y", gpus=2, at=0)]
    jobs += [of(who, run=10) for who in ("nlp/busy", "nlp/idle", "vision/busy", "vision/idle")]
    rules = {"weight.fair_share": 1000, "billing.gpus": 1, "priority_period": 50}
    order = list(replay(nodes(), jobs, rules).starts)[2:]
    assert order == ["vision/idle", "vision/busy", "nlp/idle", "nlp/busy"]
    # With 9 shares to 1, nlp's level is 0.9 / 0.75 and vision's 0.1 / 0.25.
    order = list(replay(nodes(), jobs, rules | {"tenant.nlp.shares": 9}).starts)[2:]
    assert order == ["nlp/idle", "nlp/busy", "vision/idle", "vision/busy"]


def test_qos_preemption_evicts_the_fewest_after_their_grace_time():
    # tiny is taken first, then spared, as low alone makes room. low leaves at 10 + 30, is eligible 20 s
    # later, and starts over when gold is done.
    rules = {"preemption": "qos", "qos.gold.preempts": "iron,bronze", "qos.bronze.priority": 10}
    rules |= {"qos.bronze.grace": 30, "requeue_delay": 20}
    jobs = [
        job("tiny", qos="iron", run=500),
        job("low", gpus=4, qos="bronze", run=500),
        job("safe", gpus=3, qos="normal", run=500),
        job("gold", at=10, gpus=4, qos="gold"),
    ]
    run = replay(nodes(), jobs, rules)
    assert run.starts["gold"] == 40
    assert [spell[:2] for spell in run.spells["low"]] == [(0, 40), (140, 640)]
    assert (run.outcome.preemptions, run.outcome.lost) == (1, 4 * 40)


@pytest.mark.parametrize(("mode", "end"), [("requeue", 250), ("suspend", 200), ("cancel", 50), ("off", 100)])
def test_a_higher_tier_preempts_once_the_victim_is_past_its_exempt_time(mode, end):
    rules = {"preemption": "tier", "queue.owner.tier": 2, "preempt_mode": mode, "preempt_exempt": 50}
    jobs = [job("guest", gpus=8, queue="spot"), job("owner", at=10, gpus=8, queue="owner")]
    assert replay(nodes(), jobs, rules).ends["guest"] == end


def test_nodes_cleared_for_a_job_are_not_taken_back_by_its_victim():
    jobs = [job("low", gpus=8, priority=1), job("high", at=10, gpus=8, priority=2)]
    run = replay(nodes(), jobs, preemption="priority", order="fifo", head_blocks=False)
    assert (run.starts["high"], run.outcome.preemptions) == (10, 1)


KUEUE = {"two_step": True, "head_blocks": False}


def cohort(**more):
    return [quota("a", 8, "queues", cohort="all", **more), quota("b", 8, "queues", cohort="all")]


def test_a_cohort_lends_unused_quota_and_by_default_never_takes_it_back():
    jobs = [job("b1", gpus=8, queue="b"), job("b2", gpus=8, queue="b"), job("a1", at=10, gpus=8, queue="a")]
    assert replay(nodes(4), jobs, KUEUE, limits=cohort()).starts == {"b1": 0, "b2": 0, "a1": 100}
    # With a lending limit of 4, a keeps 4: b2 finds 4 in the pool, too few, and waits for b1.
    assert replay(nodes(4), jobs, KUEUE, limits=cohort(lending_limit=4)).starts == {
        "b1": 0,
        "a1": 10,
        "b2": 100,
    }


def test_reclaim_evicts_the_newest_borrower_and_waits_until_it_has_left():
    jobs = [
        job("b1", gpus=8, queue="b"),
        job("b2", at=1, gpus=8, queue="b", release=20),
        job("a1", at=10, gpus=8, queue="a"),
    ]
    run = replay(nodes(4), jobs, KUEUE | {"queue.a.reclaim": "any"}, limits=cohort())
    assert run.starts["a1"] == 30
    assert [start for start, _, _ in run.spells["b2"]] == [1, 100]
    assert len(run.spells["b1"]) == 1


def test_a_queue_within_its_share_goes_before_an_earlier_borrower():
    jobs = [job("b1", gpus=8, queue="b", run=900), job("b2", gpus=8, queue="b"), job("b3", gpus=8, queue="b")]
    run = replay(nodes(4), [*jobs, job("a1", at=10, gpus=8, queue="a")], KUEUE, limits=cohort())
    assert (run.starts["a1"], run.starts["b3"]) == (100, 200)


def test_only_a_strict_queue_keeps_a_small_job_behind_a_large_one():
    jobs = [job("a", gpus=4, queue="q"), job("large", at=1, gpus=6, queue="q"), job("small", at=2, queue="q")]
    limits = [quota("q", 8, "queues")]
    assert replay(nodes(2), jobs, KUEUE, limits=limits).starts["small"] == 2
    assert replay(nodes(2), jobs, KUEUE | {"queue.q.strict": True}, limits=limits).starts["small"] == 100


def test_an_admitted_job_keeps_its_quota_while_it_finds_no_node():
    jobs = [job("other", gpus=4), job("stuck", at=1, gpus=8, queue="q"), job("small", at=2, queue="q")]
    assert replay(nodes(), jobs, KUEUE, limits=[quota("q", 8, "queues")]).starts["small"] == 200


def test_a_job_takes_the_first_flavor_with_quota_and_runs_on_its_nodes():
    machines = nodes(2, prefix="a", features=["a100"]) + nodes(2, prefix="h", features=["h100"])
    limits = [quota("q", 8, "queues", flavor="fast"), quota("q", 8, "queues", flavor="slow")]
    rules = KUEUE | {"queue.q.flavor.fast": "h100", "queue.q.flavor.slow": "a100"}
    run = replay(machines, [job(name, gpus=8, queue="q") for name in "xyz"], rules, limits=limits)
    assert (run.nodes, run.starts["z"]) == ({"x": ["h1"], "y": ["a1"], "z": ["h1"]}, 100)


VOLCANO = KUEUE | {"overcommit": 1.2, "proportion": True}


def test_an_enqueued_gang_that_cannot_be_placed_keeps_others_pending():
    # The budget is 1.2 * 20 = 24. With 10 in use, gang (12) is enqueued and finds no room. small (4) would
    # fit, but 10 + 12 + 4 is over the budget; tiny (2) is within it.
    jobs = [
        job("a", gpus=10, nodes=2),
        job("gang", at=1, gpus=12, nodes=2),
        job("small", at=2, gpus=4),
        job("tiny", at=3, gpus=2, run=10),
    ]
    assert replay(nodes(2, gpus=10), jobs, VOLCANO).starts == {"a": 0, "tiny": 3, "gang": 100, "small": 100}
    assert replay(nodes(2, gpus=10), jobs, VOLCANO | {"overcommit": 2}).starts["small"] == 2


def test_proportion_divides_the_cluster_by_weight_among_queues_with_jobs():
    # Each queue wants all 8. Weights of 3 and 1 make that 6 and 2, until heavy wants only 2.
    jobs = [
        job(f"{queue}{number}", gpus=2, queue=queue) for queue in ("light", "heavy") for number in range(4)
    ]
    run = replay(nodes(), jobs, VOLCANO | {"overcommit": 2, "queue.heavy.weight": 3})
    assert sorted(name for name, start in run.starts.items() if start == 0) == [
        "heavy0",
        "heavy1",
        "heavy2",
        "light0",
    ]
    assert set(run.starts.values()) == {0, 100}


BLOCKED = [job("a", gpus=8), job("big", at=1, gpus=16, nodes=2, qos="bulk", owner="ann")]


def test_backfill_tries_no_job_beyond_its_depth():
    jobs = [*BLOCKED, job("small", at=2, run=10)]
    starts = [
        replay(nodes(2), jobs, backfill="easy", backfill_depth=depth).starts["small"] for depth in (2, 1)
    ]
    assert starts == [2, 200]


def test_backfill_tries_only_so_many_jobs_of_each_owner():
    jobs = [*BLOCKED, job("hers", at=2, run=10, owner="ann"), job("his", at=3, run=10, owner="bob")]
    starts = replay(nodes(2), jobs, backfill="conservative", backfill_per_owner=1).starts
    assert (starts["his"], starts["hers"]) == (3, 200)
    assert replay(nodes(2), jobs, backfill="conservative", backfill_per_owner=2).starts["hers"] == 2


def test_nothing_is_kept_for_a_qos_that_books_nothing():
    jobs, rules = [*BLOCKED, job("long", at=2, run=500)], {"backfill": "conservative"}
    assert replay(nodes(2), jobs, rules).starts["big"] == 100
    assert replay(nodes(2), jobs, rules | {"qos.bulk.no_reserve": True}).starts["big"] == 502


def first_by_fair_share(tenants, earlier=(), rules=None, **more):
    """Which of these tenants, who queue in this order, gets the node once it is free at 10,000."""
    jobs = [*earlier, job("holder", at=9_000, gpus=8, run=1_000)]
    jobs += [job(name, at=9_001 + at, gpus=8, tenant=name, owner=name) for at, name in enumerate(tenants)]
    starts = replay(
        nodes(), jobs, {"weight.fair_share": 1000, "billing.gpus": 1} | (rules or {}), **more
    ).starts
    return min(tenants, key=starts.get)


def used(tenant, at, run):
    return job(f"{tenant} before", at=at, gpus=8, run=run, tenant=tenant, owner=tenant)


def test_old_use_counts_less_than_new():
    earlier = [used("nlp", 0, 400), used("bio", 8_000, 100)]
    assert first_by_fair_share(["nlp", "bio"], earlier, {"half_life": 0}) == "bio"
    assert first_by_fair_share(["bio", "nlp"], earlier, {"half_life": 1_000}) == "nlp"


def test_a_tenant_answers_for_its_siblings_use():
    earlier = [used("speech", 0, 400), used("bio", 500, 100)]
    assert first_by_fair_share(["nlp", "bio"], earlier) == "nlp"
    parents = {"tenant.nlp.parent": "language", "tenant.speech.parent": "language"}
    assert first_by_fair_share(["nlp", "bio"], earlier, parents) == "bio"


def test_a_job_may_wait_under_a_tenant_that_it_later_leaves():
    moved = job("moved", at=1, gpus=8, tenant="nlp", earlier=((50, {"tenant": "typo"}),))
    jobs = [job("holder", gpus=8, run=100), moved]
    assert replay(nodes(), jobs, {"weight.fair_share": 1000}).starts["moved"] == 100


def test_use_before_the_replay_begins_counts():
    assert first_by_fair_share(["nlp", "bio"]) == "nlp"
    assert first_by_fair_share(["nlp", "bio"], usage=[PastUse("nlp", "nlp", None, 800, 0, 0)]) == "bio"


def test_an_enqueued_job_that_can_never_fit_uses_up_the_budget_for_good():
    run = replay(nodes(2), [job("wide", gpus=16), job("small", at=1, gpus=4)], VOLCANO)
    assert run.never == {
        "wide": "it would not fit on its nodes even if they were empty",
        "small": "the cluster is overcommitted",
    }


def test_an_arrival_that_takes_over_the_easy_booking_opens_the_other_nodes():
    jobs = [
        job("full", gpus=16, nodes=2),
        job("wide", at=1, gpus=2, nodes=2),
        job("cpu only", at=2, gpus=0, cpus=1, run=500),
        job("urgent", at=50, gpus=2, priority=1),
    ]
    assert replay(nodes(2), jobs, backfill="easy").starts["cpu only"] == 50
