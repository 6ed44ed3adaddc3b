"""waitlens diagnose"""

from contextlib import nullcontext
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Redact, SettingsFile
from waitlens.cli.output import save

Job = Annotated[
    str, typer.Argument(metavar="JOB", help="An id such as 5254_4 or namespace/name, or a job key.")
]
Against = Annotated[
    str | None, typer.Option("--against", metavar="JOB", help="Compare with this job, not a normal one.")
]
WhatIf = Annotated[bool, typer.Option("--what-if", help="Replay its wait with one change at a time.")]


def command(
    job: Job,
    against: Against = None,
    what_if: WhatIf = False,
    html: Html = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
    settings_file: SettingsFile = None,
) -> None:
    """Say why a job waited, who was in its way and what to do.

    Example: waitlens diagnose 5229 --html job.html
    """
    from waitlens.cli.settings_file import load_settings
    from waitlens.diagnosis.diagnose import diagnose
    from waitlens.diagnosis.lookup import find_job
    from waitlens.pipeline.opening import open_clusters
    from waitlens.report.diagnosis.terminal import show
    from waitlens.report.terminal import print_json, progress
    from waitlens.store.open import NoStoreError, only
    from waitlens.store.redacted import redacted

    settings = load_settings(settings_file)
    try:
        stores = open_clusters(db, cluster)
    except NoStoreError:
        from waitlens.cli.collect import collect_for_job

        if not collect_for_job(db, job, cluster, settings_file):
            raise
        stores = open_clusters(db, cluster)
    keyed = [store for store in stores if "@" in job and job.startswith(f"{store.cluster}/")]
    store = only(keyed or stores)
    if not html:  # the queries are small, and sharing them out or packing their rows costs more than it gains
        store.db.execute("set threads = 1; set disabled_optimizers = 'compressed_materialization'")
    match, other = find_job(store, job), find_job(store, against) if against else None
    if redact:
        store = redacted(store)
    drawn = html is not None
    with progress("Replaying its wait") if what_if or drawn else nullcontext():
        diagnosis = diagnose(store, match, settings, against=other, what_if=what_if or drawn, lanes=drawn)

    if as_json:
        print_json({key: value for key, value in diagnosis.items() if key != "lanes"})
    else:
        show(diagnosis)
    if html:
        from waitlens.report.diagnosis.page import page

        save(html, page(diagnosis), store)
