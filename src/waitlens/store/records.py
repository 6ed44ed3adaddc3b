"""Keeps what sources and assemblers said, and notes which jobs that touches."""

from collections.abc import Callable, Iterable
from hashlib import sha256

import duckdb
import polars as pl

from waitlens.model.records import Record
from waitlens.store.frames import registered
from waitlens.store.open import Store
from waitlens.store.schema import RECORD_TABLES, script

_JOB_TABLES = [table for table in RECORD_TABLES.values() if table.endswith("_records")]

Batches = Callable[[type[Record]], Iterable[pl.DataFrame]]


def source_id(cluster: str, digest: str) -> int:
    """Small enough for JSON. A renamed cluster's ids follow from its old ones."""
    return _number(cluster) ^ _number(digest)


def _number(text: str) -> int:
    return int(sha256(text.encode()).hexdigest()[:13], 16)


def _tables_by_cluster(db: duckdb.DuckDBPyConnection) -> list[tuple[str, list[str]]]:
    return db.execute("""
        select table_name, list(column_name) from duckdb_columns() semi join duckdb_tables() using (table_oid)
        where schema_name = 'internal' group by all having 'cluster' in list(column_name)
    """).fetchall()


def rename_cluster(db: duckdb.DuckDBPyConnection, old: str, new: str) -> None:
    for table, columns in _tables_by_cluster(db):
        changes = ["cluster = $new"]
        if "source_id" in columns:
            changes.append(f"source_id = xor(source_id, {_number(old) ^ _number(new)})")
        if "job_key" in columns:
            changes.append("job_key = $new || substr(job_key, length($old) + 1)")
        update = f"update internal.{table} set {', '.join(changes)} where cluster = $old"
        db.execute(update, {"old": old, "new": new})


def replace_sources(store: Store, sources: pl.DataFrame, new_zone: bool) -> None:
    """Sources replace their earlier selves, whose records are deleted."""
    with registered(store.db, "incoming", sources):
        store.rows("create or replace temp table loaded as select $cluster as cluster, * from incoming")
    store.db.execute("set variable new_zone = ?", [new_zone])
    store.db.execute(script("replace_sources"))
    if store.rows("from outdated limit 1"):
        theirs = "assembled_by is null and source_id in (from outdated)"
        _touch(store, theirs)
        _delete(store, theirs)


def drop_sources(store: Store, source_ids: list[int]) -> None:
    """With all that was assembled, which may have come from them."""
    _delete(store, "cluster = $cluster and (assembled_by is not null or source_id in $ids)", ids=source_ids)
    store.rows("delete from internal.sources where source_id in $ids", ids=source_ids)
    store.rows("delete from internal.assemblies where cluster = $cluster")


def drop_cluster(db: duckdb.DuckDBPyConnection, cluster: str) -> None:
    for table, _ in _tables_by_cluster(db):
        db.execute(f"delete from internal.{table} where cluster = ?", [cluster])


def save_loaded(store: Store, batches: Batches, incremental: bool) -> None:
    """The records of those sources that `replace_sources` kept."""
    kept = [number for (number,) in store.rows("select source_id from loaded")]
    _insert(store, lambda kind: (_only_of(kept, batch) for batch in batches(kind)), None)
    if incremental:
        _touch(store, "assembled_by is null and source_id in (select source_id from loaded)")


def _only_of(sources: list[int], batch: pl.DataFrame) -> pl.DataFrame:
    return batch.filter(pl.col("source_id").is_in(sources))


def save_assembled(store: Store, family: str, batches: Batches) -> None:
    """An assembler's records replace those of its last run. Only those that differ touch their jobs."""
    fingerprints = " union all ".join(
        f"select job_id, uid, hash(record) from internal.{table} record "
        "where cluster = $cluster and assembled_by = $family"
        for table in _JOB_TABLES
    )
    store.rows(f"create or replace temp table assembled as {fingerprints}", family=family)
    _delete(store, "cluster = $cluster and assembled_by = $family", family=family)
    _insert(store, batches, family)
    store.rows(
        f"""insert into touched select unnest([job_id, uid]) from (
            (from assembled except all ({fingerprints})) union all (({fingerprints}) except all from assembled)
        )""",
        family=family,
    )


def _touch(store: Store, condition: str) -> None:
    for table in _JOB_TABLES:
        store.rows(
            f"insert into touched select distinct unnest([job_id, uid]) from internal.{table} where {condition}"
        )


def _delete(store: Store, condition: str, **parameters: object) -> None:
    for table in RECORD_TABLES.values():
        store.rows(f"delete from internal.{table} where {condition}", **parameters)


def _insert(store: Store, batches: Batches, family: str | None) -> None:
    store.db.begin()  # in one transaction, full row groups go straight to the file
    for kind, table in RECORD_TABLES.items():
        for batch in batches(kind):
            with registered(store.db, "incoming", batch):
                store.rows(
                    f"insert into internal.{table} by name "
                    "select $cluster as cluster, $family::text as assembled_by, * from incoming",
                    family=family,
                )
    store.db.commit()
