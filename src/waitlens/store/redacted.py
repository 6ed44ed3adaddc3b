"""A store in which people and jobs have pseudonyms.

Names are replaced before any analysis reads them, so no sentence, chart or embedded datum can hold one.
The file is attached to a database in memory, whose tables are views that hash names as they are read.
The hash is keyed by the store's secret, so trying likely names against a shared report gives nothing.
"""

import re
from dataclasses import replace

import duckdb

from waitlens.store.open import OFFLINE, Store

# How each text column is shown, by "table.column" or else by column. One that is missing reads as null.
_SHOWN_AS = {
    "{}": "cluster state gpu_model held_gpu_model cause gate_cause reason_cause kind node node_names nodes "
    "flavor flavors held_flavors parts segment evidence otherwise assumes zone family format provides "
    "assembled_by what picture fingerprint rack resource per scope key nodes.name machines.name",
    "_person({})": "owner owner_uid actor ended_by",
    "list_transform({}, lambda item: _person(item))": "owners",
    "_job_name({})": "jobs.name attempts.name",
    "_job_id({})": "job_id alias array_id preempted_by other_job",
    "list_transform({}, lambda item: _job_id(item))": "depends_on blockers",
    "case when _is_number(job_id) then {0} else _job_name({0}) end": "job_key uid",
    "_label({})": "tenant project job_type queue qos rule reservation cohort slot name",
    "list_transform({}, lambda item: _label(item))": "tenants queues other_queues requires tolerates "
    "features taints",
    "case when key in ('parent', 'preempts') then _label({0}) else {0} end": "value",
    "case when regexp_full_match({0}, '[A-Za-z]+') then {0} end": "jobs.reason attempts.reason",
    "'source-' || source_id": "path",
    "'withheld'": "rejected.reason",
    "null::text": "detail outages.reason sha256 secret",
}
SHOWN_AS = {column: shown for shown, columns in _SHOWN_AS.items() for column in columns.split()}

_PEOPLE = """
    select owner from plain.internal.attempts union select actor from plain.internal.events
    union select actor from plain.internal.outages union select unnest(owners) from plain.internal.limits
    union select unnest(owners) from plain.internal.reservations
    union select split_part(name, '/', -1) from plain.internal.settings where scope = 'owner'
"""

_DEFINITIONS = """
    select format('create macro {}."{}"({}) as {} {}', schema_name, function_name,
        array_to_string(parameters, ', '), if(function_type = 'table_macro', 'table', ''), macro_definition)
    from duckdb_functions() where database_name = 'plain' and schema_name in ('main', 'internal')
    union all
    select sql from duckdb_views() where database_name = 'plain' and schema_name in ('main', 'internal')
"""


def redacted(store: Store) -> Store:
    """The same store under pseudonyms. The plain one is closed."""
    [(secret,)] = store.rows("select secret from internal.meta")
    store.db.close()
    db = duckdb.connect(config=OFFLINE)
    db.execute(f"attach {_quoted(str(store.path))} as plain (read_only)")
    _define_pseudonyms(db, secret)
    _define_label(db)
    _mirror_tables(db)
    _mirror_views(db)
    return replace(store, db=db)


def without_people(store: Store, text: str) -> str:
    """Text from outside a redacted store, with the names of its people replaced as they are inside."""
    return _replace_names(store.db, _people(store.db), text)


def _is_raw(table: str) -> bool:
    """What the sources said before merging. Only a load reads it, so a redacted store goes without."""
    return table == "notes" or table.endswith("_records")


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _define_pseudonyms(db: duckdb.DuckDBPyConnection, secret: str) -> None:
    db.execute(f"""
        create macro _hash(name, digits) as left(sha256({_quoted(secret)} || name), digits);
        create macro _person(name) as case when name = 'root' then name else 'person-' || _hash(name, 8) end;
        create macro _job_name(name) as 'job-' || _hash(name, 12);
        create macro _is_number(id) as regexp_full_match(id, '[0-9][-0-9_+.,:%\\[\\]]*');
    """)


