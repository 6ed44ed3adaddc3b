import errno
import gzip
import io
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from made_up import SACCT, T0, attempt, event, file, loaded

from waitlens.ingest import facts, families
from waitlens.ingest.manifest import Manifest
from waitlens.model.errors import UsageError

SUBMITTED = "select epoch(submitted_at) % 86400 / 3600 from jobs"


@pytest.fixture
def export(tmp_path):
    (tmp_path / "logs").mkdir()
    path = tmp_path / "logs" / "sacct.txt"
    path.write_text(SACCT)
    return path


def test_a_packed_file_and_standard_input_are_the_same_source(lens, export, monkeypatch):
    packed = export.with_name("sacct.txt.gz")
    packed.write_bytes(gzip.compress(export.read_bytes()))
    lens.run("ingest", packed, "--tz", "UTC")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(export.read_bytes())))
    assert "1 job of default: 0 new" in lens.run("ingest", "-")
    assert lens.rows("select source from sources") == [["standard input"]]


def test_an_unknown_file_is_a_note_in_a_folder_and_an_error_when_named(lens, export):
    stray = export.with_name("notes.txt")
    stray.write_text("Call Ana about the drained rack.\n")
    (export.parent / "loop").symlink_to(export.parent)
    result = lens.attempt("ingest", export.parent, "--tz", "UTC")
    assert result.code == 0
    assert f"Skipped 1 file of no known format: {stray}" in result.err
    before = lens.db.read_bytes()
    result = lens.attempt("ingest", export, stray)
    assert result.code == 1
    assert str(stray) in result.err
    assert "--map FILE" in result.err
    assert lens.db.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "No such file"), (b"", "is empty"), (gzip.compress(SACCT.encode())[:-30], "export.txt")],
)
def test_a_file_that_cannot_be_read_is_named_and_makes_no_store(lens, tmp_path, content, said):
    path = tmp_path / "export.txt"
    if content is not None:
        path.write_bytes(content)
    result = lens.attempt("ingest", path)
    assert (result.code, said in result.err, str(path) in result.err) == (1, True, True)
    assert not lens.db.exists()


def test_a_cut_file_in_a_folder_does_not_stop_the_rest(lens, export):
    export.with_name("old.gz").write_bytes(gzip.compress(SACCT.encode())[:-30])
    result = lens.attempt("ingest", export.parent, "--tz", "UTC")
    assert result.code == 0
    assert "warning: A file was not loaded" in result.err
    assert "old.gz" in result.err


def test_a_reader_that_breaks_names_the_file(lens, export, monkeypatch):
    family = families.FAMILIES[0]
    readers = tuple(replace(reader, read=lambda source, facts: {}["secret"]) for reader in family.readers)
    monkeypatch.setattr(families, "FAMILIES", (replace(family, readers=readers),))
    result = lens.attempt("ingest", export)
    assert result.code == 1
    assert str(export) in result.err
    assert "secret" not in result.err


def test_unreadable_rows_are_a_warning(lens, export):
    export.write_text(SACCT + "2|cut\n")
    result = lens.attempt("ingest", export, "--tz", "UTC")
    assert result.code == 0
    assert "1 row of" in result.err
    assert lens.rows("select source, line from rejected_rows") == [[str(export), 3]]


def test_a_number_that_would_overflow_costs_only_itself(tmp_path):
    lens = loaded(
        tmp_path, file(attempt("1", 0, started=0, ended=60, gpus=9 * 10**18), attempt("2", 0), at=60)
    )
    assert lens.rows("select job_id, gpus from jobs order by 1") == [["1", None], ["2", 0]]
    assert lens.rows("select line, field, used, rejected from lost_values, sources") == [[1, "gpus", 2, 0]]


