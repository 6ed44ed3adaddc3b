"""The JSON Schema of one event. `python -m waitlens.ingest.tables.events.schema` prints it."""

import json
import re
from typing import Any

from waitlens.ingest.tables.events.format import KINDS, PART_FIELDS, TYPE_OF, Kind


def _type(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{TYPE_OF.get(name, 'text')}"}


def _choice(name: str, words: tuple[str, ...]) -> dict[str, Any]:
    return {"items": {"enum": list(words)}} if TYPE_OF.get(name) == "names" else {"enum": [*words, None]}


def _rule(name: str, kind: Kind) -> dict[str, Any]:
    rule = {"required": list(kind.required), "propertyNames": {"enum": ["event", *kind.fields]}}
    choices = {field: _choice(field, words) for field, words in kind.choices.items()}
    return {
        "if": {"properties": {"event": {"const": name}}},
        "then": rule | ({"properties": choices} if choices else {}),
    }


def schema() -> dict[str, Any]:
    fields = {name: _type(name) for kind in KINDS.values() for name in kind.fields}
    part = {name: _type("nodes" if name == "count" else name) for name in PART_FIELDS}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of the waitlens event format",
        "description": "event-format.md explains each event. A null field is the same as a missing one.",
        "type": "object",
        "required": ["event"],
        "properties": {"event": {"enum": list(KINDS)}} | fields,
        "allOf": [_rule(name, kind) for name, kind in KINDS.items()],
        "$defs": {
            "time": {
                "description": "ISO 8601, or seconds or milliseconds since the epoch",
                "type": ["string", "number", "null"],
                "pattern": r"^\d\d\d\d-\d\d-\d\d",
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
    innermost = re.compile(r"\[[^\[\]{}]*\]|\{[^\[\]{}]*\}")
    print(innermost.sub(lambda found: json.dumps(json.loads(found[0])), json.dumps(schema(), indent=2)))
