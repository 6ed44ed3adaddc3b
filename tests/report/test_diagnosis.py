import json

import pytest
from browser import opened
from event_log import DAY, HOUR, EventLog

MARKUP = '[bold]</script><img src=x onerror=alert(1)><a href="x">%{y}`\x1b[2J'


def embedded(page):
    return json.loads(page.read_text().partition('id="plots">')[2].partition("</script>")[0])


def test_the_page_draws_both_jobs_and_shows_evidence_on_hover(recording, tmp_path):
    path = tmp_path / "job.html"
    recording("slurm-planted").run("diagnose", "5229", "--html", path)
    with opened(path) as page:
        assert "11 GPUs free, but split 6 and 5" in page.inner_text("h1")
        drawn = page.locator(".plot").text_content()
        for label in (
            "Job",
            "Policy",
            "Resources",
            "A normal job",
            "matching: fragmentation",
            "gpu03",
            "5228",
        ):
            assert label in drawn
        page.locator(".bartext", has_text="1m 28s").first.hover(force=True)
        page.wait_for_selector(".hovertext")
        assert "derived from rebuilt state" in page.locator(".hovertext").text_content()
        assert "Split it into 2 nodes of 4 GPUs" in page.inner_text("main")
        assert "05:35" in page.locator(".xaxislayer-above").first.text_content()
        assert "first difference, 05:34:04" in drawn
        assert_the_first_screen_answers(page)
        assert_both_columns_zoom(page)
        assert_the_keyboard_reaches_the_values(page)
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def assert_the_first_screen_answers(page):
    page.evaluate("scrollTo(0, 0)")
    tops = [
        page.locator("dt", has_text=label).first.bounding_box()["y"] for label in ("In the way", "What to do")
    ]
    assert max(tops) < min(600, page.locator(".plot").bounding_box()["y"])
    ticket = page.inner_text(".pasted")
    assert ticket.startswith("Job 5229 on ")
    assert "2026-12-25" in ticket


def assert_both_columns_zoom(page):
    lengths = """() => ["xaxis", "xaxis2"].map((name) => document.querySelector(".plot")._fullLayout[name])
        .map((axis) => axis.r2l(axis.range[1]) - axis.r2l(axis.range[0]))"""
    before = page.evaluate(lengths)
    page.evaluate("""Plotly.relayout(document.querySelector(".plot"),
        {"xaxis.range[0]": "2026-12-25 05:34:10", "xaxis.range[1]": "2026-12-25 05:34:30"})""")
    page.wait_for_function(f"({lengths})()[1] < {before[1]}")
    after = page.evaluate(lengths)
    assert after[0] / after[1] == pytest.approx(before[0] / before[1], rel=0.01)


def assert_the_keyboard_reaches_the_values(page):
    assert page.locator(".modebar-btn:not([tabindex='-1'])").count() == 0
    page.locator(".values summary").press("Enter")
    assert "fragmentation" in page.inner_text(".values table")


def test_markup_in_any_name_stays_text(tmp_path):
    log, path = EventLog(nodes=[MARKUP]), tmp_path / "job.html"
    names = dict.fromkeys(("name", "tenant", "owner", "queue"), MARKUP)
    log.add("rule", rule=MARKUP, resource="gpus", amount=8)
    log.job(MARKUP, 0, 0, HOUR, on=[MARKUP], gpus=8, **names)
    log.job("2", 10, HOUR, 2 * HOUR, on=[MARKUP], gpus=8, **names)
    log.add("priority_changed", 20, job="2", priority=5, actor=MARKUP, detail=MARKUP)
    shown = log.load(tmp_path, until=3 * HOUR).run("diagnose", "2", "--html", path)
    assert "[bold]</script>" in shown
    assert "\x1b" not in shown
    assert "<img src=x" not in path.read_text()
    with opened(path) as page:
        assert page.locator("main img, .plot a").count() == 0
        assert "<img src=x" in page.inner_text("h1")
        assert "[bold]</script>" in page.locator(".plot").text_content()


def test_a_long_wait_on_many_nodes_makes_a_small_figure(tmp_path):
    nodes = [f"n{number:04}" for number in range(1000)]
    log, path = EventLog(nodes=nodes), tmp_path / "job.html"
    log.job("most", 0, 0, 3 * DAY, on=nodes[2:], gpus=8 * 998, nodes=998)
    log.job("pin", 0, 0, 3 * DAY, on=nodes[:1], gpus=1)
    log.job("other-pin", 0, 0, 3 * DAY, on=nodes[1:2], gpus=1)
    for number in range(300):  # each turns fragmentation into a shortage, and back
        log.job(
            f"s{number}", 800 * number + 100, 800 * number + 100, 800 * number + 400, on=nodes[:1], gpus=7
        )
    log.job("big", 10, 3 * DAY, 3 * DAY + HOUR, on=nodes[:1], gpus=8)
    answer = log.load(tmp_path, until=4 * DAY).json("diagnose", "big", "--html", path)
    assert len(answer["stretches"]) > 600
    [figure] = embedded(path)["figures"].values()
    assert len(json.dumps(figure)) < 400_000
    assert figure["layout"]["height"] < 900


def test_a_redacted_page_names_nobody(recording, tmp_path):
    path = tmp_path / "job.html"
    shown = recording("slurm-planted").run("diagnose", "5229", "--redact", "--html", path)
    assert "split 6 and 5" in shown
    for name in ("vision1", "nlp1", "vit-train"):
        assert name not in shown + path.read_text()


NARROWEST_GAP = """() => {
    const boxes = (axis) => [...document.querySelectorAll(`.${axis}tick text`)]
        .filter((label) => getComputedStyle(label).visibility === "visible")
        .map((label) => label.getBoundingClientRect());
    return Math.min(...boxes("x2").map((box) => box.left)) - Math.max(...boxes("x").map((box) => box.right));
}"""


def test_the_time_labels_of_two_columns_stay_apart(tmp_path):
    """The first column ends on a tick, and the second begins with one, which has its date under it."""
    log, path = EventLog(nodes=["n1"]), tmp_path / "job.html"
    log.job("normal", 0, 0, 2 * HOUR + 3215, gpus=8)
    log.job("slow", 2 * HOUR, 2 * HOUR + 3215, 4 * HOUR, gpus=8)
    log.load(tmp_path, until=DAY).run("diagnose", "slow", "--html", path)
    with opened(path, width=800) as page:
        assert 8 <= page.evaluate(NARROWEST_GAP) < 200
