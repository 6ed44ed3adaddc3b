"""Three quiet weeks on four nodes, with one bad afternoon of each test's making."""

import pytest
from browser import opened
from event_log import DAY, HOUR, EventLog, iso

NOON = 8 * DAY + 12 * HOUR
AFTERNOON = ("--from", iso(NOON), "--to", iso(NOON + 6 * HOUR))


def afternoon(folder, trouble):
    """A job comes every half hour. From noon for four hours, `trouble` leaves them no room."""
    log = EventLog(nodes=["n1", "n2", "n3", "n4"])
    trouble(log)
    for at in range(0, 21 * DAY, 1800):
        late = NOON <= at < NOON + 4 * HOUR
        began = NOON + 4 * HOUR if late else at
        log.job(f"job{at}", at, began, began + 900, on=["n1"], gpus=1, tenant="nlp", queue="batch")
    return log.load(folder, until=21 * DAY)


def outage(log):
    for node in ("n1", "n2", "n3", "n4"):
        log.add("node_down", NOON, node=node, until=iso(NOON + 4 * HOUR), reason="cooling", actor="ops")


def large_job(log):
    log.job(
        "giant",
        NOON - 60,
        NOON - 60,
        NOON + 4 * HOUR,
        on=["n1", "n2", "n3", "n4"],
        gpus=32,
        nodes=4,
        tenant="cv",
    )


def burst(log):
    for n in range(32):
        log.job(f"sweep{n}", NOON - 60, NOON - 60, NOON + 4 * HOUR, on=[f"n{n % 4 + 1}"], gpus=1, tenant="cv")


def reservation(log):
    nodes = ["n1", "n2", "n3", "n4"]
    log.add(
        "reservation",
        NOON,
        reservation="class",
        node_names=nodes,
        starts_at=iso(NOON),
        until=iso(NOON + 4 * HOUR),
    )


def rule_change(log):
    for at, amount in ((None, 32), (NOON, 0), (NOON + 4 * HOUR, 32)):
        log.add("rule", at, rule="nlp", resource="gpus", amount=amount, tenants=["nlp"])


@pytest.fixture(scope="module")
def cooled(tmp_path_factory):
    return afternoon(tmp_path_factory.mktemp("outage"), outage)


def test_an_outage_is_named_with_its_nodes_reason_and_actor(cooled):
    found = cooled.json("diagnose", *AFTERNOON)
    [trigger] = found["triggers"]
    assert (trigger["kind"], trigger["at"], trigger["nodes"]) == (
        "outage",
        iso(NOON),
        ["n1", "n2", "n3", "n4"],
    )
    assert trigger["summary"].endswith(
        'The reason given was "cooling". It was done by ops. All were back 4h later.'
    )
    assert found["causes"][0]["cause"] == "node_unavailable"
    assert found["summary"].startswith(
        "For 12 jobs submitted, the p90 wait was 3h 27m, against 0s in a normal period."
    )
    assert found["reference"]["from"] == iso(NOON - 7 * DAY)


def test_the_review_tells_the_same_episode(cooled):
    [episode] = cooled.json("review", "--no-replay")["episodes"]
    assert iso(NOON - 300) < episode["began_at"] <= iso(NOON) and iso(NOON + 4 * HOUR) <= episode[
        "ended_at"
    ] < iso(NOON + 5 * HOUR)
    assert episode["peak_jobs"] == 8 and episode["job_hours"] == pytest.approx(18, abs=0.5)
    assert episode["triggers"] == cooled.json("diagnose", *AFTERNOON)["triggers"]
    assert cooled.json("diagnose", "--queue", "batch")["triggers"] == episode["triggers"]


def test_a_normal_afternoon_has_no_trigger(cooled):
    found = cooled.json("diagnose", "--from", iso(NOON + 3 * DAY), "--to", iso(NOON + 3 * DAY + 6 * HOUR))
    assert (found["triggers"], found["episodes"], found["causes"]) == ([], [], [])


@pytest.mark.parametrize("trouble", [large_job, burst, reservation, rule_change])
def test_each_kind_of_trouble_is_its_own_trigger(tmp_path, trouble):
    triggers = afternoon(tmp_path, trouble).json("diagnose", *AFTERNOON)["triggers"]
    assert {trigger["kind"] for trigger in triggers} == {trouble.__name__}


def test_a_period_has_a_page_with_swimlanes(cooled, tmp_path):
    out = cooled.run("diagnose", *AFTERNOON, "--html", tmp_path / "period.html")
    assert "Recovered" in out and "4 nodes with 32 GPUs went out" in " ".join(out.split())
    with opened(tmp_path / "period.html") as page:
        assert f"job{NOON} (1 GPU)" in page.locator(".plot").last.text_content()


@pytest.mark.parametrize("words", [(), ("job0", "--queue", "batch"), ("--queue", "batch", "--what-if")])
def test_either_a_job_or_a_period_is_asked_for(cooled, words):
    result = cooled.attempt("diagnose", *words)
    assert result.code == 2 and "Name a JOB" in result.err


def test_the_usual_rush_of_an_afternoon_is_no_burst(tmp_path):
    def every_day(log):
        outage(log)
        for at in range(NOON % DAY + 5 * HOUR, 21 * DAY, DAY):
            for n in range(24):
                log.job(f"rush{at}-{n}", at, at, at + 1800, on=[f"n{n % 3 + 2}"], gpus=1)

    triggers = afternoon(tmp_path, every_day).json("diagnose", *AFTERNOON)["triggers"]
    assert [trigger["kind"] for trigger in triggers] == ["outage"]


def test_the_stragglers_at_an_exports_beginning_are_not_its_worst_week(tmp_path):
    log = EventLog()
    log.job("straggler", 0, 14 * DAY, 14 * DAY + 60, gpus=1)
    for at in range(14 * DAY, 35 * DAY, 6 * HOUR):
        wait = HOUR if 21 * DAY <= at < 28 * DAY else 10
        log.job(f"job{at}", at, at + wait, at + wait + 60, gpus=1)
    log.load(tmp_path, until=35 * DAY).run("review", "--no-replay", "--markdown", tmp_path / "review.md")
    assert "**Worst week:** 2026-03-23 to 2026-03-30" in (tmp_path / "review.md").read_text()


def test_a_day_inside_a_long_episode_is_not_called_usual(tmp_path):
    log = EventLog(nodes=["n1"])
    for at in range(0, 80 * DAY, 6 * HOUR):
        began = at + DAY * (20 * DAY <= at < 40 * DAY)
        log.job(f"job{at}", at, began, began + 900, on=["n1"], gpus=1)
    lens = log.load(tmp_path, until=80 * DAY)
    [episode] = lens.json("review", "--no-replay")["episodes"]
    assert lens.json("diagnose", "--from", iso(30 * DAY), "--to", iso(31 * DAY))["episodes"] == [episode]
