"""Where no title tells a job's id, times, queue or tenant, the order and the spread of the values may."""

from dataclasses import replace
from datetime import UTC
from itertools import pairwise

import polars as pl

from waitlens.ingest.tables import times
from waitlens.ingest.tables.columns import Column, holds_ids, holds_times, holds_words
from waitlens.ingest.tables.mapping import Mapping, unused
from waitlens.ingest.tables.names import mentions

_LIFE = ("submitted_at", "started_at", "ended_at")
_ROWS_PER_TENANT = 10


def completed(mapping: Mapping, columns: list[Column], given: dict[str, str]) -> Mapping:
    if not {"state", "resources", "gpus"} & mapping.keys():  # nothing says that these are jobs
        return mapping
    free = unused(columns, mapping)
    guesses = _times(mapping, [c for c in free if holds_times(c) and not mentions(c.title, "not_real")])
    words = list(filter(holds_words, free))
    if ids := [column for column in words[:1] if column.position == 0 and holds_ids(column)]:
        guesses["job_id"] = ids[0]
    few = [column for column in words if 1 < len(set(column.values)) <= len(column.values) / _ROWS_PER_TENANT]
    if "node_names" in mapping and (
        pools := [each for each in few if _parts_nodes(each, mapping["node_names"])]
    ):
        guesses["queue"] = pools[0]
        few = [column for column in few if column != (mapping.get("queue") or pools[0])]
    if (
        len(few) == 1
        and few[0].title
        and {"queue", "owner"} <= (mapping | guesses).keys()
        and "project" not in mapping
    ):
        guesses["tenant"] = few[0]
    new = {name: replace(column, chosen_by="guess") for name, column in guesses.items() if name not in given}
    return new | mapping


def _parts_nodes(column: Column, nodes: Column) -> bool:
    """Whether the jobs of each node all have one value, as they would a pool."""
    pairs = [(node, value) for node, value in zip(nodes.cells, column.cells, strict=True) if node and value]
    places = len({node for node, _ in pairs})
    return 0 < 3 * places <= len(pairs) and len(set(pairs)) == places


def _times(mapping: Mapping, free: list[Column]) -> Mapping:
    """The first is the submission, the next the start, and the end comes after the longest gap."""
    known = {name: mapping[name] for name in _LIFE if name in mapping}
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


def _epochs(column: Column) -> pl.Series:
    """Only to put columns in order, so any zone will do."""
    texts = pl.Series(column.cells, dtype=pl.String)
    if column.day:
        texts = pl.Series(column.day.cells, dtype=pl.String) + " " + texts.replace("", None)
    written = times.Written(texts)
    counted = times.counted_epochs(texts.cast(pl.Float64, strict=False))
    return counted.fill_null(written.epochs(UTC, next(written.orders_shown(), "dmy")))
