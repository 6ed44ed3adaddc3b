"""Nothing is lost to a killed load, a full disk, another load or an analyst."""

import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from made_up import SACCT, attempt, file, loaded
from support import Lens

from waitlens import api
from waitlens.pipeline.load import load
from waitlens.store.publish import draft

JOBS = "select list(job_id order by job_id) from jobs"


@pytest.fixture(scope="module")
def first_load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("publish")
    (folder / "1.txt").write_text(SACCT)
    (folder / "2.txt").write_text(SACCT.replace("\n1|", "\n2|"))
    Lens(folder / "waitlens.duckdb").run("ingest", folder / "1.txt", "--tz", "UTC")
    return folder


@pytest.fixture
def more(first_load, lens):
    """`lens` holds job 1, and this export has job 2."""
    shutil.copy(first_load / "waitlens.duckdb", lens.db)
    return first_load / "2.txt"


@contextmanager
def another_process(code, path):
    """Runs the code, and stays alive until the block ends. Then it dies without tidying up."""
    script = f"import sys, duckdb\npath = sys.argv[1]\n{code}\nprint(flush=True)\nsys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as process:
        assert process.stdout.readline()
        try:
            yield
        finally:
            process.kill()


def left_beside(lens):
    return [path for path in lens.db.parent.iterdir() if path != lens.db and path.suffix != ".lock"]


def test_a_killed_load_changes_nothing_and_the_next_tidies_up(lens, more):
    half_done = """
from pathlib import Path
from waitlens.store.publish import draft
loading = draft(Path(path))
loading.__enter__().db.execute("delete from internal.jobs; checkpoint")"""
    with another_process(half_done, lens.db):
        assert lens.rows(JOBS) == [[["1"]]]
    assert left_beside(lens)
    lens.run("ingest", more)
    assert lens.rows(JOBS) == [[["1", "2"]]]
    assert left_beside(lens) == []


@pytest.mark.parametrize("room", [-100_000, 100], ids=["while copying", "while writing"])
def test_a_full_disk_changes_nothing(lens, more, room):
    before = lens.db.read_bytes()

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + room,) * 2)

    command = [sys.executable, "-m", "waitlens", "ingest", more, "--db", lens.db]
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(
        f"waitlens: Cannot write {lens.db}: File too large. The store is as it was."
    )
    assert lens.db.read_bytes() == before
    assert left_beside(lens) == []


def test_two_loads_take_turns(lens, more):
    waiting = threading.Event()
    progress = {"progress": lambda share, doing: doing.startswith("Waiting") and waiting.set()}
    second = threading.Thread(target=load, args=(lens.db, [more]), kwargs=progress)
    with draft(lens.db) as first:
        second.start()
        assert waiting.wait(60)
        first.db.execute("create table from_the_first as select 1")
    second.join()
    assert lens.rows(f"select ({JOBS}), (from from_the_first)") == [[["1", "2"], 1]]


def test_a_reader_blocks_nobody_and_keeps_its_view(lens, more):
    with (
        another_process("db = duckdb.connect(path, read_only=True)", lens.db),
        api.connect(lens.db) as reader,
    ):
        lens.run("ingest", more)
        assert lens.json("diagnose", "2")["job"]["id"] == "2"
        assert reader.view("jobs").height == 1


def test_a_writer_is_named_and_what_it_wrote_survives(lens, more):
    assert not lens.db.stat().st_mode & 0o222
    lens.db.chmod(0o640)
    with another_process("db = duckdb.connect(path); db.execute('create table teams as select 7')", lens.db):
        for command in (("ingest", more), ("diagnose", "1")):
            result = lens.attempt(*command)
            assert (result.code, "held for writing" in result.err) == (1, True)
    lens.run("ingest", more)
    assert lens.rows(f"select ({JOBS}), (from teams)") == [[["1", "2"], 7]]
    assert lens.db.stat().st_mode & 0o777 == 0o440
    assert left_beside(lens) == []


def test_a_linked_store_stays_linked(lens, more, tmp_path):
    link = tmp_path / "link.duckdb"
    link.symlink_to(lens.db)
    Lens(link).run("ingest", more)
    assert link.is_symlink()
    assert lens.rows(JOBS) == [[["1", "2"]]]


def test_what_small_loads_replace_does_not_pile_up(tmp_path, monkeypatch):
    """Each load writes the pending jobs anew."""
    monkeypatch.setattr("waitlens.pipeline.load._COMPACT_EVERY", 3)
    loaded(tmp_path, file(*(attempt(f"waits{n}", n, gpus=1) for n in range(200)), at=500))
    kept = []
    for at in range(1000, 5000, 1000):
        lens = loaded(tmp_path, file(attempt(str(at), at, started=at, ended=at + 5, gpus=1), at=at + 10))
        kept += lens.rows("select estimated_size from duckdb_tables() where table_name = 'attempts'")[0]
    assert (kept[0], kept[3]) == (201, 204)  # every third load leaves only the rows that count
