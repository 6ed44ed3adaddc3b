import subprocess
import sys

from support import FIXTURES, run


def test_the_plain_form_reads_the_environment_as_the_others_do(recording, tmp_path, monkeypatch):
    settings = tmp_path / "site.toml"
    settings.write_text("min_cause_seconds = 600")
    monkeypatch.setenv("WAITLENS_DB", str(recording("slurm-planted").db))
    monkeypatch.setenv("WAITLENS_SETTINGS", str(settings))
    plain = run("diagnose", "5229")
    assert plain.out.startswith("Got 8 GPUs on one node after 1m 28s. Nothing held it up")
    assert plain == run("diagnose", "--", "5229")


def test_a_diagnosis_starts_without_the_heavy_libraries(recording):
    script = "import sys; from waitlens.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    words = ["diagnose", "5229", "--db", recording("slurm-planted").db]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    assert "split 6 and 5" in done.stdout
    assert not {"polars", "plotly", "jinja2", "yaml", "pydantic"} & set(done.stderr.split())


def test_a_page_never_replaces_the_store(lens):
    lens.run("ingest", FIXTURES / "cases" / "04-requeued.sacct", "--tz", "UTC")
    [[job], *_] = lens.rows("select job_id from jobs")
    result = lens.attempt("diagnose", job, "--html", lens.db)
    assert (result.code, "is a DuckDB file" in result.err) == (1, True)
    assert lens.json("diagnose", job)["job"]["id"] == job


def test_a_key_names_its_cluster_and_an_id_does_not(lens):
    for cluster in ("ash", "oak"):
        lens.run("ingest", FIXTURES / "cases" / "04-requeued.sacct", "--tz", "UTC", "--cluster", cluster)
    [[job, key]] = lens.rows("select job_id, job_key from jobs where cluster = 'oak'")
    assert lens.json("diagnose", key)["cluster"] == "oak"
    assert "Choose one with --cluster" in lens.attempt("diagnose", job).err


def test_an_unwritable_page_is_a_sentence(recording, tmp_path):
    result = recording("slurm-planted").attempt(
        "diagnose", "5200", "--html", tmp_path / "missing" / "job.html"
    )
    assert result.code == 1
    assert "Cannot write" in result.err
