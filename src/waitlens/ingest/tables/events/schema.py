"""The JSON Schema of one event. `python -m waitlens.ingest.tables.events.schema` prints it."""

import json
from typing import Any

from waitlens.ingest.tables.events.format import KINDS, PART_FIELDS, TYPE_OF, Kind


def _type(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{TYPE_OF.get(name, 'text')}"}


def _field(kind: Kind, name: str) -> dict[str, Any]:
    if name not in kind.choices:
        return _type(name)
    choices = list(kind.choices[name])
    if TYPE_OF.get(name) == "names":
        return {"type": ["array", "null"], "items": {"enum": choices}}
    return {"enum": [*choices, None]}


def _rule(name: str, kind: Kind) -> dict[str, Any]:
    return {
        "if": {"properties": {"event": {"const": name}}},
        "then": {
            "required": list(kind.required),
            "properties": {"event": True} | {field: _field(kind, field) for field in kind.fields},
            "additionalProperties": False,
        },
    }


def schema() -> dict[str, Any]:
    part = {name: _type("nodes" if name == "count" else name) for name in PART_FIELDS}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of the waitlens event format",
        "description": "event-format.md explains each event. A null field is the same as a missing one.",
        "type": "object",
        "required": ["event"],
        "properties": {"event": {"enum": list(KINDS)}},
        "allOf": [_rule(name, kind) for name, kind in KINDS.items()],
        "$defs": {
            "time": {
                "description": "ISO 8601, or seconds or milliseconds since the epoch",
                "type": ["string", "number", "null"],
                "pattern": r"^\d{4}-\d\d-\d\d",
            },
            "text": {"type": ["string", "integer", "null"]},
            "count": {"type": ["integer", "null"], "minimum": 0},
            "amount": {"type": ["number", "null"], "minimum": 0},
            "number": {"type": ["number", "null"]},
            "flag": {"type": ["boolean", "null"]},
            "names": {"type": ["array", "null"], "items": {"type": ["string", "integer"]}},
            "parts": {
                "type": ["array", "null"],
                "items": {
                    "type": "object",
                    "required": ["count"],
                    "properties": part,
                    "additionalProperties": False,
                },
            },
            "json": True,
        },
    }


if __name__ == "__main__":
    print(json.dumps(schema(), indent=1))
