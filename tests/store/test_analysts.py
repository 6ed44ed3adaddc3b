"""The views, `sql`, `export` and the Python API."""

import csv
import io
from datetime import datetime

import polars as pl
import pytest
from event_log import EventLog
from made_up import T0, attempt, file, loaded

from waitlens import api
from waitlens.model.records import Node, Outage

FORMULAS = ["=cmd|' /c calc'!A0", " +1", "-2", "@SUM(1)", "a;=1+1", "two\n=lines"]
DISARMED = ["'=cmd|' /c calc'!A0", "' +1", "'-2", "'@SUM(1)", "a;'=1+1", "two\n'=lines"]


@pytest.fixture(scope="module")
def berlin(tmp_path_factory):
    """T0 is 01:00 on New Year's Day there, so job 0 is of December and job 1, an hour before T0, of January."""
    jobs = [attempt(str(n), n * 3600 - 7200, name=name, priority=-5) for n, name in enumerate(FORMULAS)]
    ran = attempt(
        "9", 0, started=100, ended=200, released=250, gpus=3, node_names=["n1"], name="\x1b[2J[red]"
    )
    site = [Node(name="n1", gpus=8), Outage(node="n1", began_at=T0 + 150, ended_at=T0 + 400)]
    content = file(*jobs, ran, *site, at=20_000, cluster="a/b")
    return loaded(tmp_path_factory.mktemp("analysts"), content, zone="Europe/Berlin")


def test_node_states_tile_the_stores_period(berlin):
    assert berlin.rows("select state, seconds, gpus_held, gpus_free from node_states order by began_at") == [
        ["idle", 7300, 0, 8],
        ["busy", 50, 3, 5],
        ["unavailable", 100, 3, 5],
        ["unavailable", 150, 0, 8],
        ["idle", 19_600, 0, 8],
    ]


def test_an_hours_figures_are_means_over_that_hour(berlin):
    """Three of eight GPUs were held for 150 s. Five stood free beside them for 50 s, and then the node was out."""
    [hour] = berlin.rows(
        "select gpus, gpus_held, gpus_fragmented, gpus_unavailable from model_hours where gpus_held > 0"
    )
    assert hour == pytest.approx([8, 3 * 150 / 3600, 5 * 50 / 3600, (5 * 100 + 8 * 150) / 3600], abs=0.001)
    assert berlin.rows("select node, seconds from outages") == [["n1", 250]]


