"""What production sites use, each in the smallest history that shows it."""

from scenarios import job, nodes, replay

from waitlens.model.placement import Rule, packed
from waitlens.model.records import Limit, Node, Outage, Reservation


def test_a_job_waits_for_a_licence_beside_free_gpus():
    licences = [Limit(name="ansys", kind="licence", resource="ansys", amount=2, is_license=True)]
    jobs = [job(name, resources='{"ansys": 2}') for name in "ab"] + [job("plain")]
    assert replay(nodes(), jobs, limits=licences).starts == {"a": 0, "plain": 0, "b": 100}


def test_any_resource_of_a_node_is_counted():
    jobs = [job(name, resources='{"rdma": 1}') for name in "ab"]
    assert replay(nodes(resources='{"rdma": 1}'), jobs).starts == {"a": 0, "b": 100}


def test_each_model_of_a_mixed_node_is_counted_apart():
    machines = nodes(gpus=4, gpu_model="a100|t4", resources='{"gpus:a100": 1, "gpus:t4": 3}')
    jobs = [job("a", gpu_model="a100"), job("t", gpu_model="t4"), job("b", gpu_model="a100")]
    assert replay(machines, jobs).starts == {"a": 0, "t": 0, "b": 100}


def test_a_gpu_with_a_shard_in_use_is_not_given_whole():
    machines = nodes(gpus=1, resources='{"shard": 4}', shares=["shard"])
    jobs = [*(job(name, gpus=0, resources='{"shard": 1}') for name in "ab"), job("whole")]
    assert replay(machines, jobs).starts == {"a": 0, "b": 0, "whole": 100}


def test_an_exclusive_job_needs_an_empty_node_of_any_size_and_keeps_it():
    machines = [Node(name="small", gpus=8, cpus=32), Node(name="big", gpus=8, cpus=128)]
    jobs = [job("s", gpus=8, cpus=32, run=900), job("b", cpus=4), job("alone", at=1, cpus=4, exclusive=True)]
    starts = replay(machines, [*jobs, job("next", at=2, cpus=1)]).starts
    assert (starts["alone"], starts["next"]) == (100, 200)


def test_a_node_that_is_kept_to_one_owner_takes_only_that_owners_jobs():
    jobs = [job("a", owner="ann", exclusive_owner=True), job("hers", owner="ann"), job("his", owner="bob")]
    assert replay(nodes(), jobs).starts == {"a": 0, "hers": 0, "his": 100}


def test_oversubscribed_cpus_take_several_jobs():
    jobs = [job(name, gpus=0, cpus=8, oversubscribe=2) for name in "abc"]
    assert replay(nodes(gpus=0, cpus=8), jobs).starts == {"a": 0, "b": 0, "c": 100}


RACKS = nodes(2, prefix="a", rack="r1") + nodes(2, prefix="b", rack="r2")
ONE_IN_EACH = [
    job(name, gpus=8, run=run, requires=(f"node={name}",)) for name, run in (("a1", 100), ("b1", 300))
]


def in_one_rack(**more):
    return job(
        "gang", at=1, gpus=16, nodes=2, placement=packed([Rule("together", "--switches", "rack", **more)])
    )


def test_a_gang_waits_for_one_rack_until_it_gives_that_up():
    assert replay(RACKS, [*ONE_IN_EACH, in_one_rack()]).spells["gang"] == [(100, 200, ["a1", "a2"])]
    assert replay(RACKS, [*ONE_IN_EACH, in_one_rack(gives_up_after=30)]).starts["gang"] == 31


def test_backfill_keeps_one_rack_for_such_a_gang_and_fills_the_other():
    run = replay(RACKS, [*ONE_IN_EACH, in_one_rack(), job("long", at=2, gpus=8, run=900)], backfill="easy")
    assert (run.starts["gang"], run.spells["long"]) == (100, [(2, 902, ["b2"])])


def test_jobs_that_keep_apart_do_not_share_a_node():
    rule = {"placement": packed([Rule("apart", "podAntiAffinity", mark="web")]), "marks": ("web",)}
    assert replay(nodes(2), [job(name, **rule) for name in "abc"]).starts == {"a": 0, "b": 0, "c": 100}


