"""waitlens status"""

from waitlens.cli.options import DEFAULT_DB, Db, Json, OnlyCluster, Redact


def command(
    as_json: Json = False, redact: Redact = False, cluster: OnlyCluster = None, db: Db = DEFAULT_DB
) -> None:
    """Show what the store covers, what is missing, and the command that would fetch it."""
    from waitlens.explain.documents import fields, plain
    from waitlens.explain.language import _
    from waitlens.explain.vocabulary import COVERAGE
    from waitlens.pipeline.opening import open_clusters
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.status import report
    from waitlens.report.terminal import console, print_json
    from waitlens.review.status import Covered, status
    from waitlens.store.redacted import redact_all

    stores = open_clusters(db, cluster)
    with stores[0].db:
        if redact:
            redact_all(stores[0].db, stores)
        found = [status(store) for store in stores]
    if as_json:
        clusters = plain(
            found,
            lambda part: (
                fields(part) | ({"about": _(COVERAGE[part.what])} if isinstance(part, Covered) else {})
            ),
        )
        print_json({"schema_version": 1, "store": None if redact else str(db), "clusters": clusters})
        return
    for place, each in enumerate(found):
        console().line(min(place, 1))
        print_report(report(each))
