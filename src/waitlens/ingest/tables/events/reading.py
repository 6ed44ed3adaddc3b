"""The event format, as JSON Lines. Each event is kept as a note for the assembler.

{"time": "2026-03-02T10:00:00+08:00", "event": "submitted", "job": "42", "tenant": "nlp", "gpus": 8}
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.json_stream import Broken, documents
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables import vocabulary
from waitlens.ingest.tables.columns import key_of
from waitlens.ingest.tables.events.format import JOB_KINDS, KINDS, Happening, kind_name
from waitlens.ingest.tables.events.translation import is_foreign
from waitlens.ingest.tables.handover import JOB_NOTE, add_site_event, doubt_reasons
from waitlens.ingest.tables.map_file import UserMap, load_map
from waitlens.model.records import Note

Numbered = Iterator[tuple[int, dict[str, Any]]]

FIELD_OF = {key_of(name): name for kind in KINDS.values() for name in ("event", *kind.fields)} | {
    "jobid": "job"
}
_MOST_REMARKS = 10


def _fields(value: object) -> dict[str, Any]:
    items = value.items() if isinstance(value, dict) else ()
    return {FIELD_OF.get(key_of(name)) or name: field for name, field in items}


def _object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return _fields(json.JSONDecoder().raw_decode(text.lstrip("[ \t\n"))[0])
    return {}


def _claims_lines(source: Source) -> bool:
    """A log with other keys or kinds of event is a table, in a platform's own words."""
    events = [fields for fields in map(_object, (source.head, *source.first_lines(200))) if "event" in fields]
    kinds = {kind_name(fields["event"]) for fields in events}
    return any(
        (kind := KINDS.get(kind_name(fields["event"])))
        and fields.keys() >= {*kind.required} & {"time", "job", "node", "rule", "key"}
        for fields in events
    ) and not any(is_foreign(kind) and vocabulary.event_of(kind) for kind in kinds)


def _zone(source: Source) -> str | None:
    """The offset of its times, unless the clocks change within them."""
    offsets = set(re.findall(r'"time":\s*"[^"]{16,32}([+-]\d\d:\d\d)"', source.head))
    return offsets.pop() if len(offsets) == 1 else None


def _read_lines(source: Source, facts: Facts) -> None:
    is_array = re.match(r"\s*\[\s*\{", source.head)
    keep_events(
        source,
        _items(source, facts) if is_array else _lines(source, facts),
        facts,
        load_map(source.options.map_file),
    )


def _lines(source: Source, facts: Facts) -> Numbered:
    for line, text in source.lines():
        if not text.strip() or text.lstrip().startswith(("#", "//")):
            facts.skipped += 1
            continue
        try:
            yield line, _fields(json.loads(text.rstrip(", \t")))
        except (ValueError, RecursionError):
            facts.reject(line, "It is not one JSON object. Write each event whole, on a line of its own.")


def _items(source: Source, facts: Facts) -> Numbered:
    with source.open_text() as file:
        for number, found in enumerate(documents(file, ""), 1):
            if isinstance(found, Broken):
                facts.reject(*found)
            else:
                yield number, _fields(found.value)


def keep_events(source: Source, written: Numbered, facts: Facts, user: UserMap) -> None:
    from waitlens.files.validation import did_you_mean
    from waitlens.ingest.tables.events.checking import checked

    strays: dict[tuple[str, str], int] = {}
    unexplained: dict[str, None] = {}
    for line, fields in written:
        try:
            event, lost = checked(fields, source.options.zone)
        except ValueError as error:
            facts.reject(line, str(error))
            continue
        facts.used += 1
        for name, fault in lost.items():
            facts.lose(line, name, fault)
        for name in fields.keys() - event.keys() - lost.keys():
            if fields[name] not in (None, "") and len(strays) < _MOST_REMARKS:
                strays.setdefault((event["event"], name), line)
        if event["event"] == "skipped" and "cause" not in event and (reason := event.get("reason")):
            if cause := vocabulary.cause_of(reason, user["reasons"]):
                event["cause"] = cause
            else:
                unexplained[vocabulary.wording_of(reason)] = None
        _note_period(event, facts)
        if event["event"] in JOB_KINDS:
            facts.add(Note(line=line, kind=JOB_NOTE, key=event["job"], body=json.dumps(event)))
        else:
            add_site_event(facts, line, event)
    doubt_reasons(facts, unexplained)
    for (kind, name), line in sorted(strays.items()):
        hint = did_you_mean(name, KINDS[kind].fields)
        facts.remarks.append(
            f'Line {line}: {kind} has no field "{name[:40]}", so it is not kept. {hint}'.strip()
        )


def _note_period(event: Happening, facts: Facts) -> None:
    kind = event["event"]
    if kind in JOB_KINDS or kind in ("export", "node_down", "node_up"):  # a rule may be dated ahead
        facts.saw(event["time"])
        facts.cover_from(event.get("since") or event["time"])
    if kind == "export":
        facts.saw_clock(event["time"])
        facts.cluster = event.get("cluster", facts.cluster)


READER = Reader("events", "The event format, as JSON Lines", _claims_lines, _read_lines, _zone)
