"""Blocks as one page that opens offline."""

from waitlens.report.blocks import Plot, Report
from waitlens.report.page import render_page


def page(report: Report) -> str:
    figures = {f"plot{at}": block.figure for at, block in enumerate(report.blocks) if isinstance(block, Plot)}
    return render_page("review.html", figures, report=report, kind=lambda value: type(value).__name__)
