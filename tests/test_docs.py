import re
import runpy

import pytest
from support import FIXTURES, ROOT

PAGES = runpy.run_path(str(ROOT / "scripts" / "write_docs.py"))["PAGES"]
RECIPES = dict(
    re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", (ROOT / "docs" / "cookbook.md").read_text(), re.S | re.M)
)
# How the first row of each answer begins, on the planted Slurm recording.
ANSWERS = {
    "Where does the waiting go?": ["matching", "capacity"],
    "How long does each team wait?": ["nlp", 39, 0, 0, 94],
    "Do large jobs wait longer?": [16, 26, 15, "capacity"],
    "Is it getting worse?": ["2026-12-21T00:00:00+00:00", 77, 94],
    "What is pending, and why now?": ["5282", "vision", 78, "capacity"],
    "What happened to one job?": ["2026-12-25T05:34:04+00:00"],
    "Who was in its way?": ["5228", "nlp2", "fragmentation", 3, 88],
    "Would raising a quota help?": ["speech", 1, 88, 88],
    "Which team blocks which?": ["vision"],
    "What does each cause cost, by queue and GPU model?": ["capacity"],
    "Which nodes were out, and why?": ["gpu06"],
    "When is the backlog deepest?": ["pod4"],
    "How much of each model is in use, and how much is in fragments?": ["a100"],
    "How close do teams come to their quotas?": ["speech", "gpus"],
    "Which findings keep coming back?": ["oversized_request", 1],
    "What did the scheduler say, and what was true?": ["nothing", "capacity"],
    "How much work did preemption throw away?": ["vision", 4, 0.61],
    "Which nodes are slow to come back after a job?": ["gpu05", 1, 90],
    "Where do the GPUs' hours go?": ["idle", 0, 5.6],
    "Who intervenes by hand?": ["root", "hold_released", 2],
    "Whose time limits are too long for backfill?": ["audio1", 1, 4],
    "How far can these causes be trusted?": ["derived", []],
}


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current_and_has_no_gaps(name):
    page = PAGES[name]()
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == page, "run python scripts/write_docs.py"
    assert not re.findall(r"^.*\|  \|$", page, re.M)


@pytest.mark.parametrize("question", RECIPES)
def test_the_cookbook_answers(recording, question):
    first, *_ = recording("slurm-planted").rows(RECIPES[question])
    assert first[: len(ANSWERS[question])] == ANSWERS[question]


def test_a_queue_that_only_borrows_is_not_near_its_quota(recording):
    rows = recording("kubernetes-site").rows(RECIPES["How close do teams come to their quotas?"])
    assert {"vision-dev", "vision-burst"} & {row[0] for row in rows if row[1] == "gpus"} == {"vision-dev"}


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "store.md").read_text(), re.S)
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.startswith("Waited 2m 14s for 16 GPUs")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
