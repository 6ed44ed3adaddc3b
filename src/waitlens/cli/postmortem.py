"""waitlens diagnose, with no job."""

from pathlib import Path

from waitlens.cli.output import save_pages
from waitlens.explain.review.document import document
from waitlens.findings.scope import Scope
from waitlens.report.blocks_terminal import print_report
from waitlens.report.review.postmortem import report
from waitlens.report.terminal import print_json
from waitlens.review.postmortem import post_mortem


def tell(scope: Scope, html: Path | None, markdown: Path | None, as_json: bool) -> None:
    found = post_mortem(scope)
    save_pages(report(found, in_full=True), html, markdown, scope.store)
    if as_json:
        print_json(document(found))
    else:
        print_report(report(found, in_full=False))
