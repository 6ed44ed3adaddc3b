"""Stores of other versions, and files that are no store."""

import gzip
import os
import shutil
import struct
import subprocess
import sys

import duckdb
import pytest
from support import FIXTURES

from waitlens.store import schema
from waitlens.store.comments import view_names

KEPT = sorted((FIXTURES / "stores").glob("format-*.duckdb.gz"))


@pytest.fixture
def copy(recording, lens):
    shutil.copyfile(recording("slurm-planted").db, lens.db)
    return lens


def test_a_store_of_every_format_is_kept():
    assert len(KEPT) == schema.FORMAT_VERSION


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_a_kept_store_opens_and_takes_a_load(lens, kept):
    lens.db.write_bytes(gzip.decompress(kept.read_bytes()))
    assert lens.json("diagnose", "5229")["verdict"]["cause"] == "fragmentation"
    lens.run("ingest", FIXTURES / "slurm-planted" / "logs", "--as-of", "2026-12-25T05:41:30")
    assert lens.rows("select count(*), any_value(cause) filter (job_id = '5229') from jobs") == [
        [80, "fragmentation"]
    ]


@pytest.fixture
def first_format(lens):
    lens.db.write_bytes(gzip.decompress(KEPT[0].read_bytes()))
    with duckdb.connect(lens.db) as db:
        db.execute(
            "create table notes as select 'mine' as note; create view slow as from jobs where wait_seconds > 60"
        )
        db.execute("create table lost_values as select 7 as mine")  # a name that a later release wants
    return lens


def test_a_migration_keeps_every_job_and_all_that_an_analyst_added(first_format):
    facts = "select job_key, owner, gpus, state, wait_seconds from jobs order by all"
    with duckdb.connect(first_format.db, read_only=True) as db:
        before, slow = db.sql(facts).fetchall(), db.sql("select count(*) from slow").fetchall()[0][0]
    assert list(map(tuple, first_format.rows(facts))) == before
    assert first_format.rows("select note, mine, (select count(*) from slow) from notes, lost_values") == [
        ["mine", 7, slow]
    ]
    assert first_format.rows("select format_version from internal.meta") == [[schema.FORMAT_VERSION]]


def test_a_failed_migration_leaves_the_old_file_as_it_was(first_format, monkeypatch):
    def no_room(*args):
        raise OSError(28, "No space left on device")

    before = first_format.db.read_bytes()
    monkeypatch.setattr("waitlens.pipeline.rebuild.attribute", no_room)
    result = first_format.attempt("jobs")
    assert (result.code, "The store is as it was" in result.err, first_format.db.read_bytes()) == (
        1,
        True,
        before,
    )


def test_an_old_store_in_a_read_only_folder_is_read_through_a_copy(first_format, monkeypatch):
    before = first_format.db.read_bytes()
    monkeypatch.setattr("waitlens.pipeline.opening.os.access", lambda path, mode: mode != os.W_OK)
    assert first_format.json("diagnose", "5229")["verdict"]["cause"] == "fragmentation"
    assert first_format.db.read_bytes() == before


def test_a_newer_store_is_refused_and_left_alone(copy):
    with duckdb.connect(copy.db) as db:
        db.execute("update internal.meta set format_version = 99")
    before = copy.db.read_bytes()
    for command in (("jobs",), ("ingest", FIXTURES / "slurm-planted" / "logs")):
        result = copy.attempt(*command)
        assert (result.code, "newer waitlens: it has format 99" in result.err) == (1, True)
    assert copy.db.read_bytes() == before


@pytest.mark.parametrize("kind", ["text", "database"])
def test_another_file_is_not_overwritten(lens, kind):
    if kind == "text":
        lens.db.write_text("JobID|State\n")
    else:
        duckdb.connect(lens.db).execute("create table mine as select 1").close()
    before = lens.db.read_bytes()
    for command in (("status",), ("ingest", FIXTURES / "slurm-planted" / "logs")):
        assert f"{lens.db} is not a waitlens store" in lens.attempt(*command).err
    assert lens.db.read_bytes() == before


def test_a_missing_store_says_how_to_make_one(lens):
    result = lens.attempt("status")
    assert (result.code, "waitlens ingest" in result.err, lens.db.exists()) == (1, True, False)


@pytest.mark.parametrize("kept_bytes", [20_000, 600_000])
def test_a_cut_store_is_called_damaged(copy, kept_bytes):
    copy.db.write_bytes(copy.db.read_bytes()[:kept_bytes])
    for command in (("diagnose", "5229"), ("ingest", FIXTURES / "slurm-planted" / "logs")):
        result = copy.attempt(*command)
        assert (result.code, "damaged" in result.err) == (1, True)


def test_the_file_has_the_storage_version_of_duckdb_1_0(copy):
    copy.run("ingest", FIXTURES / "slurm-planted" / "logs" / "slurm.conf")  # a later load must keep it
    assert struct.unpack_from("<4sQ", copy.db.read_bytes(), 8) == (b"DUCK", 64)


@pytest.mark.skipif("WAITLENS_OLD_DUCKDB" not in os.environ, reason="needs a folder with duckdb 1.1 and pytz")
def test_duckdb_1_1_reads_every_view(recording):
    """To run it: pip install --target FOLDER duckdb==1.1.3 pytz, and set WAITLENS_OLD_DUCKDB=FOLDER."""
    lens, views = recording("slurm-planted"), [*view_names(), "blockers('5229')"]
    script = """import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=True)
print(duckdb.__version__[:3], *(len(db.sql(f"from {view}").fetchall()) for view in sys.argv[2:]))"""
    environment = os.environ | {"PYTHONPATH": os.environ["WAITLENS_OLD_DUCKDB"]}
    printed = subprocess.check_output(
        [sys.executable, "-c", script, lens.db, *views], env=environment, text=True
    )
    assert printed.split() == ["1.1", *(str(len(lens.rows(f"from {view}"))) for view in views)]


def test_every_public_view_and_column_has_a_comment_in_the_file(copy):
    public = "database_name = 'store' and schema_name = 'main' and not internal"
    comments = copy.rows(
        f"select view_name, comment from duckdb_views() where {public} "
        f"union all select table_name || '.' || column_name, comment from duckdb_columns() where {public}"
    )
    assert ["jobs.tenant", "The team, account or namespace."] in comments
    assert [name for name, comment in comments if not comment] == []
