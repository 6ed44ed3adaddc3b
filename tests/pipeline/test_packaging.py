"""Archives, joined exports, and files that are small on disk and huge in memory."""

import bz2
import lzma
import shutil
import tarfile

import pytest
import xlsxwriter
from support import FIXTURES, MISHAPS

from waitlens.files.unpacking import zstd

SACCT = (MISHAPS / "sacct.txt").read_text()
HEADER, DONE, _, _, PENDING = SACCT.splitlines(keepends=True)


@pytest.mark.parametrize("kind", ["gztar", "xztar", "tar", "zip"])
def test_an_archive_loads_like_its_folder(lens, tmp_path, kind):
    lens.run(
        "ingest",
        shutil.make_archive(tmp_path / "logs", kind, FIXTURES / "slurm-planted" / "logs"),
        "--tz",
        "UTC",
    )
    assert lens.rows("select count(*), max(cause) filter (job_id = '5229') from jobs") == [
        [80, "fragmentation"]
    ]
    assert lens.rows("select count(*) from sources where source like '%/logs.%/slurm.conf'") == [[1]]


@pytest.mark.parametrize("packer", [lzma, bz2, zstd])
def test_a_compressed_file_in_a_folder_is_read(lens, tmp_path, packer):
    (folder := tmp_path / "logs").mkdir()
    (folder / "sacct.txt.3").write_bytes(packer.compress(SACCT.encode()))
    assert lens.json("ingest", folder, "--tz", "UTC")["clusters"][0]["jobs"] == 4


def test_an_archive_writes_nothing_outside_its_own_folder(lens, tmp_path):
    with tarfile.open(path := tmp_path / "logs.tar", "w") as archive:
        archive.add(MISHAPS / "sacct.txt", "../../escaped.txt")
    assert lens.json("ingest", path, "--tz", "UTC")["clusters"][0]["jobs"] == 4
    assert not list(tmp_path.rglob("escaped.txt"))


def test_joined_exports_follow_their_second_header(lens):
    lens.run("ingest", MISHAPS / "joined-sacct.txt", "--tz", "UTC")
    query = "select owner, tenant, line from jobs join attempts using (job_id) order by job_id"
    assert lens.rows(query) == [
        ["alice", "nlp", 2],
        ["bob", "vision", 3],
        ["carol", "speech", 5],
        ["alice", "nlp", 6],
    ]
    assert lens.rows("select count(*) from rejected_rows") == [[0]]


def test_joined_tables_follow_their_second_header(lens):
    lens.run("ingest", MISHAPS / "joined-table.csv", "--tz", "UTC")
    assert lens.rows("select gpus, cpus from jobs order by job_id") == [[8, 48], [16, 96]]


def test_a_table_with_only_a_header_has_no_rows(lens):
    assert "It has no rows" in lens.attempt("ingest", MISHAPS / "header-only.csv").err


def workbook(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["job_id", "gpus", "submit_time", "start_time"])
        sheet.write("XFD1048576", "x")


def text(content):
    return lambda path: path.write_text(content)


POD = "apiVersion: v1\nkind: Pod\nspec: "
TOO_MUCH = {
    "30,000,000 cells": workbook,
    "5,000,000 unstarted array tasks": text(HEADER + PENDING.replace("104|", "2_[1-4000000000]|")),
    "200,000 different nodes": text(
        HEADER + "".join(DONE.replace("|n1", f"|r{n}n[1-199000]") for n in range(40))
    ),
    "10,000,000 names": text(HEADER + DONE.replace("|n1", "|n[1-199000]") * 100),
    "200 levels": text(POD + "[" * 100_000 + "]" * 100_000),
    "32 MiB in one line": text(HEADER + "x" * 2**26),
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_a_refusal_names_its_limit_and_the_rest_of_the_folder_is_loaded(lens, tmp_path, limit):
    (folder := tmp_path / "logs").mkdir()
    TOO_MUCH[limit](folder / "big")
    refused = lens.attempt("ingest", folder / "big", "--tz", "UTC")
    assert (refused.code, f"more than {limit}" in refused.err) == (1, True)
    shutil.copy(MISHAPS / "sacct.txt", folder)
    (folder / "dangling").symlink_to("nowhere")
    assert lens.json("ingest", folder, "--tz", "UTC")["clusters"][0]["jobs"] == 4


def test_deep_settings_are_refused_in_a_sentence(lens, tmp_path):
    (path := tmp_path / "deep.toml").write_text("step_patterns = " + "[" * 5000 + "]" * 5000)
    assert "more than 200 levels" in lens.attempt("check", "--settings", path).err


def test_a_no_break_space_is_named_with_its_line(lens):
    assert "line 1: It has a no-break space" in lens.attempt("ingest", MISHAPS / "nbsp.yaml").err


def test_an_unreadable_priority_costs_only_itself(lens):
    assert "1 value of" in lens.attempt("ingest", MISHAPS / "nan-priority.jsonl").err
    assert lens.rows("select job_id, priority from jobs order by 1") == [["42", None], ["43", 2.5]]


def test_a_size_beyond_any_cluster_is_counted_and_shown(lens, tmp_path):
    (path := tmp_path / "x.jsonl").write_text(
        '{"time": "2026-03-02T10:00:00Z", "event": "submitted", "job": "1", "parts": [{"count": 1e9, "gpus": 8}]}'
    )
    assert "could not be read" in lens.attempt("ingest", path).err
    assert lens.rows("select job_id, gpus from jobs") == [["1", None]]


@pytest.mark.parametrize(
    ("second", "unknown"), [(2, False), (3, True)], ids=["no number skipped", "one skipped"]
)
def test_the_quiet_hours_between_two_daily_exports_are_covered(lens, tmp_path, second, unknown):
    def export(as_of, *jobs):
        rows = (
            f"{job}|u{job}|2026-03-{submit}|{start}|{end}|gres/gpu=8,node=1|{node}"
            for job, submit, start, end, node in jobs
        )
        (path := tmp_path / as_of).write_text(
            "\n".join(["JobID|User|Submit|Start|End|ReqTRES|NodeList", *rows, ""])
        )
        lens.run("ingest", path, "--tz", "UTC", "--as-of", as_of)

    began, handover, none = "2026-03-01T08:00:00", "2026-03-02T03:00:00", "None assigned"
    export(
        "2026-03-02",
        (10, "01T08:00:00", began, "Unknown", "n1"),
        (11, "01T20:00:00", "Unknown", "Unknown", none),
    )
    export(
        "2026-03-03",
        (2, "01T07:00:00", "2026-03-01T07:00:00", "2026-03-02T09:00:00", "n2"),
        (10, "01T08:00:00", began, handover, "n1"),
        (11, "01T20:00:00", handover, "2026-03-02T04:00:00", "n1"),
        *(
            (10 + second + n, "02T10:00:00", "2026-03-02T10:00:00", "2026-03-02T11:00:00", f"m{n}")
            for n in range(2)
        ),
    )
    gaps = lens.json("status")["clusters"][0]["coverage"][0]["gaps"]
    assert [gap["from"][:13] for gap in gaps if gap["from"] > "2026-03-02"] == (
        ["2026-03-02T00"] if unknown else []
    )
