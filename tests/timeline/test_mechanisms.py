"""What a job may lack beside GPUs, CPUs and memory, each on the smallest history that shows it."""

import pytest
from histories import Chronicle


def told(chronicle, lens, job="waiter"):
    """The cause, the rule and the blockers."""
    result = chronicle.export(400).load(lens)
    assert result.code == 0, result.err
    verdict = lens.json("diagnose", job)["verdict"]
    return verdict["cause"], verdict["rule"], [blocker["job"] for blocker in verdict["blockers"]]


def test_a_licence_that_is_out_is_not_capacity(lens):
    chronicle = (
        Chronicle()
        .nodes("a", "b")
        .say(None, "rule", rule="solver", resource="solver", amount=1, is_license=True)
    )
    chronicle.job("holder", 0, 0, 100, "a", gpus=1, resources={"solver": 1}).job(
        "bystander", 0, 0, 200, "b", gpus=1
    )
    chronicle.job("waiter", 10, 100, 150, "a", gpus=1, resources={"solver": 1})
    assert told(chronicle, lens) == ("license", "solver", ["holder"])


def test_any_device_of_a_node_counts(lens):
    chronicle = (
        Chronicle()
        .nodes("a", resources={"rdma": 1})
        .job("holder", 0, 0, 100, "a", gpus=1, resources={"rdma": 1})
    )
    chronicle.job("waiter", 10, 100, 150, "a", gpus=1, resources={"rdma": 1})
    assert told(chronicle, lens) == ("fragmentation", None, ["holder"])


@pytest.mark.parametrize(
    ("holder", "waiter"),
    [({"exclusive": True}, {}), ({}, {"exclusive": True}), ({"exclusive_owner": True}, {})],
)
def test_exclusive_use_keeps_others_off_free_gpus(lens, holder, waiter):
    chronicle = Chronicle().nodes("a").job("holder", 0, 0, 100, "a", gpus=1, owner="u1", **holder)
    chronicle.job("waiter", 10, 100, 150, "a", gpus=1, owner="u2", **waiter)
    cause, _, blockers = told(chronicle, lens)
    assert (cause in ("capacity", "fragmentation"), blockers) == (True, ["holder"])


@pytest.mark.parametrize(("anywhere", "cause"), [(None, "fragmentation"), (True, "unknown")])
def test_gpus_that_may_lie_anywhere_are_never_fragmented(lens, anywhere, cause):
    chronicle = Chronicle().nodes("a", "b").job("holder", 0, 0, None, "ab", gpus=8)
    assert told(chronicle.job("waiter", 10, flexible=True, members_share_nodes=anywhere), lens)[0] == cause


def test_one_rack_is_topology_and_blames_the_nearest(lens):
    chronicle = Chronicle().nodes("a", "b", rack="r1").nodes("c", "d", "e", rack="r2")
    chronicle.job("near", 0, 0, 100, "a").job("far", 0, 0, 200, "cde", gpus=24).nodes("f", rack="r3")
    rule = {"kind": "together", "level": "rack", "name": "one rack"}
    chronicle.job("waiter", 10, 100, 150, "ab", gpus=16, placement=[rule])
    assert told(chronicle, lens) == ("topology", "one rack", ["near"])


def test_anti_affinity_blames_the_job_with_the_mark(lens):
    chronicle = (
        Chronicle()
        .nodes("a")
        .job("twin", 0, 0, 100, "a", gpus=1, marks=["db"])
        .job("other", 0, 0, 200, "a", gpus=4)
    )
    chronicle.job(
        "waiter", 10, 100, 150, "a", gpus=1, placement=[{"kind": "apart", "name": "apart", "mark": "db"}]
    )
    assert told(chronicle, lens) == ("topology", "apart", ["twin"])


def test_a_budget_of_running_minutes_drains_with_time(lens):
    chronicle = Chronicle().nodes("a", "b")
    chronicle.say(None, "rule", rule="minutes", resource="gpus", amount=2000, measure="remaining")
    chronicle.job("holder", 0, 0, 200, "a", time_limit=200).job("waiter", 10, 51, 100, "b", time_limit=100)
    assert told(chronicle, lens) == ("quota", "minutes", ["holder"])
    assert lens.rows("select seconds from wait_causes where cause = 'quota'") in ([[40]], [[41]])


def test_every_limit_that_held_the_job_is_kept(lens):
    chronicle = Chronicle().nodes("a", "b").job("holder", 0, 0, 100, "a").job("waiter", 10, 100, 150, "b")
    for name in ("team", "qos"):
        chronicle.say(None, "rule", rule=name, resource="gpus", amount=8)
    told(chronicle, lens)
    assert lens.rows("select rule, seconds from rule_hits order by rule") == [["qos", 90], ["team", 90]]


def test_a_recorded_limit_that_no_known_limit_explains_is_believed(lens):
    chronicle = Chronicle().nodes("a").job("waiter", 10, 100, 150, "a")
    chronicle.say(10, "skipped", job="waiter", cause="quota", rule="hidden", until=18)
    chronicle.say(18, "skipped", job="waiter", cause="quota", rule="hidden", until=100)
    told(chronicle, lens)
    assert lens.rows("select cause, seconds from wait_causes") == [["quota", 90]]


def test_a_refusal_for_an_unlisted_limit_does_not_blame_the_job_that_went_first(lens):
    chronicle = Chronicle().nodes("a", "b").job("holder", -5, -5, 100, "a")
    chronicle.job("wide", 0, 100, 120, "ab", nodes=2, gpus=16, priority=9).job("waiter", 10, 120, 300, "b")
    chronicle.say(10, "skipped", job="waiter", cause="quota", rule="hidden", until=100)
    assert told(chronicle, lens)[:2] == ("quota", "hidden")


def test_a_short_refusal_for_an_unlisted_limit_is_not_latency(lens):
    chronicle = (
        Chronicle()
        .nodes("a", "b")
        .job("wide", 0, nodes=2, gpus=16, priority=9)
        .job("holder", -5, -5, 300, "a")
    )
    chronicle.job("waiter", 10, 100, 150, "b").say(
        10, "skipped", job="waiter", cause="quota", rule="hidden", until=100
    )
    assert told(chronicle, lens)[:2] == ("quota", "hidden")
