"""The modules that an install compiles give the same answers as their source."""

import os
import shutil
import subprocess
import sys

import pytest
from support import FIXTURES, truth

from waitlens import compiled

needs_a_compiler = pytest.mark.skipif(
    not (compiled.is_in_use() or os.environ.get("WAITLENS_REQUIRE_COMPILED")), reason="nothing was compiled"
)
FRACTIONS = ("max_age=90.5", "priority_period=7.5", "backfill_resolution=0.5", "half_life=600.5")
SCENARIOS = (
    ("backfill=easy", "order=sjf"),
    ("backfill=conservative", "weight.fair_share=99.5", "weight.age=10", *FRACTIONS),
    ("preemption=priority", "order=drf", "grace=0.5"),
)


def output(*words, **environment):
    command = [sys.executable, "-m", "waitlens", *map(str, words)]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


@needs_a_compiler
@pytest.mark.parametrize("name", ["slurm-site-a", "kueue-planted"])
def test_loads_and_replays_are_the_same_either_way(name, tmp_path):
    def answers(db, **environment):
        facts = truth(name)
        when = ("--tz", facts.get("timezone", "UTC"), "--as-of", facts["captured_at"])
        output("ingest", FIXTURES / name / "logs", *when, "--db", db, **environment)
        replays = (
            ("replay", "--json", "--draws=2", *(f"--set={each}" for each in keys)) for keys in SCENARIOS
        )
        asked = [("sql", "from stretches order by all", "--csv"), *replays]
        return [output(*words, "--db", db, **environment) for words in asked]

    assert output("--version").endswith("(compiled)\n")
    assert "compiled" not in output("--version", WAITLENS_PLAIN="1")
    assert answers(tmp_path / "compiled.duckdb") == answers(tmp_path / "plain.duckdb", WAITLENS_PLAIN="1")


@needs_a_compiler
def test_an_edited_source_runs_instead_of_its_old_machine_code(tmp_path):
    shutil.copytree(compiled.PACKAGE, tmp_path / "waitlens", ignore=shutil.ignore_patterns("__pycache__"))
    assert output("--version", PYTHONPATH=str(tmp_path)).endswith("(compiled)\n")
    with (tmp_path / "waitlens" / "replay" / "world.py").open("a") as source:
        source.write("\n")
    assert "compiled" not in output("--version", PYTHONPATH=str(tmp_path))
