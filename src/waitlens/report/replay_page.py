"""A replay as a page."""

from waitlens.model.wording import duration
from waitlens.report import palette
from waitlens.report import replay_words as words
from waitlens.report.page import Figure, plot_text, render_page
from waitlens.report.replay_words import Data

_MOST_PLOTTED = 8  # groups of one dimension
_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))
_COLOURS = {"better": palette.ACCENT, "worse": palette.ALERT}
_NEUTRAL = "#a9b0ba"


def page(report: Data, cluster: str) -> str:
    runs = [{"name": "baseline", "verdict": None, **report["baseline"]}, *report["scenarios"]]
    figures = {"runs": _runs(runs)}
    if len(runs) == 2 and (groups := _groups(runs[1]["groups"])):
        figures["groups"] = groups
    return render_page(
        "replay.html", figures, report=report, runs=runs, cluster=cluster, words=words, drawn=figures
    )


def _unit(longest: float) -> tuple[str, int]:
    return next(((name, size) for name, size in _UNITS if longest >= 3 * size), _UNITS[-1])


def _layout(rows: int, row_height: int, title: str) -> Data:
    return {
        "height": 110 + row_height * rows,
        "xaxis": {"title": {"text": title}, "rangemode": "tozero"},
        "yaxis": {"autorange": "reversed", "type": "category", "ticksuffix": " "},
    }


def _runs(runs: list[Data]) -> Figure:
    unit, size = _unit(max(run["wait"]["p90"] for run in runs))
    names = [plot_text(run["name"]) for run in runs]
    means = [run["wait"]["mean"] for run in runs]
    bars = {
        "type": "bar",
        "orientation": "h",
        "name": "mean, with its range over the draws",
        "y": names,
        "x": [mean / size for mean in means],
        "marker": {"color": [_COLOURS.get(run["verdict"], _NEUTRAL) for run in runs]},
        "error_x": {
            "array": [(run["mean_range"][1] - run["wait"]["mean"]) / size for run in runs],
            "arrayminus": [(run["wait"]["mean"] - run["mean_range"][0]) / size for run in runs],
            "color": palette.INK,
        },
        "hovertext": [f"mean {duration(mean)}" for mean in means],
        "hoverinfo": "text",
    }
    marks = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": figure,
            "y": names,
            "x": [run["wait"][figure] / size for run in runs],
            "marker": {
                "symbol": symbol,
                "size": 10,
                "color": "#fff",
                "line": {"color": palette.INK, "width": 1.5},
            },
            "hovertext": [f"{figure} {duration(run['wait'][figure])}" for run in runs],
            "hoverinfo": "text",
        }
        for figure, symbol in (("median", "circle"), ("p90", "diamond"))
    ]
    return {"data": [bars, *marks], "layout": _layout(len(runs), 36, f"wait, {unit}")}


def _groups(groups: Data) -> Figure | None:
    rows = [
        (dimension, row)
        for dimension, named in groups.items()
        if len(named) > 1
        for row in named[:_MOST_PLOTTED]
    ]
    if not rows:
        return None
    unit, size = _unit(max(row[side]["p90"] for _, row in rows for side in ("baseline", "scenario")))
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": side,
            "y": [plot_text(f"{dimension} {row['name']}") for dimension, row in rows],
            "x": [row[side]["p90"] / size for _, row in rows],
            "marker": {"color": colour},
            "hovertext": [f"{side} p90 {duration(row[side]['p90'])}" for _, row in rows],
            "hoverinfo": "text",
        }
        for side, colour in (("baseline", _NEUTRAL), ("scenario", palette.SERIES[6]))
    ]
    return {"data": bars, "layout": _layout(len(rows), 30, f"p90 wait, {unit}")}
