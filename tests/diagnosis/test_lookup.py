import pytest
from event_log import DAY, EventLog
from support import FIXTURES, Lens


@pytest.fixture(scope="module")
def lens(tmp_path_factory):
    log = EventLog()
    log.job("7", 0, 0, 10, gpus=1, uid="first", name="old")
    log.job("7", DAY, DAY, DAY + 10, gpus=1, uid="second", name="new")
    for job in ("nlp/train", "vision/train", "nlp/tokenize"):
        log.job(job, 100, 100, 110, gpus=1)
    log.job("9_1", 200, 200, 210, gpus=1, array_id="9", alias="10")
    log.job("9_2", 200, 260, 270, gpus=1, array_id="9", alias="11")
    for line in log.lines:
        if line.get("job") == "7":
            line["uid"] = "first" if line["time"].startswith("2026-03-02") else "second"
    return log.load(tmp_path_factory.mktemp("lookup"), until=2 * DAY)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("tokenize", "nlp/tokenize"), ("10", "9_1"), ("9", "9_2"), ("9_1.batch", "9_1"), (" 9_1 ", "9_1")],
)
def test_a_job_is_found_by_the_names_that_people_use(lens, typed, meant):
    assert lens.json("diagnose", typed)["job"]["id"] == meant


def test_a_reused_id_means_the_newest_job_and_names_the_other(lens):
    answer = lens.json("diagnose", "7")
    [older] = answer["same_id"]
    assert (answer["job"]["name"], older["name"]) == ("new", "old")
    assert older["job_key"] in lens.run("diagnose", "7")
    assert lens.json("diagnose", older["job_key"])["job"]["name"] == "old"


def test_a_name_that_two_jobs_have_lists_both(lens):
    result = lens.attempt("diagnose", "train")
    assert result.code == 1
    assert "nlp/train and vision/train" in result.err


@pytest.mark.parametrize("typed", ["nlp/tokenise", "tokenzie", "NLP/Tokenize"])
def test_an_unknown_id_suggests_near_ones(lens, typed):
    result = lens.attempt("diagnose", typed)
    assert (result.code, result.out) == (1, "")
    assert "Nearest ids: nlp/tokenize." in result.err


def test_a_job_that_only_a_log_mentions_is_said_to_be_so(tmp_path):
    lens = Lens(tmp_path / "logs.duckdb")
    lens.run("ingest", FIXTURES / "slurm-planted" / "logs" / "slurmctld.log", "--tz", "UTC")
    result = lens.attempt("diagnose", "5229")
    assert result.code == 1
    assert "Job 5229 appears only in logs" in result.err
    assert "slurmctld.log, line" in result.err


def test_with_no_store_and_no_scheduler_the_way_out_is_given(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = Lens(tmp_path / "none.duckdb").attempt("diagnose", "5229")
    assert result.code == 1
    assert "waitlens ingest" in result.err
