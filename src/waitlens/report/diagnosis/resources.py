"""The resources lane: free against usable GPUs, and who held each node."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.lanes import Column, Held, NodeRow
from waitlens.explain.amounts import amount, number
from waitlens.explain.causes.node_unavailable import state_name
from waitlens.explain.diagnosis import names
from waitlens.explain.job_phrases import clock, noun, person
from waitlens.explain.language import N_, _, series
from waitlens.model.stretch import Moment
from waitlens.report import palette
from waitlens.report.diagnosis.canvas import Box, Canvas, Lane, Look, hover, on_axis
from waitlens.report.page import plot_text

_FREE, _OTHER = "#9cc7e6", "#d5dbe4"
_SLOTS = 8  # a node's row is divided into this many strips
_FILL = 0.88  # of a row's height
_RESERVED = palette.cause_marker("reservation")["color"]
_CLEAR = "#ffffff00"
_MARKERS: dict[str, Look] = {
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
    "blocker": (palette.ALERT, "■", N_("the heaviest in its way")),
    "self": (palette.ACCENT, "■", N_("the job itself")),
    "other": ("#aab3c0", "■", N_("other jobs")),
    "unreleased": (palette.SEGMENT_COLOURS["release"], "▧", N_("ended, not released")),
    "reserved": (_RESERVED, "▤", N_("reserved")),
    "out of service": (palette.MUTED, "▩", N_("out of service")),
}


def _key(*entries: tuple[str, str, str]) -> str:
    return "     ".join(
        f'<span style="color:{colour}">{sign}</span> {plot_text(text)}' for colour, sign, text in entries
    )


def draw_supply(canvas: Canvas, delay: Delay | None) -> None:
    if not any(column.supply for column in canvas.columns):
        canvas.heading(_("Resources"))
        for lane in canvas.lane(20):
            lane.rows([], 1)
            lane.say(_("what was free is not known"))
        return
    free = _("{resource} free to it").format(resource=noun(canvas.columns[0].life.unit))
    key = _key(
        (_FREE, "■", free),
        (palette.INK, "━", _("allocatable in its shape")),
        (palette.ALERT, "┅", _("wanted")),
    )
    canvas.heading(_("Resources"), key)
    top = max(max(point[1], column.life.size or 0) for column in canvas.columns for point in column.supply)
    lanes = canvas.lane(110)
    for lane in lanes:
        lane.y_axis.update(range=[-0.03 * top, 1.08 * top or 1], showgrid=True, nticks=4)
        _draw_supply(lane)
    if delay and delay.moment:
        _mark_moment(lanes[0], delay.moment, top)


def _mark_moment(lane: Lane, moment: Moment, top: float) -> None:
    """Spells out the gap between free and allocatable, where it is wide enough to hold words."""
    if moment.largest >= moment.wanted or moment.free - moment.largest < top / 5:
        return
    lane.points(
        [moment.at] * 2,
        [moment.free, moment.largest],
        [],
        mode="markers+text",
        text=[
            _("{number} free").format(number=number(moment.free)),
            _("{number} allocatable").format(number=number(moment.largest)),
        ],
        textposition=["top center", "bottom center" if moment.largest > top / 6 else "top center"],
        textfont={"size": 11, "weight": 600},
        marker={"color": palette.INK, "size": 5},
        cliponaxis=False,
        hoverinfo="skip",
    )


def _draw_supply(lane: Lane) -> None:
    column, life = lane.column, lane.column.life
    if not column.supply:
        return
    points, wanted = [*column.supply, (column.known_until, *column.supply[-1][1:])], life.size or 0
    told = _("{largest} allocatable, {wanted} wanted")
    hovers = [
        hover(
            _("{number} free").format(number=amount(free, life.unit)),
            told.format(largest=number(largest), wanted=number(wanted)),
            clock(life, at),
        )
        for at, free, largest in points
    ]
    times, free, largest = zip(*points, strict=True)
    filled = {
        "line": {"shape": "hv", "color": _FREE, "width": 1},
        "fill": "tozeroy",
        "fillcolor": f"{_FREE}b0",
    }
    lane.points(times, free, hovers, mode="lines", **filled)
    lane.points(
        times, largest, hovers, mode="lines", line={"shape": "hv", "color": palette.INK, "width": 1.6}
    )
    dashed = {"color": palette.ALERT, "width": 1.5, "dash": "dash"}
    lane.points(column.view.period, [wanted] * 2, [], mode="lines", line=dashed, hoverinfo="skip")


def draw_nodes(canvas: Canvas, delay: Delay | None) -> None:
    if not (rows := max(len(column.nodes) for column in canvas.columns)):
        return
    blockers = {job.job_no for job in delay.blockers.heaviest} if delay else set()
    drawn = [_boxes(column, set() if index else blockers) for index, column in enumerate(canvas.columns)]
    used = (entry for look, entry in _KEYS.items() if any(boxes[look] for boxes in drawn))
    canvas.heading("", _key(*((colour, sign, _(text)) for colour, sign, text in used)))
    for lane, boxes in zip(canvas.lane(rows * max(26, min(88, 260 // rows))), drawn, strict=True):
        column = lane.column
        lane.rows([row.node.name for row in column.nodes], rows)
        empty = [
            Box(column.view.began, column.known_until, row, _FILL, "") for row in range(len(column.nodes))
        ]
        lane.boxes(empty, {"color": "#ffffff99", "line": {"color": _OTHER, "width": 1}}, hoverinfo="skip")
        for look, marker in _MARKERS.items():
            lane.boxes(boxes[look], marker | {"line": {"color": "#fff", "width": 0.6}})
    if any(column.other_nodes for column in canvas.columns):
        canvas.heading("", _("its other nodes: darker is fuller"))
        for lane in canvas.lane(80):
            _draw_overview(lane)


def _boxes(column: Column, blockers: set[int]) -> dict[str, list[Box]]:
    boxes: dict[str, list[Box]] = defaultdict(list)
    life, view, resource = column.life, column.view, "gpus" if column.life.job.gpus else "cpus"
    for row, (node, _holdings, outages) in enumerate(column.nodes):
        for held, first, strips in _stacked(column.nodes[row], resource):
            role = "self" if held.job_no == life.job_no else "blocker" if held.job_no in blockers else "other"
            height = _FILL * strips / _SLOTS
            middle = row + _FILL / 2 - _FILL * first / _SLOTS - height / 2
            (began, ended), released, text = (
                view.cut(held.began_at, held.ended_at),
                min(held.released_at, view.ended),
                _held(column, held),
            )
            is_wide = ended - began > (view.ended - view.began) / 2
            label = (
                f"{held.job_id}: {amount(getattr(held, resource) or 0, resource)}" if is_wide else held.job_id
            )
            if ended > began:
                boxes[role].append(Box(began, ended, middle, height, text, label))
            if released - ended > 1:
                boxes["unreleased"].append(
                    Box(max(began, ended), released, middle, height, text, held.job_id)
                )
        for one in outages:
            since = names.since(life, one.began_at)
            text = hover(f"{node.name} {state_name(one.state)}", since, one.reason)
            boxes["out of service"].append(Box(*view.cut(one.began_at, one.ended_at), row, _FILL, text))
        for each in (each for each in column.reservations if node.name in (each.nodes or ())):
            text = hover(
                _("reservation {name}").format(name=each.name),
                names.since(life, each.began_at),
            )
            boxes["reserved"].append(Box(*view.cut(each.began_at, each.ended_at), row, _FILL, text))
    return boxes


def _held(column: Column, held: Held) -> str:
    life = column.life
    amounts = series(
        *(amount(value, name) for name in ("gpus", "cpus", "memory_mb") if (value := getattr(held, name)))
    )
    until = _("the export") if held.released_at > life.store.as_of else clock(life, held.released_at)
    return hover(
        _("job {job}").format(job=held.job_id),
        person(held.owner, held.tenant),
        _("{amounts} on {node}").format(amounts=amounts, node=held.node),
        _("{began} to {ended}").format(began=clock(life, held.began_at), ended=until),
    )


def _stacked(row: NodeRow, resource: str) -> Iterator[tuple[Held, int, int]]:
    """Each holding with the first and the number of the strips that it covers; it may come in pieces."""
    free_from = [float("-inf")] * _SLOTS
    for held in row.holdings:
        size = getattr(held, resource) or 0
        wanted = max(1, round(_SLOTS * size / (getattr(row.node, resource) or 1)))
        taken = sorted(sorted(range(_SLOTS), key=lambda strip: max(free_from[strip], held.began_at))[:wanted])
        for strip in taken if size else ():
            free_from[strip] = held.released_at
        for _offset, run in groupby(enumerate(taken), key=lambda pair: pair[1] - pair[0]):
            strips = [strip for _place, strip in run]
            yield held, strips[0], len(strips)


def _draw_overview(lane: Lane) -> None:
    column, overview = lane.column, lane.column.other_nodes
    lane.rows([], len(overview.held) if overview else 1)
    if not overview:
        return
    known = round((column.known_until - column.view.began) / overview.step)
    more = _("{number} more").format(number=number(overview.nodes))
    lane.y_axis.update(tickvals=[(len(overview.held) - 1) / 2], ticktext=[more])
    lane.trace(
        type="heatmap",
        z=[row[:known] for row in overview.held],
        x0=on_axis(column, column.view.began + overview.step / 2),
        dx=1000 * overview.step,
        zmin=0,
        zmax=100,
        colorscale=[[0, "#ffffff"], [0.7, "#dde2ea"], [1, "#8d99a8"]],
        showscale=False,
        hovertemplate=_("{share} of these nodes held at {time}").format(share="%{z}%", time="%{x}")
        + "<extra></extra>",
    )
