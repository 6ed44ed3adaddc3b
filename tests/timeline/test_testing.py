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
