import random

import polars as pl
import pytest
from event_log import DAY, EventLog, iso

from waitlens.review import uncertainty

JOBS = 100

# A day's waits, by the job's place in that day.
DAYS = {
    "base": lambda n: 100 + n % 7,
    "faster": lambda n: 40 + n % 7,
    "same": lambda n: 100 + (n + 3) % 7,
    "long tail": lambda n: 600 if n % 16 == 0 else 10,
    "abandoned": lambda n: None if n % 4 == 0 else 40,
    "quiet": lambda n: 40,
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    log = EventLog()
    for day, (name, wait_of) in enumerate(DAYS.items()):
        for n in range(0, JOBS, 3 if name == "quiet" else 1):
            at, wait, tenant = day * DAY + n * 800, wait_of(n), "even" if n % 2 == 0 else "odd"
            if wait is None:
                log.job(f"{day}-{n}", at, None, at + 90, state="cancelled", gpus=1, tenant=tenant)
            else:
                log.job(f"{day}-{n}", at, at + wait, at + wait + 60, gpus=1, tenant=tenant)
    log.add("rule", rule="cap", kind="team", resource="gpus", amount=4)
    log.add("rule", DAY, rule="cap", kind="team", resource="gpus", amount=8)
    return log.load(tmp_path_factory.mktemp("days"), until=len(DAYS) * DAY)


def day(name):
    began = list(DAYS).index(name) * DAY
    return f"{iso(began)}..{iso(began + DAY)}"


def compare(cluster, before, after):
    return cluster.json("compare", "--before", day(before), "--after", day(after))


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [("base", "faster", "improved"), ("faster", "base", "worse"), ("base", "same", "unclear")],
)
def test_the_verdict_follows_the_waits(cluster, before, after, verdict):
    found = compare(cluster, before, after)
    assert found["verdict"] == verdict
    assert not any(row["differs"] for row in found["load"])


def test_a_lower_mean_with_a_worse_tail_is_not_an_improvement(cluster):
    found = compare(cluster, "base", "long tail")
    mean = found["measures"][0]
    assert mean["after"] < mean["before"] and found["verdict"] == "mixed"
    assert (
        found["summary"].startswith("Not an improvement")
        and "the p99 wait" in found["summary"].split("but")[1]
    )
    assert {row["name"]: row["direction"] for row in found["groups"]["tenant"]}["odd"] == "better"


def test_waits_that_fall_because_jobs_never_start_are_not_an_improvement(cluster):
    found = compare(cluster, "base", "abandoned")
    assert found["verdict"] == "mixed" and "but the share that never started rose" in found["summary"]


def test_waits_that_fall_at_the_price_of_reruns_are_not_an_improvement(tmp_path):
    log = EventLog()
    for n in range(40):
        at = n * 800
        log.job(f"old{n}", at, at + 100, at + 200, gpus=1)
        log.job(f"new{n}", DAY + at, DAY + at + 10, DAY + at + 50, state="preempted", gpus=1)
        log.add("requeued", DAY + at + 50, job=f"new{n}")
        log.add("allocated", DAY + at + 60, job=f"new{n}", node_names=["n1"])
        log.add("ended", DAY + at + 160, job=f"new{n}", state="completed")
    found = compare(log.load(tmp_path, until=2 * DAY), "base", "faster")
    assert found["verdict"] == "mixed" and found["summary"].endswith("but the share of reruns rose.")


def test_a_lighter_load_is_pointed_out(cluster):
    out = cluster.run("compare", "--before", day("quiet"), "--after", day("base"))
    assert "The load itself differed: arrivals rose by 170%" in out


def test_the_time_after_the_last_submission_is_no_lighter_load(tmp_path):
    log = EventLog()
    for n in range(80):
        log.job(f"job{n}", n * 100, n * 100 + 5, n * 100 + 50, gpus=1)
    cluster = log.load(tmp_path, until=DAY)
    found = cluster.json("compare", "--before", f"..{iso(4000)}", "--after", f"{iso(4000)}..")
    assert not any(row["differs"] for row in found["load"])


def test_a_handful_of_jobs_is_not_judged(cluster):
    found = cluster.json("compare", "--before", f"..{iso(4000)}", "--after", day("faster"))
    assert found["verdict"] == "too_few" and found["measures"][0]["low"] is None


@pytest.mark.parametrize(
    ("before", "code", "message"),
    [
        ("2026-03-02", 2, "Write it like 2026-10-01..2026-10-15"),
        ("2026-03-04..2026-03-02", 2, "ends before it begins"),
        ("March..April", 2, "March is not a time"),
        ("2025Q1", 1, "Its jobs came from 2026-03-02T00:00:00+00:00 to"),
    ],
)
def test_a_wrong_period_is_refused(cluster, before, code, message):
    result = cluster.attempt("compare", "--before", before, "--after", day("base"))
    assert result.code == code and message in result.err


def test_the_review_judges_changes_from_the_logs_and_from_the_settings(cluster, tmp_path):
    settings = tmp_path / "waitlens.toml"
    settings.write_text('[[changes]]\ndate = 2026-03-07\nwhat = "Stopped purging"\nwhy = "Complaints"')
    logged, noted = cluster.json("review", "--no-replay", "--settings", settings)["changes"]
    assert logged["what"] == "team cap: 8 GPUs at once (was 4 GPUs at once)"
    assert (logged["at"], logged["comparison"]["verdict"]) == (iso(DAY), "improved")
    assert (noted["what"], noted["why"], noted["source"]) == ("Stopped purging", "Complaints", "settings")
    assert noted["comparison"]["before"]["from"] == iso(4 * DAY - 1)


@pytest.mark.parametrize("estimate", [uncertainty.mean, lambda waits: uncertainty.quantile(waits, 0.9)])
def test_bursts_of_like_waits_seldom_pass_for_a_change(estimate):
    def period(draw):
        return pl.Series([burst for _ in range(40) for burst in [draw.expovariate(0.01)] * 25])

    draw = random.Random(1)
    changes = [estimate(period(draw)).minus(estimate(period(draw))) for _ in range(200)]
    assert sum(change.low > 0 or change.high < 0 for change in changes) <= 0.08 * len(changes)
