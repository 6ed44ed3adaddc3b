"""`--map FILE`: what the user says about a table's columns, as in `submitted_at = "Asked"` under `[jobs]`."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Interval

from waitlens.ingest.tables.names import JOB_TITLES, NODE_TITLES
from waitlens.ingest.tables.quantities import MEGABYTES, SECONDS, SHARES
from waitlens.ingest.tables.times import PER_SECOND
from waitlens.model.expected import NO_FLAG, Moment, Must, Parsed
from waitlens.model.vocabulary import STATES

UserMap = dict[str, Any]  # as docs/tables.md describes it. Every section is there, if only empty.

TIMES = tuple(name for name in JOB_TITLES if name.endswith("_at") or name == "deadline")
UNITS: dict[str, Collection[str]] = {
    **dict.fromkeys(TIMES, PER_SECOND),
    **dict.fromkeys(("wait_seconds", "run_seconds", "time_limit"), SECONDS),
    **dict.fromkeys(("memory_mb", "memory_per_node"), MEGABYTES),
    **dict.fromkeys(("gpus", "gpus_per_node", "cpus", "cpus_per_node", "nodes"), SHARES),
}


def _one_of(words: Collection[str]) -> Any:
    return Annotated[Literal[tuple(words)], Parsed(lambda word: str(word).lower())]


_Size = Annotated[int, Interval(ge=0, lt=10**9), NO_FLAG, Must("a whole number, such as 512")]
_UNIT_KEYS = {"times": PER_SECOND} | {name: units for name, units in UNITS.items() if name not in TIMES}
_SECTIONS: dict[str, dict[str, Any]] = {
    "jobs": dict.fromkeys(JOB_TITLES, str),
    "nodes": dict.fromkeys(NODE_TITLES, str),
    "units": {name: _one_of(units) for name, units in _UNIT_KEYS.items()},
    "pool": dict.fromkeys(("gpus", "cpus"), _Size),
}
_WORDS = {"states": _one_of(STATES)}  # sections whose keys are the platform's own words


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
