"""waitlens export"""

from pathlib import Path
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Db, Json, OnlyCluster, Redact


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An earlier export in it is replaced.")],
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Write one CSV file per view, in which no cell is a formula.")
    ] = False,
    redact: Redact = False,
    as_json: Json = False,
    cluster: OnlyCluster = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Write the views as Parquet, partitioned by cluster and month."""
    from waitlens.pipeline.opening import open_clusters
    from waitlens.report.rows import show_rows
    from waitlens.report.terminal import note, print_json, progress
    from waitlens.store.export import export
    from waitlens.store.open import closing_at_once
    from waitlens.store.query import show_only
    from waitlens.store.redacted import redact_all

    stores = open_clusters(db, cluster)
    if redact:
        redact_all(stores[0].db, stores)
    show_only(stores[0].db, stores, cluster is not None)
    with closing_at_once(stores[0].db), progress("Exporting") as advance:
        counts = export(stores, folder, as_csv, redact, advance)
    if as_json:
        print_json({"schema_version": 1, "folder": str(folder), "rows": counts})
    else:
        show_rows(("view", "rows"), counts.items())
        note(f"Written to {folder}.")
