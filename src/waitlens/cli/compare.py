"""waitlens compare"""

from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Redact, SettingsFile
from waitlens.cli.output import save_pages

Before = Annotated[str, typer.Option("--before", metavar="A..B", help="From A up to B, or a quarter.")]
After = Annotated[str, typer.Option("--after", metavar="C..D", help="From C up to D, or a quarter.")]


def command(
    before: Before,
    after: After,
    html: Html = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
    settings_file: SettingsFile = None,
) -> None:
    """Judge a change: did waits improve, and whom did it hurt?

    Example: waitlens compare --before 2026-10-01..2026-10-15 --after 2026-10-15..2026-10-29
    """
    from waitlens.cli.periods import opened, typed_period
    from waitlens.explain.review.document import document
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.review.compare import report
    from waitlens.report.terminal import print_json
    from waitlens.review.compare import compare
    from waitlens.review.workload import every_job

    with opened(db, cluster, settings_file, redact) as whole:
        old, new = (whole.during(typed_period(whole, text)) for text in (before, after))
        for side in (old, new):
            side.require_jobs()
        found, store = compare(every_job(whole), old, new), whole.store
    if html:
        save_pages(report(found, store.cluster), html, None, store)
    if as_json:
        print_json(document(found, cluster=store.cluster, zone=str(store.zone)))
    else:
        print_report(report(found, store.cluster))
