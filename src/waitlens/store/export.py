"""Writes the public views as files for other tools."""

from collections.abc import Callable, Sequence
from datetime import datetime
from glob import escape
from pathlib import Path
from urllib.parse import quote

import duckdb

from waitlens.files.owned import OwnedFolder
from waitlens.model.cells import DISARMED, FORMULA_START, disarmed
from waitlens.model.errors import WaitlensError
from waitlens.model.wording import listing
from waitlens.store.comments import Described, described_views
from waitlens.store.open import Store, quoted
from waitlens.store.query import zone_in_sql

# The time that gives a row its month. A job's totals go with the job; other views are small, and not cut.
_MONTH_OF = {
    "jobs": "submitted_at",
    "attempts": "submitted_at",
    "stretches": "began_at",
    "events": "happened_at",
    "node_states": "began_at",
    "cause_costs": "submitted_at",
    "queue_hours": "hour",
    "model_hours": "hour",
    "quota_hours": "hour",
    "wait_causes": "(select submitted_at from jobs where jobs.job_key = exported.job_key)",
    "rule_hits": "(select submitted_at from jobs where jobs.job_key = exported.job_key)",
}


def export(
    stores: Sequence[Store], path: Path, as_csv: bool, redacted: bool, progress: Callable[[float, str], None]
) -> dict[str, int]:
    """Returns the rows written, by view. An earlier export of these clusters is replaced only at the end."""
    db, counts = stores[0].db, {}
    views, folder = described_views(db), OwnedFolder(path, "export")
    ours = [store.cluster for store in stores]
    others = [name for name in folder.about.get("clusters", ()) if name not in ours]
    kind = f"{'redacted' if redacted else 'unredacted'} {'CSV' if as_csv else 'Parquet'}"
    _check_is_of_one_kind(folder, views, others, kind)
    with folder.staging() as staged:
        for done, view in enumerate(views):
            progress(done / len(views), f"Writing {view.name}")
            if as_csv:
                counts[view.name] = _write_csv(db, view, staged, path, others)
            else:
                counts[view.name] = sum(_write_parquet(store, view.name, staged) for store in stores)
        kept = set(map(_partition, others))
        outdated = [name for name in folder.files if kept.isdisjoint(Path(name).parts)]
        folder.publish(staged, outdated, stores[0].path, clusters=[*others, *ours], kind=kind)
    return counts


def _check_is_of_one_kind(folder: OwnedFolder, views: list[Described], others: list[str], kind: str) -> None:
    """What stays in the folder must not hold names beside redacted data, or mix into the new tables."""
    if others and folder.about["kind"] != kind:
        raise WaitlensError(
            f"{folder.path} holds {listing(others)} as {folder.about['kind']}, and this export is {kind}. "
            "Nothing was written. Export every cluster in the same way, or name another folder."
        )
    for view in views:
        for path in (
            *folder.path.glob(f"{view.name}/cluster=*/**/*.parquet"),
            folder.path / f"{view.name}.csv",
        ):
            if str(path.relative_to(folder.path)) not in folder.files and _looks_exported(path, view):
                raise folder.in_the_way(path, "it is of an export that waitlens has no record of")


def _looks_exported(path: Path, view: Described) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        titles = ",".join(name for name, *_ in view.columns[:3])
        return file.read(100).startswith((b"PAR1", titles.encode()))


def _partition(cluster: str) -> str:
    return f"cluster={quote(cluster, safe='')}"


def _write_parquet(store: Store, view: str, staged: Path) -> int:
    # The folder's name holds the cluster, as Hive's layout has it, so the files do not.
    folder = staged / view / _partition(store.cluster)
    folder.mkdir(parents=True)
    store.db.execute(f"set TimeZone = {quoted(zone_in_sql(store.zone))}")
    rows = f"from {view} exported where cluster = {quoted(store.cluster)}"
    whole = f"select * exclude (cluster) {rows}"
    if view not in _MONTH_OF:
        return _copy(store.db, whole, folder / "data_0.parquet", "format parquet")
    query = f"select * exclude (cluster), strftime({_MONTH_OF[view]}, '%Y-%m') as month {rows}"
    if written := _copy(store.db, query, folder, "format parquet, partition_by (month)"):
        return written
    # No month has a file, and a reader would find no columns.
    (folder := folder / f"month={datetime.fromtimestamp(store.as_of, store.zone):%Y-%m}").mkdir()
    return _copy(store.db, f"{whole} limit 0", folder / "data_0.parquet", "format parquet")


def _write_csv(
    db: duckdb.DuckDBPyConnection, view: Described, staged: Path, folder: Path, others: list[str]
) -> int:
    """The rows of the `others`, clusters of an earlier export, are carried over."""
    cells = ", ".join(f'{_cell(name, kind)} as "{name}"' for name, kind, _ in view.columns)
    query, earlier = f"select {cells} from {view.name}", folder / f"{view.name}.csv"
    if others and earlier.exists():
        query += f""" union all by name
            from read_csv({quoted(escape(str(earlier)))}, header = true, all_varchar = true, delim = ',',
                allow_quoted_nulls = false)
            where cluster in ({", ".join(quoted(disarmed(name)) for name in others)})"""
    return _copy(db, query, staged / earlier.name, "format csv, header")


def _cell(name: str, kind: str) -> str:
    if kind.startswith("TIMESTAMP"):
        return rf"""regexp_replace(replace("{name}"::text, ' ', 'T'), '([+-]\d\d)$', '\1:00')"""
    if not kind.startswith("VARCHAR"):
        return f'"{name}"'
    text = f"""array_to_string("{name}", ',')""" if kind.endswith("[]") else f'"{name}"'
    return f"regexp_replace({text}, {quoted(FORMULA_START)}, {quoted(DISARMED)}, 'g')"


def _copy(db: duckdb.DuckDBPyConnection, query: str, path: Path, options: str) -> int:
    try:
        [(rows,)] = db.execute(f"copy ({query}) to {quoted(str(path))} ({options})").fetchall()
    except duckdb.IOException as error:
        raise OSError(0, str(error)) from None
    return int(rows)
