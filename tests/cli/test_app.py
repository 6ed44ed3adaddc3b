"""What holds for every command."""

import io
import sys
from unittest.mock import Mock

import pytest
from support import run

from waitlens.cli.app import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_no_python_types(command):
    shown = run(command, "--help").out
    assert "Usage:" in shown
    assert not [kind for kind in ("<str>", "<list", "<int", "<Path", "<bool>") if kind in shown]


@pytest.mark.parametrize("words", [["sql"], ["diagnose"], ["jobs", "--name"], ["sql", "-", "--cluster"]])
def test_an_argument_in_another_encoding_is_wrong_usage(recording, words):
    result = recording("slurm-planted").attempt(*words, b"caf\xe9".decode(errors="surrogateescape"))
    assert (result.code, "caf? is not UTF-8 text" in result.err) == (2, True)


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_so_is_a_piped_query(recording, monkeypatch, errors):
    piped = io.BytesIO("select '训练'".encode("gbk"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped, encoding="utf-8", errors=errors))
    result = recording("slurm-planted").attempt("sql", "-")
    assert (result.code, "Save it as UTF-8" in result.err) == (2, True)


@pytest.mark.parametrize(
    "words",
    [
        ["replay", "--draws", "1"],
        ["tune"],
        ["compare", "--before", "..2026-12-25T05:35", "--after", "2026-12-25T05:35.."],
    ],
)
def test_a_page_is_written_although_the_pipe_closes(recording, monkeypatch, tmp_path, words):
    monkeypatch.setattr("waitlens.report.terminal.print_json", Mock(side_effect=BrokenPipeError))
    monkeypatch.setattr("waitlens.cli._discard_output", Mock())
    result = recording("slurm-planted").attempt(*words, "--json", "--html", tmp_path / "page.html")
    assert (result.code, (tmp_path / "page.html").exists()) == (141, True)
