"""A store in which people and jobs have pseudonyms.

Names are replaced before any analysis reads them, so no sentence, chart or embedded datum can hold one.
The connection is switched to a database in memory, whose tables are views that hash the file's names as they
are read. The hash is keyed by the store's secret, so trying likely names against a shared report gives nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from duckdb import DuckDBPyConnection

from waitlens.model.settings import Settings
from waitlens.store import schema
from waitlens.store.open import Store, quoted
from waitlens.store.pseudonyms import Pseudonyms

# How text is shown, with the columns that are shown so: "table.column", or a column of any table. A column that
# is not listed is a label: it keeps its text, but for people's names in it.
_SHOWN_AS = {
    "{}": "state cause gate_cause gate_why why grown_by measure events.field "
    "reason_cause events.kind segment evidence otherwise assumes zone family format "
    "provides assembled_by what knowledge test fingerprint per scope zone_from dated_by read_in published.name",
    "_person({})": "owner owner_uid actor ended_by",
    "list_transform({}, lambda item: _person(item))": "owners",
    "if(per = 'owner', _person({0}), _label({0}))": "share_of",
    "_job_name({})": "jobs.name attempts.name uid",
    "_job_id({})": "job_id alias array_id preempted_by other_job",
    "list_transform({}, lambda item: _job_id(item))": "depends_on blockers member_ids",
    # Marks are made of users' labels, which often repeat a job's name.
    "_mark(_label({}))": "mark",
    "list_transform({}, lambda item: _mark(_label(item)))": "marks",
    "to_json(list_transform(_label({})::json[], lambda rule: "
    "json_merge_patch(rule, json_object('mark', _mark(rule->>'mark')))))::text": "attempts.placement",
    "if(_is_number(job_id) and not contains(split_part({0}, '@', -1), '/'), "
    "_label(cluster) || substr({0}, length(cluster) + 1), _job_name({0}))": "job_key",
    "case when scope = 'unmodelled' or starts_with({0}, 'flavor.') then _label({0}) else {0} end": "key",
    "case when regexp_full_match({0}, '[A-Za-z]+') then _label({0}) end": "jobs.reason attempts.reason",
    "'source-' || source_id": "path",
    "'withheld'": "rejected.reason",
    "null::text": "detail outages.reason sha256 secret origin",
}
_BY_COLUMN = {column: shown for shown, columns in _SHOWN_AS.items() for column in columns.split()}

_PEOPLE = """
    select owner from store.internal.attempts union select ended_by from store.internal.attempts
    union select actor from store.internal.events union select actor from store.internal.outages
    union select unnest(owners) from store.internal.limits
    union select unnest(owners) from store.internal.reservations
    union select split_part(name, '/', -1) from store.internal.settings where scope = 'owner'"""


def redacted(store: Store) -> Store:
    redact_all(store.db, [store])
    return store


def redact_all(db: DuckDBPyConnection, stores: Sequence[Store]) -> None:
    """Switches the connection to pseudonyms, for every cluster on it."""
    db.execute("use memory; create schema internal")
    tables, names = mirrored_tables(db), _pseudonyms(db)
    _define_macros(db, names, _labels(db, tables))
    for table, columns in tables.items():
        shown = ", ".join(f'{_sql(table, column, kind)} as "{column}"' for column, kind in columns.items())
        db.execute(f'create view internal."{table}" as select {shown} from store.internal."{table}"')
    schema.define_views(db)
    for store in stores:
        store.cluster = names.label(store.cluster)


def leave_the_file(db: DuckDBPyConnection) -> None:
    """For a query of the user's own, which could read the file's tables, or the secret in the macros."""
    for table in mirrored_tables(db):
        db.execute(f"""
            create table internal.copied as from internal."{table}"; drop view internal."{table}";
            alter table internal.copied rename to "{table}" """)
    for macro in ("_job_id", "_label", "_is_number", "_job_name", "_mark", "_person", "_hash"):
        db.execute(f"drop macro {macro}")
    db.execute("detach store")


def redacted_settings(store: Store, settings: Settings) -> Settings:
    """With the names of a redacted store's people replaced, in notes and in the names of queues."""
    hide = _pseudonyms(store.db).label
    check = replace(
        settings.check,
        queues={hide(name): seconds for name, seconds in settings.check.queues.items()},
        job_types={hide(name): seconds for name, seconds in settings.check.job_types.items()},
        owners={cause: hide(owner) for cause, owner in settings.check.owners.items()},
    )
    changes = (
        replace(change, what=hide(change.what), why=change.why and hide(change.why))
        for change in settings.changes
    )
    return replace(settings, check=check, changes=tuple(changes))


