"""waitlens tune"""

from typing import Annotated, Literal

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Redact
from waitlens.cli.output import save_pages

Goal = Annotated[
    Literal["mean", "p90", "p99"], typer.Option("--goal", metavar="mean|p90|p99", help="The wait to shorten.")
]


def command(
    goal: Goal = "mean",
    html: Html = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
) -> None:
    """Search the scheduler's settings for those that shorten waits most.

    Example: waitlens tune --goal p90
    """
    from waitlens.explain.language import _
    from waitlens.explain.replay.tuning import STAGES, document
    from waitlens.pipeline.opening import open_store
    from waitlens.replay.tuning import tune
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.terminal import print_json, progress
    from waitlens.report.tuning import report
    from waitlens.store.redacted import redacted

    store = open_store(db, cluster)
    if redact:
        store = redacted(store)
    with progress(_(STAGES["baseline"])) as advance:
        tuned = tune(store, goal, lambda share, stage: advance(share, _(STAGES[stage])))
    if html:
        save_pages(report(tuned, store.cluster), html, None, store)
    if as_json:
        print_json(document(tuned))
    else:
        print_report(report(tuned, store.cluster))
