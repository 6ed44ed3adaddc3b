"""The ladder's fine print, each on the smallest history that shows it."""

import csv
from dataclasses import asdict

import pytest
from histories import Chronicle
from support import FIXTURES

from waitlens.cluster.limits import Check, broken_checks
from waitlens.cluster.meters import Meter
from waitlens.model.records import Limit
from waitlens.pipeline.opening import open_store
from waitlens.timeline.moment import moment, supply


def causes(lens, job):
    return dict(lens.rows(f"select cause, seconds from wait_causes where job_id = '{job}'"))


def blockers(lens, job):
    return lens.rows(f"select cause, job_id, gpu_seconds from blockers('{job}')")


def assumes(lens, job):
    return {name for [name] in lens.rows(f"select unnest(assumes) from stretches where job_id = '{job}'")}


@pytest.fixture
def split():
    """Two nodes with 6 and 5 GPUs free, and a job that wants 8 on one."""
    chronicle = (
        Chronicle().nodes("a", "b").job("two", 0, 0, 100, "a", gpus=2).job("three", 0, 0, 200, "b", gpus=3)
    )
    return chronicle.job("wide", 10, 100, 150, "a")


def test_blockers_are_weighed_by_what_they_held_during_the_cause(lens, split):
    split.export(300).load(lens)
    assert causes(lens, "wide") == {"fragmentation": 90}
    assert blockers(lens, "wide") == [["fragmentation", "three", 270], ["fragmentation", "two", 180]]
    assert assumes(lens, "wide") == set()


def test_a_moment_shows_free_against_usable(lens, split):
    split.nodes("c", gpus=4).say(0, "node_down", node="c").export(300).load(lens)
    store = open_store(lens.db)
    [(job_no,)] = store.rows("select job_no from internal.jobs where job_id = 'wide'")
    seen = asdict(moment(store, job_no, split.origin + 50))
    assert (seen["free"], seen["largest"], seen["free_by_node"]) == (11, 6, {"a": 6, "b": 5})
    assert seen["nodes_by_verdict"] == {"too_small": ["c"], "gpus": ["a", "b"]}
    assert [point[1:] for point in supply(store, job_no, split.origin + 90, split.origin + 110, 2)] == [
        (11, 6),
        (13, 8),
    ]


def test_a_missing_source_becomes_an_assumption(lens, split):
    split.export(300, ["jobs", "nodes"]).load(lens)
    assert causes(lens, "wide") == {"fragmentation": 90}
    assert assumes(lens, "wide") >= {"no_limits", "no_reservations", "no_outages", "all_jobs_visible"}


def test_hidden_jobs_blame_no_visible_one(lens, split):
    split.say(None, "setting", key="jobs_hidden", to=True).export(300).load(lens)
    assert (causes(lens, "wide"), blockers(lens, "wide")) == ({"unknown": 90}, [])
    assert assumes(lens, "wide") == {"jobs_hidden"}


def test_a_job_that_started_was_never_infeasible(lens):
    result = Chronicle().nodes("a", gpus=4).job("big", 0, 60, 90, "a").job("stuck", 0).export(100).load(lens)
    assert (causes(lens, "big"), causes(lens, "stuck")) == ({"unknown": 60}, {"infeasible": 100})
    assert "1 job (big) started although" in result.err


def test_a_long_fit_with_nothing_ahead_is_unknown(lens):
    Chronicle().nodes("a").job("ignored", 0, 100, 110, "a").export(200).load(lens)
    assert causes(lens, "ignored") == {"unknown": 100}


def test_a_job_that_is_stuck_itself_is_not_blamed_for_those_behind(lens):
    chronicle = Chronicle().nodes("a", "b").job("front", 0, 100, 110, "a").job("behind", 20, 100, 110, "b")
    chronicle.export(200).load(lens)
    assert (causes(lens, "behind"), blockers(lens, "behind")) == ({"unknown": 80}, [])


def test_a_refusal_that_nothing_explains_is_not_called_latency(lens):
    chronicle = Chronicle().nodes("a").job("refused", 0, 8, 20, "a")
    chronicle.say(0, "skipped", job="refused", cause="unknown", until=8).export(30).load(lens)
    assert causes(lens, "refused") == {"unknown": 8}


def test_a_quota_says_what_would_have_held_the_job_otherwise(lens):
    chronicle = (
        Chronicle().nodes("a", "b").say(None, "rule", rule="nlp", tenants=["nlp"], resource="gpus", amount=8)
    )
    chronicle.job("ours", 0, 0, 100, "a", tenant="nlp").job("theirs", 0, 0, 70, "b", tenant="vision")
    chronicle.job("next", 0, 100, 110, "a", tenant="nlp").export(200).load(lens)
    hits = lens.rows("select rule, otherwise, seconds from rule_hits order by seconds desc")
    assert hits == [["nlp", "capacity", 70], ["nlp", "scheduler_latency", 30]]
    assert blockers(lens, "next") == [["quota", "ours", 800]]


