"""Reads and validates waitlens.toml."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from waitlens.model.settings import Change, CheckSettings, ReviewSettings, Settings
from waitlens.model.units import typed_duration

DEFAULT_FILE = Path("waitlens.toml")

Where = tuple[str | int, ...]  # the keys and list positions that lead to a value
Parse = Callable[[Any, Where], Any]


class _Wrong(Exception):
    def __init__(self, where: Where, problem: str) -> None:
        self.where, self.problem = where, problem


def load_settings(path: Path | None) -> Settings:
    """The named file, else ./waitlens.toml if there is one, else the defaults."""
    if path is None and not DEFAULT_FILE.exists():
        return Settings()
    from waitlens.files.toml_file import TomlFile

    file = TomlFile(path or DEFAULT_FILE, 'Text and durations go in straight quotes, as in "4h".')
    try:
        settings: Settings = _SETTINGS(file.values, ())
    except _Wrong as wrong:
        name = ".".join(key for key in wrong.where if isinstance(key, str))
        raise file.fault(wrong.where, f"{name} {wrong.problem}") from None
    return settings


def _table(build: Callable[..., Any], required: tuple[str, ...] = (), /, **keys: Parse) -> Parse:
    def parse(value: Any, where: Where) -> Any:
        if not isinstance(value, dict):
            raise _Wrong(where, f"must be a table with the keys {', '.join(keys)}.")
        for key in value:
            if key not in keys:
                raise _Wrong((*where, key), f"is not a setting. {_nearest(key, list(keys))}")
        for key in required:
            if key not in value:
                raise _Wrong(where, f"needs a `{key}`.")
        return build(**{key: keys[key](item, (*where, key)) for key, item in value.items()})

    return parse


def _nearest(key: str, known: list[str]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(key.lower(), known, n=1)
    return f"Did you mean {near[0]}?" if near else f"The keys here are {', '.join(known)}."


def _named(parse: Parse) -> Parse:
    """A table whose keys are the site's own names."""

    def parse_all(value: Any, where: Where) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _Wrong(where, "must be a table, with one `name = value` on each line.")
        return {name: parse(item, (*where, name)) for name, item in value.items()}

    return parse_all


def _list(parse: Parse, example: str) -> Parse:
    def parse_all(value: Any, where: Where) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise _Wrong(where, f"must be a list, written as {example}.")
        return tuple(parse(item, (*where, index)) for index, item in enumerate(value))

    return parse_all


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value) and value >= 0


def _duration(value: Any, where: Where) -> int:
    try:
        return round(typed_duration(value))
    except ValueError as error:
        raise _Wrong(where, str(error)) from None


def _thresholds(value: Any, where: Where) -> Any:
    from waitlens.findings import default_thresholds

    tables = {
        pattern: _table(dict, **dict.fromkeys(keys, _threshold))
        for pattern, keys in default_thresholds().items()
        if keys
    }
    return _table(dict, **tables)(value, where)


def _threshold(value: Any, where: Where) -> float:
    if str(where[-1]).endswith("seconds"):
        return _duration(value, where)
    if not _is_amount(value):
        raise _Wrong(where, f"must be a number, zero or more, not {value!r}.")
    return float(value)


def _count(value: Any, where: Where) -> int:
    if type(value) is not int or not 1 <= value <= 100:
        raise _Wrong(where, f"must be a whole number from 1 to 100, not {value!r}.")
    return value


def _share(value: Any, where: Where) -> float:
    if not _is_amount(value) or value >= 1:
        raise _Wrong(where, f"must be a share below 1, such as 0.05 for 5%, not {value!r}.")
    return float(value)


def _text(value: Any, where: Where) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _Wrong(where, f"must be some text in quotes, not {value!r}.")
    return value


def _pattern(value: Any, where: Where) -> str:
    try:
        return re.compile(_text(value, where)).pattern
    except re.error as error:
        raise _Wrong(where, f"holds {value!r}, which is not a regular expression: {error}.") from None


def _date(value: Any, where: Where) -> datetime:
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    try:
        return datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise _Wrong(where, f"must be like 2026-11-03 or 2026-11-03T14:00:00, not {value!r}.") from None


_SETTINGS = _table(
    Settings,
    min_cause_seconds=_duration,
    step_patterns=_list(_pattern, "['one', 'another']"),
    thresholds=_thresholds,
    review=_table(
        ReviewSettings, small_group=_count, worst_waits=_count, target_wait=_duration, failure_margin=_share
    ),
    check=_table(
        CheckSettings,
        max_wait=_duration,
        stale_after=_duration,
        queues=_named(_duration),
        job_types=_named(_duration),
    ),
    changes=_list(_table(Change, ("date", "what"), date=_date, what=_text, why=_text), "[[changes]]"),
)
