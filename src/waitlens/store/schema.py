"""Creates a store's tables and views, and brings the tables of an older store up to today's format."""

from pathlib import Path

import duckdb

from waitlens.model import records
from waitlens.model.errors import WaitlensError
from waitlens.model.records import Record, column_types
from waitlens.store.blockers import blockers_macro, causes_by_blockers

SQL = Path(__file__).with_name("sql")

FORMAT_VERSION = 2
IS_DATED = (
    "dated_by in ('user', 'collect', 'clock')"  # of a source: its time is known, not only a lower bound
)

# What the sources said. Everything else in the store is rebuilt from these tables and those of sources.sql.
RECORD_TABLES: dict[type[Record], str] = {
    records.Attempt: "attempt_records",
    records.Holding: "holding_records",
    records.Span: "span_records",
    records.Event: "event_records",
    records.Sample: "samples",
    records.Node: "nodes",
    records.Outage: "outages",
    records.Reservation: "reservations",
    records.Limit: "limits",
    records.Setting: "settings",
    records.Note: "notes",
    records.Rejected: "rejected",
}
_KEPT = ("meta", "published", "clusters", "sources", *RECORD_TABLES.values())
_TYPES: dict[object, str] = {
    int: "bigint",
    float: "double",
    str: "text",
    bool: "boolean",
    list[str]: "text[]",
}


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

    _create_tables(db)
    db.execute("insert into internal.meta values (?, ?)", [FORMAT_VERSION, secrets.token_hex()])


def migrate(db: duckdb.DuckDBPyConnection, path: Path) -> bool:
    """Carries what the sources said over into today's tables. Returns whether the rest must be rebuilt.

    sql/migrations/N.sql turns those tables from format N - 1 into N, but for columns that were merely added.
    """
    old_version = version_of(db, path)
    if old_version == FORMAT_VERSION:
        return False
    for version in range(old_version + 1, FORMAT_VERSION + 1):
        db.execute(script(f"migrations/{version}"))
    known = {
        name
        for (name,) in db.execute(
            "select table_name from duckdb_tables() where schema_name = 'internal'"
        ).fetchall()
    }
    for table in known.intersection(_KEPT):
        db.execute(f"alter table internal.{table} rename to old_{table}")
    _create_tables(db)
    for table in known.intersection(_KEPT):
        db.execute(
            f"insert into internal.{table} by name from internal.old_{table}; drop table internal.old_{table}"
        )
    db.execute("update internal.meta set format_version = ?", [FORMAT_VERSION])
    return True


def define_views(db: duckdb.DuckDBPyConnection) -> None:
    """A table or view of an analyst's keeps its name, even if a newer waitlens would like it."""
    taken = analysts_names(db)
    views = "".join(map(script, ("cluster_views", "views", "timeline_views")))
    usage = script("usage_views").format(idle_below=records.IDLE_BELOW, shortest_idle=records.SHORTEST_IDLE)
    for statement in db.extract_statements(
        views + usage + script("analysts_views").format(**causes_by_blockers())
    ):
        name = statement.query.partition("create or replace view ")[2].split()[0]
        if name not in taken:
            db.execute(statement)
    db.execute(blockers_macro())


def analysts_names(db: duckdb.DuckDBPyConnection) -> set[str]:
    rows = db.execute("""
        select lower(table_name) from duckdb_tables() where database_name = current_database() and schema_name = 'main'
        union select lower(view_name) from duckdb_views()
        where database_name = 'store' and database_name = current_database() and schema_name = 'main'
            and not internal and view_name not in (select name from internal.published)
    """).fetchall()
    return {name for (name,) in rows}


def _create_tables(db: duckdb.DuckDBPyConnection) -> None:
    db.execute(script("sources"))
    # `assembled_by` names the family whose assembler made the row; it is null for a row from a reader.
    for kind, table in RECORD_TABLES.items():
        db.execute(f"create table internal.{table} (cluster text, assembled_by text, {_columns(kind)})")
    db.execute(script("merged").format(attempt_columns=_columns(records.Attempt)))
    db.execute(
        script("timeline").format(node_columns=_columns(records.Node), limit_columns=_columns(records.Limit))
    )


def _columns(kind: type[Record]) -> str:
    return ", ".join(
        f'"{name}" {_TYPES[hint]}' for name, hint in column_types(kind).items() if name != "cluster"
    )
