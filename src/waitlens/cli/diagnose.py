"""waitlens diagnose"""

from contextlib import nullcontext
from typing import Annotated

import typer

from waitlens.cli.options import (
    DEFAULT_DB,
    Cluster,
    Db,
    From,
    Html,
    Json,
    Markdown,
    Queue,
    Redact,
    SettingsFile,
    Tenant,
    To,
)
from waitlens.cli.output import save_pages
from waitlens.model.errors import UsageError

Job = Annotated[
    str | None,
    typer.Argument(metavar="JOB", help="An id such as 5254_4 or namespace/name, a name, or a key."),
]
Against = Annotated[
    str | None, typer.Option("--against", metavar="JOB", help="Compare with this job, not a normal one.")
]
WhatIf = Annotated[bool, typer.Option("--what-if", help="Replay its wait with one change at a time.")]
NoRefresh = Annotated[
    bool, typer.Option("--no-refresh", help="Answer from the store, and ask the cluster nothing.")
]


def command(
    context: typer.Context,
    job: Job = None,
    began: From = None,
    ended: To = None,
    tenant: Tenant = None,
    queue: Queue = None,
    against: Against = None,
    what_if: WhatIf = False,
    no_refresh: NoRefresh = False,
    html: Html = None,
    markdown: Markdown = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
    settings_file: SettingsFile = None,
) -> None:
    """Say why a job waited, who was in its way and what to do.

    With no JOB, say what went wrong in a period, in a queue or for a team.

    Example: waitlens diagnose 5229 --html job.html
    """
    if bool(job) == bool(began or ended or tenant or queue) or (not job and (against or what_if)):
        raise UsageError(
            "Name a JOB, or else choose jobs with --from, --to, --tenant or --queue. --against and "
            "--what-if need a JOB."
        )
    if not job:
        from waitlens.cli.periods import between, chosen, opened
        from waitlens.cli.postmortem import tell

        with opened(db, cluster, settings_file, redact) as whole:
            return tell(chosen(whole, between(whole, began, ended), tenant, queue), html, markdown, as_json)

    from waitlens.cli.refresh import store_for
    from waitlens.diagnosis.diagnose import diagnose
    from waitlens.diagnosis.lookup import find_job
    from waitlens.explain.diagnosis.beside import beside
    from waitlens.explain.language import _
    from waitlens.pipeline.settings_file import load_settings
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.diagnosis.outline import brief_report, full_report
    from waitlens.report.terminal import print_json, progress

    settings = load_settings(settings_file)
    store = context.with_resource(store_for(job, db, cluster, settings_file, not no_refresh))
    if not html:
        store.expect_small_queries()
    match, other = find_job(store, job), find_job(store, against) if against else None
    if redact:
        from waitlens.store.redacted import redacted

        store = redacted(store)
    diagnosis, replays = diagnose(store, match, settings, other), what_if or bool(html or markdown)
    with progress(_("Replaying its wait")) if replays else nullcontext():
        added = beside(diagnosis, what_ifs=replays)

    if html or markdown:
        save_pages(full_report(diagnosis, added), html, markdown, store)
    if as_json:
        from waitlens.explain.diagnosis.document import document

        print_json(document(diagnosis, added))
    else:
        print_report(brief_report(diagnosis, added))
