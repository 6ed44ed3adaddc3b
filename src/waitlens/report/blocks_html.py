"""Blocks as one page that opens offline."""

from pathlib import Path

from waitlens.report.blocks import Plot, Report
from waitlens.report.page import write_page


def write_html(path: Path, report: Report) -> None:
    figures = {f"plot{at}": block.figure for at, block in enumerate(report.blocks) if isinstance(block, Plot)}
    write_page(path, "review.html", figures, report=report, kind=lambda value: type(value).__name__)
