"""What the columns of each kind of table are usually called. The words are in names.toml."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from waitlens.ingest.tables import columns, vocabulary
from waitlens.ingest.tables.columns import SEPARATORS, Column, holds_words
from waitlens.ingest.tables.quantities import MEGABYTES, SECONDS, SHARES
from waitlens.ingest.tables.shapes import MODEL, shape_of
from waitlens.ingest.written_times import PER_SECOND


class Cue(NamedTuple):
    field: str
    pattern: str
    holds: Callable[[Column], bool]
    unless: str


class Usual(NamedTuple):
    overruling: list[Cue]
    titles: dict[str, str]  # of every field, between spaces
    padding: dict[str, str]
    cues: list[Cue]


_HOSTS = re.compile(rf"[A-Za-z][\w.-]{{0,60}}(\d|\[[\d,-]+\])[a-z]*($|[{SEPARATORS} .])")
_FEW = 12


def _meaning(test: Callable[[str], object], kinds: int = 1, share: float = 0.8) -> Callable[[Column], bool]:
    """Of a column whose words mostly have such a meaning, and at least so many different ones."""

    def holds(column: Column) -> bool:
        return (
            holds_words(column)
            and column.mostly(test, share)
            and len(set(map(test, column.values[:200])) - {None}) >= kinds
        )

    return holds


def _is_request(text: str) -> bool:
    shape = shape_of(text)
    return bool(shape.gpus and shape.gpu_model) or (shape.gpus, shape.cpus, shape.memory_mb).count(None) < 2


_HOLDS: dict[str, Callable[[Column], bool]] = {
    **{
        name: getattr(columns, f"holds_{name}")
        for name in ("times", "numbers", "amounts", "words", "labels", "ids")
    },
    "dates": lambda column: columns.holds_times(column, of_dates=True),
    "codes": lambda column: holds_words(column) and column.mostly(re.compile(r"\S*\d\S*$").match),
    "few labels": lambda column: 0 < len(set(column.values)) <= _FEW and not columns.holds_times(column),
    "steps": lambda column: (
        holds_words(column) and all(column.cells) and 4 < len(set(column.cells)) <= 3 * _FEW
    ),
    "lists of hosts": lambda column: (
        column.mostly(_HOSTS.match, 0.95) and bool(re.search(rf"[{SEPARATORS}\[]", "".join(column.values)))
    ),
    "amounts or none": lambda column: not column.values or column.mostly(re.compile(r"\d").match, 0.3),
    "hosts": lambda column: column.mostly(_HOSTS.match, 0.95),
    "sentences": lambda column: (
        holds_words(column) and column.mostly(re.compile(r"\S \S|[^ -~]").search, 0.05)
    ),
    "requests": _meaning(_is_request),
    "models": _meaning(MODEL.fullmatch),
    "states": _meaning(vocabulary.state_of),
    "several states": _meaning(vocabulary.state_of, 2),
    "priorities": _meaning(vocabulary.priority_of),
    "several priorities": _meaning(vocabulary.priority_of, 2, 0.4),
    "reasons": _meaning(vocabulary.cause_of, share=0.5),
    "several reasons": _meaning(vocabulary.cause_of, 2, 0.5),
    "events": _meaning(vocabulary.event_of, 3, 0.4),
}
_WORDS, expanded = vocabulary.words_in("names.toml")


def _usual(section: dict[str, Any]) -> Usual:
    def cue(field: str, pattern: str, holds: str, unless: str = "(?!)") -> Cue:
        return Cue(field, expanded(pattern), _HOLDS[holds], expanded(unless))

    overruling, cues = ([cue(*each) for each in section.get(key, ())] for key in ("overruling", "cues"))
    titles = {name: _WORDS["jobs"]["titles"][name] for name in section.get("as_of_jobs", ())} | section[
        "titles"
    ]
    padding = {name: words for names, words in section.get("padding", {}).items() for name in names.split()}
    return Usual(
        overruling, titles | {cue.field: cue.field for cue in cues if cue.field not in titles}, padding, cues
    )


SECTIONS = {name: _usual(section) for name, section in _WORDS.items()}
DAYS = SECTIONS.pop("days")
JOB_TITLES = SECTIONS["jobs"].titles
TIMES = tuple(name for name in JOB_TITLES if name.endswith("_at") or name == "deadline")
DURATIONS = tuple(name for name in JOB_TITLES if name.endswith("_seconds") or name == "time_limit")
UNITS: dict[str, Collection[str]] = {
    **dict.fromkeys((*TIMES, "time", "began_at", "requested_at", "decided_at"), PER_SECOND),
    **dict.fromkeys(DURATIONS, SECONDS),
    **dict.fromkeys(("memory_mb", "memory_per_node"), MEGABYTES),
    **dict.fromkeys(("gpus", "gpus_per_node", "min_gpus", "cpus", "cpus_per_node", "nodes"), SHARES),
    "gpu_util": ("percent", "whole"),
}


def mentions(text: str, part: str) -> bool:
    """Whether a title has one of the `parts` of names.toml."""
    return bool(re.search(expanded(f"${part}"), columns.phrase_of(text)))
