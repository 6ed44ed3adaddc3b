"""`--map FILE`: what the user says about a table's columns."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from waitlens.files.toml_file import TomlFile
from waitlens.ingest.tables.names import JOB_TITLES, NODE_TITLES
from waitlens.ingest.tables.quantities import MEGABYTES, SECONDS, SHARES
from waitlens.ingest.tables.times import PER_SECOND
from waitlens.model.errors import WaitlensError
from waitlens.model.vocabulary import STATES

TIMES = tuple(name for name in JOB_TITLES if name.endswith("_at") or name == "deadline")
UNITS: dict[str, Collection[str]] = {
    **dict.fromkeys(TIMES, PER_SECOND),
    **dict.fromkeys(("wait_seconds", "run_seconds", "time_limit"), SECONDS),
    **dict.fromkeys(("memory_mb", "memory_per_node"), MEGABYTES),
    **dict.fromkeys(("gpus", "gpus_per_node", "cpus", "cpus_per_node", "nodes"), SHARES),
}
_UNIT_KEYS = {"times": PER_SECOND} | {name: units for name, units in UNITS.items() if name not in TIMES}


@dataclass(frozen=True)
class UserMap:
    jobs: dict[str, str] = field(default_factory=dict)  # field: title, or "" to leave the field out
    nodes: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    pool: dict[str, int] = field(default_factory=dict)
    origin: datetime | None = None  # of times that count from the trace's start


def load_map(path: Path | None) -> UserMap:
    if path is None:
        return UserMap()
    try:
        return _validated(TomlFile(path, 'Write [jobs], then lines like job_id = "Run".').values)
    except ValueError as error:
        raise WaitlensError(f"{path}: {error}") from error


def nearest(word: str, choices: Collection[str], or_else: str | None = None) -> str:
    """The way out of a wrong word, as a sentence."""
    close = get_close_matches(word.lower(), list(choices), 1)
    if close:
        return f"Did you mean {close[0]}?"
    return f"Use one of {', '.join(choices)}." if or_else is None else or_else


def _validated(document: dict[str, Any]) -> UserMap:
    for key in document:
        if key in JOB_TITLES and key != "nodes":
            raise ValueError(f"{key} belongs under a [jobs] line.")
        _check_choice("key", key, UserMap.__dataclass_fields__)
    units, states = _section(document, "units", _UNIT_KEYS, str), _section(document, "states", None, str)
    for name, unit in units.items():
        _check_choice(f"unit for {name}", unit.lower(), _UNIT_KEYS[name])
    for state in states.values():
        _check_choice("state", state, STATES)
    pool = _section(document, "pool", ("gpus", "cpus"), int)
    if not all(0 <= size < 10**9 for size in pool.values()):
        raise ValueError("the sizes under [pool] must be counts, such as gpus = 512.")
    return UserMap(
        jobs=_section(document, "jobs", JOB_TITLES, str),
        nodes=_section(document, "nodes", NODE_TITLES, str),
        units={name: unit.lower() for name, unit in units.items()},
        states={word.lower(): state for word, state in states.items()},
        pool=pool,
        origin=_origin(document.get("origin")),
    )


def _section(document: dict[str, Any], name: str, keys: Collection[str] | None, kind: type) -> dict[str, Any]:
    section = document.get(name, {})
    if not isinstance(section, dict):
        raise ValueError(f"{name} must be a section: write [{name}], with its keys below.")
    for key, value in section.items():
        if keys is not None:
            _check_choice(f"key of [{name}]", key, keys)
        if type(value) is not kind:
            raise ValueError(f"{name}.{key} must be {'text in quotes' if kind is str else 'a whole number'}.")
    return section


def _check_choice(what: str, word: str, choices: Collection[str]) -> None:
    if word not in choices:
        raise ValueError(f'"{word}" is not a {what}. {nearest(word, choices)}')


def _origin(value: object) -> datetime | None:
    if value is None:
        return None
    try:
        return datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value))
    except ValueError:
        raise ValueError("origin must be a time such as 2026-03-01T00:00:00.") from None
