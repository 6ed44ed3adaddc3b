"""Real schedulers on emulated nodes."""

import pytest
from support import FIXTURES, Lens, truth

KUEUE = FIXTURES / "kueue-planted"
CAUSES = "select job_id, segment, cause, seconds from wait_causes where segment <> 'startup' order by all"


def load(db, *paths, recording="kueue-planted"):
    lens = Lens(db)
    lens.run("ingest", *paths, "--tz", "UTC", "--as-of", truth(recording)["captured_at"])
    return lens


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    return load(tmp_path_factory.mktemp("snapshot") / "waitlens.duckdb", *KUEUE.glob("logs/*.json*"))


@pytest.mark.parametrize("name", ["kueue-planted", "volcano-planted"])
def test_every_planted_cause_is_named(recording, name):
    planted = {case["job"]: case["cause"] for case in truth(name)["cases"]}
    named = dict(recording(name).rows("select job_id, cause from jobs"))
    assert {job: named[job] for job in planted} == planted


def test_an_eviction_is_a_new_attempt_and_its_preemptor_waits_for_it(recording):
    lens = recording("kueue-planted")
    assert lens.rows("select attempts, state from jobs where job_id = 'video/gen-base-39'") == [
        [2, "pending"]
    ]
    blockers = lens.json("diagnose", "speech/s2s-train-30")["verdict"]["blockers"]
    assert [blocker["job"] for blocker in blockers] == ["video/gen-base-39"]


def test_a_snapshot_is_right_or_says_unknown(snapshot):
    named = dict(snapshot.rows("select job_id, cause from jobs"))
    cases = [case for case in truth("kueue-planted")["cases"] if case["segment"] != "startup"]
    missed = {
        case["name"]: named.get(case["job"], "gone")
        for case in cases
        if named.get(case["job"], "gone") != case["cause"]
    }
    assert missed == {
        "stopped-queue": "unknown",
        "unreleased-deleted-job": "unknown",
        "deleted-while-pending": "gone",
    }


def test_yaml_gives_the_same_waits(snapshot, tmp_path):
    assert load(tmp_path / "yaml.duckdb", *KUEUE.glob("alt/*.yaml*")).rows(CAUSES) == snapshot.rows(CAUSES)


def test_v1beta1_and_the_other_event_api_give_the_same_waits(snapshot, tmp_path):
    others = [
        path
        for path in KUEUE.glob("logs/*.json*")
        if not path.name.startswith(("workl", "cluster", "events"))
    ]
    lens = load(tmp_path / "alt.duckdb", *others, *KUEUE.glob("alt/*.json*"))
    assert lens.rows(CAUSES) == snapshot.rows(CAUSES)


def test_the_audit_log_names_people_and_changes_no_verdict(recording, tmp_path):
    lens, verdicts = (
        load(tmp_path / "audit.duckdb", KUEUE / "alt/audit.log.gz"),
        "select job_id, cause from jobs order by 1",
    )
    load(lens.db, KUEUE / "logs")
    assert lens.rows(verdicts) == recording("kueue-planted").rows(verdicts)
    assert lens.rows("select count(*) from jobs where owner is null") == [[0]]
    assert lens.rows(
        "select job_id, kind, actor from events where kind in ('approved', 'cancelled') order by 1"
    ) == [
        ["bio/protein-lm-14", "approved", "gatekeeper"],
        ["video/sr-train-34", "cancelled", "video2"],
        ["video/vae-train-27", "approved", "gatekeeper"],
        ["vision/ocr-train-41", "cancelled", "vision1"],
    ]


def test_a_job_that_sits_inqueue_uses_up_its_queues_share(lens):
    lens.run("ingest", FIXTURES / "cases/19-volcano-inqueue-blocks.yaml", "--as-of", "2025-03-10T10:00:00Z")
    verdict = lens.json("diagnose", "vision/small")["verdict"]
    assert (verdict["cause"], [blocker["job"] for blocker in verdict["blockers"]]) == (
        "quota",
        ["vision/wide"],
    )


@pytest.mark.parametrize("job", ["search/embed-v2-03", "nlp/rm-train-37"])
def test_a_snapshot_says_what_is_no_longer_knowable(snapshot, job):
    whys = snapshot.rows(f"select why from stretches where job_id = '{job}' and cause = 'unknown'")
    assert whys[0][0] in ("overwritten", "blockers_gone")
