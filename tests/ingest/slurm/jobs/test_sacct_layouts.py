import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from slurm_jobs import NINE, fixture, read_file, sacct

from waitlens.ingest.slurm import table
from waitlens.ingest.slurm.jobs.sacct import READER
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError
from waitlens.model.records import Rejected

SPELLINGS = ["-epoch.txt", "-p.txt", "-X-minimal.txt", "-no-duplicates.txt", "-fixed-wide.txt", ".json"]


@pytest.mark.parametrize("recording", ["slurm-planted", "slurm-oddities"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_waits(recording, spelling):
    full = read_file(fixture(f"{recording}/logs/sacct.txt")).waits
    other = read_file(fixture(f"{recording}/alt/sacct{spelling}"))
    assert not other.rejected
    assert other.waits.items() <= full.items()
    assert len(other.waits) >= len(full) - 4  # without -D, earlier attempts are not listed


def test_every_line_of_the_oddities_is_accounted_for():
    path = fixture("slurm-oddities/logs/sacct.txt")
    found = read_file(path)
    assert (found.facts.used + found.facts.skipped, found.rejected) == (path.read_text().count("\n"), [])
    assert found.job("5200")["requires"] == ["nvme|ib"]
    assert found.job("5201")["name"] == "a|b c"
    assert found.job("5202")["requires"] is None  # its pipe is in the comment


def test_a_pipe_goes_to_the_column_that_can_hold_it():
    found = read_file(fixture("cases/01-pipe-in-name.sacct"))
    assert found.rows("name", "owner") == [
        ("lr=3e-4|bs=64", "vision1"),
        ("train", "nlp2"),
        ("train", "vision1"),
    ]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text("ab| ", min_size=1, max_size=8), script=st.text("ab|\n ", max_size=12))
def test_no_name_or_script_disturbs_the_other_columns(read, name, script):
    odd = {"JobID": 2, "JobName": name, "User": "bo", "SubmitLine": f"sbatch --wrap {script}"}
    found = read(sacct({}, odd, {"JobID": 3}))
    assert found.rows("job_id", "owner", "started_at") == [
        (job, owner, NINE + 60) for job, owner in (("1", "ada"), ("2", "bo"), ("3", "ada"))
    ]
    assert not found.rejected


def test_a_row_may_straddle_two_blocks(read, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 150)
    jobs = [{"JobID": n, "SubmitLine": "sbatch --wrap a\nb | c\nd", "UID": 7} for n in range(1, 5)]
    found = read(sacct(*jobs))
    assert found.rows("line", "job_id", "owner_uid") == [(3 * n - 1, str(n), "7") for n in range(1, 5)]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2|train|ada|COMPLETED|17415", "cut short"),
        ("garbage", "cut short"),
        (f"2|train|ada|COMPLETED|Monday|{NINE}|{NINE}|{NINE}|gpu01", "Submit is not a time"),
        (f"2x|train|ada|FAILED|{NINE}|{NINE}|{NINE}|{NINE}|gpu01", "JobID is not"),
    ],
)
def test_a_bad_row_is_rejected_with_its_line_and_spares_its_neighbours(read, row, reason):
    header, first, last = sacct({}, {"JobID": 3}).splitlines()
    found = read("\n".join([header, first, row, last]))
    [(line, said)] = found.rejected
    assert (line, found.column("job_id")) == (3, ["1", "3"])
    assert reason in said


@pytest.mark.parametrize(
    ("cells", "field"),
    [({"State": "FINE"}, "state"), ({"NodeList": "gpu[01-"}, "nodelist"), ({"End": "soon"}, "end")],
)
def test_an_unreadable_value_costs_only_itself(read, cells, field):
    found = read(sacct(cells))
    assert (found.column("job_id"), found.facts.rejected, found.facts.lost_values) == (["1"], 0, 1)
    assert found.facts.frame(Rejected).select("line", "field").rows() == [(2, field)]


def test_a_prompt_blank_lines_and_repeated_headers_are_skipped(read):
    found = read(f"$ sacct -P\n{sacct({})}\nsacct: warning: slow\n{sacct({'JobID': 2})}")
    assert (found.column("job_id"), found.facts.skipped, found.rejected) == (["1", "2"], 5, [])


@pytest.mark.parametrize("row", ["7|{0}|{1}", "7|{0}|{1}|", "7          {0} {1} "])
def test_headerless_output_is_read_with_columns(read, row):
    text = row.format("2025-03-10T09:00:00", "2025-03-10T09:00:30") + "\n"
    assert read(text, columns=("jobid%20", "SUBMIT", "Start")).waits == {("7", NINE): 30}


def test_fixed_width_tells_a_cut_step_from_a_job():
    found = read_file(fixture("cases/15-fixed-width.txt"))
    assert found.rows("job_id", "state") == [("15000001_23", "completed"), ("15000040", "cancelled")]


def test_fixed_width_does_not_trust_a_cut_request():
    found = read_file(fixture("slurm-oddities/alt/sacct-fixed-wide.txt"))
    assert found.job("5204")["gpus"] is None
    assert any("cut values short" in remark for remark in found.facts.remarks)


def test_the_default_columns_are_refused_with_the_command_that_has_times():
    with pytest.raises(WaitlensError, match=r"without Submit and Start.*sacct -a"):
        read_file(fixture("slurm-planted/alt/sacct-default.txt"))


def test_start_follows_from_end_and_elapsed(read):
    found = read(f"JobID|Submit|End|Elapsed\n1|{NINE}|{NINE + 100}|00:01:00\n")
    assert found.waits == {("1", NINE): 40}


@pytest.mark.parametrize(("delimiter", "quoting"), [(";", 0), ("\t", 0), (",", 0), ("|", csv.QUOTE_ALL)])
def test_an_export_saved_by_a_spreadsheet_means_the_same(read, delimiter, quoting):
    for case in ("03-never-started", "06-heterogeneous"):
        path, saved = fixture(f"cases/{case}.sacct"), io.StringIO()
        rows = (line.split("|") for line in path.read_text().splitlines())
        csv.writer(saved, delimiter=delimiter, quoting=quoting).writerows(rows)
        columns = ("line", "job_id", "started_at", "gpus")
        assert read(saved.getvalue()).rows(*columns) == read_file(path).rows(*columns)


def test_another_platforms_table_is_not_taken_for_sacct(tmp_path):
    path = tmp_path / "table"
    path.write_text("JobID|User|SubmitTime|StartTime\nx1|ada|2025-03-10 09:00|2025-03-10 09:01\n")
    assert not READER.claims(Source(path, path.name))


def test_an_export_of_steps_alone_says_so(read):
    assert "no job" in read(sacct({"JobID": "1.batch"})).facts.remarks[0]


def test_a_spare_pipe_on_26_05_where_output_paths_are_relative():
    found = read_file(fixture("slurm-26.05-oddities/logs/sacct.txt"))
    assert (found.job("5200")["requires"], found.job("5200")["owner"], found.rejected) == (
        ["nvme|ib"],
        "nlp1",
        [],
    )
    assert (found.job("5201")["name"], found.job("5202")["requires"]) == ("a|b c", None)


@pytest.mark.parametrize("delimiter", ["||", "^|^", ";;", "@"])
def test_any_delimiter_of_sacct(read, delimiter):
    found = read(sacct({"JobName": "aPIPEb"}).replace("|", delimiter).replace("PIPE", "|"))
    assert (found.format, found.rows("name", "node_names")) == ("sacct", [("a|b", ["gpu01"])])