def test_the_zone_is_announced_kept_and_can_be_corrected(lens, export, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert "read as Asia/Tokyo, this machine's zone" in lens.attempt("ingest", export).err
    assert lens.rows(SUBMITTED) == [[1]]
    lens.run("ingest", export, "--tz", "+05:30")
    assert lens.rows(SUBMITTED) == [[4.5]]
    assert "read as" not in lens.attempt("ingest", export).err
    assert lens.rows(SUBMITTED) == [[4.5]]


@pytest.mark.parametrize("flags", [("--tz", "Mars/Olympus"), ("--tz", "../etc"), ("--as-of", "last week")])
def test_a_wrong_flag_is_wrong_usage(lens, export, flags):
    result = lens.attempt("ingest", export, *flags)
    assert (result.code, flags[1] in result.err) == (2, True)


def test_an_as_of_before_the_files_end_is_doubted(lens, export):
    assert "Check --as-of" in lens.attempt("ingest", export, "--tz", "UTC", "--as-of", "2026-03-02T08:00").err


def test_a_file_without_times_does_not_move_the_present(tmp_path):
    loaded(tmp_path, file(attempt("1", 0), at=60))
    lens = loaded(tmp_path, file(provides=["nodes"]))
    assert lens.rows("select as_of from internal.clusters") == [[T0 + 60]]


@pytest.mark.parametrize("step", [1, -1])
def test_a_cluster_gets_its_name_whichever_file_comes_first(tmp_path, step):
    files = [file(attempt("1", 0), at=60), file(event("held", "1", 5), at=60, cluster="birch")]
    for content in files[::step] * 2:
        lens = loaded(tmp_path, content)
    assert lens.rows("select job_key from events") == [["birch/1@20260101T000000Z"]]
    assert lens.rows("select cluster, count(*) from sources group by all") == [["birch", 2]]


def test_an_export_of_several_clusters_is_split(tmp_path):
    both = file(attempt("1", 0, cluster="oak", gpus=1), attempt("1", 0, cluster="elm", gpus=2), at=60)
    lens = loaded(tmp_path, both)
    assert lens.rows("select cluster, gpus from jobs order by 1") == [["elm", 2], ["oak", 1]]
    assert lens.json("sql", "select gpus from jobs", "--cluster", "oak") == [{"gpus": 1}]
    assert "elm and oak. Choose one with --cluster" in lens.attempt("jobs").err
    assert "no cluster named ash" in lens.attempt("jobs", "--cluster", "ash").err
    with pytest.raises(UsageError, match="Load it by itself with --cluster"):
        loaded(tmp_path, both, file(event("held", "1", 5)))


def test_jobs_of_another_platform_do_not_join_a_cluster_silently(lens, tmp_path):
    table = tmp_path / "jobs.csv"
    table.write_text(f"job_id,submit_time,start_time,end_time,gpus\n7,{T0},{T0 + 5},{T0 + 9},1\n")
    loaded(tmp_path, file(attempt("1", 0), at=60, provides=["jobs"]))
    refused = lens.attempt("ingest", table)
    assert (refused.code, "give --cluster default if they are one" in refused.err) == (1, True)
    assert lens.json("ingest", table, "--cluster", "default")["clusters"][0]["jobs"] == 2


def test_no_room_for_a_files_records_fails_the_load_rather_than_skips_the_file(lens, export, monkeypatch):
    monkeypatch.setattr(facts, "_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(
        Path, "write_bytes", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    )
    assert f"Cannot write {lens.db}: No space left" in lens.attempt("ingest", export.parent).err


def test_records_that_overflow_to_disk_all_arrive(tmp_path, monkeypatch):
    monkeypatch.setattr(facts, "_ROWS_PER_FRAME", 2)
    monkeypatch.setattr(facts, "_BYTES_IN_MEMORY", 200)
    lens = loaded(
        tmp_path, file(*(attempt(str(n), n, name="late" if n > 7 else None) for n in range(9)), at=9)
    )
    assert lens.rows("select count(*), count(name) from jobs") == [[9, 1]]


def test_a_manifest_with_an_unknown_zone_is_named_and_the_rest_is_loaded(lens, export):
    Manifest("slurm", T0, "Mars/Olympus", files={export.name: T0}).write(export.parent)
    result = lens.attempt("ingest", export.parent)
    assert (result.code, "collected.json is damaged" in result.err) == (1, True)
    assert lens.json("ingest", export.parent, "--tz", "UTC")["clusters"][0]["jobs"] == 1