def mirrored_tables(db: DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """Each table's columns and their types. Of what the sources said before merging, only listed priorities."""
    tables: dict[str, dict[str, str]] = {}
    for table, column, kind in db.execute("""
        select table_name, column_name, data_type
        from duckdb_columns() semi join duckdb_tables() using (database_name, table_oid)
        where database_name = 'store' and schema_name = 'internal'
            and (table_name <> 'notes' and not ends_with(table_name, '_records') or table_name = 'attempt_records'
                and column_name in ('cluster', 'job_id', 'submitted_at', 'priority', 'priority_at'))
        order by table_name, column_index""").fetchall():
        tables.setdefault(table, {})[column] = kind
    return tables


def _pseudonyms(db: DuckDBPyConnection) -> Pseudonyms:
    [(secret,)] = db.execute("select secret from store.internal.meta").fetchall()
    return Pseudonyms(secret, (name for (name,) in db.execute(_PEOPLE).fetchall() if name))


def _sql(table: str, column: str, kind: str) -> str:
    as_label = "list_transform({}, lambda item: _label(item))" if kind.endswith("[]") else "_label({})"
    template = _BY_COLUMN.get(f"{table}.{column}") or _BY_COLUMN.get(column, as_label)
    return (template if "VARCHAR" in kind else "{}").format(f'"{column}"')


def _define_macros(db: DuckDBPyConnection, names: Pseudonyms, labels: list[str]) -> None:
    renamed = {label: names.label(label) for label in labels}
    pairs = ", ".join(f"{quoted(old)}: {quoted(new)}" for old, new in renamed.items() if new != old)
    db.execute(f"""
        create macro _hash(name, digits) as left(sha256({quoted(names.secret)} || name), digits);
        create macro _person(name) as case
            when name = 'root' then name
            else if(starts_with(name, 'uid '), 'uid ', 'person-') || _hash(name, 8) end;
        create macro _job_name(name) as 'job-' || _hash(name, 12);
        create macro _mark(mark) as 'mark-' || _hash(mark, 12);
        create macro _is_number(id) as regexp_full_match(id, '[0-9][-0-9_+.,:%\\[\\]]*');
        create macro _label(label) as {f"coalesce(map {{{pairs}}}[label], label)" if pairs else "label"};
        create macro _job_id(id) as case
            when _is_number(id) then id
            when contains(id, '/')
                then _label(split_part(id, '/', 1)) || '/' || _job_name(substr(id, strpos(id, '/') + 1))
            else _job_name(id) end""")


def _labels(db: DuckDBPyConnection, tables: dict[str, dict[str, str]]) -> list[str]:
    """Every value that `_label` will be given."""
    queries = []
    for table, columns in tables.items():
        for column, kind in columns.items():
            shown = _sql(table, column, kind)
            value = f'unnest("{column}")' if kind.endswith("[]") else f'"{column}"'
            values = f'select distinct {value} as label from store.internal."{table}"'
            if "_job_id(" in shown:
                queries.append(f"select split_part(label, '/', 1) from ({values}) where contains(label, '/')")
            elif "_label(" in shown and column != "job_key":
                queries.append(values)
    return [label for (label,) in db.execute(" union ".join(queries)).fetchall() if label]
