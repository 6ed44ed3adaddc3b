"""Moves Polars frames in and out of DuckDB without pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import polars as pl

from waitlens.store.open import Store


class _Stream:
    """DuckDB asks a frame that it recognises for pyarrow; it reads a bare Arrow stream directly."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


@contextmanager
def registered(db: duckdb.DuckDBPyConnection, name: str, frame: pl.DataFrame) -> Iterator[None]:
    db.register(name, _Stream(frame.cast({pl.Null: pl.String})))  # DuckDB refuses a column with no type
    try:
        yield
    finally:
        db.unregister(name)


def append(db: duckdb.DuckDBPyConnection, table: str, frame: pl.DataFrame) -> None:
    if frame.height:
        with registered(db, "incoming", frame):
            db.execute(f"insert into {table} by name select * from incoming")


def frame(store: Store, sql: str, **parameters: object) -> pl.DataFrame:
    """As `Store.rows`, in columns."""
    return pl.DataFrame(store.db.sql(sql, params=store.bound(sql, parameters) or None))
