"""Writes the public views as files for other tools."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import duckdb

from waitlens.model.cells import DISARMED, FORMULA_START
from waitlens.model.errors import WaitlensError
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
    "wait_causes": "(select submitted_at from jobs where jobs.job_key = exported.job_key)",
    "rule_hits": "(select submitted_at from jobs where jobs.job_key = exported.job_key)",
}


def export(
    stores: Sequence[Store], folder: Path, as_csv: bool, progress: Callable[[float, str], None]
) -> dict[str, int]:
    """Returns the rows written, by view. An earlier export of these clusters is replaced only at the end."""
    db, counts = stores[0].db, {}
    views = described_views(db)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".exporting-", dir=folder.absolute()) as name:
            staged = Path(name)
            for done, view in enumerate(views):
                progress(done / len(views), f"Writing {view.name}")
                if as_csv:
                    counts[view.name] = _write_csv(db, view, staged)
                else:
                    counts[view.name] = sum(_write_parquet(store, view.name, staged) for store in stores)
            for made in list(staged.glob("*.csv" if as_csv else "*/*")):
                _move(made, folder / made.relative_to(staged))
    except OSError as error:
        raise WaitlensError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
    except duckdb.IOException as error:
        raise WaitlensError(f"Cannot write to {folder}: {error}. Name another folder.") from None
    return counts


def _write_parquet(store: Store, view: str, staged: Path) -> int:
    # The folder's name holds the cluster, as Hive's layout has it, so the files do not.
    folder = staged / view / f"cluster={quote(store.cluster, safe='')}"
    folder.mkdir(parents=True)
    store.db.execute(f"set TimeZone = {quoted(zone_in_sql(store.zone))}")
    rows = f"from {view} exported where cluster = {quoted(store.cluster)}"
    if view not in _MONTH_OF:
        return _copy(
            store.db, f"select * exclude (cluster) {rows}", folder / "data_0.parquet", "format parquet"
        )
    query = f"select * exclude (cluster), strftime({_MONTH_OF[view]}, '%Y-%m') as month {rows}"
    return _copy(store.db, query, folder, "format parquet, partition_by (month)")


def _write_csv(db: duckdb.DuckDBPyConnection, view: Described, staged: Path) -> int:
    cells = ", ".join(f'{_cell(name, kind)} as "{name}"' for name, kind, _ in view.columns)
    return _copy(db, f"select {cells} from {view.name}", staged / f"{view.name}.csv", "format csv, header")


def _cell(name: str, kind: str) -> str:
    if kind.startswith("TIMESTAMP"):
        return rf"""regexp_replace(replace("{name}"::text, ' ', 'T'), '([+-]\d\d)$', '\1:00')"""
    if not kind.startswith("VARCHAR"):
        return f'"{name}"'
    text = f"""array_to_string("{name}", ',')""" if kind.endswith("[]") else f'"{name}"'
    return f"regexp_replace({text}, {quoted(FORMULA_START)}, {quoted(DISARMED)}, 'g')"


def _copy(db: duckdb.DuckDBPyConnection, query: str, path: Path, options: str) -> int:
    [(rows,)] = db.execute(f"copy ({query}) to {quoted(str(path))} ({options})").fetchall()
    return int(rows)


def _move(made: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    if made.is_dir() and target.is_dir():
        shutil.rmtree(target)
    made.replace(target)
