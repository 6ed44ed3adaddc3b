"""Nothing that a user owns is replaced, and nothing private is opened up."""

import shutil
import stat

import polars as pl
import pytest
from support import MISHAPS, Lens, run


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("jobs.csv", "nodes.csv", "sacct.txt"):
        shutil.copyfile(MISHAPS / name, name)
    return tmp_path


@pytest.fixture
def two(folder):
    stores = Lens(folder / "oak.duckdb"), Lens(folder / "birch.duckdb")
    stores[0].run("ingest", "jobs.csv", "--tz", "UTC", "--cluster", "oak")
    stores[1].run("ingest", "sacct.txt", "--tz", "UTC", "--cluster", "birch")
    return stores


def test_export_spares_the_files_that_it_did_not_write(two, folder):
    result = two[0].attempt("export", ".", "--csv")
    assert (result.code, "jobs.csv is in the way" in result.err) == (1, True)
    assert (folder / "nodes.csv").read_bytes() == (MISHAPS / "nodes.csv").read_bytes()
    assert not (folder / "events.csv").exists()


def test_export_spares_its_own_file_once_somebody_has_edited_it(two, folder):
    two[0].run("export", "out", "--csv")
    (folder / "out" / "jobs.csv").write_text("my notes")
    assert "has been changed" in two[0].attempt("export", "out", "--csv").err


@pytest.mark.parametrize("flags", [["--csv"], []], ids=["csv", "parquet"])
def test_stores_share_a_folder_and_each_replaces_only_its_own_cluster(two, folder, flags):
    for lens in (*two, *two):
        lens.run("export", "out", *flags)
    jobs = pl.read_csv("out/jobs.csv") if flags else pl.read_parquet("out/jobs", hive_partitioning=True)
    assert sorted(jobs.group_by("cluster").len().rows()) == [("birch", 4), ("oak", 4)]
    assert "bert large" in jobs["name"]


def test_a_redacted_export_leaves_no_names_beside_it(two, folder):
    two[0].run("export", "out")
    two[0].run("export", "out", "--csv", "--redact")
    assert not list(folder.glob("out/*/"))
    assert "holds oak as redacted CSV" in two[1].attempt("export", "out", "--csv").err


def test_an_export_of_which_there_is_no_record_is_not_left_beside_a_redacted_one(two, folder):
    two[0].run("export", "out")
    (folder / "out" / ".waitlens-export.json").unlink()
    assert two[0].attempt("export", "out", "--csv", "--redact").code == 1


def test_the_demo_spares_a_page_of_the_same_name(folder):
    (folder / "review.html").write_text("mine")
    assert (run("demo", "--out", ".").code, (folder / "review.html").read_text()) == (1, "mine")


@pytest.mark.parametrize(
    ("given", "store", "page"), [(0o600, 0o400, 0o600), (0o640, 0o440, 0o640), (0o644, 0o444, 0o644)]
)
def test_a_store_and_its_outputs_are_as_private_as_the_most_private_input(lens, folder, given, store, page):
    lens.run("ingest", "nodes.csv", "--tz", "UTC")
    (folder / "sacct.txt").chmod(given)
    lens.run("ingest", "sacct.txt")
    lens.run("review", "--no-replay", "--markdown", "review.md")
    lens.run("export", "out", "--csv")
    assert [mode(path) for path in (lens.db, folder / "review.md", folder / "out" / "jobs.csv")] == [
        store,
        page,
        page,
    ]


def test_a_replaced_file_keeps_its_mode(lens, folder):
    lens.run("ingest", "sacct.txt", "--tz", "UTC")
    (folder / "r.html").touch(0o600)
    lens.run("diagnose", "102", "--html", "r.html")
    assert mode(folder / "r.html") == 0o600


def test_a_store_that_its_owner_has_shared_stays_shared(lens, folder):
    (folder / "sacct.txt").chmod(0o600)
    lens.run("ingest", "sacct.txt", "--tz", "UTC")
    lens.db.chmod(0o440)
    lens.run("ingest", "sacct.txt")
    assert mode(lens.db) == 0o440


def test_an_unwritable_path_is_named(lens, folder):
    lens.run("ingest", "sacct.txt", "--tz", "UTC")
    assert (
        "Cannot write missing/page.html: No such file"
        in lens.attempt("diagnose", "102", "--html", "missing/page.html").err
    )