def test_an_undated_limit_that_running_jobs_exceed_is_not_blamed():
    check = Check((Meter(Limit(name="nlp", kind="account", resource="gpus", amount=4), used=8),), 2)
    assert (broken_checks([check], dated=True), broken_checks([check], dated=False)) == ([check], [])


def test_a_lent_share_is_blamed_on_the_borrower(lens):
    chronicle = Chronicle().nodes("a", "b", "c", "d")
    for queue in ("lender", "borrower", "modest"):
        chronicle.say(None, "rule", rule=queue, queues=[queue], resource="gpus", amount=8, cohort="all")
    chronicle.job("greedy", 0, 0, 100, "ab", gpus=16, queue="borrower").job(
        "fair", 0, 0, 200, "c", queue="modest"
    )
    chronicle.job("owner", 10, 100, 110, "a", queue="lender").export(200).load(lens)
    assert blockers(lens, "owner") == [["quota", "greedy", 16 * 90]]


def test_a_retry_before_admission_belongs_to_the_quota(lens):
    chronicle = Chronicle().nodes("a", "b").say(None, "rule", rule="all", resource="gpus", amount=8)
    chronicle.job("first", 0, 0, 60, "a").job("second", 0, 90, 100, "a").say(90, "admitted", job="second")
    chronicle.export(200).load(lens)
    assert causes(lens, "second") == {"quota": 90}


def test_ageing_puts_an_old_job_ahead(lens):
    chronicle = Chronicle().nodes("a", "b").job("busy", 0, 0, 500, "a")
    chronicle.say(None, "setting", key="weight.age", to=1000).say(None, "setting", key="max_age", to=1000)
    chronicle.job("old", 0, 500, 510, "ab", gpus=16, priority=10).job(
        "young", 400, 510, 520, "b", priority=300
    )
    chronicle.export(600).load(lens)
    assert causes(lens, "young") == {"priority": 100, "capacity": 10}
    assert ["priority", "old", 1600] in blockers(lens, "young")


def test_a_jobs_own_placed_members_count_as_free(lens):
    chronicle = Chronicle().nodes("a", "b").job("other", 0, 0, 50, "b")
    chronicle.job("gang", 0, nodes=2, gpus=16).say(0, "bound", job="gang", node="a", gpus=8)
    chronicle.say(52, "bound", job="gang", node="b", gpus=8).say(52, "allocated", job="gang").export(60).load(
        lens
    )
    assert causes(lens, "gang") == {"capacity": 50, "scheduler_latency": 2}


def test_a_pool_cannot_fragment(lens):
    chronicle = Chronicle().nodes("pool", gpus=16, is_pool=True).job("most", 0, 0, 100, gpus=10)
    chronicle.job("next", 0, 100, 110).export(200).load(lens)
    assert (causes(lens, "next"), assumes(lens, "next")) == ({"capacity": 100}, {"pool_only"})
    assert blockers(lens, "next") == [["capacity", "most", 1000]]


def test_an_unscripted_recording_agrees_with_a_separate_ladder(recording):
    with (FIXTURES / "slurm-busy" / "truth" / "ladder-causes.csv").open() as file:
        theirs = {(row["job_id"], row["cause"]): float(row["seconds"]) for row in csv.DictReader(file)}
    rows = recording("slurm-busy").rows("select job_id, cause, seconds from wait_causes")
    agreed = sum(min(seconds, theirs.get((job_id, cause), 0)) for job_id, cause, seconds in rows)
    assert agreed >= 0.99 * sum(theirs.values())


def test_an_unexplained_wait_before_a_recorded_admission_is_admission(lens):
    chronicle = Chronicle().job("alone", 0).say(600, "admitted", job="alone")
    chronicle.say(630, "allocated", job="alone").export(700).load(lens)
    assert lens.rows("select admission_seconds, matching_seconds, cause from jobs") == [[600, 30, "unknown"]]


def test_a_requeued_victim_is_in_the_way_until_it_has_left(recording):
    [victim] = recording("kueue-planted").json("diagnose", "recsys/ctr-refresh-53")["verdict"]["blockers"]
    assert (victim["job"], victim["ended_at"]) == ("search/ann-build-23", "2026-12-25T05:52:03+00:00")


def test_a_job_admitted_in_the_same_moment_is_no_blocker(recording):
    assert blockers(recording("kueue-planted"), "speech/tts-large-12") == [
        ["quota", "speech/tts-base-11", 528]
    ]


def test_what_one_export_cannot_show_is_not_blamed_on_the_scheduler(lens):
    lens.run("ingest", FIXTURES / "slurm-planted" / "logs" / "sacct.txt.gz", "--tz", "UTC")
    behind_a_reservation_and_a_drain = "select cause from jobs where job_id in ('5224', '5259')"
    assert lens.rows(behind_a_reservation_and_a_drain) == [["unknown"], ["unknown"]]
