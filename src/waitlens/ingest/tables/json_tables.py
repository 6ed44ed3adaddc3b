"""Tables as JSON: an object on each line, a list of objects, or such lists inside a document.

{"code": 0, "data": {"jobs": [{"id": 1001, "spec": {"gpus": 8}, "created": "2026-03-02 10:00:00"}]}}
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.json_stream import Broken, documents
from waitlens.ingest.source import Source
from waitlens.ingest.tables.delimited import SAMPLE_ROWS, Header

Row = dict[str, Any]

_DEEPEST, _WIDEST = 4, 500
_ROWS_PER_BATCH = 50_000


def is_json(source: Source) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"', source.head))


def headers(source: Source) -> list[Header]:
    """One for each list, named by the keys that lead to it. The titles are the keys of its first objects."""
    samples: dict[str, list[Row]] = defaultdict(list)
    for _, key, row in _rows(source, Facts(), SAMPLE_ROWS):
        if len(samples[key]) < SAMPLE_ROWS:
            samples[key].append(dict(_flat(row)))
    found = []
    for key, rows in samples.items():
        titles = tuple(islice(dict.fromkeys(title for row in rows for title in row), _WIDEST))
        cells = [[_text(row.get(title)) for title in titles] for row in rows]
        found.append(Header(titles, 0, None, key, partial(list, cells)))
    return found


def batches(source: Source, header: Header, positions: list[int], facts: Facts) -> Iterator[pl.DataFrame]:
    """Where a line holds several objects, `line` counts on from it."""
    schema = {**dict.fromkeys(map(str, positions), pl.String), "line": pl.Int64}
    batch, number = [], 0
    for line, key, row in _rows(source, facts):
        if key == header.sheet:
            cells, number = dict(_flat(row)), max(line, number + 1)
            batch.append((*(_text(cells.get(header.titles[at])) for at in positions), number))
        if len(batch) == _ROWS_PER_BATCH:
            yield pl.DataFrame(batch, schema, orient="row")
            batch = []
    yield pl.DataFrame(batch, schema, orient="row")


def _rows(source: Source, facts: Facts, most_documents: int | None = None) -> Iterator[tuple[int, str, Row]]:
    with source.open_text() as file:
        for found in islice(documents(file, ""), most_documents):
            if isinstance(found, Broken):
                facts.reject(*found)
            elif not isinstance(found.value, dict):
                facts.reject(found.line, "It is not a JSON object. Mend or remove it.")
            else:
                yield found.line, "", found.value
                for key, value in _flat(found.value):
                    items = value if isinstance(value, list) else ()
                    yield from ((found.line, key, item) for item in items if isinstance(item, dict))


def _flat(row: Row, above: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        yield above + key, value
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _flat(value, f"{above}{key}.", depth + 1)


def _text(value: Any) -> str | None:
    """Of what is nested, only a flat object, such as a request, or a list of plain values."""
    if isinstance(value, list | dict):
        inside = value.values() if isinstance(value, dict) else value
        if any(isinstance(item, list | dict) for item in inside):
            return None
        value = (
            json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else ",".join(map(str, value))
        )
    return None if value is None else str(value).encode(errors="replace").decode()
