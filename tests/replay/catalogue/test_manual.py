"""Every policy is registered, every remark has words, and every example and recipe runs."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest
from support import ROOT

from waitlens.explain.replay.remarks import WORDS
from waitlens.pipeline.opening import open_store
from waitlens.replay import policies
from waitlens.replay.experiment import Experiment
from waitlens.replay.keys import Rules
from waitlens.replay.policies import POLICIES
from waitlens.replay.policy import Policy
from waitlens.replay.policy_file import KEYS, as_toml, read_policy, recipes

MANUAL = (ROOT / "docs" / "policies.md").read_text()
EXAMPLES = {
    heading: found[1]
    for heading, text in re.findall(r"^##+ (.+)\n((?:(?!##).*\n)+)", MANUAL, re.M)
    if (found := re.search(r"```toml\n(.+?)```", text, re.S))
}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    path, read = tmp_path_factory.mktemp("examples") / "example.toml", {}
    for heading, text in EXAMPLES.items():
        path.write_text(text)
        read[heading] = read_policy(path)
    return read


def test_every_policy_is_registered():
    modules = [
        import_module(each.name) for each in pkgutil.iter_modules(policies.__path__, f"{policies.__name__}.")
    ]
    found = {kind for module in modules for kind in vars(module).values() if is_policy(kind)}
    bases = {base for kind in found for base in kind.__mro__[1:]}
    assert len(found) > 60 and found - bases <= set(POLICIES)


def is_policy(kind):
    return isinstance(kind, type) and issubclass(kind, Policy)


def test_every_remark_has_words_and_all_words_are_used():
    sources = [
        *(ROOT / "src" / "waitlens").glob("replay/**/*.py"),
        *(ROOT / "src").glob("*/findings/**/trials.py"),
    ]
    text = "".join(path.read_text() for path in sources)
    assert set(re.findall(r'remark\(\s*"(\w+)"', text)) <= WORDS.keys() <= set(re.findall(r'"(\w+)"', text))


def test_the_examples_run_on_the_demos_recording(recording, examples):
    report = Experiment(open_store(recording("slurm-planted").db), draws=1).report(examples)
    assert [each.name for each in report.scenarios if each.lacks] == ["Placement"]


def test_an_example_survives_being_printed(examples, tmp_path):
    for changes in examples.values():
        (tmp_path / "shown.toml").write_text(as_toml(Rules(changes, KEYS), []))
        assert read_policy(tmp_path / "shown.toml").items() >= changes.items()


def test_the_manual_lists_the_recipes():
    section = MANUAL.partition("## Recipes")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(.+?)`", section, re.M)) == sorted(recipes())


def test_every_recipe_runs_by_name_or_says_what_it_lacks(recording):
    words = [word for name in recipes() for word in ("--policy", name)]
    report = recording("slurm-busy").json("replay", "--draws", 1, "--set", "ageing.after=2m", *words)
    scenarios = {each["name"]: each for each in report["scenarios"]}
    assert "no job has a deadline" in " ".join(scenarios.pop("deadlines")["lacks"])
    assert len({each["wait"]["mean"] for each in scenarios.values()}) == len(scenarios)
    assert all(not each["lacks"] and not each["never_started"] for each in scenarios.values())
    assert scenarios["layered"]["preemptions"] and scenarios["borrow-reclaim"]["preemptions"]


def test_a_wrong_name_is_answered_with_the_recipes(recording):
    result = recording("slurm-busy").attempt("replay", "--policy", "aging")
    assert result.code and "The recipes are ageing, borrow-reclaim" in result.err


def test_a_file_comes_before_a_recipe_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ageing").write_text("load = 2")
    assert read_policy(Path("ageing")) == {"load": 2}


def test_a_sweep_shows_what_each_value_does_to_deadlines(recording):
    due = ("class.due.qos=low", "class.due.deadline=4m", "score.urgency_doubles=2m")
    words = ["replay", "--draws", 1, "--sweep", "score.urgency=0,90000", *(f"--set={each}" for each in due)]
    shown = recording("slurm-busy").run(*words).partition("missed")[2].partition("\n\n")[0]
    without, with_urgency = map(int, re.findall(r"^\d+ .* (\d+) *$", shown, re.M))
    assert with_urgency < without
