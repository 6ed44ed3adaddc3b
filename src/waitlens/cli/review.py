"""waitlens review"""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Markdown, Redact, SettingsFile
from waitlens.cli.output import save
from waitlens.model.errors import UsageError

if TYPE_CHECKING:
    from waitlens.review.scope import Scope

Quarter = Annotated[
    str | None, typer.Option("--quarter", metavar="2026Q4", help="A quarter in the cluster's zone.")
]
From = Annotated[str | None, typer.Option("--from", metavar="TIME", help="Jobs submitted from this time.")]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Jobs submitted before this time.")]
NoReplay = Annotated[bool, typer.Option("--no-replay", help="Leave out the replays, which take the longest.")]


def command(
    quarter: Quarter = None,
    began: From = None,
    ended: To = None,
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
    from waitlens.cli.periods import between
    from waitlens.cli.settings_file import load_settings
    from waitlens.model import period
    from waitlens.pipeline.opening import open_store
    from waitlens.report import blocks_html, blocks_markdown
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.review import outline
    from waitlens.report.terminal import note, print_json
    from waitlens.review.scope import whole_store
    from waitlens.store.redacted import redacted, redacted_settings

    if quarter and (began or ended):
        raise UsageError("Give either --quarter, or --from and --to.")
    settings, store = load_settings(settings_file), open_store(db, cluster)
    with store.db:
        if redact:
            store = redacted(store)
            settings = redacted_settings(store, settings)
        scope = whole_store(store, settings)
        chosen = period.quarter(quarter, store.zone) if quarter else between(scope, began, ended)
        document = reviewed(scope.during(chosen), replays=not no_replay, lanes=bool(html))
    if html:
        save(html, blocks_html.page(outline.full(document)), store)
    if markdown:
        save(markdown, blocks_markdown.markdown(outline.full(document)), store)
    for wait in document["worst_waits"]:
        wait.pop("swimlanes", None)
    if as_json:
        print_json(document)
    else:
        print_report(outline.summary(document))
        if not (html or markdown):
            note("This is a summary. --html FILE or --markdown FILE writes the whole review.")


def reviewed(scope: "Scope", *, replays: bool = True, lanes: bool) -> dict[str, Any]:
    from waitlens.diagnosis import commands
    from waitlens.report.review.worst import told
    from waitlens.report.terminal import progress
    from waitlens.review.review import review

    how_to_get = partial(commands.how_to_get, scope.store, since=scope.seen.began)
    with progress("Reviewing") as advance:
        document = review(scope, how_to_get, replays=replays, progress=advance)
    return document | {"worst_waits": [told(wait, lanes=lanes) for wait in document["worst_waits"]]}
