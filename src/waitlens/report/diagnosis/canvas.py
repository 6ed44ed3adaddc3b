"""A grid of lanes for plotly: one column for each job, in clock time, and one time scale for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from textwrap import wrap
from typing import Any, NamedTuple

from rich.cells import cell_len, set_cell_size

from waitlens.diagnosis.lanes import Column
from waitlens.report import palette
from waitlens.report.page import Figure, plot_text

Look = dict[str, Any]  # in plotly's terms

_GUTTER = 0.025
_HEADING_HEIGHT, _GAP = 28, 6
_LEFT, _RIGHT, _TOP, _BOTTOM = 190, 84, 24, 44
_NARROWEST = 760  # pixels; on a smaller screen the figure scrolls by itself
_THINNEST = 1 / 400  # of the time axis, so that a short stretch stays visible


class Box(NamedTuple):
    """A rectangle of a lane: time across, rows down."""

    began: float
    ended: float
    middle: float
    height: float
    hover: str
    label: str = ""


def shortened(text: str, most: int) -> str:
    return text if cell_len(text) <= most else f"{set_cell_size(text, most - 3).rstrip()}..."


def hover(title: str, *lines: object) -> str:
    """The one place where users' text enters a hover."""
    rest = [
        plot_text(part)
        for line in lines
        if line
        for part in wrap(
            str(line), 80 * len(str(line)) // (cell_len(str(line)) or 1), max_lines=4, placeholder=" ..."
        )
    ]
    return "<br>".join([f"<b>{plot_text(shortened(title, 100))}</b>", *rest])


def on_axis(column: Column, at: float) -> str:
    """At the offset that the zone had at the column's origin, so that a change of clocks makes no jump."""
    offset = datetime.fromtimestamp(column.view.origin, column.life.store.zone).utcoffset() or timedelta()
    moment = datetime.fromtimestamp(at, timezone(offset)).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds").removesuffix(".000")


@dataclass
class Lane:
    """One job's part of a lane."""

    canvas: "Canvas"
    column: Column
    axes: dict[str, str]
    y_axis: Look

    def rows(self, labels: Sequence[str], total: int) -> None:
        ticks = [plot_text(shortened(label, 28 if self.axes["xaxis"] == "x" else 12)) for label in labels]
        self.y_axis.update(range=[total - 0.5, -0.5], tickvals=list(range(len(labels))), ticktext=ticks)

    def boxes(self, boxes: Sequence[Box], marker: Look, **look: Any) -> None:
        if not boxes:
            return
        self.trace(
            type="bar",
            orientation="h",
            base=[on_axis(self.column, box.began) for box in boxes],
            x=[round(1000 * max(box.ended - box.began, self.canvas.span * _THINNEST)) for box in boxes],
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
                type="scatter",
                x=[on_axis(self.column, at) for at in times],
                y=values,
                hovertext=hovers,
                **look,
            )

    def say(self, remark: str) -> None:
        place = {
            "xref": f"{self.axes['xaxis']} domain",
            "yref": f"{self.axes['yaxis']} domain",
            "x": 0.5,
            "y": 0.5,
        }
        self.canvas.annotate(remark, **place, font={"color": palette.MUTED, "size": 11})

    def flag(self, at: int, text: str, **line: Any) -> None:
        """A line through the whole column, named above this lane."""
        self.canvas.across(self.column, at, at, line={"color": palette.MUTED, "width": 1} | line)
        place = {
            "xref": self.axes["xaxis"],
            "yref": f"{self.axes['yaxis']} domain",
            "y": 1,
            "yanchor": "bottom",
        }
        self.canvas.annotate(text, x=on_axis(self.column, at), xanchor="left", font={"size": 10}, **place)

    def trace(self, **trace: Any) -> None:
        self.canvas.traces.append({"hoverinfo": "text", **trace, **self.axes})


class Canvas:
    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.span = columns[0].view.ended - columns[0].view.began
        self.traces: list[Look] = []
        self._annotations: list[Look] = []
        self._shapes: list[Look] = []
        self._y_axes: list[tuple[Look, int, int]] = []  # with their top and bottom, in pixels
        self._headings: list[tuple[str, str, int]] = []
        self._height = 0

    def heading(self, title: str, key: str = "") -> None:
        self._headings.append((title, key, self._height + _GAP))
        self._height += _HEADING_HEIGHT

    def lane(self, height: int) -> list[Lane]:
        lanes = []
        for index, column in enumerate(self.columns):
            x_name, y_name = _axis("x", index), _axis("y", len(self._y_axes))
            y_axis: Look = {"anchor": x_name, "side": "right" if index else "left", "fixedrange": True}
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

    def across(self, column: Column, began: float, ended: float, **look: Any) -> None:
        """A band or a line through every lane of one column."""
        name = _axis("x", int(column is not self.columns[0]))
        x = {"xref": name, "x0": on_axis(column, began), "x1": on_axis(column, ended)}
        self._shapes.append(
            {"type": "rect" if ended > began else "line", "yref": "paper", "y0": 0, "y1": 1, **x, **look}
        )

    def figure(self, titles: Sequence[str]) -> Figure:
        layout: Look = {
            "height": self._height + _TOP + _BOTTOM,
            "margin": {"l": _LEFT, "r": _RIGHT, "t": _TOP, "b": _BOTTOM},
            "barmode": "overlay",
            "showlegend": False,
            "hovermode": "closest",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "uniformtext": {"mode": "hide", "minsize": 8},
            "annotations": self._annotations,
            "shapes": self._shapes,
            "meta": {"narrowest": _NARROWEST, "zoomTogether": len(self.columns) > 1},
        }
        for index, (axis, top, bottom) in enumerate(self._y_axes):
            layout[_axis("yaxis", index)] = axis | {"domain": [self._up(bottom), self._up(top)]}
        for index, (domain, title) in enumerate(zip(self._domains(), titles, strict=True)):
            layout[_axis("xaxis", index)] = _x_axis(self.columns[index], domain)
            self._caption(title, domain[0], 0, yanchor="bottom", font={"size": 13})
        muted = {"size": 11, "color": palette.MUTED}
        for title, key, top in self._headings:
            if title:
                rule = {"type": "line", "xref": "paper", "yref": "paper", "x0": -1, "x1": 2}
                self._shapes.append(
                    rule
                    | {"y0": self._up(top), "y1": self._up(top), "line": {"color": "#c9d0da", "width": 1}}
                )
                self._caption(
                    f"<b>{title}</b>", 0, top + 3, xshift=-_LEFT, font=muted | {"textcase": "upper"}
                )
            self._caption(key, 0, top + 3, xshift=28, font=muted)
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
        spans = [column.view.ended - column.view.began for column in self.columns]
        first = (1 - _GUTTER * (len(spans) - 1)) * spans[0] / sum(spans)
        return [(0, first), (first + _GUTTER, 1)][: len(spans)]


def _x_axis(column: Column, domain: tuple[float, float]) -> Look:
    return {
        "type": "date",
        "domain": domain,
        "range": [on_axis(column, at) for at in column.view.period],
        "anchor": "free",
        "position": 0,
        "nticks": round(2 + 7 * (domain[1] - domain[0])),
        "ticks": "outside",
        "tickangle": 0,
        "tickcolor": palette.GRID,
        "showgrid": False,
        "showline": True,
        "automargin": False,
    }


def _axis(name: str, index: int) -> str:
    return f"{name}{index + 1}" if index else name
