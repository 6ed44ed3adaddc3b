import random

import polars as pl
import pytest
from event_log import DAY, HOUR, EventLog, iso

from waitlens.model.period import Period
from waitlens.review.compare import measures, verdict
from waitlens.review.uncertainty import Sample
from waitlens.review.workload import with_fixed_queue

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


def days(folder, *names):
    """A limit changes after the first."""
    log = EventLog()
    for day, name in enumerate(names):
        for n in range(0, JOBS, 3 if name == "quiet" else 1):
            at, wait, tenant = day * DAY + n * 860, DAYS[name](n), "even" if n % 2 == 0 else "odd"
            if wait is None:
                log.job(f"{day}-{n}", at, None, at + 90, state="cancelled", gpus=1, tenant=tenant)
            else:
                log.job(f"{day}-{n}", at, at + wait, at + wait + 60, gpus=1, tenant=tenant)
    log.add("rule", rule="cap", kind="team", resource="gpus", amount=4)
    log.add("rule", DAY, rule="cap", kind="team", resource="gpus", amount=8)
    return log.load(folder, until=len(names) * DAY)


def day(number):
    return f"{iso(number * DAY)}..{iso(number * DAY + DAY)}"


def compare(cluster, before=0, after=1):
    return cluster.json("compare", "--before", day(before), "--after", day(after))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return days(tmp_path_factory.mktemp("days"), "base", "faster")


def test_the_verdict_follows_the_waits(cluster, tmp_path):
    assert (compare(cluster)["verdict"], compare(cluster, 1, 0)["verdict"]) == ("improved", "worse")
    same = compare(days(tmp_path, "base", "same"))
    assert same["verdict"] == "unclear" and same["summary"].startswith("The data cannot tell.")
    assert not any(row["differs"] for row in same["load"])


def test_a_difference_like_those_between_the_clusters_other_days_is_no_change(tmp_path):
    found = compare(days(tmp_path, *["base", "faster"] * 4), 4, 5)
    assert (found["verdict"], found["other_periods"]) == ("unclear", 6)
    assert "on each side would show a change of that size" in found["summary"]


def test_a_lower_mean_with_a_worse_tail_is_not_an_improvement(tmp_path):
    found = compare(days(tmp_path, "base", "long tail"))
    mean = found["measures"][0]
    assert mean["after"] < mean["before"] and found["verdict"] == "mixed"
    assert (
        found["summary"].startswith("Not an improvement")
        and "the p99 wait" in found["summary"].split("but")[1]
    )
    assert {row["name"]: row["direction"] for row in found["groups"]["tenant"]}["odd"] == "better"
    assert found["rollback"].startswith("Roll it back")


def test_waits_that_fall_because_jobs_never_start_are_not_an_improvement(tmp_path):
    found = compare(days(tmp_path, "base", "abandoned"))
    assert found["verdict"] == "mixed" and "but the share that never started rose" in found["summary"]


def test_waits_that_fall_at_the_price_of_reruns_are_not_an_improvement(tmp_path):
    log = EventLog()
    for n in range(40):
        at = n * 2200
        log.job(f"old{n}", at, at + 100, at + 200, gpus=1)
        log.job(f"new{n}", DAY + at, DAY + at + 10, DAY + at + 50, state="preempted", gpus=1)
        log.add("requeued", DAY + at + 50, job=f"new{n}")
        log.add("allocated", DAY + at + 60, job=f"new{n}", node_names=["n1"])
        log.add("ended", DAY + at + 160, job=f"new{n}", state="completed")
    found = compare(log.load(tmp_path, until=2 * DAY))
    assert found["verdict"] == "mixed" and found["summary"].endswith("but the share of reruns rose.")


def test_a_lighter_load_is_pointed_out(tmp_path):
    assert (
        "The load itself differed: arrivals rose by 1"
        in compare(days(tmp_path, "quiet", "base"))["notes"][-2]
    )


def test_waits_that_fall_with_the_load_are_no_improvement(tmp_path):
    log = EventLog(nodes=["n1"])
    for hour in range(48):
        for turn in range(4 if hour < 24 else 2):  # they come together, and run in turn
            at = hour * HOUR
            log.job(f"{hour}-{turn}", at, at + turn * 600, at + turn * 600 + 600, gpus=8)
    found = compare(log.load(tmp_path, until=2 * DAY))
    mean = found["measures"][0]
    assert (mean["before"], mean["after"], found["verdict"]) == (900, 300, "unclear")
    assert mean["by_load"] == pytest.approx(-600, rel=0.02)


