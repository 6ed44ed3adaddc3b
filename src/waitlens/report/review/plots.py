"""The review's charts."""

from collections.abc import Iterator

from waitlens.report import palette
from waitlens.report.blocks import Plot
from waitlens.report.page import Figure, plot_text
from waitlens.report.review.words import Data, name

_MOST_NUMBERED_MARKS = 12
_TIME_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_DASHES = ("solid", "dot", "dash")

# Title, kind of axis, and the label of each series.
_CHARTS = (
    ("Wait, by time of submission", "time", {"p90_wait": "p90", "median_wait": "median"}),
    ("Jobs submitted", "bars", {"arrivals": "jobs"}),
    ("Backlog: jobs queued", "count", {"backlog": "jobs"}),
    (
        "{unit}s in use and queued for",
        "count",
        {"busy": "in use", "backlog_gpus": "queued for", "capacity": "installed"},
    ),
    ("Utilisation", "share", {"utilisation": "in use"}),
    ("Free {unit}s", "count", {"free": "free", "allocatable": "allocatable"}),
    ("Fragmentation rate", "share", {"fragmentation": "of the free"}),
    ("Preemptions", "bars", {"preemptions": "attempts"}),
    ("Backfill share", "share", {"backfill_share": "of starts"}),
    (
        "Mean start-up and release delay",
        "time",
        {"preparation": "preparation", "startup": "to first step", "release": "release"},
    ),
)


def over_time(review: Data) -> Iterator[Plot]:
    """A chart whose measures are unknown, or zero throughout, is left out."""
    trends = review["over_time"]
    times = [at[:19] for at in trends["at"]]
    shown = _steps_shown(review)
    for title, kind, labels in _CHARTS:
        series = {
            label: trends["series"][key][:shown] for key, label in labels.items() if trends["series"][key]
        }
        if any(value for values in series.values() for value in values):
            figure = _chart(times[:shown], series, kind)
            figure["layout"] |= _marks(review)
            against = ", and those allocatable" if "allocatable" in series else ""
            yield Plot(title.format(unit=review["unit"]) + against, figure, half=True)


def _steps_shown(review: Data) -> int:
    """An export of some months' submissions may end with as many months of a few stragglers."""
    times, coverage = review["over_time"]["at"], review["coverage"]
    last = max((coverage["all_jobs"] or coverage)["to"], coverage["last_submission"])
    return sum(at <= last for at in times)


def _chart(times: list[str], series: dict[str, list[float | None]], kind: str) -> Figure:
    axis: Data = {"rangemode": "tozero"}
    if kind == "share":
        axis |= {"tickformat": ".0%", "range": [0, max(1.03, _highest(series))]}
    if kind == "time":
        unit, size = next(unit for unit in _TIME_UNITS if _highest(series) >= 3 * unit[1] or unit[1] == 1)
        series = {
            label: [value and round(value / size, 2) for value in values] for label, values in series.items()
        }
        axis["title"] = {"text": unit}
    traces = [
        {"x": times, "y": values, "name": label}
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


def _highest(series: dict[str, list[float | None]]) -> float:
    return max(value or 0 for values in series.values() for value in values)


def _line(dash: str, gaps: bool) -> Data:
    """Between two gaps, a value without a marker would be invisible."""
    mode = "lines+markers" if gaps else "lines"
    return {"type": "scatter", "mode": mode, "line": {"width": 2, "dash": dash}, "marker": {"size": 4}}


def _marks(review: Data) -> Data:
    """A line for each change, with its number in the list of changes."""
    began = review["over_time"]["at"][0][:19]
    changes = [
        (number, change["at"][:19], change)
        for number, change in enumerate(review["changes"], 1)
        if change["at"][:19] >= began
    ]
    if len(changes) > _MOST_NUMBERED_MARKS:
        changes = [entry for entry in changes if entry[2]["comparison"]]
    line = {"color": palette.MUTED, "width": 1, "dash": "dash"}
    return {
        "shapes": [
            {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1, "line": line}
            for _, at, _ in changes
        ],
        "annotations": [
            {"x": at, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False, "borderpad": 0}
            | {"text": str(number), "hovertext": plot_text(change["what"][:120])}
            for number, at, change in changes
        ],
    }


def by_cause(causes: list[Data], measure: str, title: str) -> Plot:
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "x": [row[measure]],
            "y": [_cause_label(row)],
            "marker": palette.cause_marker(row["cause"]),
            "hovertemplate": "%{y}: %{x:,.1f}<extra></extra>",
        }
        for row in causes
    ]
    layout = {
        "height": 60 + 26 * len(causes),
        "barmode": "overlay",
        "showlegend": False,
        "yaxis": {"autorange": "reversed", "ticksuffix": " "},
        "margin": {"t": 8, "b": 28, "r": 24},
    }
    return Plot(title, {"data": traces, "layout": layout}, half=True)


def _cause_label(row: Data) -> str:
    return f"unknown ({row['segment']})" if row["cause"] == "unknown" else name(row["cause"])