def test_a_rack_that_is_down_still_counts_in_a_spread():
    rule = {"placement": packed([Rule("spread", "even", "rack", mark="web")]), "marks": ("web",)}
    down = [Outage(node=name, began_at=0, ended_at=50) for name in ("b1", "b2")]
    assert replay(RACKS, [job("web", nodes=2, gpus=2, **rule)], outages=down).starts == {"web": 50}


def test_a_job_gets_the_nodes_that_it_prefers_and_does_without():
    machines = nodes(features=[]) + nodes(prefix="fast", features=["nvme"])
    run = replay(machines, [job(name, gpus=8, prefers=("nvme",)) for name in "ab"])
    assert run.nodes == {"a": ["fast1"], "b": ["n1"]}


def budget(measure, amount, **more):
    return [Limit(name="nlp", kind="account", resource="gpus", amount=amount, measure=measure, **more)]


def test_a_budget_of_remaining_time_eases_as_jobs_run():
    # a has 4 x 1000 left at first. b needs 4 x 500 of the 5000, which are there once a has run for 250.
    jobs = [job("a", gpus=4, run=1000), job("b", gpus=4, run=500), job("short", run=10)]
    starts = replay(nodes(2), jobs, limits=budget("remaining", 5000)).starts
    assert starts["short"] == 0 and 250 <= starts["b"] <= 251


def test_a_spent_budget_holds_a_job_until_it_is_raised():
    limits = budget("spent", 500, valid_until=900) + budget("spent", 2000, valid_from=900)
    jobs = [job("a", gpus=4), job("b", at=200, gpus=4, was_limited=True)]
    assert replay(nodes(), jobs, limits=limits).starts == {"a": 0, "b": 900}
    assert replay(nodes(), jobs, limits=budget("spent", 500)).never == {
        "b": "account nlp has a budget of 8 GPU-minutes"
    }


def test_a_limit_on_distinct_nodes_counts_a_shared_node_once():
    limits = [Limit(name="q", kind="QOS", resource="nodes", amount=2, measure="distinct")]
    jobs = [job("a"), job("b"), job("c", gpus=8), job("d", gpus=8)]
    assert replay(nodes(3), jobs, limits=limits).starts == {"a": 0, "b": 0, "c": 0, "d": 100}


def test_a_nice_job_and_one_that_does_not_age_fall_behind():
    rules = {"weight.age": 1000, "max_age": 1000, "priority_period": 10}
    for handicap in ({"nice": 500}, {"ages": False}):
        jobs = [job("a", gpus=8), job("early", at=1, gpus=8, **handicap), job("late", at=50, gpus=8)]
        assert replay(nodes(), jobs, rules).starts["late"] == 100


def test_a_job_competes_as_it_was_asked_for_until_its_edit():
    maintenance = [Reservation(name="m", began_at=500, ended_at=900, nodes=["n1"], maintenance=True)]
    shortened = job("a", run=50, earlier=((70, {"time_limit": 600}),))
    too_large = job("b", earlier=((30, {"gpus": 99}),))
    assert replay(nodes(), [shortened, too_large], reservations=maintenance).starts == {"b": 30, "a": 70}


def test_a_node_with_a_broken_gpu_offers_the_others():
    broken = [Outage(node="n1", gpus=1, began_at=0, ended_at=300)]
    assert replay(nodes(), [job("seven", gpus=7), job("eight", gpus=8)], outages=broken).starts == {
        "seven": 0,
        "eight": 300,
    }


def test_nobody_is_suspended_for_gpus_that_it_would_keep():
    jobs = [job("low", gpus=8, priority=1), job("high", at=10, gpus=8, priority=2)]
    rules = {"preemption": "priority", "preempt_mode": "suspend"}
    assert [
        replay(nodes(), jobs, rules, suspend_keeps_gpus=keeps).starts["high"] for keeps in (False, True)
    ] == [10, 100]


def test_a_total_of_gpus_starts_on_any_nodes_that_add_up_to_it():
    jobs = [job(name, gpus=5, run=1_000) for name in "ab"]
    jobs.append(job("total", at=1, gpus=6, flexible=True, members_share_nodes=True))
    assert replay(nodes(2), jobs).starts["total"] == 1
