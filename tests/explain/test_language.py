import re
import runpy
from string import Formatter

import pytest
from rich.cells import cell_len
from support import ROOT

from waitlens.explain.amounts import amount, duration, listing
from waitlens.explain.figures import figure
from waitlens.explain.language import CATALOGUES, _, languages, speaking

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


def test_chinese_is_spaced_by_what_fills_a_blank():
    with speaking("zh"):
        held = _("Held by {limit}.")
        assert [held.format(limit=each) for each in ("配额", "QOS a")] == ["受限于配额。", "受限于 QOS a。"]
        assert listing([amount(8, "gpus"), duration(89), "g1"]) == "8 张 GPU、1分29秒和 g1"
        assert figure(1_234_567) == "120万"
    assert figure(1_234_567) == "1.2 million"


@pytest.mark.parametrize(
    "command",
    [["diagnose", "5229", "--what-if"], ["diagnose", "--tenant", "nlp"], ["review", "--no-replay"], ["jobs"]],
    ids=" ".join,
)
def test_a_chinese_report_has_no_english_and_fits_a_terminal(recording, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "80")
    told = recording("slurm-planted").attempt(*command, "--lang", "zh-CN.UTF-8").out
    prose = [line for line in told.splitlines() if not re.search("waitlens |scontrol |sacctmgr ", line)]
    assert re.search("碎片|容量不足", told)
    assert not [line for line in prose if cell_len(line) > 80 or re.match(r"\s*[，。、；）]", line)]
    assert not re.findall(
        r"\b(?:the|of|and|quota|capacity|fragmentation|completed|\d+[hms])\b", " ".join(prose)
    )


def test_json_keeps_its_keys_and_codes(recording):
    def codes(value):
        if isinstance(value, dict):
            return {key: codes(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(codes, value)]
        return None if isinstance(value, str) and re.search("[ 一-鿿]", value) else value

    english, chinese = (
        recording("slurm-planted").json("diagnose", "5229", "--lang", each) for each in ("en", "zh")
    )
    assert chinese["verdict"]["summary"].startswith("申请 8 张 GPU")
    assert codes(chinese) == codes(english)
