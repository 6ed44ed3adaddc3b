"""The charts of a replay."""

from collections.abc import Sequence
from typing import Any

from waitlens.explain.amounts import duration
from waitlens.explain.language import _
from waitlens.explain.replay.summary import group_label
from waitlens.replay.results import GroupChange, Match, Side
from waitlens.report import palette
from waitlens.report.blocks import Plot
from waitlens.report.page import plot_text, time_unit

_COLOURS = {"better": palette.ACCENT, "worse": palette.ALERT}
_NEUTRAL = "#a9b0ba"


def runs_plot(runs: Sequence[tuple[str, Side, str]]) -> Plot:
    """Each run is a name, its figures and its verdict."""
    names, sides, verdicts = zip(*runs, strict=True)
    unit, size = time_unit(max(side.wait.p90 for side in sides))
    bars = _bars(_("mean, with its range over the draws"), names, [side.wait.mean for side in sides], size)
    bars["marker"] = {"color": [_COLOURS.get(verdict, _NEUTRAL) for verdict in verdicts]}
    bars["error_x"] = {
        "array": [(side.mean_range[1] - side.wait.mean) / size for side in sides],
        "arrayminus": [(side.wait.mean - side.mean_range[0]) / size for side in sides],
        "color": palette.INK,
    }
    look = {"size": 10, "color": "#fff", "line": {"color": palette.INK, "width": 1.5}}
    marks = [
        _bars(name, names, waits, size)
        | {"type": "scatter", "mode": "markers", "marker": {"symbol": symbol, **look}}
        for name, waits, symbol in (
            (_("median"), [side.wait.median for side in sides], "circle"),
            (_("p90"), [side.wait.p90 for side in sides], "diamond"),
        )
    ]
    return Plot(_("Waits"), {"data": [bars, *marks], "layout": _layout(36 * len(runs), unit)})


def groups_plot(rows: Sequence[GroupChange]) -> Plot:
    before, after = [row.baseline.p90 for row in rows], [row.scenario.p90 for row in rows]
    names, (unit, size) = [group_label(row.group) for row in rows], time_unit(max(*before, *after))
    bars = [
        _bars(_("baseline"), names, before, size) | {"marker": {"color": _NEUTRAL}},
        _bars(_("scenario"), names, after, size) | {"marker": {"color": palette.SERIES[6]}},
    ]
    return Plot(_("p90 wait"), {"data": bars, "layout": _layout(30 * len(rows), unit)})


def history_plot(rows: Sequence[tuple[str, Match]]) -> Plot:
    """Each row is a time, and the jobs submitted from then on."""
    real, ours = (
        [match.recorded_mean for _time, match in rows],
        [match.baseline_mean for _time, match in rows],
    )
    unit, size = time_unit(max(*real, *ours))
    lines = [
        {
            "type": "scatter",
            "name": name,
            "x": [time for time, _match in rows],
            "y": [wait / size for wait in waits],
            "line": {"color": colour},
            "hovertext": list(map(duration, waits)),
            "hoverinfo": "text+x",
        }
        for name, waits, colour in ((_("recorded"), real, palette.INK), (_("baseline"), ours, palette.ACCENT))
    ]
    layout = {"height": 260, "yaxis": {"title": {"text": unit}, "rangemode": "tozero"}}
    return Plot(_("Mean wait by time of submission"), {"data": lines, "layout": layout})


def _bars(name: str, labels: Sequence[str], waits: Sequence[float], size: int) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "y": list(map(plot_text, labels)),
        "x": [wait / size for wait in waits],
        "hovertext": list(map(duration, waits)),
        "hoverinfo": "text",
    }


def _layout(height: int, unit: str) -> dict[str, Any]:
    return {
        "height": 110 + height,
        "xaxis": {"title": {"text": unit}, "rangemode": "tozero"},
        "yaxis": {"autorange": "reversed", "type": "category", "ticksuffix": " "},
    }
