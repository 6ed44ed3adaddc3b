"""Checks an event against the format and gives each field its type. The JSON Schema follows from the same types."""

import json
import re
from contextlib import suppress
from datetime import tzinfo
from functools import cache
from typing import Annotated, Any, Literal, Union

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypeAliasType

from waitlens.files.validation import faults, nearest, table_of
from waitlens.ingest.tables.events.format import (
    JOB_KINDS,
    KINDS,
    PART,
    PLACEMENT,
    TYPE_OF,
    Happening,
    Kind,
    kind_name,
    type_of_setting,
)
from waitlens.ingest.written_times import counted_epoch
from waitlens.model.expected import NO_FLAG, Must, Parsed
from waitlens.model.units import iso_time, typed_duration

_MISSPELT_RESOURCES = {
    "gpu": "gpus",
    "cpu": "cpus",
    "mem": "memory_mb",
    "memory": "memory_mb",
    "node": "nodes",
    "job": "jobs",
}


def checked(written: dict[str, Any], zone: tzinfo) -> tuple[Happening, dict[str, str]]:
    """The fields that its kind has, and the fault of each that could not be read. Raises ValueError.

    No other field is kept, as it may hold a secret.
    """
    name = kind_name(written.get("event"))
    if name not in KINDS:
        raise ValueError(f'"event" is not a kind of event. {nearest(name, KINDS)}')
    given = {field: value for field, value in written.items() if value is not None and value != ""}
    try:
        event = _adapter(name).validate_python(given | {"event": name}, extra="ignore", context=zone)
    except ValidationError as error:
        found = faults(error, None, quoting=False)
        lost = {str((*fault.where, "")[0]): f'"{fault.name or name}" {fault.problem}' for fault in found}
        for field, fault in lost.items():
            # A rule or a node without one of its fields would say something else.
            if field in ("", *KINDS[name].required) or name not in JOB_KINDS:
                raise ValueError(fault) from None
        event, _ = checked(given | dict.fromkeys(lost), zone)
        return event | ({"size_unknown": True} if lost.keys() & {"gpus", "nodes", "parts"} else {}), lost
    if "until" in event and event["until"] < event.get("starts_at", event.get("time", 0)):
        raise ValueError('"until" is before the event begins. Check its zone.')
    if name == "setting" and event.get("scope") != "unmodelled" and (kind := type_of_setting(event["key"])):
        event["to"] = _setting(event["key"], kind, event["to"])
    return event, {}


def _setting(key: str, kind: str, given: Any) -> Any:
    try:
        value = _adapter_of_type(kind).validate_python(None if given == "none" else given)
    except ValidationError as error:
        fault = next(faults(error, None, quoting=False))
        raise ValueError(f'"{".".join(filter(None, (key[:40], fault.name)))}" {fault.problem}') from None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def json_schema() -> dict[str, Any]:
    class Untitled(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

    any_event: Any = Union[tuple(map(_event, KINDS))]  # noqa: UP007
    return {
        "$schema": Untitled.schema_dialect,
        "title": "One line of the waitlens event format",
        "description": "event-format.md explains each event. A null field is the same as a missing one.",
    } | TypeAdapter(any_event).json_schema(schema_generator=Untitled)


@cache
def _adapter(name: str) -> TypeAdapter[Happening]:
    return TypeAdapter(_event(name))


@cache
def _adapter_of_type(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[kind])


def _event(name: str) -> Any:
    return _table(name, KINDS[name], event=Literal[name])


def _table(name: str, kind: Kind, **more: Any) -> Any:
    def typed(field: str) -> Any:
        if field not in kind.choices:
            return _TYPES[TYPE_OF.get(field, "text")]
        word: Any = Annotated[Literal[kind.choices[field]], Parsed(kind_name)]
        word = Annotated[list[word], Parsed(_listed)] if TYPE_OF.get(field) == "names" else word
        return word if field in kind.required else word | None

    return table_of(name, more | {field: typed(field) for field in kind.fields}, (*more, *kind.required))


def _time(value: Any, info: ValidationInfo[tzinfo]) -> int:
    try:
        is_written = isinstance(value, str) and "-" in value
        return counted_epoch(iso_time(value.strip(), info.context) if is_written else float(value))
    except (TypeError, OverflowError):
        raise ValueError from None


def _text(value: Any) -> Any:
    """An id may be a number, to which a data frame may have added ".0"."""
    return str(value).removesuffix(".0") if isinstance(value, int | float) else value


def _json(value: Any) -> Any:
    """A CSV cell spells 30, true and a list as text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return _json(value) if value.startswith("[") else re.findall(r"[^,;\s][^,;]*", value)
    return value if isinstance(value, list) else [value]


def _amounts(value: Any) -> Any:
    if isinstance(value, str) and not value.startswith("{"):
        return dict(item.split("=") for item in _listed(value))
    return _json(value)


def _resource(name: str) -> str:
    """Any name will do, so a near miss of a usual one would silently cap nothing."""
    if meant := _MISSPELT_RESOURCES.get(word := kind_name(name)):
        raise ValueError(f"cannot be that. Did you mean {meant}?")
    return word if word in (*_MISSPELT_RESOURCES.values(), "seconds") else name


def _marked(rules: list[Happening]) -> list[Happening]:
    for rule in rules:
        if rule["kind"] in ("near", "apart", "spread") and not rule.get("mark"):
            raise ValueError(f"needs a `mark` for {rule['kind']}.")
    return rules


def _define(name: str, *annotated: Any) -> None:
    _TYPES[name] = TypeAliasType(name, Annotated[annotated] | None)


_TYPES: dict[str, Any] = {"json": Annotated[Any, Parsed(_json)]}
_Text = Annotated[str, StringConstraints(strip_whitespace=True), BeforeValidator(_text, str | int)]
_Amount = Annotated[float, Field(ge=0, lt=1e12), NO_FLAG]
_TIME = WithJsonSchema({"type": ["string", "number"], "pattern": r"^\d\d\d\d-\d\d-\d\d"})

_define(
    "time",
    int,
    BeforeValidator(_time),
    Must("a time such as 2026-03-04T10:00:00+08:00, or epoch seconds"),
    _TIME,
)
_define("text", _Text, Must("text"))
_define("resource", _Text, AfterValidator(_resource))
_define("count", int, Field(ge=0, lt=10**12), NO_FLAG, Must("a whole number, 0 or more"))
_define("amount", _Amount, Must("a number, 0 or more"))
_define("seconds", _Amount, Parsed(typed_duration), Must('seconds, or a duration such as "30m"'))
_define("number", float, Field(gt=-1e12, lt=1e12), NO_FLAG, Must("a number"))
_define("flag", bool, Must("true or false"))
_define("names", list[_Text], Parsed(_listed), Must("a list of names"))
_define("amounts", dict[_Text, _Amount], Parsed(_amounts), Must('amounts by name, such as {"rdma": 2}'))
_PART, _RULE = _table("part", PART), _table("placement_rule", PLACEMENT)
_define("parts", list[_PART], Parsed(_json))  # type: ignore[valid-type]
_define("placement", list[_RULE], Parsed(_json), AfterValidator(_marked))  # type: ignore[valid-type]
