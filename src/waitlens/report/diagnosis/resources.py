"""The resources lane: free against usable GPUs, and who held each node."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from waitlens.model.wording import count
from waitlens.report import palette
from waitlens.report.diagnosis import words
from waitlens.report.diagnosis.canvas import Box, Canvas, Lane, hover
from waitlens.report.diagnosis.words import Data

_FREE, _OTHER = "#9cc7e6", "#d5dbe4"
_SLOTS = 8  # a node's row is divided into this many strips
_FILL = 0.88  # of a row's height
_RESERVED = palette.CAUSE_STYLES["reservation"][0]
_CLEAR = "#ffffff00"
_MARKERS: dict[str, Data] = {
    "other": {"color": _OTHER},
    "blocker": {"color": palette.ALERT},
    "self": {"color": palette.ACCENT},
    "unreleased": palette.cause_marker("unreleased"),
    "reserved": {
        "color": _CLEAR,
        "pattern": {"shape": "-", "fgcolor": _RESERVED, "size": 5, "solidity": 0.2},
    },
    "out of service": {"color": _CLEAR, "pattern": {"shape": "x", "fgcolor": palette.MUTED, "solidity": 0.2}},
}
_KEYS = {
    "blocker": (palette.ALERT, "■ in its way"),
    "self": (palette.ACCENT, "■ the job itself"),
    "other": ("#aab3c0", "■ other jobs"),
    "unreleased": (palette.SEGMENT_COLOURS["release"], "▧ ended, not released"),
    "reserved": (_RESERVED, "▤ reserved"),
    "out of service": (palette.MUTED, "▩ out of service"),
}


def _key(*entries: tuple[str, str]) -> str:
    return "     ".join(
        f'<span style="color:{colour}">{text[0]}</span>{text[1:]}' for colour, text in entries
    )


def draw_supply(canvas: Canvas, diagnosis: Data) -> None:
    columns, unit = canvas.columns, canvas.columns[0]["unit"]
    if not any(column["supply"] for column in columns):
        canvas.heading("Resources")
        for lane in canvas.lane(20):
            lane.rows([], 1)
            lane.say("what was free is not known")
        return
    key = _key(
        (_FREE, f"■ {unit} free to it"),
        (palette.INK, "━ allocatable in its shape"),
        (palette.ALERT, "┅ wanted"),
    )
    canvas.heading("Resources", key)
    top = max(max(point["free"], column["wanted"] or 0) for column in columns for point in column["supply"])
    lanes = canvas.lane(110)
    for lane in lanes:
        lane.y_axis.update(range=[-0.03 * top, 1.08 * top or 1], showgrid=True, nticks=4)
        _draw_supply(lane)
    _mark_moment(lanes[0], diagnosis["verdict"]["moment"], top)


def _mark_moment(lane: Lane, moment: Data | None, top: float) -> None:
    """Spells out the gap between free and allocatable, where it is wide enough to hold words."""
    if not moment or moment["largest"] >= moment["wanted"] or moment["free"] - moment["largest"] < top / 5:
        return
    lane.points(
        [words.seconds_between(lane.column["origin_at"], moment["at"])] * 2,
        [moment["free"], moment["largest"]],
        [],
        mode="markers+text",
        text=[f"{moment['free']:,g} free", f"{moment['largest']:,g} allocatable"],
        textposition=["top center", "bottom center" if moment["largest"] > top / 6 else "top center"],
        textfont={"size": 11, "weight": 600},
        marker={"color": palette.INK, "size": 5},
        cliponaxis=False,
        hoverinfo="skip",
    )


def _draw_supply(lane: Lane) -> None:
    column = lane.column
    if not column["supply"]:
        return
    points = [*column["supply"], column["supply"][-1] | {"time": column["known_until"]}]
    times, wanted = [point["time"] for point in points], column["wanted"] or 0
    hovers = [
        hover(
            f"{point['free']:,g} {column['unit']} free",
            f"{point['largest']:,g} allocatable",
            f"{wanted:,g} wanted",
        )
        for point in points
    ]
    free = {"line": {"shape": "hv", "color": _FREE, "width": 1}, "fill": "tozeroy", "fillcolor": f"{_FREE}b0"}
    lane.points(times, [point["free"] for point in points], hovers, mode="lines", **free)
    usable = {"shape": "hv", "color": palette.INK, "width": 1.6}
    lane.points(times, [point["largest"] for point in points], hovers, mode="lines", line=usable)
    dashed = {"color": palette.ALERT, "width": 1.5, "dash": "dash"}
    lane.points([column["from"], column["to"]], [wanted] * 2, [], mode="lines", line=dashed, hoverinfo="skip")


def draw_nodes(canvas: Canvas, diagnosis: Data) -> None:
    rows = max(len(column["nodes"]) for column in canvas.columns)
    if not rows:
        return
    drawn = [_boxes(column, diagnosis) for column in canvas.columns]
    keys, verdict = dict(_KEYS), diagnosis["verdict"]
    if verdict["blocker_count"] > len(verdict["blockers"]):
        keys["blocker"] = (palette.ALERT, f"■ the {len(verdict['blockers'])} heaviest in its way")
    canvas.heading("", _key(*(entry for look, entry in keys.items() if any(boxes[look] for boxes in drawn))))
    for lane, boxes in zip(canvas.lane(rows * max(26, min(88, 260 // rows))), drawn, strict=True):
        lane.rows([node["name"] for node in lane.column["nodes"]], rows)
        empty = [
            Box(lane.column["from"], lane.column["known_until"], row, _FILL, "")
            for row in range(len(lane.column["nodes"]))
        ]
        lane.boxes(empty, {"color": "#ffffff99", "line": {"color": _OTHER, "width": 1}}, hoverinfo="skip")
        for look, marker in _MARKERS.items():
            lane.boxes(boxes[look], marker | {"line": {"color": "#fff", "width": 0.6}})
    if any(column["other_nodes"] for column in canvas.columns):
        canvas.heading("", "its other nodes: darker is fuller")
        for lane in canvas.lane(80):
            _draw_overview(lane)


def _boxes(column: Data, diagnosis: Data) -> dict[str, list[Box]]:
    boxes: dict[str, list[Box]] = defaultdict(list)
    for row, node in enumerate(column["nodes"]):
        for held, first, strips in _stacked(node, column["unit"]):
            height = _FILL * strips / _SLOTS
            middle = row + _FILL / 2 - _FILL * first / _SLOTS - height / 2
            text = _held(held, node, diagnosis)
            is_wide = held["worked_until"] - held["from"] > (column["to"] - column["from"]) / 2
            label = f"{held['job']}: {words.size(held)}" if is_wide else held["job"]
            if held["worked_until"] > held["from"]:
                boxes[held["role"]].append(
                    Box(held["from"], held["worked_until"], middle, height, text, label)
                )
            if held["to"] - held["worked_until"] > 1:
                began = max(held["from"], held["worked_until"])
                boxes["unreleased"].append(Box(began, held["to"], middle, height, text, held["job"]))
        for outage in node["outages"]:
            text = hover(f"{node['name']} {outage['state']}", outage["reason"])
            boxes["out of service"].append(Box(outage["from"], outage["to"], row, _FILL, text))
        for one in column["reservations"]:
            if node["name"] in one["nodes"]:
                boxes["reserved"].append(
                    Box(one["from"], one["to"], row, _FILL, hover(f"reservation {one['name']}"))
                )
    return boxes


def _held(held: Data, node: Data, diagnosis: Data) -> str:
    amounts = [count(held["gpus"] or 0, "GPU"), held["cpus"] and count(held["cpus"], "CPU")]
    amounts.append(held["memory_mb"] and f"{held['memory_mb'] / 1024:,.0f} GB")
    running = held["released_at"] > diagnosis["exported_at"]
    until = "the export" if running else words.when(held["released_at"], diagnosis)
    return hover(
        f"job {held['job']}" + (", in its way" if held["role"] == "blocker" else ""),
        words.who(held),
        f"{', '.join(filter(None, amounts))} on {node['name']}",
        f"{words.when(held['began_at'], diagnosis)} to {until}",
    )


def _stacked(node: Data, unit: str) -> Iterator[tuple[Data, int, int]]:
    """Each holding with the first and the number of the strips that it covers; it may come in pieces."""
    resource = unit.lower()
    free_from = [float("-inf")] * _SLOTS
    for held in node["holdings"]:
        wanted = max(1, round(_SLOTS * (held[resource] or 0) / (node[resource] or 1)))
        soonest_free = sorted(range(_SLOTS), key=lambda strip: max(free_from[strip], held["from"]))
        taken = sorted(soonest_free[:wanted])
        for strip in taken if held[resource] else ():
            free_from[strip] = held["to"]
        for _, run in groupby(enumerate(taken), key=lambda pair: pair[1] - pair[0]):
            strips = [strip for _, strip in run]
            yield held, strips[0], len(strips)


def _draw_overview(lane: Lane) -> None:
    overview, canvas = lane.column["other_nodes"], lane.canvas
    if not overview:
        lane.rows([], 1)
        return
    bands, began = overview["bands"], lane.column["from"]
    known = round((lane.column["known_until"] - began) / overview["step"])
    lane.rows([], len(bands))
    lane.y_axis.update(tickvals=[(len(bands) - 1) / 2], ticktext=[f"{overview['count']:,} more"])
    lane.trace(
        type="heatmap",
        z=[row[:known] for row in overview["held"]],
        x0=canvas.scaled(began + overview["step"] / 2),
        dx=canvas.scaled(overview["step"] * 1000) / 1000,
        zmin=0,
        zmax=100,
        colorscale=[[0, "#ffffff"], [0.7, "#dde2ea"], [1, "#8d99a8"]],
        showscale=False,
        hovertemplate=f"%{{z}}% of the {lane.column['unit']} of these nodes were held<extra></extra>",
    )
