"""Saves what was read, and what the assemblers make of it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from waitlens.ingest.facts import Facts, schema_of
from waitlens.ingest.reader import Family
from waitlens.model.errors import WaitlensError
from waitlens.model.records import Dated, Record
from waitlens.pipeline.archive import StoredArchive
from waitlens.pipeline.readings import Reading
from waitlens.store import records
from waitlens.store.open import Store

_ROWS_PER_INSERT = 20_000


def save(store: Store, readings: Sequence[Reading], incremental: bool) -> None:
    ids = [records.source_id(store.cluster, each.input.digest) for each in readings]

    def batches(kind: type[Record]) -> Iterator[pl.DataFrame]:
        for source_id, each in zip(ids, readings, strict=True):
            for batch in each.batches(kind):
                batch = batch.with_columns(source_id=pl.lit(source_id, pl.Int64))
                yield _observed(batch, each.observed_at) if issubclass(kind, Dated) else batch

    sources = pl.DataFrame(list(map(_source_row, ids, readings)), infer_schema_length=None).cast(
        {"covered_from": pl.Int64, "latest": pl.Int64, "provides": pl.List(pl.String)}
    )
    records.save_sources(store, sources, lambda kind: _joined(batches(kind)), incremental)
    [(store.as_of,)] = store.rows("""
        update internal.clusters set as_of = (
            select coalesce(max(observed_at) filter (not undated), max(observed_at))
            from internal.sources where cluster = $cluster
        ) where cluster = $cluster returning as_of
    """)


def assemble(store: Store, family: Family, scratch: Path) -> Facts:
    archive, facts = StoredArchive(store, family.name), Facts(overflow=scratch)
    if not family.assemble:
        return facts
    try:
        family.assemble(archive, facts)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise WaitlensError(
            f"The {family.name} files of {store.cluster} do not fit together ({type(error).__name__}). Nothing "
            "was loaded. Load them one at a time to find the odd one, and please report this."
        ) from error
    [(newest, covered_from)] = store.rows(
        """select coalesce(max(observed_at) filter (not undated), max(observed_at)),
            if(bool_or('jobs' in provides and covered_from is null), null, min(covered_from))
        from internal.sources where cluster = $cluster and family = $family""",
        family=family.name,
    )

    def batches(kind: type[Record]) -> Iterator[pl.DataFrame]:
        for batch in facts.batches(kind):
            batch = batch.drop("cluster", strict=False)
            yield _observed(batch, newest) if "observed_at" in schema_of(kind) else batch

    records.save_assembled(store, family.name, batches)
    store.rows("delete from internal.assemblies where cluster = $cluster and family = $f", f=family.name)
    store.db.execute(
        "insert into internal.assemblies values (?, ?, ?, ?, ?)",
        [store.cluster, family.name, newest, facts.covered_from or covered_from, sorted(facts.provides)],
    )
    return facts


def _source_row(source_id: int, each: Reading) -> dict[str, object]:
    facts = each.facts
    counts = {"used": facts.used, "skipped": facts.skipped, "rejected": facts.rejected}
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
        "undated": each.undated,
        **(counts if each.first_part else dict.fromkeys(counts, 0)),
    }


def _observed(batch: pl.DataFrame, time: int) -> pl.DataFrame:
    default = pl.lit(time, pl.Int64)
    known = "observed_at" in batch.columns
    return batch.with_columns(observed_at=pl.col("observed_at").fill_null(default) if known else default)


def _joined(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Many small files make few inserts."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += batch.height
        if rows >= _ROWS_PER_INSERT:
            yield pl.concat(waiting, how="diagonal")
            waiting, rows = [], 0
    if rows:
        yield pl.concat(waiting, how="diagonal")
