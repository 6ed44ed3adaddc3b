"""Opens a store for reading."""

from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import duckdb

# DuckDB would otherwise fetch an extension from the network when a query mentions one.
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass
class Store:
    """One cluster of an open store."""

    db: duckdb.DuckDBPyConnection
    path: Path
    cluster: str
    zone: tzinfo
    as_of: int  # when its newest source was taken

    def rows(self, sql: str, **parameters: object) -> list[tuple[Any, ...]]:
        """Run a query with $named parameters. $cluster is always available."""
        if "$cluster" in sql:
            parameters["cluster"] = self.cluster
        return self.db.execute(sql, parameters).fetchall()

    def dicts(self, sql: str, **parameters: object) -> list[dict[str, Any]]:
        rows = self.rows(sql, **parameters)
        names = [column[0] for column in self.db.description]
        return [dict(zip(names, row, strict=True)) for row in rows]


def open_store(path: Path, cluster: str | None = None) -> Store:
    db = duckdb.connect(path, read_only=True, config=OFFLINE)
    query = "select cluster, zone, as_of from internal.clusters where cluster = coalesce(?, cluster)"
    [(name, zone, as_of)] = db.execute(query, [cluster]).fetchall()
    return Store(db, path, name, ZoneInfo(zone), as_of)
