"""Saves what was read, and what the assemblers make of it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from waitlens.files import privacy
from waitlens.ingest.facts import Facts, schema_of
from waitlens.ingest.reader import Family
from waitlens.model.errors import WaitlensError
from waitlens.model.records import Attempt, Dated, Event, Note, Record
from waitlens.pipeline.intake import Batch
from waitlens.pipeline.readings import Reading
from waitlens.store import records, sources
from waitlens.store.archive import StoredArchive
from waitlens.store.open import Store

_ROWS_PER_INSERT = 20_000


def save(store: Store, batch: Batch, incremental: bool) -> None:
    load_no = sources.next_load(store.db)
    by_id = {_source_id(store, each): each for each in batch.readings}

    def batches(kind: type[Record]) -> Iterator[pl.DataFrame]:
        for source_id, each in by_id.items():
            for frame in each.batches(kind):
                frame = frame.with_columns(source_id=pl.lit(source_id, pl.Int64))
                yield _observed(frame, each.observed_at) if issubclass(kind, Dated) else frame

    load = {"load_no": load_no, "zone": batch.zone.name, "zone_from": batch.zone.source}
    rows = pl.DataFrame([_source_row(*pair) | load for pair in by_id.items()], infer_schema_length=None)
    rows = rows.cast({"covered_from": pl.Int64, "latest": pl.Int64, "provides": pl.List(pl.String)})
    records.replace_sources(
        store, rows, new_zone=not batch.earlier_zone or batch.earlier_zone.name != batch.zone.name
    )
    records.save_loaded(store, lambda kind: _joined(batches(kind)), incremental)


def assemble(store: Store, family: Family, scratch: Path) -> Facts:
    facts = Facts(overflow=scratch)
    if not family.assemble:
        return facts
    try:
        family.assemble(StoredArchive(store, family.name), facts)
        facts.finish()
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise WaitlensError(
            f"The {family.name} files of {store.cluster} do not fit together ({type(error).__name__}). Nothing "
            "was loaded. Load them one at a time to find the odd one, and please report this."
        ) from error
    newest = sources.newest_of(store, family.name)

    def batches(kind: type[Record]) -> Iterator[pl.DataFrame]:
        for frame in facts.batches(kind):
            frame = frame.drop("cluster", strict=False)
            yield _observed(frame, newest) if "observed_at" in schema_of(kind) else frame

    records.save_assembled(store, family.name, batches)
    sources.save_assembly(store, family.name, facts.covered_from, sorted(facts.provides))
    return facts


def _source_id(store: Store, each: Reading) -> int:
    """An unchanged list of nodes or limits, taken again later, is news: they were still so then."""
    kinds = each.facts.kinds()
    is_state = any(issubclass(kind, (Note, Dated)) for kind in kinds) and not kinds & {Attempt, Event}
    sighting = f"@{each.observed_at}" if is_state and each.dated_by != "file" else ""
    return records.source_id(store.cluster, each.input.digest + sighting)


def _source_row(source_id: int, each: Reading) -> dict[str, object]:
    facts = each.facts
    return {
        "source_id": source_id,
        "path": each.input.source.label,
        "family": each.input.family.name,
        "format": each.input.reader.name,
        "sha256": each.input.digest,
        "observed_at": each.observed_at,
        "covered_from": facts.covered_from,
        "provides": sorted(facts.provides),
        "latest": facts.latest,
        "origin": each.input.place.origin and os.fsencode(each.input.place.origin).decode(errors="replace"),
        "dated_by": each.dated_by,
        "read_in": each.read_in,
        "readers": privacy.OWNER if each.input.stamp else each.input.place.readers,
        "names_cluster": each.names_cluster,
        **(facts.counts if each.first_part else dict.fromkeys(facts.counts, 0)),
    }


def _observed(frame: pl.DataFrame, time: int) -> pl.DataFrame:
    default = pl.lit(time, pl.Int64)
    known = "observed_at" in frame.columns
    return frame.with_columns(observed_at=pl.col("observed_at").fill_null(default) if known else default)


def _joined(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Many small files make few inserts."""
    waiting, rows = [], 0
    for frame in frames:
        waiting.append(frame)
        rows += frame.height
        if rows >= _ROWS_PER_INSERT:
            yield pl.concat(waiting, how="diagonal")
            waiting, rows = [], 0
    if rows:
        yield pl.concat(waiting, how="diagonal")
