"""waitlens sql"""

from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db


def command(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of row objects.")] = False,
    cluster: Cluster = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Query the store's views, read-only."""
    from waitlens.report.terminal import print_json
    from waitlens.store.open import open_clusters
    from waitlens.store.query import ask

    store = open_clusters(db, cluster)[0]
    with store.db:
        answer = ask(store.db, query)
        if as_json:
            print_json([dict(zip(answer.columns, row, strict=True)) for row in answer.rows])
        else:
            print(*answer.columns, sep="\t")
            for row in answer.rows:
                print(*row, sep="\t")
