import re

import pytest
from browser import opened
from event_log import HOUR, EventLog
from support import FIXTURES

HOSTILE = "</script><img src=x onerror=alert(1)>|[a](b) *c* [red]"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    log = EventLog(nodes=["n1"])
    names = dict.fromkeys(("name", "tenant", "queue", "project", "owner"), HOSTILE)
    log.add("rule", HOUR // 2, rule=HOSTILE, resource="gpus", amount=8)
    log.job("first", 0, 0, HOUR, gpus=8, **names)
    log.job(HOSTILE, 0, HOUR, 2 * HOUR, gpus=8, **names)
    return log.load(tmp_path_factory.mktemp("hostile"), until=2 * HOUR)


def test_the_page_opens_on_three_decisions_and_draws_every_chart(recording, tmp_path):
    recording("slurm-planted").run("review", "--no-replay", "--html", tmp_path / "review.html")
    with opened(tmp_path / "review.html") as page:
        boxes = [decision.bounding_box() for decision in page.locator(".decision").all()]
        assert len(boxes) == 3 and all(box["y"] + box["height"] < 900 for box in boxes)
        assert page.locator(".plot").count() >= 15
        assert not re.search(r"\b(None|nan|undefined)\b", page.inner_text("main"))


def test_users_text_stays_text(hostile, tmp_path):
    out = hostile.run("review", "--no-replay", "--html", tmp_path / "r.html", "--markdown", tmp_path / "r.md")
    assert "[red]" in out
    assert (
        r"| \</script\>\<img src=x onerror=alert(1)\>\|\[a\](b) \*c\* \[red\] | 2 |"
        in (tmp_path / "r.md").read_text()
    )
    with opened(tmp_path / "r.html") as page:
        assert page.locator("main img").count() == 0 and HOSTILE in page.inner_text("main")


def test_a_bare_table_of_cpu_jobs_says_what_to_collect_and_shows_no_zeros(lens, tmp_path):
    (tmp_path / "jobs.csv").write_text(
        "job_id,submit_time,start_time,end_time,cpus\n"
        "1,2026-03-02 10:00:00,2026-03-02 11:00:00,2026-03-02 12:00:00,64\n"
    )
    lens.run("ingest", tmp_path / "jobs.csv", "--tz", "UTC")
    review = lens.json("review", "--markdown", tmp_path / "review.md")
    assert (review["unit"], review["utilisation"], review["idle"]["gpu_hours"]) == ("CPU", None, None)
    assert review["headlines"][0]["title"] == "No cause is known for 100% of all waiting"
    line = "- **Idle CPUs while jobs waited:** What was idle cannot be rebuilt. To collect, as Coverage shows: nodes"
    assert line in (tmp_path / "review.md").read_text()


def test_jobs_without_start_times_are_not_said_never_to_have_started(lens, tmp_path):
    (tmp_path / "jobs.csv").write_text("job_id,submit_time,duration,gpus\n1,2026-03-02 10:00:00,60,1\n")
    lens.run("ingest", tmp_path / "jobs.csv", "--tz", "UTC")
    out = lens.run("review")
    assert "1 with no start on record" in out and "No wait is known for 1 job" in out


def test_the_summary_says_what_each_action_did_in_replay(recording):
    out = " ".join(recording("slurm-busy").run("review", "--quarter", "2026Q4").split())
    assert re.search(r"16 to 24 GPUs. In replay: The mean wait falls from [\dms ]+ to \d+s", out)
    assert "The sources list every job for only <0.1% of this period, within 2026-12-25 05:17 to" in out


def test_a_quarter_is_cut_in_the_clusters_zone(lens, tmp_path):
    (tmp_path / "jobs.csv").write_text(
        "job_id,submit_time,start_time,end_time,gpus\n"
        "1,2026-03-31T15:59:59Z,2026-03-31T17:00:00Z,2026-03-31T18:00:00Z,1\n"
        "2,2026-03-31T16:00:00Z,2026-03-31T16:00:30Z,2026-03-31T18:00:00Z,1\n"
    )
    lens.run("ingest", tmp_path / "jobs.csv", "--tz", "Asia/Shanghai")
    review = lens.json("review", "--quarter", "2026Q2")
    assert (review["totals"]["wait"]["max"], review["previous"]["wait"]["max"]) == (30, 3601)
    assert lens.attempt("review", "--quarter", "2026Q2", "--from", "2026-04-01").code == 2


@pytest.mark.parametrize("case", ["15-fixed-width.txt", "16-kueue-admission-check.yaml"])
def test_a_store_in_which_no_gpu_was_ever_used_can_be_reviewed(lens, case):
    lens.run("ingest", FIXTURES / "cases" / case, "--tz", "UTC")
    assert lens.json("review")["usage"]["tenant"] == []
