"""When an export was taken, and dates that cannot be."""

import json

import pytest
from support import MISHAPS

STATES = "select job_id, state from jobs where job_id in ('104', '106') order by 1"


def test_a_wait_in_an_undated_export_is_a_lower_bound(lens):
    assert "--as-of" in lens.attempt("ingest", MISHAPS / "stuck.txt", "--tz", "UTC").err
    said = lens.json("diagnose", "202")["verdict"]["summary"]
    assert said.startswith("Still pending after at least 0s") and "--as-of" in said
    assert "at least" in lens.run("jobs", "--pending")
    checked = lens.attempt("check")
    assert (checked.code, "Cannot tell" in checked.out) == (3, True)
    lens.run("ingest", MISHAPS / "stuck.txt", "--as-of", "2026-12-29T18:05")
    assert lens.json("diagnose", "202")["verdict"]["summary"].startswith("Still pending after 3d for")


def test_a_running_jobs_elapsed_time_dates_the_export(lens, tmp_path):
    rows = zip(
        (MISHAPS / "stuck.txt").read_text().splitlines(), ["Elapsed", "3-02:00:00", "00:00:00"], strict=True
    )
    (path := tmp_path / "sacct.txt").write_text("".join(f"{row}|{more}\n" for row, more in rows))
    lens.run("ingest", path, "--tz", "UTC")
    assert lens.rows("select wait_seconds, wait_is_lower_bound from jobs where job_id = '202'") == [
        [3 * 86_400, False]
    ]


def test_an_end_in_2106_costs_only_that_end(lens):
    assert "1 value of" in lens.attempt("ingest", MISHAPS / "end-2106.txt", "--tz", "UTC").err
    assert lens.json("status")["clusters"][0]["as_of"] == "2026-03-14T15:00:00+00:00"
    query = (
        "select wait_seconds, ended_at, run_seconds from jobs where job_id in ('104', '105') order by job_id"
    )
    assert lens.rows(query) == [[3 * 3600, None, None], [0, None, None]]
    lens.run("ingest", MISHAPS / "end-2106-next-day.txt")
    assert lens.rows(STATES) == [["104", "running"], ["106", "pending"]]


def test_an_end_in_2106_does_not_stretch_an_arrays_wait(lens):
    lens.run("ingest", MISHAPS / "end-2106-array.txt", "--tz", "UTC")
    assert lens.rows("select count(*), max(wait_seconds) from jobs where job_id like '200%'") == [[500, 9000]]


@pytest.mark.parametrize("year", ["1970", "2006"])
def test_a_submission_long_ago_is_rejected_and_in_no_total(lens, tmp_path, year):
    (path := tmp_path / "sacct.txt").write_text(
        (MISHAPS / "submit-1970.txt").read_text().replace("1970", year)
    )
    lens.run("ingest", path, "--tz", "UTC")
    assert lens.rows("select max(wait_seconds), (select list(line) from rejected_rows) from jobs") == [
        [10_800, [6]]
    ]
    assert lens.rows("select year(covered_from) from sources") == [[2026]]


def test_a_whole_job_of_years_ago_is_believed(lens, tmp_path):
    text = (MISHAPS / "sacct.txt").read_text()
    (path := tmp_path / "sacct.txt").write_text(text + text.splitlines()[1].replace("2026", "2019") + "\n")
    lens.run("ingest", path, "--tz", "UTC")
    assert lens.rows("select count(*), year(min(submitted_at)) from jobs") == [[5, 2019]]


@pytest.mark.parametrize("time", ["2106-02-07T06:28:15Z", "1971-01-01T00:00:00Z"])
def test_an_event_at_an_absurd_time_costs_only_itself(lens, tmp_path, time):
    stray = json.dumps({"time": time, "event": "submitted", "job": "9"})
    (path := tmp_path / "events.jsonl").write_text((MISHAPS / "people.jsonl").read_text() + stray)
    lens.run("ingest", path)
    assert lens.rows("select count(*), (select list(line) from rejected_rows) from jobs") == [[2, [10]]]
    assert lens.json("status")["clusters"][0]["as_of"].startswith("2026-03-02T13:00")
