"""The review's charts."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from waitlens.explain.causes import cause_label
from waitlens.explain.figures import unit_name
from waitlens.explain.language import N_, _
from waitlens.explain.review.rules import what_changed
from waitlens.report import palette
from waitlens.report.blocks import Plot
from waitlens.report.page import Figure, plot_text, time_unit
from waitlens.review.design import HourLoad
from waitlens.review.review import Review
from waitlens.review.trends import Trends

Mark = tuple[datetime, str, str]  # a time, its label, and what hovering over it says

_MOST_NUMBERED_MARKS = 12
_DASHES = ("solid", "dot", "dash")
_WEEKDAYS = (N_("Mon"), N_("Tue"), N_("Wed"), N_("Thu"), N_("Fri"), N_("Sat"), N_("Sun"))

# Title, kind of axis, and the label of each series.
_CHARTS = (
    (N_("Wait, by time of submission"), "time", {"p90_wait": "p90", "median_wait": N_("median")}),
    (N_("Jobs submitted"), "bars", {"arrivals": N_("jobs")}),
    (N_("Backlog: jobs queued"), "count", {"backlog": N_("jobs")}),
    (
        N_("{unit}s in use and queued for"),
        "count",
        {"busy": N_("in use"), "backlog_gpus": N_("queued for"), "capacity": N_("installed")},
    ),
    (N_("Utilisation"), "share", {"utilisation": N_("in use")}),
    (N_("Free {unit}s"), "count", {"free": N_("free"), "allocatable": N_("allocatable")}),
    (N_("Fragmentation rate"), "share", {"fragmentation": N_("of the free")}),
    (N_("Preemptions"), "bars", {"preemptions": N_("attempts")}),
    (N_("Backfill share"), "share", {"backfill_share": N_("of starts")}),
    (
        N_("Mean start-up and release delay"),
        "time",
        {"preparation": N_("preparation"), "startup": N_("to first step"), "release": N_("release")},
    ),
)


def over_time(review: Review) -> Iterator[Plot]:
    """An export of some months' submissions may end with as many months of a few stragglers, which are left out."""
    coverage = review.coverage
    last = max((coverage.all_jobs or coverage).ended, coverage.last_submission)
    numbered = [each for each in enumerate(review.changes, 1) if each[1].at >= review.over_time.at[0]]
    shown = [each for each in numbered if each[1].comparison or len(numbered) <= _MOST_NUMBERED_MARKS]
    return charts(
        review.over_time,
        review.unit,
        [(change.at, str(place), what_changed(change)) for place, change in shown],
        last,
    )


def charts(
    trends: Trends, unit: str, marks: Sequence[Mark], last: datetime, most: int | None = None
) -> Iterator[Plot]:
    """A chart whose measures are unknown, or zero throughout, is left out."""
    times = [local(at) for at in trends.at if at <= last]
    for title, kind, labels in _CHARTS[:most]:
        series = {
            _(label): values[: len(times)] for key, label in labels.items() if (values := trends.series[key])
        }
        if any(value for values in series.values() for value in values):
            figure = _chart(times, series, kind)
            figure["layout"] |= marked(marks)
            yield Plot(_(title).format(unit=unit_name(unit)), figure, half=True)


def local(at: datetime) -> str:
    """plotly knows no zones."""
    return f"{at:%Y-%m-%dT%H:%M:%S}"


def marked(marks: Sequence[Mark]) -> dict[str, Any]:
    line = {"color": palette.MUTED, "width": 1, "dash": "dash"}
    above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False, "borderpad": 0}
    return {
        "shapes": [
            {
                "type": "line",
                "x0": local(at),
                "x1": local(at),
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "line": line,
            }
            for at, *_rest in marks
        ],
        "annotations": [
            above | {"x": local(at), "text": label, "hovertext": plot_text(about[:120])}
            for at, label, about in marks
        ],
    }


def _chart(times: list[str], series: dict[str, list[float | None]], kind: str) -> Figure:
    axis: dict[str, Any] = {"rangemode": "tozero"}
    highest, hover = max(value or 0 for values in series.values() for value in values), "%{y}"
    if kind == "share":
        axis |= {"tickformat": ".0%", "range": [0, max(1.03, highest)]}
    if kind == "time":
        unit, size = time_unit(highest)
        series = {
            label: [value and round(value / size, 2) for value in values] for label, values in series.items()
        }
        axis["title"], hover = {"text": unit}, f"{hover} {unit}"
    traces = [
        {"x": times, "y": values, "name": label, "hovertemplate": hover}
        | ({"type": "bar"} if kind == "bars" else _line(dash, gaps=None in values))
        for (label, values), dash in zip(series.items(), _DASHES, strict=False)
    ]
    layout = {
        "height": 215,
        "yaxis": axis,
        "xaxis": {"type": "date", "range": [times[0], times[-1]] if times[1:] and kind != "bars" else None},
        "hovermode": "x unified",
        "showlegend": len(traces) > 1,
        "legend": {"y": 1.14},
        "margin": {"t": 46 if len(traces) > 1 else 20, "r": 24},
    }
    return {"data": traces, "layout": layout}


def _line(dash: str, gaps: bool) -> dict[str, Any]:
    """Between two gaps, a value without a marker would be invisible."""
    mode = "lines+markers" if gaps else "lines"
    return {"type": "scatter", "mode": mode, "line": {"width": 2, "dash": dash}, "marker": {"size": 4}}


def by_cause(hours: dict[str, float], title: str) -> Plot:
    bars = {"type": "bar", "orientation": "h", "hovertemplate": "%{y}: %{x:,.1f}<extra></extra>"}
    traces = [
        bars | {"x": [value], "y": [cause_label(cause)], "marker": palette.cause_marker(cause)}
        for cause, value in hours.items()
    ]
    layout = {
        "height": 78 + 26 * len(hours),
        "barmode": "overlay",
        "showlegend": False,
        "yaxis": {"autorange": "reversed", "ticksuffix": " "},
        "margin": {"t": 26, "b": 28, "r": 24},
    }
    return Plot(title, {"data": traces, "layout": layout}, half=True)


def by_hour(hours: list[HourLoad]) -> Iterator[Plot]:
    for title, measure, shown in (
        (_("Jobs queued, by weekday and hour"), "backlog", ",.1f"),
        (_("Utilisation, by weekday and hour"), "utilisation", ".0%"),
    ):
        known = {
            (each.weekday, each.hour): value
            for each in hours
            if (value := getattr(each, measure)) is not None
        }
        if any(known.values()):
            values = [[known.get((day, hour)) for hour in range(24)] for day in range(1, 8)]
            trace = {
                "type": "heatmap",
                "x": [*range(24)],
                "y": [*map(_, _WEEKDAYS)],
                "z": values,
                "zhoverformat": shown,
            }
            look = {
                "colorscale": [[0, "#ffffff"], [1, palette.ACCENT]],
                "colorbar": {"thickness": 8, "tickformat": shown},
                "name": "",
            }
            layout = {
                "height": 215,
                "yaxis": {"autorange": "reversed"},
                "xaxis": {"title": {"text": _("hour")}},
                "margin": {"t": 26},
            }
            yield Plot(title, {"data": [trace | look], "layout": layout}, half=True)
