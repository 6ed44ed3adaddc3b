"""Blocks as one page that opens offline."""

import html
import re
from typing import Any

from waitlens.explain.amounts import number
from waitlens.explain.language import _
from waitlens.report.blocks import Plot, Report, Table, numeric
from waitlens.report.page import render_page

_MOST_POINTS = 1000


def page(report: Report) -> str:
    figures = {f"plot{at}": block.figure for at, block in enumerate(report.blocks) if isinstance(block, Plot)}
    return render_page(
        "blocks.html", figures, report=report, kind=lambda value: type(value).__name__, behind=_behind
    )


def _behind(plot: Plot) -> Table:
    """What a plot shows, for a keyboard, a screen reader or a spreadsheet."""
    if plot.table:
        return plot.table
    rows = [
        [_plain(trace.get("name", "")), *map(_plain, point)]
        for trace in plot.figure["data"]
        for point in _points(trace)
    ]
    layout = plot.figure.get("layout", {})
    across, up = (_plain(_axis_title(layout.get(axis, {}))) for axis in ("xaxis", "yaxis"))
    return Table(
        (_("Series"), across or _("Across"), up or _("Up"), *numeric(_("Value"))), rows[:_MOST_POINTS]
    )


def _points(trace: dict[str, Any]) -> list[tuple[object, object, object]]:
    across, up = trace.get("x", ()), trace.get("y", ())
    if "z" in trace:
        return [
            (x, y, z)
            for y, row in zip(up, trace["z"], strict=False)
            for x, z in zip(across, row, strict=False)
        ]
    return [(x, y, "") for x, y in zip(across, up, strict=False) if x is not None and y is not None]


def _axis_title(axis: dict[str, Any]) -> object:
    title = axis.get("title", "")
    return title.get("text", "") if isinstance(title, dict) else title


def _plain(value: object) -> str:
    """Without plotly's markup. The template escapes it again."""
    if isinstance(value, int | float):
        return number(value)
    return "" if value is None else html.unescape(re.sub(r"<[^>]*>", " ", str(value))).strip()