def _define_label(db: duckdb.DuckDBPyConnection) -> None:
    """Teams and rules keep their names, except for a person's name inside one, as in "def-alice"."""
    people = _people(db)
    renamed = {label: _replace_names(db, people, label) for label in _labels(db)}
    pairs = ", ".join(f"{_quoted(old)}: {_quoted(new)}" for old, new in renamed.items() if new != old)
    lookup = f"coalesce(map {{{pairs}}}[label], label)" if pairs else "label"
    db.execute(f"""
        create macro _label(label) as {lookup};
        create macro _job_id(id) as case
            when _is_number(id) then id
            when contains(id, '/')
                then _label(split_part(id, '/', 1)) || '/' || _job_name(substr(id, strpos(id, '/') + 1))
            else _job_name(id) end;
    """)


def _people(db: duckdb.DuckDBPyConnection) -> set[str]:
    return {name for (name,) in db.execute(_PEOPLE).fetchall() if name and not name.isdigit()}


def _replace_names(db: duckdb.DuckDBPyConnection, people: set[str], text: str) -> str:
    words = list(re.finditer(r"[^\W_]+", text))
    phrases = {
        text[first.start() : last.end()] for at, first in enumerate(words) for last in words[at : at + 9]
    }
    found = sorted(people & phrases, key=len, reverse=True)
    if not found:
        return text
    pseudonyms = dict(db.execute("select name, _person(name) from unnest(?) t(name)", [found]).fetchall())
    whole_names = rf"(?<![^\W_])(?:{'|'.join(map(re.escape, found))})(?![^\W_])"
    return re.sub(whole_names, lambda name: pseudonyms[name[0]], text)


def _labels(db: duckdb.DuckDBPyConnection) -> list[str]:
    """Every value that `_label` will be given."""
    queries = ["select split_part(job_id, '/', 1) from plain.internal.jobs where contains(job_id, '/')"]
    for table, columns in _columns(db).items():
        for column, kind in columns.items():
            if kind.startswith("VARCHAR") and "_label" in shown_as(table, column):
                value = f'unnest("{column}")' if kind.endswith("[]") else f'"{column}"'
                queries.append(f'select distinct {value} from plain.internal."{table}"')
    return [label for (label,) in db.execute(" union ".join(queries)).fetchall() if label]


def shown_as(table: str, column: str) -> str:
    """The SQL that shows a text column, with {} for the column; empty if it is not known to be safe."""
    return SHOWN_AS.get(f"{table}.{column}") or SHOWN_AS.get(column, "")


def _columns(db: duckdb.DuckDBPyConnection) -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {}
    for table, column, kind in db.execute("""
        select table_name, column_name, data_type
        from duckdb_columns() semi join duckdb_tables() using (database_name, table_oid)
        where database_name = 'plain' and schema_name = 'internal' order by table_name, column_index
    """).fetchall():
        if not _is_raw(table):
            tables.setdefault(table, {})[column] = kind
    return tables


def _mirror_tables(db: duckdb.DuckDBPyConnection) -> None:
    db.execute("create schema internal")
    for table, columns in _columns(db).items():
        shown = []
        for column, kind in columns.items():
            template = (shown_as(table, column) or f"null::{kind}") if "VARCHAR" in kind else "{}"
            shown.append(template.format(f'"{column}"') + f' as "{column}"')
        db.execute(
            f'create view internal."{table}" as select {", ".join(shown)} from plain.internal."{table}"'
        )


def _mirror_views(db: duckdb.DuckDBPyConnection) -> None:
    """The file's views and macros, defined again so that they read the mirrored tables."""
    waiting = [statement for (statement,) in db.execute(_DEFINITIONS).fetchall()]
    while waiting:
        failed = []
        for statement in waiting:
            try:
                db.execute(statement)
            except (duckdb.CatalogException, duckdb.BinderException):
                failed.append(statement)  # it needs one that comes later
        if len(failed) == len(waiting):
            return  # an analyst's own, on tables that cannot be redacted
        waiting = failed
