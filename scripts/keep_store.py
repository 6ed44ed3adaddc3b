"""Keeps a store of today's format in fixtures/stores, for later versions to prove that they open it.

Run it before a release that has a new format. The stores of released formats never change.
"""

import gzip
import os
import tempfile
from pathlib import Path

import duckdb

from waitlens import api
from waitlens.store.schema import FORMAT_VERSION

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    os.chdir(ROOT)  # the store records its sources' paths as they are given
    kept = Path(f"fixtures/stores/format-{FORMAT_VERSION}.duckdb.gz")
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "kept.duckdb")
        api.ingest("fixtures/slurm-planted/logs", db=db, tz="UTC", as_of="2026-12-25T05:41:30")
        db.chmod(0o600)
        with duckdb.connect(db) as store:  # where this checkout lies is nobody's business
            store.execute("update internal.sources set origin = null")
            store.execute(
                f"attach '{folder}/clean.duckdb' (storage_version 'v1.0.0'); copy from database kept to clean"
            )
        db = db.with_stem("clean")
        kept.write_bytes(gzip.compress(db.read_bytes(), mtime=0))
    print(kept)
