"""A derived cause is a hypothesis: the record confirms it, leaves it untested, or refutes it."""

import pytest
from histories import Chronicle
from support import FIXTURES, truth

from waitlens.cluster.limits import Ledger
from waitlens.timeline import candidates


def verdict_of(chronicle, lens):
    chronicle.export(400).load(lens)
    return lens.json("diagnose", "waiter")["verdict"]


def stored(lens):
    return [
        cause for [cause] in lens.rows("select cause from wait_causes where job_id = 'waiter' order by cause")
    ]


def test_a_start_as_the_holder_ends_confirms_capacity(lens):
    verdict = verdict_of(
        Chronicle().nodes("a").job("holder", 0, 0, 100, "a").job("waiter", 10, 102, 150, "a"), lens
    )
    assert (verdict["cause"], verdict["test"]["outcome"]) == ("capacity", "confirmed")
    assert verdict["test"]["after"]["name"] == "holder"


def test_a_pending_job_is_untested(lens):
    verdict = verdict_of(Chronicle().nodes("a").job("holder", 0, 0, None, "a").job("waiter", 10), lens)
    assert (verdict["cause"], verdict["test"]["outcome"]) == ("capacity", "untested")


def test_a_start_with_nothing_come_free_refutes_capacity(lens):
    chronicle = (
        Chronicle().nodes("a").job("holder", 0, 0, 300, "a", gpus=6).job("waiter", 10, 100, 150, "a", gpus=4)
    )
    assert (verdict_of(chronicle, lens)["cause"], stored(lens)) == ("unknown", ["unknown"])


def test_a_start_while_still_over_a_limit_refutes_the_quota(lens):
    chronicle = Chronicle().nodes("a", "b").say(None, "rule", rule="team", resource="gpus", amount=8)
    chronicle.job("holder", 0, 0, 300, "a").job("waiter", 10, 100, 150, "b")
    assert (verdict_of(chronicle, lens)["cause"], stored(lens)) == ("unknown", ["unknown"])


def test_a_refuted_quota_gives_way_to_the_nodes_being_full(lens):
    chronicle = (
        Chronicle().nodes("a", "b").say(None, "rule", rule="team", tenants=["t"], resource="gpus", amount=8)
    )
    chronicle.job("ours", 0, 0, 300, "a", tenant="t").job("theirs", 0, 0, 100, "b", tenant="u")
    chronicle.job("waiter", 10, 100, 150, "b", tenant="t")
    assert (verdict_of(chronicle, lens)["cause"], stored(lens)) == ("capacity", ["capacity"])


def test_passing_the_job_ahead_with_nothing_changed_refutes_priority_and_names_suspects(lens):
    chronicle = (
        Chronicle().nodes("a", "b").nodes("c", queues=["other"]).job("holder", 0, 0, 300, "a", queue="main")
    )
    chronicle.job("wide", 5, 300, 350, "ab", gpus=16, priority=9, queue="main")
    chronicle.job("elsewhere", 0, 0, 100, "c", queue="other").job("waiter", 10, 100, 150, "b", queue="main")
    verdict = verdict_of(chronicle, lens)
    assert (verdict["cause"], stored(lens)) == ("unknown", ["unknown"])
    assert verdict["suspects"][0]["name"] == "elsewhere"


def crowded():
    """A job that needs all three nodes is first in line, and cannot start before 1000."""
    chronicle = Chronicle().nodes("a", "b", "c").say(None, "setting", key="backfill", to="conservative")
    chronicle.job("long", 0, 0, None, "c", time_limit=1000)
    return chronicle.job("wide", 1, gpus=24, nodes=3, priority=9, time_limit=50)


@pytest.mark.parametrize(("time_limit", "cause"), [(2000, "priority"), (100, "unknown")])
def test_a_job_that_backfill_would_have_taken_is_not_behind_others(lens, time_limit, cause):
    assert verdict_of(crowded().job("waiter", 10, time_limit=time_limit), lens)["cause"] == cause


def test_a_job_ahead_that_waits_for_other_nodes_is_not_in_the_way(lens):
    chronicle = crowded().nodes("d", gpus=4).job("holder", 0, 0, None, "d", gpus=4, time_limit=400)
    chronicle.job("picky", 2, gpus=4, priority=5, requires=["node=c|node=d"], time_limit=50)
    assert verdict_of(chronicle.job("waiter", 10, time_limit=100), lens)["cause"] == "unknown"


@pytest.mark.parametrize("history", [lambda: Chronicle().nodes("a", "b"), crowded])
def test_a_job_that_waited_for_one_node_beside_an_idle_one_asked_for_it(lens, history):
    chronicle = history().job("holder", 0, 0, 100, "a", time_limit=500)
    verdict = verdict_of(chronicle.job("waiter", 10, 101, 150, "a", time_limit=100), lens)
    assert (verdict["cause"], stored(lens)) == ("constraint", ["constraint"])
    assert [blocker["job"] for blocker in verdict["blockers"]] == ["holder"]
    assert ("options_inferred" in verdict["assumes"], verdict["test"]["outcome"]) == (True, "untested")


def test_priority_blames_the_job_that_the_room_was_kept_for_and_not_one_that_it_passed(lens):
    chronicle = crowded().job("holder", 0, 0, 100, "a", time_limit=100)
    chronicle.job("pair", 5, 100, 150, "ab", gpus=16, priority=5, time_limit=50)
    verdict = verdict_of(chronicle.job("waiter", 10, 150, 200, "b", time_limit=500), lens)
    assert (verdict["cause"], [each["job"] for each in verdict["blockers"]]) == ("priority", ["pair"])
    assert verdict["test"]["outcome"] == "confirmed"


def test_a_job_ahead_that_started_on_other_nodes_was_not_in_the_way(lens):
    chronicle = crowded().nodes("d", gpus=4).job("holder", 0, 0, 100, "d", gpus=4, time_limit=400)
    chronicle.job("picky", 0, 100, 150, "d", gpus=4, priority=10, requires=["node=c|node=d"], time_limit=50)
    assert verdict_of(chronicle.job("waiter", 10, 102, 150, "a", time_limit=100), lens)["cause"] == "unknown"


def test_an_idle_node_that_another_job_may_have_been_given_proves_no_such_wish(lens):
    chronicle = Chronicle().nodes("a", "b").job("holder", 0, 0, 100, "a", time_limit=100)
    chronicle.job("wide", 5, 150, 200, "ab", gpus=16, priority=1)
    chronicle.job("waiter", 10, 101, 150, "a", priority=2, time_limit=500)
    assert verdict_of(chronicle, lens)["cause"] == "unknown"


@pytest.mark.parametrize("cause", ["license", "topology"])
def test_without_its_model_a_mechanism_is_unknown_and_never_wrong(cause, lens, monkeypatch):
    if cause == "license":
        with_licences = Ledger.__init__
        monkeypatch.setattr(
            Ledger,
            "__init__",
            lambda self, limits: with_licences(self, [each for each in limits if not each.is_license]),
        )
    else:
        monkeypatch.setattr(candidates, "placings_of", lambda *_: ())
    lens.run("ingest", FIXTURES / "slurm-site-a" / "logs", "--tz", "UTC")
    cases = [case for case in truth("slurm-site-a")["cases"] if case["cause"] == cause]
    verdicts = [lens.json("diagnose", case["job"])["verdict"] for case in cases]
    assert verdicts
    for verdict in verdicts:
        # The scheduler's own reason may still name it.
        assert verdict["suspects"] or (verdict["cause"], verdict["evidence"]) == (cause, "recorded")
