"""waitlens check"""

import time
from pathlib import Path
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Json, Redact, SettingsFile

FOUND_SOMETHING = 3

Prometheus = Annotated[
    Path | None, typer.Option("--prometheus", metavar="FILE", help="Write a textfile for the node exporter.")
]


def command(
    prometheus: Prometheus = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
    settings_file: SettingsFile = None,
) -> None:
    """List pending jobs that are past the thresholds in waitlens.toml.

    It exits with 3 if there are any, or if it cannot tell: the store is too old, or other users' jobs are hidden.

    Example: waitlens check --prometheus waitlens.prom
    """
    from waitlens.explain.documents import plain
    from waitlens.files.writing import write_text
    from waitlens.pipeline.opening import open_store
    from waitlens.pipeline.settings_file import load_settings
    from waitlens.report import check as report
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.terminal import print_json, warn
    from waitlens.review.check import check
    from waitlens.store.redacted import redacted, redacted_settings

    settings, store = load_settings(settings_file), open_store(db, cluster)
    with store.db:
        if redact:
            store = redacted(store)
            settings = redacted_settings(store, settings)
        found = check(store, settings.check, now=int(time.time()))
    if prometheus:
        # The node exporter must read it, and it names no job or person.
        write_text(prometheus, report.prometheus(found), made_from=None)
    if as_json:
        print_json({"schema_version": 1, **plain(found)})
    else:
        print_report(report.report(found))
    for warning in report.warnings(found):
        warn(warning)
    if found.overdue or found.stale or found.jobs_hidden:
        raise typer.Exit(FOUND_SOMETHING)
