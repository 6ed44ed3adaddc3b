"""Opens a store of any format for reading."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from waitlens.store import schema
from waitlens.store.open import NoStoreError, Store, clusters_of, connect, only


def open_store(path: Path, cluster: str | None = None) -> Store:
    """The named cluster, or the only one."""
    return only(open_clusters(path, cluster))


def open_clusters(path: Path, cluster: str | None = None) -> list[Store]:
    """The named cluster, or all of them, on one connection."""
    db = open_file(path)
    try:
        if stores := clusters_of(db, path, cluster):
            return stores
        raise NoStoreError(
            f"{path} holds no sources. Load some with `waitlens ingest PATH...` or `waitlens collect`."
        )
    except BaseException:
        db.close()
        raise


def open_file(path: Path) -> duckdb.DuckDBPyConnection:
    db = connect(path)
    if schema.version_of(db, path) == schema.FORMAT_VERSION:
        return db
    from waitlens.pipeline.rebuild import upgrade

    db.close()
    if os.access(path.resolve().parent, os.W_OK) and os.geteuid() in (0, path.stat().st_uid):
        upgrade(path)
        return connect(path)
    # Somebody else's store stays as it is. The copy lives on for as long as it is open.
    with TemporaryDirectory() as folder:
        upgrade(copy := shutil.copyfile(path, Path(folder, path.name)))
        return connect(copy)
