"""A job is never doubled, and two clusters are never merged."""

import json
import shutil

import pytest
from support import FIXTURES, MISHAPS, Lens

WAITS = "select count(*), max(attempts), max(wait_seconds) filter (job_id = '102') from jobs"
SUBMITTED = """select job_id, strftime(submitted_at at time zone 'UTC', '%H:%M') from jobs
    where job_id in ('101', '900') order by 1"""


@pytest.fixture(autouse=True)
def machine_in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def lone(tmp_path):
    header, row = (MISHAPS / "sacct.txt").read_text().splitlines()[:2]
    (path := tmp_path / "lone.txt").write_text(f"{header}\n{row.replace('101', '900')}\n")
    return path


@pytest.mark.parametrize("first", [[], ["--tz", "UTC"]], ids=["guessed", "mistyped"])
def test_a_corrected_zone_moves_what_was_read_before(lens, tmp_path, lone, first):
    lens.run("ingest", shutil.copy(MISHAPS / "sacct.txt", tmp_path / "x.txt"), lone, *first)
    lens.run("ingest", shutil.copy(MISHAPS / "sacct-later.txt", tmp_path / "x.txt"), "--tz", "Europe/Berlin")
    assert lens.rows(WAITS) == [[6, 1, 6902]]
    assert lens.rows(SUBMITTED) == [["101", "09:00"], ["900", "09:00"]]


@pytest.mark.parametrize(("first", "time"), [([], "09:00"), (["--tz", "UTC"], "10:00")])
def test_without_shared_jobs_only_a_guess_is_corrected(lens, lone, first, time):
    lens.run("ingest", lone, *first)
    lens.run("ingest", MISHAPS / "sacct.txt", "--tz", "Europe/Berlin")
    assert lens.rows(SUBMITTED) == [["101", "09:00"], ["900", time]]


def test_logs_and_rules_move_too(lens, tmp_path):
    logs, right = FIXTURES / "slurm-planted" / "logs", Lens(tmp_path / "right.duckdb")
    right.run("ingest", logs, "--tz", "Asia/Tokyo")
    lens.run("ingest", logs)
    lens.run("ingest", next(logs.glob("sacct.txt*")), "--tz", "Asia/Tokyo")
    for query in (
        "select job_key, wait_seconds, cause from jobs",
        "select job_id, happened_at, kind from events",
    ):
        assert lens.rows(f"{query} order by all") == right.rows(f"{query} order by all")


def test_a_table_moves_and_times_with_an_offset_do_not(lens, tmp_path):
    event = {"time": "2026-03-02T10:00:00Z", "event": "submitted", "job": "900"}
    (tmp_path / "events.jsonl").write_text(json.dumps(event))
    lens.run("ingest", MISHAPS / "jobs.csv", tmp_path / "events.jsonl")
    (tmp_path / "later.csv").write_text((MISHAPS / "jobs.csv").read_text() + "\n")
    lens.run("ingest", tmp_path / "later.csv", "--tz", "Europe/Berlin")
    assert (lens.rows("select count(*) from jobs"), lens.rows(SUBMITTED)) == ([[5]], [["900", "10:00"]])


def test_the_same_jobs_in_an_unnamed_zone_are_refused(lens, tmp_path):
    lens.run("ingest", MISHAPS / "sacct.txt", "--tz", "UTC")
    header, first = (MISHAPS / "sacct.txt").read_text().splitlines()[:2]
    (path := tmp_path / "tokyo.txt").write_text(
        f"{header}\n{first.replace('T10', 'T19').replace('T12', 'T21')}\n"
    )
    refused = lens.attempt("ingest", path)
    assert (refused.code, "the same jobs 9h apart" in refused.err, "--tz" in refused.err) == (1, True, True)
    lens.run("ingest", path, "--tz", "Asia/Tokyo")
    assert lens.rows(WAITS) == [[4, 1, 6902]]


@pytest.mark.parametrize("together", [False, True])
def test_jobs_that_share_ids_and_nothing_else_are_two_clusters(lens, together):
    ours, theirs = MISHAPS / "sacct.txt", MISHAPS / "other-cluster.txt"
    lens.run("ingest", ours)
    refused = lens.attempt("ingest", theirs, *[ours] * together)
    assert (refused.code, "--cluster NAME" in refused.err, lens.rows(WAITS)) == (1, True, [[4, 1, 6902]])
    lens.run("ingest", theirs, "--cluster", "oak")
    assert lens.rows("select count(*), count(distinct cluster) from jobs") == [[8, 2]]


def test_ids_that_come_round_again_are_one_cluster(lens, tmp_path):
    (path := tmp_path / "older.txt").write_text(
        "\n".join((MISHAPS / "sacct.txt").read_text().replace("2026", "2025").splitlines()[:3])
    )
    lens.run("ingest", MISHAPS / "sacct.txt")
    lens.run("ingest", path)
    assert lens.rows("select count(*) from jobs") == [[6]]
