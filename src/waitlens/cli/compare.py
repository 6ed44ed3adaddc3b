"""waitlens compare"""

from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Redact, SettingsFile
from waitlens.cli.output import save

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
    from waitlens.cli.periods import typed_period
    from waitlens.cli.settings_file import load_settings
    from waitlens.pipeline.opening import open_store
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.compare import report
    from waitlens.report.terminal import print_json
    from waitlens.review.compare import compare
    from waitlens.review.scope import whole_store
    from waitlens.store.redacted import redacted

    settings, store = load_settings(settings_file), open_store(db, cluster)
    with store.db:
        scope = whole_store(redacted(store) if redact else store, settings)
        sides = [scope.during(typed_period(scope, text)) for text in (before, after)]
        for side in sides:
            side.require_jobs()
        about = {"schema_version": 1, "cluster": store.cluster, "zone": str(store.zone), "unit": scope.unit}
        comparison = about | compare(*sides)
    if as_json:
        print_json(comparison)
    else:
        print_report(report(comparison))
    if html:
        from waitlens.report.blocks_html import page

        save(html, page(report(comparison)), store)
