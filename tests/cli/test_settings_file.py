import subprocess
import sys
from dataclasses import fields
from datetime import datetime

import pytest
from support import ROOT

from waitlens.findings import default_thresholds
from waitlens.model.errors import WaitlensError
from waitlens.model.settings import Change, Settings
from waitlens.pipeline.settings_file import load_settings

EXAMPLE = """\
min_cause_seconds = "1m"
step_patterns = [
    'step \\d+',
]

[check]
max_wait = "1d 12h"
queues = { debug = 600, "训练" = "1.5h" }

[[changes]]
date = 2026-11-03
what = "Raised the quota of vision"
"""


def load(tmp_path, content):
    path = tmp_path / "waitlens.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(path)


def test_the_file_is_optional(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_settings(None) == Settings()
    (tmp_path / "waitlens.toml").write_text("min_cause_seconds = 3")
    assert load_settings(None).min_cause_seconds == 3


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(WaitlensError, match=r"missing\.toml cannot be opened: No such file"):
        load_settings(tmp_path / "missing.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_values_are_read_however_the_file_was_saved(tmp_path, encoding, newline):
    settings = load(tmp_path, EXAMPLE.replace("\n", newline).encode(encoding))
    assert (settings.min_cause_seconds, settings.step_patterns) == (60, (r"step \d+",))
    assert (settings.check.max_wait, settings.check.queues) == (129_600, {"debug": 600, "训练": 5400})
    assert settings.changes == (Change(datetime(2026, 11, 3), "Raised the quota of vision"),)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_wait", "max_wiat", "line 7: check.max_wiat is not a setting. Did you mean max_wait?"),
        ("[check]", "[Checks]", "line 6: Checks is not a setting. Did you mean check?"),
        ('"1d 12h"', '"soon"', "line 7: check.max_wait must be seconds or a duration"),
        ("600", "-1", "line 8: check.queues.debug must be seconds"),
        ("600", "true", "line 8: check.queues.debug must be seconds"),
        ("step \\d+", "step (", "line 2: step_patterns holds 'step (', which is not a regular expression"),
        ("2026-11-03", '"03/11/2026"', "line 11: changes.date must be like 2026-11-03"),
        ("date = 2026-11-03", "", "line 10: changes needs `date`"),
        ("[[changes]]", "[changes]", "line 10: changes must be a list, written as [[changes]]"),
        (
            "[check]",
            "[review]\nworst_waits = true\n[check]",
            "line 7: review.worst_waits must be a whole number",
        ),
        ("[check]", "[review]\nfailure_margin = 5\n[check]", "such as 0.05 for 5%, not 5."),
        ("what =", "waht =", "line 12: changes.waht is not a setting. Did you mean what?"),
        ('"1d 12h"', "4h", "is not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_the_way_out(tmp_path, old, new, message):
    with pytest.raises(WaitlensError) as refusal:
        load(tmp_path, EXAMPLE.replace(old, new))
    assert "waitlens.toml" in str(refusal.value) and message in str(refusal.value)


def test_thresholds_are_those_of_the_detectors(tmp_path):
    key = next(iter(default_thresholds()["starvation"]))
    assert load(tmp_path, f"[thresholds.starvation]\n{key} = 7").thresholds == {"starvation": {key: 7}}
    with pytest.raises(
        WaitlensError, match=r"line 1: thresholds\.starving is not a setting\. Did you mean starvation"
    ):
        load(tmp_path, f"[thresholds.starving]\n{key} = 7")
    with pytest.raises(WaitlensError, match=rf"line 2: .* Did you mean {key}"):
        load(tmp_path, f"[thresholds.starvation]\n{key}x = 7")


def test_the_manuals_example_loads_and_every_key_is_explained(tmp_path):
    manual = (ROOT / "docs" / "settings.md").read_text()
    settings = load(tmp_path, manual.split("```toml")[1].split("```")[0])
    assert settings.check.queues == {"debug": 600, "large": 172_800}
    tables = {
        "": settings,
        "review.": settings.review,
        "check.": settings.check,
        "changes.": settings.changes[0],
    }
    keys = [prefix + field.name for prefix, table in tables.items() for field in fields(table)]
    assert [key for key in keys if f"`{key}" not in manual] == []


def test_pydantic_is_not_imported_without_a_file_to_read(tmp_path):
    program = (
        "import sys, waitlens.pipeline.load; from waitlens.pipeline.settings_file import load_settings; "
        "load_settings(None); sys.exit('pydantic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
