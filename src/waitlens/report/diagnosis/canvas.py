"""A grid of lanes for plotly: one column for each job, and one time scale for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from waitlens.report import palette
from waitlens.report.diagnosis.words import Data, shortened
from waitlens.report.page import Figure, plot_text

_UNITS = ((3 * 86_400, 86_400, "d"), (3 * 3_600, 3_600, "h"), (300, 60, "m"), (0, 1, "s"))
_GUTTER = 0.025
_HEADING_HEIGHT, _GAP = 28, 6
_LEFT, _RIGHT, _TOP, _BOTTOM = 190, 84, 24, 44
_THINNEST = 1 / 400  # of the time axis, so that a short stretch stays visible


class Box(NamedTuple):
    """A rectangle of a lane: seconds across, rows down."""

    began: float
    ended: float
    middle: float
    height: float
    hover: str
    label: str = ""


def hover(title: str, *lines: object) -> str:
    """The one place where users' text enters a hover."""
    rest = [plot_text(shortened(str(line), 100)) for line in lines if line]
    return "<br>".join([f"<b>{plot_text(shortened(title, 100))}</b>", *rest])


@dataclass
class Lane:
    """One job's part of a lane."""

    canvas: "Canvas"
    column: Data
    axes: dict[str, str]
    y_axis: dict[str, Any]

    def rows(self, labels: Sequence[str], total: int) -> None:
        ticks = [plot_text(shortened(label, 28 if self.axes["xaxis"] == "x" else 12)) for label in labels]
        self.y_axis.update(range=[total - 0.5, -0.5], tickvals=list(range(len(labels))), ticktext=ticks)

    def boxes(self, boxes: Sequence[Box], marker: Data, **look: Any) -> None:
        if not boxes:
            return
        scale, thinnest = self.canvas.scaled, self.canvas.span * _THINNEST
        self.trace(
            type="bar",
            orientation="h",
            base=[scale(box.began) for box in boxes],
            x=[scale(max(box.ended - box.began, thinnest)) for box in boxes],
            y=[round(box.middle, 3) for box in boxes],
            width=[round(box.height, 3) for box in boxes],
            hovertext=[box.hover for box in boxes],
            text=[plot_text(box.label) for box in boxes],
            textposition="inside",
            textangle=0,
            insidetextanchor="middle",
            textfont={"color": palette.ink_on(marker["color"]), "size": 11, "weight": 600},
            marker=marker,
            **look,
        )

    def points(
        self, times: Sequence[float], values: Sequence[float], hovers: Sequence[str], **look: Any
    ) -> None:
        if times:
            self.trace(
                type="scatter", x=list(map(self.canvas.scaled, times)), y=values, hovertext=hovers, **look
            )

    def say(self, remark: str) -> None:
        place = {
            "xref": f"{self.axes['xaxis']} domain",
            "yref": f"{self.axes['yaxis']} domain",
            "x": 0.5,
            "y": 0.5,
        }
        self.canvas.annotate(remark, **place, font={"color": palette.MUTED, "size": 11})

    def trace(self, **trace: Any) -> None:
        self.canvas.traces.append({"hoverinfo": "text", **trace, **self.axes})


