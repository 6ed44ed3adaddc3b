"""waitlens review"""

from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from waitlens.findings.scope import Scope
    from waitlens.review.review import Review

Quarter = Annotated[
    str | None, typer.Option("--quarter", metavar="2026Q4", help="A quarter in the cluster's zone.")
]
NoReplay = Annotated[bool, typer.Option("--no-replay", help="Leave out the replays, which take the longest.")]


def command(
    quarter: Quarter = None,
    began: From = None,
    ended: To = None,
    tenant: Tenant = None,
    queue: Queue = None,
    html: Html = None,
    markdown: Markdown = None,
    as_json: Json = False,
    no_replay: NoReplay = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
    settings_file: SettingsFile = None,
) -> None:
    """Review a period's queue: waits, causes, findings and actions. By default, of the whole store.

    Example: waitlens review --quarter 2026Q4 --html review.html
    """
    from waitlens.cli.periods import between, chosen, opened
    from waitlens.explain.language import _
    from waitlens.explain.review.document import document
    from waitlens.model import period
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.review import outline
    from waitlens.report.terminal import note, print_json

    if quarter and (began or ended):
        raise UsageError("Give either --quarter, or --from and --to.")
    with opened(db, cluster, settings_file, redact) as whole:
        when = period.quarter(quarter, whole.store.zone) if quarter else between(whole, began, ended)
        found = reviewed(chosen(whole, when, tenant, queue), replays=not no_replay)
        if html or markdown:
            save_pages(outline.full(found, lanes=bool(html)), html, markdown, whole.store)
        if as_json:
            print_json(document(found))
        else:
            print_report(outline.summary(found))
    if not (html or markdown or as_json):
        note(_("This is a summary. --html FILE or --markdown FILE writes the whole review."))


def reviewed(scope: "Scope", *, replays: bool = True) -> "Review":
    from waitlens.explain.language import _
    from waitlens.explain.review.actions import replaying
    from waitlens.report.terminal import progress
    from waitlens.review.review import review

    with progress(_("Reviewing")) as advance:
        return review(
            scope, replays=replays, progress=lambda share, change: advance(share, replaying(change))
        )
