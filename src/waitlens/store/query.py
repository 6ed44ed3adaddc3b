"""An analyst's own query, which can read the store and nothing else."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import duckdb

from waitlens.model.errors import UsageError, WaitlensError
from waitlens.store.comments import described_views, view_names
from waitlens.store.open import Store, quoted


@dataclass
class Answer:
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def show_only(db: duckdb.DuckDBPyConnection, stores: Sequence[Store], chosen: bool) -> None:
    """Sets the connection's zone, and if the one cluster was `chosen`, hides the others from the views."""
    [(catalog,)] = db.execute("select current_database()").fetchall()
    for view in described_views(db) if chosen else ():
        rows = f"{catalog}.main.{view.name} where cluster = {quoted(stores[0].cluster)}"
        db.execute(f"create temp view {view.name} as from {rows}")
    zones = {zone_in_sql(store.zone) for store in stores}
    db.execute(f"set TimeZone = {quoted(zones.pop() if len(zones) == 1 else 'UTC')}")


def zone_in_sql(zone: tzinfo) -> str:
    """DuckDB knows fixed offsets as whole hours only, and counts them westwards."""
    offset = zone.utcoffset(None)
    if offset is None:
        return str(zone)
    hours, rest = divmod(int(offset.total_seconds()), 3600)
    return f"Etc/GMT{-hours:+d}" if hours and not rest and -12 <= hours <= 14 else "UTC"


def has_table(db: duckdb.DuckDBPyConnection, name: str) -> bool:
    query = "from information_schema.tables where table_schema = 'main' and lower(table_name) = ?"
    return bool(db.execute(query, [name]).fetchall())


def add_table(
    db: duckdb.DuckDBPyConnection, name: str, types: dict[str, str], rows: Sequence[Sequence[object]]
) -> None:
    """For this connection alone."""
    db.execute(f"create temp table {name} ({', '.join(map(' '.join, types.items()))})")
    if rows:
        db.executemany(f"insert into {name} values ({', '.join('?' * len(types))})", rows)


def seal(db: duckdb.DuckDBPyConnection) -> None:
    """From here on the connection reaches no other file and no network."""
    db.execute("set enable_external_access = false; set lock_configuration = true")


def ask(db: duckdb.DuckDBPyConnection, query: str) -> Answer:
    with answering(db, query):
        db.execute(query)
    return Answer([column[0] for column in db.description], _rows(db))


@contextmanager
def answering(db: duckdb.DuckDBPyConnection, query: str) -> Iterator[None]:
    """Refuses a query that would write, and words DuckDB's errors for a user."""
    with _worded():
        asked = re.sub(r"(?i)^\s*explain\s+(analyze\s)?", "", query)
        kinds = [statement.type for statement in db.extract_statements(asked)]
        # A pivot first makes a temporary type of its values, so DuckDB counts it as several statements.
        pivots = kinds == [duckdb.StatementType.MULTI] and re.match(r"(?i)\s*(pivot|select|from)\b", asked)
        if kinds != [duckdb.StatementType.SELECT] and not pivots:
            raise UsageError(
                "The store is read-only here. Give one query, such as: select * from jobs limit 10"
            )
        yield


def _rows(db: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    with _worded():
        while rows := db.fetchmany(10_000):
            yield from rows


@contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException:
        raise WaitlensError(
            "A query can read the store and no other file. To write files, use --csv or `waitlens export`."
        ) from None
    except duckdb.Error as error:
        what = " ".join(str(error).partition("\nLINE ")[0].partition("Please try installing")[0].split())
        views = f" The views are {', '.join(view_names())}." if "Table with name" in what else ""
        raise WaitlensError(f"The query failed: {what}{views}") from None
