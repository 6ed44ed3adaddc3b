"""Moves what earlier loads read in a wrong zone to where it belongs."""

import re
from collections.abc import Callable
from functools import cache

import polars as pl

from waitlens.model.records import NOTE_TIME
from waitlens.store.frames import append, frame
from waitlens.store.open import Store
from waitlens.store.schema import RECORD_TABLES

_TIMES = re.compile(r"_at$|^(valid_from|valid_until|planned_end|deadline|covered_from|latest)$")
_IN_TEXT = {"body": re.compile(NOTE_TIME), "uid": re.compile(r"@(\d{9,10})(?:\.\d+)?$")}


def move(store: Store, old_zone: str, new_zone: str, moved: Callable[[int], int], guessed_only: bool) -> int:
    """`moved` gives an instant anew. Returns how many sources were moved."""
    moved = cache(moved)
    ids = [
        source_id
        for (source_id,) in store.rows(
            """select source_id from internal.sources anti join loaded using (source_id)
            where cluster = $cluster and read_in = $zone and (zone_from <> 'user' or not $guessed_only)""",
            zone=old_zone,
            guessed_only=guessed_only,
        )
    ]
    for table in RECORD_TABLES.values() if ids else ():
        theirs = f"internal.{table} where assembled_by is null and source_id in $ids"
        _replace(store, table, theirs, ids, _moved(frame(store, f"from {theirs}", ids=ids), moved))
    if ids:
        theirs = "internal.sources where source_id in $ids"
        sources = frame(store, f"from {theirs}", ids=ids)
        # A time that a manifest or the file system gave is in no zone.
        is_fixed = sources["dated_by"].is_in(["collect", "file"])
        sources = _moved(sources, moved).with_columns(
            observed_at=pl.when(is_fixed).then(sources["observed_at"]).otherwise("observed_at"),
            read_in=pl.lit(new_zone),
            zone=pl.lit(new_zone),
        )
        _replace(store, "sources", theirs, ids, sources)
    return len(ids)


def _replace(store: Store, table: str, theirs: str, ids: list[int], rows: pl.DataFrame) -> None:
    store.rows(f"delete from {theirs}", ids=ids)
    append(store.db, f"internal.{table}", rows)


def _moved(rows: pl.DataFrame, moved: Callable[[int], int]) -> pl.DataFrame:
    def in_text(pattern: re.Pattern[str], text: str | None) -> str | None:
        return text and pattern.sub(lambda found: found[0].replace(found[1], str(moved(int(found[1])))), text)

    columns = []
    for column in rows:
        if _TIMES.search(column.name):
            # Zones differ by the same amount throughout a quarter of an hour.
            steps = column // 900 * 900
            shifts = {step: moved(step) - step for step in steps.drop_nulls().unique()}
            columns.append(column + steps.replace_strict(shifts, default=None, return_dtype=pl.Int64))
        elif pattern := _IN_TEXT.get(column.name):
            columns.append(pl.Series(column.name, [in_text(pattern, text) for text in column], pl.String))
    return rows.with_columns(columns)
