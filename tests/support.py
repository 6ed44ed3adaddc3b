"""What many tests need: the recordings, and the command as a user runs it."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from waitlens.cli import main

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "fixtures"
MISHAPS = FIXTURES / "mishaps"
PROGRAM = (sys.executable, "-m", "waitlens")  # for what only a process of its own shows


@dataclass
class Result:
    code: int
    out: str
    err: str


def run(*args):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with patch.object(sys, "argv", ["waitlens", *map(str, args)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return Result(code, out.getvalue(), err.getvalue())


@dataclass
class Lens:
    """The command, on one store."""

    db: Path

    def attempt(self, *args):
        return run(*args, "--db", self.db)

    def run(self, *args):
        result = self.attempt(*args)
        assert result.code == 0, result.err
        return result.out

    def json(self, *args):
        return json.loads(self.run(*args, "--json"))

    def rows(self, query):
        return [list(row.values()) for row in self.json("sql", query)]


def truth(recording):
    return json.loads((FIXTURES / recording / "truth" / "truth.json").read_text())
