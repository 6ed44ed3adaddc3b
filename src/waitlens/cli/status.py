"""waitlens status"""

from waitlens.cli.options import DEFAULT_DB, Db, Json, OnlyCluster


def command(as_json: Json = False, cluster: OnlyCluster = None, db: Db = DEFAULT_DB) -> None:
    """Show what the store covers, what is missing, and the command that would fetch it."""
    from waitlens.pipeline.gaps import status
    from waitlens.report.status import show_status
    from waitlens.report.terminal import print_json
    from waitlens.store.open import open_clusters

    stores = open_clusters(db, cluster)
    with stores[0].db:
        document = {"schema_version": 1, "store": str(db), "clusters": [status(store) for store in stores]}
    (print_json if as_json else show_status)(document)
