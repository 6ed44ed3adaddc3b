"""waitlens forget"""

from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Db, Json, OnlyCluster

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE",
        help="A file, folder or archive that was loaded, or a source's SHA-256. It need not exist.",
    ),
]


def command(names: Sources, as_json: Json = False, cluster: OnlyCluster = None, db: Db = DEFAULT_DB) -> None:
    """Take loaded files out of the store, as if they had never been loaded.

    Example: waitlens forget exports/sacct-monday.txt
    """
    from waitlens.model.wording import count, listing
    from waitlens.pipeline.forget import forget
    from waitlens.report.terminal import console, print_json, progress

    with progress("Rebuilding"):
        done = forget(db, names, cluster)
    if as_json:
        print_json({"schema_version": 1, "store": str(db), "clusters": [each._asdict() for each in done]})
        return
    for each in done:
        console().print(f"Forgot {listing(each.files)}. {each.cluster} has {count(each.jobs, 'job')} left.")