class Canvas:
    def __init__(self, columns: list[Data], axis_title: str) -> None:
        self.columns = columns
        self.span = columns[0]["to"] - columns[0]["from"]
        self.traces: list[Data] = []
        self._unit, self._suffix = next(
            (unit, suffix) for least, unit, suffix in _UNITS if self.span >= least
        )
        self._axis_title = axis_title
        self._annotations: list[Data] = []
        self._shapes: list[Data] = []
        self._y_axes: list[tuple[Data, int, int]] = []  # with their top and bottom, in pixels
        self._headings: list[tuple[str, str, int]] = []
        self._height = 0

    def scaled(self, seconds: float) -> float:
        return round(seconds / self._unit, 4)

    def heading(self, title: str, key: str = "") -> None:
        self._headings.append((title, key, self._height + _GAP))
        self._height += _HEADING_HEIGHT

    def lane(self, height: int) -> list[Lane]:
        lanes = []
        for index, column in enumerate(self.columns):
            x_name, y_name = _axis("x", index), _axis("y", len(self._y_axes))
            y_axis: Data = {"anchor": x_name, "side": "right" if index else "left", "fixedrange": True}
            y_axis |= {
                "showgrid": False,
                "automargin": False,
                "tickfont": {"size": 11},
                "ticklabelstandoff": 4,
            }
            self._y_axes.append((y_axis, self._height, self._height + height))
            lanes.append(Lane(self, column, {"xaxis": x_name, "yaxis": y_name}, y_axis))
            lanes[-1].trace(type="scatter", x=[None], y=[None])  # plotly drops an axis that has no trace
        self._height += height + _GAP
        return lanes

    def annotate(self, text: str, **place: Any) -> None:
        self._annotations.append({"text": text, "showarrow": False, **place})

    def across(self, index: int, began: float, ended: float, **look: Any) -> None:
        """A band or a line through every lane of one column."""
        x = {"xref": _axis("x", index), "x0": self.scaled(began), "x1": self.scaled(ended)}
        self._shapes.append(
            {"type": "rect" if ended > began else "line", "yref": "paper", "y0": 0, "y1": 1, **x, **look}
        )

    def figure(self, titles: Sequence[str]) -> Figure:
        layout: Data = {
            "height": self._height + _TOP + _BOTTOM,
            "margin": {"l": _LEFT, "r": _RIGHT, "t": _TOP, "b": _BOTTOM},
            "barmode": "overlay",
            "showlegend": False,
            "hovermode": "closest",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "uniformtext": {"mode": "hide", "minsize": 8},
            "annotations": self._annotations,
            "shapes": self._shapes,
        }
        for index, (axis, top, bottom) in enumerate(self._y_axes):
            layout[_axis("yaxis", index)] = axis | {"domain": [self._up(bottom), self._up(top)]}
        for index, (domain, title) in enumerate(zip(self._domains(), titles, strict=True)):
            layout[_axis("xaxis", index)] = self._x_axis(self.columns[index], domain, index)
            self._caption(title, domain[0], 0, yanchor="bottom", font={"size": 13})
        for title, key, top in self._headings:
            rule = {"type": "line", "xref": "paper", "yref": "paper", "x0": -1, "x1": 2}
            if title:
                self._shapes.append(
                    rule
                    | {"y0": self._up(top), "y1": self._up(top), "line": {"color": "#c9d0da", "width": 1}}
                )
                self._caption(
                    f"<b>{title.upper()}</b>",
                    0,
                    top + 3,
                    xshift=-_LEFT,
                    font={"size": 11, "color": palette.MUTED},
                )
            self._caption(key, 0, top + 3, xshift=28, font={"size": 11, "color": palette.MUTED})
        return {"data": self.traces, "layout": layout}

    def _caption(self, text: str, x: float, top: int, yanchor: str = "top", **look: Any) -> None:
        if text:
            self.annotate(
                text,
                xref="paper",
                yref="paper",
                x=x,
                y=self._up(top),
                xanchor="left",
                yanchor=yanchor,
                **look,
            )

    def _up(self, pixels_down: int) -> float:
        return round(1 - pixels_down / self._height, 5)

    def _domains(self) -> list[tuple[float, float]]:
        """Widths in proportion to the spans, so that a minute is as long in each column."""
        spans = [column["to"] - column["from"] for column in self.columns]
        first = (1 - _GUTTER * (len(spans) - 1)) * spans[0] / sum(spans)
        return [(0, first), (first + _GUTTER, 1)][: len(spans)]

    def _x_axis(self, column: Data, domain: tuple[float, float], index: int) -> Data:
        return {
            "domain": domain,
            "range": [self.scaled(column["from"]), self.scaled(column["to"])],
            "anchor": "free",
            "position": 0,
            "ticksuffix": self._suffix,
            "nticks": round(3 + 7 * (domain[1] - domain[0])),
            "ticks": "outside",
            "tickcolor": palette.GRID,
            "showgrid": False,
            "showline": True,
            "automargin": False,
            "title": {
                "text": "" if index else self._axis_title,
                "font": {"size": 11, "color": palette.MUTED},
                "standoff": 4,
            },
        }


def _axis(name: str, index: int) -> str:
    return f"{name}{index + 1}" if index else name
