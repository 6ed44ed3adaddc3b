"""Creates a store's tables and views, and brings an older store up to today's format."""

from pathlib import Path

import duckdb

from waitlens.model.errors import WaitlensError
from waitlens.store.blockers import blockers_macro

SQL = Path(__file__).with_name("sql")

# To change a table: raise this, and add sql/migrations/N.sql, which turns format N - 1 into N.
FORMAT_VERSION = 1

_TABLES = ("records", "merged", "timeline")
_VIEWS = ("views", "timeline_views")


def script(name: str) -> str:
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


def not_a_store(path: Path) -> WaitlensError:
    return WaitlensError(f"{path} is not a waitlens store. Name another file with --db.")


def version_of(db: duckdb.DuckDBPyConnection, path: Path) -> int:
    """The store's format. One that this waitlens cannot read is refused."""
    try:
        [(version,)] = db.execute("select format_version from internal.meta").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        raise not_a_store(path) from None
    if version > FORMAT_VERSION:
        raise WaitlensError(
            f"{path} was written by a newer waitlens: it has format {version}, and this one reads up to "
            f"{FORMAT_VERSION}. Upgrade waitlens, or name another store with --db."
        )
    return int(version)


def create(db: duckdb.DuckDBPyConnection) -> None:
    import secrets

    for name in _TABLES:
        db.execute(script(name))
    db.execute("insert into internal.meta values (?, ?)", [FORMAT_VERSION, secrets.token_hex()])


def migrate(db: duckdb.DuckDBPyConnection, path: Path) -> None:
    for version in range(version_of(db, path) + 1, FORMAT_VERSION + 1):
        db.execute(script(f"migrations/{version}"))
        db.execute("update internal.meta set format_version = ?", [version])


def define_views(db: duckdb.DuckDBPyConnection) -> None:
    for name in _VIEWS:
        db.execute(script(name))
    db.execute(blockers_macro())
