import re
import runpy
from string import Formatter

import pytest
from support import ROOT

from waitlens.explain.language import CATALOGUES, languages

SCRIPT = runpy.run_path(str(ROOT / "scripts" / "update_catalogues.py"))


def fixed(text):
    blanks = {(name, form) for _, name, form, _ in Formatter().parse(text) if name is not None}
    return blanks, set(re.findall(r"`[^`]+`|(?<![a-z-])--[a-z-]+", text))


def forms(text):
    return [text] if isinstance(text, str) else list(text)


@pytest.mark.parametrize("language", languages()[1:])
def test_every_message_is_translated_with_its_blanks_and_commands(language):
    translated = SCRIPT["catalogue"](CATALOGUES / f"{language}.po")
    missing, mismatched = [], []
    for message in filter(lambda message: message.id, SCRIPT["messages"]()):
        found, english = translated.get(message.id, message.context), forms(message.id)[-1]
        if not found or found.id != message.id or not all(forms(found.string)):
            missing.append(english)
        elif any(fixed(text) != fixed(english) for text in forms(found.string)):
            mismatched.append(english)
    assert missing == [], "run python scripts/update_catalogues.py, and translate what it lists"
    assert mismatched == []


def test_a_language_without_a_catalogue_is_wrong_usage(recording, monkeypatch):
    monkeypatch.setenv("WAITLENS_LANG", "tlh")
    refused = recording("slurm-planted").attempt("jobs")
    assert refused.code == 2
    assert "Use en" in refused.err
    assert recording("slurm-planted").attempt("jobs", "--lang", "en_GB.UTF-8").code == 0
