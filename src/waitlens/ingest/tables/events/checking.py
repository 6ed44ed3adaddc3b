"""Checks an event against the format, and gives each field its type."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo
from typing import Any

from waitlens.ingest.tables.events.format import JOB_KINDS, KINDS, PART_FIELDS, TYPE_OF, Kind
from waitlens.ingest.tables.map_file import nearest
from waitlens.ingest.tables.times import counted_epoch
from waitlens.model.units import iso_time

Happening = dict[str, Any]

_LARGEST = 1e12
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTED = {
    "time": "an ISO 8601 time such as 2026-03-04T10:00:00+08:00, or epoch seconds",
    "count": "a whole number, 0 or more",
    "amount": "a number, 0 or more",
    "number": "a number",
    "flag": "true or false",
    "names": "a list of names",
    "parts": 'a list such as [{"count": 2, "gpus": 8}]',
    "text": "text",
}


def kind_name(written: object) -> str:
    return re.sub(r"[\s-]", "_", str(written).strip().lower())


def checked(written: dict[str, Any], zone: tzinfo) -> tuple[Happening, dict[str, str]]:
    """The fields that its kind has, and the fault of each that could not be read. Raises ValueError.

    No other field is kept, as it may hold a secret.
    """
    name = kind_name(written.get("event"))
    if name not in KINDS:
        raise ValueError(f'"event" is not a kind of event. {nearest(name, KINDS)}')
    kind = KINDS[name]
    event, lost = {}, {}
    for field, value in written.items():
        if value is not None and value != "" and field in kind.fields:
            try:
                event[field] = _typed(kind, field, value, zone)
            except ValueError as fault:
                # A rule or a node without one of its fields would say something else.
                if field in kind.required or name not in JOB_KINDS:
                    raise
                lost[field] = str(fault)
    if lost.keys() & {"gpus", "nodes", "parts"} and name == "submitted":
        event["size_unknown"] = True
    if missing := [field for field in kind.required if field not in event]:
        raise ValueError(f'The event {name} needs "{missing[0]}". Add it.')
    if "until" in event and event["until"] < event.get("starts_at", event.get("time", 0)):
        raise ValueError('"until" is before the event begins. Check its zone.')
    return event | {"event": name}, lost


def _typed(kind: Kind, field: str, value: Any, zone: tzinfo) -> Any:
    type_name = TYPE_OF.get(field, "text")
    try:
        value = _time(value, zone) if type_name == "time" else _CONVERTERS[type_name](value)
    except (ValueError, TypeError, KeyError, OverflowError):
        raise ValueError(f'"{field}" must be {_EXPECTED.get(type_name, "JSON")}.') from None
    if field not in kind.choices:
        return value
    words = [kind_name(word) for word in (value if type_name == "names" else [value])]
    for word in words:
        if word not in kind.choices[field]:
            raise ValueError(
                f'"{field}" has a value that this event cannot take. {nearest(word, kind.choices[field])}'
            )
    return words if type_name == "names" else words[0]


def _time(value: Any, zone: tzinfo) -> int:
    if isinstance(value, str) and "-" in value:
        value = iso_time(value.strip(), zone)
    return counted_epoch(float(value))


def _number(value: Any) -> float:
    if isinstance(value, bool) or not abs(number := float(value)) < _LARGEST:
        raise ValueError
    return number


def _amount(value: Any) -> float:
    if (amount := _number(value)) < 0:
        raise ValueError
    return amount


def _count(value: Any) -> int:
    if not (amount := _amount(value)).is_integer():
        raise ValueError
    return int(amount)


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise TypeError
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return str(whole).strip().encode(errors="replace").decode()


def _names(value: Any) -> list[str]:
    if isinstance(value, str):
        value = json.loads(value) if value.startswith("[") else re.split("[,;]", value)
    return [name for name in map(_text, value if isinstance(value, list) else [value]) if name]


def _parts(value: Any) -> list[dict[str, Any]]:
    return [
        {
            name: _CONVERTERS[TYPE_OF.get(name, "text")](part[name])
            for name in PART_FIELDS
            if dict(part).get(name) is not None
        }
        | {"count": _count(part["count"])}
        for part in (json.loads(value) if isinstance(value, str) else value)
    ]


def _json(value: Any) -> Any:
    """A CSV cell spells 30 and true as text."""
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "count": _count,
    "amount": _amount,
    "number": _number,
    "flag": lambda value: _FLAGS[str(value).strip().lower()],
    "text": _text,
    "names": _names,
    "parts": _parts,
    "json": _json,
}
