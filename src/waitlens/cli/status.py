"""waitlens status"""

from waitlens.cli.options import DEFAULT_DB, Db, Json, OnlyCluster, Redact


def command(
    as_json: Json = False, redact: Redact = False, cluster: OnlyCluster = None, db: Db = DEFAULT_DB
) -> None:
    """Show what the store covers, what is missing, and the command that would fetch it."""
    from waitlens.pipeline.gaps import status
    from waitlens.pipeline.opening import open_clusters
    from waitlens.report.status import show_status
    from waitlens.report.terminal import print_json
    from waitlens.store.redacted import redact_all

    stores = open_clusters(db, cluster)
    with stores[0].db:
        if redact:
            redact_all(stores[0].db, stores)
        document = {
            "schema_version": 1,
            "store": None if redact else str(db),
            "clusters": [status(store) for store in stores],
        }
    (print_json if as_json else show_status)(document)
