"""Where no title tells what a column of jobs is, the order and the spread of its values may."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC
from itertools import pairwise

import polars as pl

from waitlens.ingest import written_times
from waitlens.ingest.tables.columns import SEPARATORS, Column, holds_ids, holds_times, holds_words
from waitlens.ingest.tables.mapping import Mapping, unused
from waitlens.ingest.tables.names import mentions
from waitlens.model.units import HOUR

_LIFE = ("submitted_at", "started_at", "ended_at")
_ROWS_PER_TENANT = 10


def completed(mapping: Mapping, columns: list[Column], given: dict[str, str]) -> Mapping:
    if not {"state", "resources", "gpus"} & mapping.keys():  # nothing says that these are jobs
        return mapping
    for guess in (_times, _release, _id, _nodes, _queue, _tenant):
        found = guess(mapping, unused(columns, mapping))
        new = {
            name: replace(column, chosen_by="guess") for name, column in found.items() if name not in given
        }
        mapping = new | mapping
    if not {"started_at", "wait_seconds"} & {*mapping, *given}:
        for name in ("process_at", "first_step_at"):  # "training began" may be the only start that it has
            if name in mapping and name not in given:
                start = mapping.pop(name)
                return mapping | {"started_at": replace(start, chosen_by="guess")}
    return mapping


def _first(name: str, fitting: Iterable[Column]) -> Mapping:
    return dict(zip([name], fitting, strict=False))


def _id(_mapping: Mapping, free: list[Column]) -> Mapping:
    return _first(
        "job_id", (each for each in free if each.position == 0 and holds_words(each) and holds_ids(each))
    )


def _nodes(mapping: Mapping, free: list[Column]) -> Mapping:
    """The column that counts each job's hosts."""
    hosts = mapping["node_names"].cells if "node_names" in mapping else ()
    counts = {row: str(len(re.split(f"[{SEPARATORS}]", cell))) for row, cell in enumerate(hosts) if cell}
    if len(set(counts.values())) < 3:
        return {}
    return _first("nodes", (each for each in free if all(each.cells[row] == counts[row] for row in counts)))


def _queue(mapping: Mapping, free: list[Column]) -> Mapping:
    nodes = mapping.get("node_names")
    return _first("queue", (column for column in _of_few_words(free) if nodes and _groups(column, nodes)))


def _tenant(mapping: Mapping, free: list[Column]) -> Mapping:
    """What groups the people, or else is the only such column left."""
    few = [] if "project" in mapping else _of_few_words(free)
    for people in [mapping["owner"]] if "owner" in mapping else few:
        for column in few:
            if _groups(column, people):
                return {"tenant": column, "owner": people}
    return {"tenant": few[0]} if len(few) == 1 and {"queue", "owner", "job_type"} <= mapping.keys() else {}


def _of_few_words(free: list[Column]) -> list[Column]:
    words = (column for column in free if column.title and holds_words(column))
    return [
        column for column in words if 1 < len(set(column.values)) <= len(column.values) / _ROWS_PER_TENANT
    ]


def _groups(column: Column, members: Column) -> bool:
    """Whether all the jobs of a node have one value, as they would a pool, or those of a person, as a team."""
    pairs = [pair for pair in zip(members.cells, column.cells, strict=True) if all(pair)]
    count = len({member for member, _ in pairs})
    return len(set(column.values)) < count == len(set(pairs)) <= len(pairs) / 3


def _times(mapping: Mapping, free: list[Column]) -> Mapping:
    """The first is the submission, the next the start, and the end comes after the longest gap."""
    known, free = {name: mapping[name] for name in _LIFE if name in mapping}, _moments(free)
    if not free or len(known) == len(_LIFE) or {"wait_seconds", "run_seconds"} & mapping.keys():
        return {}
    columns = [*known.values(), *free]
    rows = pl.DataFrame({str(column.position): _epochs(column) for column in columns}).drop_nulls()
    if rows.is_empty():
        return {}
    mean = {column: float(rows[str(column.position)].sum()) / rows.height for column in columns}
    ordered = sorted(columns, key=lambda column: (mean[column], column.position))
    found = {"submitted_at": ordered[0]} | known
    later = ordered[ordered.index(found["submitted_at"]) + 1 :]
    if later and later[0] in free and len(later) > 1:
        found.setdefault("started_at", later[0])
    if "started_at" in found and (gaps := list(pairwise(ordered[ordered.index(found["started_at"]) :]))):
        found.setdefault("ended_at", max(gaps, key=lambda pair: mean[pair[1]] - mean[pair[0]])[1])
    return {name: column for name, column in found.items() if column in free}


def _release(mapping: Mapping, free: list[Column]) -> Mapping:
    """A time soon after the end, which a job that never started lacks."""
    if "released_at" in mapping or not {"started_at", "ended_at"} <= mapping.keys():
        return {}
    for column in _moments(free):
        started, ended, later = map(_epochs, (mapping["started_at"], mapping["ended_at"], column))
        lags = (later - ended).drop_nulls()
        is_soon = lags.sum() > 0 and (lags >= 0).all() and (lags < HOUR).sum() >= 0.9 * lags.len()
        if is_soon and not later.filter(started.is_null()).count():
            return {"released_at": column}
    return {}


def _moments(free: list[Column]) -> list[Column]:
    return [column for column in free if holds_times(column) and not mentions(column.title, "not_real")]


def _epochs(column: Column) -> pl.Series:
    """Only to put columns in order, so any zone will do."""
    texts = pl.Series(column.cells, dtype=pl.String)
    if column.day:
        texts = pl.Series(column.day.cells, dtype=pl.String) + " " + texts.replace("", None)
    written = written_times.Written(texts)
    counted = written_times.counted_epochs(texts.cast(pl.Float64, strict=False))
    return counted.fill_null(written.epochs(UTC, next(written.orders_shown(), "dmy")))
