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


def test_an_older_store_is_migrated_when_opened(copy, tmp_path, monkeypatch):
    version = schema.FORMAT_VERSION + 1
    sql = shutil.copytree(schema.SQL, tmp_path / "sql")
    (sql / "migrations").mkdir(exist_ok=True)
    (sql / "migrations" / f"{version}.sql").write_text(
        "alter table internal.jobs add column added int default 7"
    )
    monkeypatch.setattr(schema, "SQL", sql)
    monkeypatch.setattr(schema, "FORMAT_VERSION", version)
    assert copy.rows("select distinct added, format_version from internal.jobs, internal.meta") == [
        [7, version]
    ]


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
