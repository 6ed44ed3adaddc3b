"""The event format, as JSON Lines or as a table. Each event is kept as a note for the assembler.

{"time": "2026-03-02T10:00:00+08:00", "event": "submitted", "job": "42", "tenant": "nlp", "gpus": 8}
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.json_stream import Broken, documents
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.events.format import JOB_KINDS, KINDS, TYPE_OF, Happening, kind_name
from waitlens.ingest.tables.grid import find_headers, header_line
from waitlens.ingest.tables.handover import JOB_NOTE, add_site_event, cover_from
from waitlens.ingest.tables.mapping import Column, Mapping, key_of
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.time_columns import read_times
from waitlens.model.records import Note

Numbered = Iterator[tuple[int, dict[str, Any]]]

_FIELD_OF = {key_of(name): name for kind in KINDS.values() for name in ("event", *kind.fields)} | {
    "jobid": "job"
}
_MOST_REMARKS = 10


def _fields(value: object) -> dict[str, Any]:
    items = value.items() if isinstance(value, dict) else ()
    return {_FIELD_OF.get(key_of(name)) or name: field for name, field in items}


def _object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return _fields(json.JSONDecoder().raw_decode(text.lstrip("[ \t\n"))[0])
    return {}


def _claims_lines(source: Source) -> bool:
    return any(
        kind_name(fields.get("event")) in KINDS and fields.keys() & {"job", "node", "rule", "time", "key"}
        for fields in map(_object, (source.head, *source.head.split("\n", 50)[:50]))
    )


def _zone(source: Source) -> str | None:
    """The offset of its times, unless the clocks change within them."""
    offsets = set(re.findall(r'"time":\s*"[^"]{16,32}([+-]\d\d:\d\d)"', source.head))
    return offsets.pop() if len(offsets) == 1 else None


def _read_lines(source: Source, facts: Facts) -> None:
    is_array = re.match(r"\s*\[\s*\{", source.head)
    keep_events(source, _items(source, facts) if is_array else _lines(source, facts), facts)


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


def _mapping(titles: Sequence[str]) -> Mapping:
    fields = ((_FIELD_OF.get(key_of(title)), Column(at, title)) for at, title in enumerate(titles))
    return {name: column for name, column in fields if name}


def _has_events(titles: Sequence[str]) -> bool:
    fields = _mapping(titles).keys()
    return {"event", "time"} <= fields and bool(
        fields & {"job", "node", "rule", "reservation", "queue", "key"}
    )


def _read_table(source: Source, facts: Facts) -> None:
    for header in find_headers(source, _has_events):
        table = Table(source, header, _mapping(header.titles), facts)
        columns = {name: _cells(table, name) for name in table.mapping}
        columns |= read_times(
            table,
            ["time", *(name for name in table.mapping if name != "time" and TYPE_OF.get(name) == "time")],
        )
        rows = table.sound_rows(pl.DataFrame(columns)).iter_rows(named=True)
        keep_events(source, ((row.pop("line"), row) for row in rows), facts)
        if unused := [title for title in header.titles if title and key_of(title) not in _FIELD_OF]:
            facts.remarks.append(f"No event has these columns, so they are not used: {', '.join(unused)}.")


def _cells(table: Table, name: str) -> pl.Series:
    if TYPE_OF.get(name) in ("count", "amount", "number"):
        return table.number(name).cast(pl.String).fill_null(table.text(name))
    takes_any_word = name in ("to", "cause")  # such as "none" and "unknown"
    return table.written(name) if takes_any_word else table.label(name)


def keep_events(source: Source, written: Numbered, facts: Facts) -> None:
    from waitlens.files.validation import did_you_mean
    from waitlens.ingest.tables.events.checking import checked

    strays: dict[tuple[str, str], int] = {}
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
        _note_period(event, facts)
        if event["event"] in JOB_KINDS:
            facts.add(Note(line=line, kind=JOB_NOTE, key=event["job"], body=json.dumps(event)))
        else:
            add_site_event(facts, line, event)
    for (kind, name), line in sorted(strays.items()):
        hint = did_you_mean(name, KINDS[kind].fields)
        facts.remarks.append(
            f'Line {line}: {kind} has no field "{name[:40]}", so it is not kept. {hint}'.strip()
        )


def _note_period(event: Happening, facts: Facts) -> None:
    kind = event["event"]
    if kind in JOB_KINDS or kind in ("export", "node_down", "node_up"):  # a rule may be dated ahead
        facts.saw(event["time"])
        cover_from(facts, event.get("since") or event["time"])
    if kind == "export":
        facts.saw_clock(event["time"])
        facts.cluster = event.get("cluster", facts.cluster)


READERS = (
    Reader("events", "The event format, as JSON Lines", _claims_lines, _read_lines, _zone),
    Reader(
        "event-table",
        "The event format, as CSV or another table",
        lambda source: bool(find_headers(source, _has_events)),
        _read_table,
        header=lambda source: header_line(source, _has_events),
    ),
)
