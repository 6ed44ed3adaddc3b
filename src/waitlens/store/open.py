"""Opens a store for reading."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb

from waitlens.files.writing import is_duckdb
from waitlens.model.errors import UsageError, WaitlensError
from waitlens.model.machine import THREADS
from waitlens.model.wording import listing
from waitlens.model.zones import zone_named
from waitlens.store import schema

Row = TypeVar("Row", bound=NamedTuple)

CONFIG: dict[str, Any] = {
    # DuckDB would otherwise fetch an extension from the network when a query mentions one.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "asof_loop_join_threshold": 0,  # it guesses that a subquery has few rows, and then compares every pair
    "threads": THREADS,
    "async_threads": 1,  # four for each core by default, to read from networks
}
_MANY_JOBS = 300_000


class NoStoreError(WaitlensError):
    """Nothing has been loaded at that path."""


@dataclass
class Store:
    """One cluster of an open store."""

    db: duckdb.DuckDBPyConnection
    path: Path
    cluster: str
    zone: tzinfo
    as_of: int  # when its newest source was taken

    def expect_small_queries(self) -> None:
        """As about one job. Sharing them out, packing their rows or filtering their joins costs more than it gains."""
        [(jobs,)] = self.rows("select count(*) from internal.jobs")
        needless = "compressed_materialization" + (", join_filter_pushdown" if jobs < _MANY_JOBS else "")
        self.db.execute(f"set threads = 1; set disabled_optimizers = '{needless}'")

    def rows(self, sql: str, **parameters: object) -> list[tuple[Any, ...]]:
        """Run a query with $named parameters. $cluster is always available."""
        return self.db.execute(sql, self.bound(sql, parameters)).fetchall()

    def bound(self, sql: str, parameters: dict[str, object]) -> dict[str, object]:
        """DuckDB refuses a parameter that the query does not use."""
        return parameters | {"cluster": self.cluster} if "$cluster" in sql else parameters

    def read(self, kind: type[Row], relation: str, **parameters: object) -> list[Row]:
        """One `kind`, a NamedTuple, for each row. Its fields name the columns."""
        return list(map(kind._make, self.rows(f"select {columns_of(kind)} from {relation}", **parameters)))

    def distinct(self, kind: type[Row], relation: str, **parameters: object) -> dict[int, Row]:
        """Each different `kind` under its `key_of`: a million attempts have few requests."""
        rows = self.rows(f"select distinct {key_of(kind)}, {columns_of(kind)} from {relation}", **parameters)
        return {key: made(kind, values) for key, *values in rows}

    def dicts(self, sql: str, **parameters: object) -> list[dict[str, Any]]:
        return as_dicts(self.db.execute(sql, self.bound(sql, parameters)))


def as_dicts(result: duckdb.DuckDBPyConnection) -> list[dict[str, Any]]:
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def columns_of(kind: type[Row]) -> str:
    return ", ".join(f'"{name}"' for name in kind._fields)


def key_of(kind: type[Row]) -> str:
    """SQL for the number under which `Store.distinct` has a row's `kind`."""
    return f"hash({columns_of(kind)})"


def made(kind: type[Row], values: Sequence[Any]) -> Row:
    """One that can be a key: lists become tuples, and nulls defaults."""
    defaults = map(kind._field_defaults.get, kind._fields)
    return kind._make(
        [
            default if value is None else tuple(value) if isinstance(value, list) else value
            for value, default in zip(values, defaults, strict=True)
        ]
    )


def only(stores: list[Store]) -> Store:
    if len(stores) > 1:
        names = listing([store.cluster for store in stores], 12)
        raise UsageError(f"{stores[0].path} holds the clusters {names}. Choose one with --cluster.")
    return stores[0]


def clusters_of(db: duckdb.DuckDBPyConnection, path: Path, cluster: str | None = None) -> list[Store]:
    """The named cluster, or all of them."""
    rows = db.execute("select cluster, zone, as_of from internal.clusters order by cluster").fetchall()
    stores = [Store(db, path, name, zone_named(zone), as_of) for name, zone, as_of in rows]
    chosen = [store for store in stores if cluster in (None, store.cluster)]
    if cluster is not None and not chosen:
        names = listing([store.cluster for store in stores], 12) or "none"
        raise WaitlensError(f"{path} has no cluster named {cluster}. It holds {names}.")
    return chosen


def connect(path: Path) -> duckdb.DuckDBPyConnection:
    """A read-only connection to the file as it is now.

    DuckDB shares one instance among a process's connections to a path, and that would go on showing a file
    that a load has since replaced. Attaching the file to a database in memory avoids this.
    """
    check_is_duckdb(path)
    db = duckdb.connect(config={**CONFIG, "temp_directory": _spill_folder()})
    try:
        db.execute(f"attach {quoted(str(path.absolute()))} as store (read_only); use store")
    except duckdb.Error as error:
        db.close()
        raise why_unopened(path, error) from None
    return db


@contextmanager
def closing_at_once(db: duckdb.DuckDBPyConnection) -> Iterator[duckdb.DuckDBPyConnection]:
    """After Ctrl-C a query runs on in the background, and a plain close would wait for it."""
    try:
        yield db
    except BaseException:
        db.interrupt()
        raise
    finally:
        db.close()


def _spill_folder() -> str:
    """DuckDB makes and removes it if a query outgrows memory. Its default is in the working folder."""
    return f"{os.environ.get('TMPDIR') or '/tmp'}/waitlens-{os.urandom(8).hex()}"


def check_is_duckdb(path: Path) -> None:
    try:
        is_store = is_duckdb(path)
    except FileNotFoundError:
        raise NoStoreError(
            f"There is no store at {path}. Make one with `waitlens ingest PATH...` or `waitlens collect`, "
            "or name another with --db."
        ) from None
    except OSError as error:
        raise WaitlensError(f"Cannot open {path}: {error.strerror}. Name a store with --db.") from None
    if not is_store:
        raise schema.not_a_store(path)


def quoted(text: str) -> str:
    """As an SQL literal, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def held_for_writing(path: Path, process: str | None = None) -> WaitlensError:
    return WaitlensError(
        f"{path} is held for writing by {f'process {process}' if process else 'another program'}. "
        "Close that connection, or open it read-only (duckdb -readonly, or read_only=True), and try again."
    )


def why_unopened(path: Path, error: duckdb.Error) -> WaitlensError:
    if "lock on file" in str(error):
        process = re.search(r"PID (\d+)", str(error))
        return held_for_writing(path, process[1] if process else None)
    return WaitlensError(
        f"{path} is damaged, or was written by a newer DuckDB ({str(error).partition(':')[0]}). "
        "Move it away and load the exports again."
    )