def test_the_time_after_the_last_submission_is_no_lighter_load(tmp_path):
    log = EventLog()
    for n in range(80):
        log.job(f"job{n}", n * 100, n * 100 + 5, n * 100 + 50, gpus=1)
    cluster = log.load(tmp_path, until=DAY)
    found = cluster.json("compare", "--before", f"..{iso(4000)}", "--after", f"{iso(4000)}..")
    assert not any(row["differs"] for row in found["load"])


def test_a_handful_of_jobs_is_not_judged(cluster):
    found = cluster.json("compare", "--before", f"..{iso(4000)}", "--after", day(1))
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
    result = cluster.attempt("compare", "--before", before, "--after", day(0))
    assert result.code == code and message in result.err


def test_the_review_judges_changes_from_the_logs_and_from_the_settings(cluster, tmp_path):
    settings = tmp_path / "waitlens.toml"
    settings.write_text(
        '[[changes]]\ndate = 2026-03-03T12:00:00\nwhat = "Stopped purging"\nwhy = "Complaints"'
    )
    logged, noted = cluster.json("review", "--no-replay", "--settings", settings)["changes"]
    assert logged["what"] == "team cap: 8 GPUs at once (was 4 GPUs at once)"
    assert (logged["at"], logged["comparison"]["verdict"]) == (iso(DAY), "improved")
    assert logged["rollback"] == "Keep it. No measure and no group is clearly worse."
    assert (noted["what"], noted["why"], noted["source"]) == ("Stopped purging", "Complaints", "settings")
    assert noted["comparison"]["before"]["from"] == iso(DAY - 1)


def busy_weeks(seed, faster_by):
    """Eight weeks of a nearly full pool of 16 GPUs, where waits come in episodes."""
    draw, free, rows, at = random.Random(seed), [0] * 16, [], 0
    while (at := at + round(draw.expovariate(1 / 1800))) < 56 * DAY:
        ran, gpu = round(draw.expovariate(1 / 24_000)) + 1, min(range(16), key=free.__getitem__)
        started = max(at, free[gpu]) + draw.randrange(120)
        free[gpu] = started + ran
        rows.append((at, started, ran, (started - at) / (faster_by if at >= 28 * DAY else 1)))
    jobs = pl.DataFrame(rows, ["submitted_at", "started_at", "ran", "wait"], orient="row")
    jobs = jobs.with_columns(
        queued="wait", asked=1.0, gpu_model=pl.lit(None, pl.String), never_started=False, rerun=False
    )
    weeks = Period(21 * DAY, 28 * DAY), Period(28 * DAY, 35 * DAY), Period(0, 56 * DAY)
    return verdict(measures(Sample.of(with_fixed_queue(jobs), *weeks), 10)[1])


def test_unchanged_weeks_seldom_pass_for_a_change_and_a_large_one_mostly_shows():
    assert sum(busy_weeks(seed, 1) != "unclear" for seed in range(40)) <= 2
    assert sum(busy_weeks(seed, 5) == "improved" for seed in range(10)) >= 6


def test_a_slight_shift_of_the_tail_is_no_outbreak_of_starvation(tmp_path):
    log = EventLog()
    for day_number in range(2):
        for n in range(JOBS):
            at, wait = day_number * DAY + n * 860, 600 + 10 * day_number if n % 10 == 0 else 20
            log.job(f"{day_number}-{n}", at, at + wait, at + wait + 60, gpus=1)
    assert compare(log.load(tmp_path, until=2 * DAY))["verdict"] == "unclear"


def test_two_days_within_one_long_backlog_are_not_told_apart(tmp_path):
    log = EventLog()
    for n in range(2 * JOBS):
        at, wait = n * 864, 3 * DAY - n * 400
        log.job(f"job{n}", at, at + wait, at + wait + 60, gpus=1)
    assert compare(log.load(tmp_path, until=5 * DAY))["verdict"] == "unclear"


def test_jobs_that_now_run_out_of_time_are_a_reason_to_roll_back(tmp_path):
    log = EventLog()
    for n in range(2 * JOBS):
        at, is_after = n * 864, n >= JOBS
        state, wait = "timeout" if is_after and n % 5 == 0 else "completed", 40 if is_after else 100
        log.job(f"job{n}", at, at + wait, at + wait + 60, gpus=1, state=state)
    found = compare(log.load(tmp_path, until=2 * DAY))
    assert found["rollback"].startswith("Roll it back") and "timed out clearly rose" in found["rollback"]
