"""A store in which people and jobs have pseudonyms.

Names are replaced before any analysis reads them, so no sentence, chart or embedded datum can hold one.
The connection is switched to a database in memory, whose tables are views that hash the file's names as they
are read. The hash is keyed by the store's secret, so trying likely names against a shared report gives nothing.
"""

import re
from dataclasses import replace

from duckdb import DuckDBPyConnection

from waitlens.model.settings import Settings
from waitlens.store import schema
from waitlens.store.open import Store, quoted

# How text is shown, with the columns that are shown so: "table.column", or a column of any table.
_SHOWN_AS = {
    "{}": "cluster state gpu_model held_gpu_model cause gate_cause reason_cause kind node node_names nodes "
    "flavor flavors held_flavors parts segment evidence otherwise assumes zone family format provides "
    "assembled_by what picture fingerprint rack resource per scope nodes.name machines.name "
    "limit_kind limit_resource limit_per",
    "_person({})": "owner owner_uid actor ended_by",
    "list_transform({}, lambda item: _person(item))": "owners",
    "_job_name({})": "jobs.name attempts.name",
    "_job_id({})": "job_id alias array_id preempted_by other_job",
    "list_transform({}, lambda item: _job_id(item))": "depends_on blockers",
    "case when _is_number(job_id) then {0} else _job_name({0}) end": "job_key uid",
    "_label({})": "tenant project job_type queue qos rule reservation cohort slot name",
    "list_transform({}, lambda item: _label(item))": "tenants queues other_queues requires tolerates "
    "features taints",
    "case when scope = 'unmodelled' then _label({0}) else {0} end": "key",
    "case when key in ('parent', 'preempts') then _label({0}) else {0} end": "value",
    "case when regexp_full_match({0}, '[A-Za-z]+') then {0} end": "jobs.reason attempts.reason",
    "'source-' || source_id": "path",
    "'withheld'": "rejected.reason",
    "null::text": "detail outages.reason sha256 secret",
}
_BY_COLUMN = {column: shown for shown, columns in _SHOWN_AS.items() for column in columns.split()}

_PEOPLE = """
    select owner from store.internal.attempts union select ended_by from store.internal.attempts
    union select actor from store.internal.events union select actor from store.internal.outages
    union select unnest(owners) from store.internal.limits
    union select unnest(owners) from store.internal.reservations
    union select split_part(name, '/', -1) from store.internal.settings where scope = 'owner'"""
_MOST_WORDS_IN_A_NAME = 9


def redacted(store: Store) -> Store:
    """Switches the store's connection to pseudonyms, for every cluster on it."""
    db = store.db
    [(secret,)] = store.rows("select secret from internal.meta")
    db.execute("use memory; create schema internal")
    tables = mirrored_tables(db)
    _define_pseudonyms(db, secret, _labels(db, tables))
    for table, columns in tables.items():
        shown = ", ".join(f'{_sql(table, column, kind)} as "{column}"' for column, kind in columns.items())
        # The order of limits matters, and a view has no rowid of its own.
        ordered = ", rowid" if table == "limits" else ""
        db.execute(f'create view internal."{table}" as select {shown}{ordered} from store.internal."{table}"')
    schema.define_views(db)
    return store


def redacted_settings(store: Store, settings: Settings) -> Settings:
    """With the names of a redacted store's people replaced, in notes and in the names of queues."""
    people = _people(store.db)

    def hide(text: str) -> str:
        return _replace_names(store.db, people, text)

    check = replace(
        settings.check,
        queues={hide(name): seconds for name, seconds in settings.check.queues.items()},
        job_types={hide(name): seconds for name, seconds in settings.check.job_types.items()},
    )
    changes = (
        replace(change, what=hide(change.what), why=change.why and hide(change.why))
        for change in settings.changes
    )
    return replace(settings, check=check, changes=tuple(changes))


def mirrored_tables(db: DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """Each table's columns and their types. What the sources said before merging is left out."""
    tables: dict[str, dict[str, str]] = {}
    for table, column, kind in db.execute("""
        select table_name, column_name, data_type
        from duckdb_columns() semi join duckdb_tables() using (database_name, table_oid)
        where database_name = 'store' and schema_name = 'internal'
            and table_name <> 'notes' and not ends_with(table_name, '_records')
        order by table_name, column_index""").fetchall():
        tables.setdefault(table, {})[column] = kind
    return tables


def shown_as(table: str, column: str) -> str | None:
    """The SQL that shows a text column, with {} for the column. None if nobody has said that it is safe."""
    return _BY_COLUMN.get(f"{table}.{column}") or _BY_COLUMN.get(column)


def _sql(table: str, column: str, kind: str) -> str:
    template = (shown_as(table, column) or f"null::{kind}") if "VARCHAR" in kind else "{}"
    return template.format(f'"{column}"')


def _define_pseudonyms(db: DuckDBPyConnection, secret: str, labels: list[str]) -> None:
    """Teams and rules keep their names, except for a person's name inside one, as in "def-alice"."""
    db.execute(f"""
        create macro _hash(name, digits) as left(sha256({quoted(secret)} || name), digits);
        create macro _person(name) as case
            when name = 'root' then name
            else if(starts_with(name, 'uid '), 'uid ', 'person-') || _hash(name, 8) end;
        create macro _job_name(name) as 'job-' || _hash(name, 12);
        create macro _is_number(id) as regexp_full_match(id, '[0-9][-0-9_+.,:%\\[\\]]*')""")
    people = _people(db)
    renamed = {label: _replace_names(db, people, label) for label in labels}
    pairs = ", ".join(f"{quoted(old)}: {quoted(new)}" for old, new in renamed.items() if new != old)
    db.execute(f"""
        create macro _label(label) as {f"coalesce(map {{{pairs}}}[label], label)" if pairs else "label"};
        create macro _job_id(id) as case
            when _is_number(id) then id
            when contains(id, '/')
                then _label(split_part(id, '/', 1)) || '/' || _job_name(substr(id, strpos(id, '/') + 1))
            else _job_name(id) end""")


def _labels(db: DuckDBPyConnection, tables: dict[str, dict[str, str]]) -> list[str]:
    """Every value that `_label` will be given."""
    queries = ["select split_part(job_id, '/', 1) from store.internal.jobs where contains(job_id, '/')"]
    for table, columns in tables.items():
        for column, kind in columns.items():
            if "_label" in _sql(table, column, kind):
                value = f'unnest("{column}")' if kind.endswith("[]") else f'"{column}"'
                queries.append(f'select distinct {value} from store.internal."{table}"')
    return [label for (label,) in db.execute(" union ".join(queries)).fetchall() if label]


def _people(db: DuckDBPyConnection) -> set[str]:
    """A mere number is left out, since inside a label it is seldom a person."""
    return {name for (name,) in db.execute(_PEOPLE).fetchall() if name and not name.isdigit()}


def _replace_names(db: DuckDBPyConnection, people: set[str], text: str) -> str:
    words = list(re.finditer(r"[^\W_]+", text))
    phrases = {
        text[first.start() : last.end()]
        for at, first in enumerate(words)
        for last in words[at : at + _MOST_WORDS_IN_A_NAME]
    }
    found = sorted(people & phrases, key=len, reverse=True)
    if not found:
        return text
    pseudonyms = dict(db.execute("select name, _person(name) from unnest(?) t(name)", [found]).fetchall())
    whole_names = rf"(?<![^\W_])(?:{'|'.join(map(re.escape, found))})(?![^\W_])"
    return re.sub(whole_names, lambda name: pseudonyms[name[0]], text)
