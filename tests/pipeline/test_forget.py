import shutil

import pytest
from support import FIXTURES, MISHAPS, Lens

from waitlens.store.comments import view_names

LOGS = FIXTURES / "slurm-planted" / "logs"


def contents(lens):
    return {view: lens.rows(f"from {view} order by all") for view in view_names()}


@pytest.mark.parametrize("name", ["slurmctld.log", "sacct.txt"])
def test_the_store_is_as_if_the_file_had_never_been_loaded(lens, tmp_path, name):
    [gone], never = LOGS.glob(f"{name}*"), Lens(tmp_path / "never.duckdb")
    never.run("ingest", *sorted(set(LOGS.iterdir()) - {gone}), "--tz", "UTC")
    lens.run("ingest", LOGS, "--tz", "UTC")
    lens.run("forget", gone)
    assert contents(lens) == contents(never)


def test_a_deleted_file_is_forgotten_with_its_zone_its_cluster_name_and_its_bytes(lens, tmp_path):
    lens.run("ingest", MISHAPS / "sacct.txt", "--tz", "UTC")
    before = contents(lens)
    (path := tmp_path / "mistake.txt").write_text(
        "JobID|Cluster|User|Submit|Start|End|State\n7|oak|zebedee|2026-03-20T09:00:00|Unknown|Unknown|PENDING\n"
    )
    lens.run("ingest", path, "--tz", "Asia/Tokyo")
    path.unlink()
    assert "4 jobs left" in " ".join(lens.run("forget", path).split())
    assert (contents(lens), b"zebedee" in lens.db.read_bytes()) == (before, False)


def test_an_archive_or_a_copy_names_its_sources(lens, tmp_path):
    archive = shutil.make_archive(tmp_path / "logs", "gztar", LOGS)
    lens.run("ingest", archive, "--tz", "UTC")
    lens.run("forget", LOGS / "slurm.conf")
    assert lens.rows("select count(*) from sources where format = 'slurm.conf'") == [[0]]
    lens.run("forget", archive)
    assert lens.rows("select count(*) from jobs") == [[0]]
    assert "holds no sources" in lens.attempt("status").err


def test_an_unknown_source_changes_nothing(lens):
    lens.run("ingest", MISHAPS / "sacct.txt", "--tz", "UTC")
    before = lens.db.read_bytes()
    result = lens.attempt("forget", MISHAPS / "sacct.txt", "nothing.txt")
    assert (result.code, "no source nothing.txt" in result.err, lens.db.read_bytes()) == (1, True, before)
