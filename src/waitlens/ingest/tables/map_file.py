"""`--map FILE`: what the user says about a table's columns, as in `submitted_at = "Asked"` under `[jobs]`."""

import json
import re
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from textwrap import wrap
from typing import Annotated, Any, Literal

from annotated_types import Interval

from waitlens.ingest.facts import Doubt
from waitlens.ingest.tables.names import JOB_TITLES, SECTIONS, UNITS
from waitlens.ingest.tables.vocabulary import EVENT_MEANINGS
from waitlens.ingest.written_times import PER_SECOND
from waitlens.model.causes import WAIT_CAUSES
from waitlens.model.expected import NO_FLAG, Moment, Must, Parsed
from waitlens.model.vocabulary import STATES

UserMap = dict[str, Any]  # as docs/tables.md describes it. Every section is there, if only empty.

_MOST_ENTRIES = 40


def _one_of(words: Collection[str]) -> Any:
    return Annotated[Literal[tuple(words)], Parsed(lambda word: str(word).lower())]


_Size = Annotated[int, Interval(ge=0, lt=10**9), NO_FLAG, Must("a whole number, such as 512")]
_Rank = Annotated[float, Interval(gt=-1e12, lt=1e12), NO_FLAG, Must("a number: the higher goes first")]
_UNIT_KEYS = {"times": PER_SECOND} | {name: units for name, units in UNITS.items() if units is not PER_SECOND}
_SECTIONS: dict[str, dict[str, Any]] = {
    **{name: dict.fromkeys(usual.titles, str) for name, usual in SECTIONS.items()},
    "units": {name: _one_of(units) for name, units in _UNIT_KEYS.items()},
    "pool": dict.fromkeys(("gpus", "cpus"), _Size),
    "grid_engine": {"gpus_per": _one_of(("slot", "job"))},
}
# Sections whose keys are the platform's own words.
_WORDS = {
    "states": _one_of(STATES),
    "priorities": _Rank,
    "events": _one_of(EVENT_MEANINGS),
    "reasons": _one_of(WAIT_CAUSES),
    "tres": str,
}
_HINTS = {
    "states": f"One of: {', '.join(STATES)}.",
    "priorities": "Numbers: the higher goes first.",
    "events": f"One of: {', '.join(EVENT_MEANINGS)}.",
    "reasons": f"A phrase of the reason, and one of: {', '.join(WAIT_CAUSES)}.",
    "tres": 'The type and name in slurmdbd\'s tres_table, such as "gres/gpu".',
    "grid_engine": '"slot" if `qconf -sc` shows the consumable as YES, else "job".',
    **dict.fromkeys(SECTIONS, 'The title of the column, or "" to leave the field out.'),
}


def load_map(path: Path | None) -> UserMap:
    empty: UserMap = {name: {} for name in (*_SECTIONS, *_WORDS)}
    if path is None:
        return empty
    from waitlens.files.toml_file import TomlFile
    from waitlens.files.validation import table_of

    file = TomlFile(path, 'Write [jobs], then lines like job_id = "Run".')
    for key in (key for key in file.values if key in JOB_TITLES and key not in empty):
        raise file.fault((key,), f"{key} belongs under a [jobs] line.")
    word = Annotated[str, Parsed(str.lower)]
    sections = {name: table_of(name, keys) for name, keys in _SECTIONS.items()}
    words = {name: dict[word, meaning] for name, meaning in _WORDS.items()}  # type: ignore[valid-type]
    given: UserMap = file.read(table_of("map", sections | words | {"origin": Moment}))
    return empty | given


def draft_map(path: Path | None, doubts: Iterable[Doubt], columns_read: dict[str, dict[str, str]]) -> str:
    """The user's map, if there is one, with each guess added. What is open or was sure stands in comments."""
    user = load_map(path)
    sections: dict[str, dict[str, object]] = {name: dict(user[name]) for name in (*_SECTIONS, *_WORDS)}
    for doubt in doubts:
        sections[doubt.section] = dict(islice(doubt.entries.items(), _MOST_ENTRIES)) | sections[doubt.section]
    lines = [
        "# waitlens was unsure of these. Correct them, and load the same files again with --map and this file."
    ]
    lines += [f"origin = {user['origin'].isoformat()}"] if "origin" in user else []
    for name, entries in sections.items():
        if entries:
            sure = {key: title for key, title in columns_read.get(name, {}).items() if key not in entries}
            lines += ["", f"[{name}]", *(f"# {line}" for line in wrap(_HINTS.get(name, ""), 100))]
            lines += [
                _entry(key, value) if value is not None else f"# {_entry(key, '')}"
                for key, value in entries.items()
            ]
            lines += [f"# {_entry(key, title)}" for key, title in sure.items()]
    return "\n".join(lines) + "\n"


def _entry(key: str, value: object) -> str:
    bare = re.fullmatch("[a-z_]+", key)
    text = f"{key if bare else json.dumps(key, ensure_ascii=False)} = {json.dumps(value, ensure_ascii=False)}"
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)