def test_a_wait_is_shared_out_among_the_teams_in_its_way_and_counted_once(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("large", 0, 0, 1000, gpus=6, tenant="nlp")
    log.job("small", 0, 0, 1000, gpus=2, tenant="speech")
    log.job("victim", 100, 1000, 1100, gpus=8, tenant="vision")
    rows = log.load(tmp_path, until=2000).rows(
        "select tenant, blocker_tenant, seconds, gpu_hours from blocking order by 2"
    )
    assert rows == [["vision", "nlp", 675, 1.5], ["vision", "speech", 225, 0.5]]


def test_findings_follow_the_settings_in_sql_and_in_the_api(recording, tmp_path, monkeypatch):
    store, query = recording("slurm-planted"), "select jobs from findings where pattern = 'starvation'"
    reviewed = [
        each for each in store.json("review", "--no-replay")["findings"] if each["pattern"] == "starvation"
    ]
    assert store.rows(query) == [[len(reviewed[0]["jobs"])]]
    (tmp_path / "waitlens.toml").write_text(
        "min_cause_seconds = '1h'\nthresholds.starvation.min_seconds = '1d'"
    )
    monkeypatch.chdir(tmp_path)
    assert store.rows(query) == []
    with api.connect(store.db) as connection:
        assert connection.sql(query).is_empty()
        assert connection.diagnose(5229)["verdict"]["cause"] is None


def test_an_empty_view_is_exported_with_its_columns(berlin, tmp_path):
    berlin.run("export", tmp_path / "out")
    exported = pl.read_parquet(tmp_path / "out" / "rule_hits", hive_partitioning=True)
    assert exported.is_empty() and {"job_key", "rule", "month"} < set(exported.columns)


def test_the_views_agree_on_every_wait(recording):
    assert recording("slurm-planted").rows("""
        select count(*), count(*) filter (wait_seconds <> by_attempt or wait_seconds <> coalesce(by_cause, 0))
        from jobs join (select job_key, sum(wait_seconds) as by_attempt from attempts group by all) using (job_key)
        left join (select job_key, sum(seconds) as by_cause from wait_causes
            where segment in ('submission', 'admission', 'matching') group by all) using (job_key)
    """) == [[80, 0]]


def test_json_has_iso_times_seconds_and_every_column(berlin):
    query = """select submitted_at, ended_at - started_at as ran, 1.5 as x, 'nan'::double as x, [1] as list
        from jobs where job_id = '9'"""
    assert berlin.json("sql", query) == [
        {"submitted_at": "2026-01-01T01:00:00+01:00", "ran": 100, "x": 1.5, "x:2": None, "list": [1]}
    ]
    assert berlin.json("sql", "from jobs where false") == []


def test_a_name_cannot_steer_the_terminal(berlin):
    assert r"\x1b[2J[red]" in berlin.run("sql", "select name from jobs")
    assert r"\x1b[2J[red]" in berlin.run("jobs")


def test_a_wide_answer_is_shown_row_by_row(berlin):
    assert "\njob_id               9\n" in berlin.run("sql", "from jobs where job_id = '9'")


@pytest.mark.parametrize(
    "query",
    [
        "create table t as select 1",
        "select 1; delete from internal.jobs",
        "copy jobs to '{out}'",
        "explain analyze copy jobs to '{out}'",
        "/**/ explain analyze copy jobs to '{out}'",
        "attach '{out}'",
        "set enable_external_access = true",
        "from read_text('{other}')",
        "",
    ],
)
def test_sql_only_reads_the_store(berlin, tmp_path, query):
    other = tmp_path / "other.txt"
    other.write_text("private")
    result = berlin.attempt("sql", query.format(out=tmp_path / "out", other=other))
    assert (result.code != 0, result.out) == (True, "")
    assert list(tmp_path.iterdir()) == [other]


def test_a_pivot_and_a_description_are_queries(berlin):
    assert berlin.json("sql", "pivot (select state from jobs) on state") == [{"completed": 1, "pending": 6}]
    assert berlin.rows("describe jobs")[0][0] == "job_key"


def test_a_mistake_names_the_views(berlin):
    result = berlin.attempt("sql", "from waits")
    assert (result.code, "wait_causes, stretches" in result.err) == (1, True)


def test_no_csv_cell_is_a_formula_and_numbers_stay_numbers(berlin, tmp_path):
    berlin.run("export", tmp_path, "--csv")
    with (tmp_path / "jobs.csv").open(newline="") as exported:
        texts = [exported.read(), berlin.run("sql", "from jobs", "--csv")]
    for text in texts:
        rows = sorted(csv.DictReader(io.StringIO(text, newline="")), key=lambda row: row["job_id"])
        assert [row["name"] for row in rows[:-1]] == DISARMED
        assert (rows[0]["priority"], rows[0]["submitted_at"]) == ("-5.0", "2025-12-31T23:00:00+01:00")


def test_export_partitions_by_cluster_and_local_month(berlin, tmp_path):
    assert berlin.json("export", tmp_path)["rows"]["jobs"] == 7
    jobs = pl.read_parquet(tmp_path / "jobs", hive_partitioning=True)
    assert sorted(jobs.group_by("cluster", "month").len().rows()) == [
        ("a/b", "2025-12", 1),
        ("a/b", "2026-01", 6),
    ]


def test_an_export_that_cannot_be_written_names_the_folder(berlin):
    result = berlin.attempt("export", berlin.db / "inside")
    assert (result.code, f"Cannot write to {berlin.db}" in result.err) == (1, True)


def test_the_api_gives_frames_and_the_commands_diagnosis(recording):
    lens = recording("slurm-planted")
    with api.connect(lens.db) as store:
        job = store.sql("from jobs where job_id = ?", ["5229"]).row(0, named=True)
        assert (store.clusters, store.view("jobs").height) == (["birch"], 80)
        assert (job["cause"], isinstance(job["submitted_at"], datetime)) == ("fragmentation", True)
        assert store.diagnose(5229)["verdict"] == lens.json("diagnose", "5229")["verdict"]
        with pytest.raises(api.WaitlensError, match="There is no view"):
            store.view("internal.meta")
