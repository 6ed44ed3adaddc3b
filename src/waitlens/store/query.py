"""An analyst's own query, which can read the store and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

from waitlens.model.errors import UsageError, WaitlensError

_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


@dataclass
class Answer:
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]


def seal(db: duckdb.DuckDBPyConnection) -> None:
    """From here on the connection reaches no other file and no network."""
    db.execute("set enable_external_access = false; set lock_configuration = true")


def ask(db: duckdb.DuckDBPyConnection, query: str) -> Answer:
    try:
        statements = db.extract_statements(query)
        if len(statements) != 1 or statements[0].type not in _READING:
            raise UsageError("Give one query that only reads, such as: select * from jobs limit 10")
        db.execute(query)
    except duckdb.Error as error:
        raise _failed(error) from None
    return Answer([column[0] for column in db.description], _rows(db))


def _rows(db: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    try:
        while rows := db.fetchmany(10_000):
            yield from rows
    except duckdb.Error as error:
        raise _failed(error) from None


def _failed(error: duckdb.Error) -> WaitlensError:
    return WaitlensError(f"The query failed. {error}")
