"""The swimlanes of a diagnosis: the job, policy and resources of a slow job beside a normal one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from waitlens.model.causes import SEGMENTS
from waitlens.model.vocabulary import MANUAL_ACTIONS
from waitlens.model.wording import count, duration, listing
from waitlens.report import palette
from waitlens.report.diagnosis import words
from waitlens.report.diagnosis.canvas import Box, Canvas, Lane, hover
from waitlens.report.diagnosis.resources import draw_nodes, draw_supply
from waitlens.report.diagnosis.words import Data
from waitlens.report.page import Figure, plot_text

_ORDER = (*SEGMENTS[:5], "running", "suspended", "release")
_ROW_HEIGHT = 24
_BINS = 200  # with more stretches than this, a row shows its share of each slice of time
_BANDS = 12
_RULE_ROWS = 6
_MARKS = 200
_SHADE = "rgba(240, 200, 60, 0.17)"


def swimlanes(diagnosis: Data, *, compact: bool = False) -> Figure:
    """For a diagnosis made with `lanes`. A compact figure leaves out the nodes and the place in line."""
    lanes = diagnosis["lanes"]
    since = "its end" if lanes["aligned_on"] == "end" else "submission"
    canvas = Canvas(lanes["columns"], f"time since {since}")
    _draw_job(canvas, diagnosis)
    _draw_policy(canvas, diagnosis)
    if not compact:
        _draw_place(canvas)
    draw_supply(canvas, diagnosis)
    if not compact:
        draw_nodes(canvas, diagnosis)
    _shade(canvas, diagnosis["verdict"]["cause"])
    kinds = ("This job", "Compared with" if (diagnosis["reference"] or {}).get("chosen") else "A normal job")
    ids = (plot_text(words.shortened(column["job"], 32)) for column in canvas.columns)
    return canvas.figure([f"{kind}: <b>{job}</b>" for kind, job in zip(kinds, ids, strict=False)])


def _row_of(stretch: Data) -> tuple[str, str | None]:
    return stretch["segment"], stretch["cause"]


def _draw_job(canvas: Canvas, diagnosis: Data) -> None:
    found = dict.fromkeys(_row_of(stretch) for column in canvas.columns for stretch in column["stretches"])
    rows = sorted(found, key=lambda row: _ORDER.index(row[0]))
    labels = [f"{segment}: {cause.replace('_', ' ')}" if cause else segment for segment, cause in rows]
    crowded = len(canvas.columns[0]["stretches"]) > _BINS
    canvas.heading("Job", "a bar's thickness is the cause's share of that time" if crowded else "")
    lanes = canvas.lane(_ROW_HEIGHT * max(len(rows), 1))
    for index, lane in enumerate(lanes):
        lane.rows([] if index else labels, max(len(rows), 1))
        for row, key in enumerate(rows):
            _draw_stretches(lane, row, [s for s in lane.column["stretches"] if _row_of(s) == key], diagnosis)
        starts = lane.column["attempts"]
        for number, began in enumerate(starts[:_BANDS], 1):
            if number > 1 and lane.column["from"] <= began <= lane.column["to"]:
                canvas.across(index, began, began, line={"color": palette.MUTED, "width": 1, "dash": "dot"})
                place = {
                    "xref": lane.axes["xaxis"],
                    "yref": f"{lane.axes['yaxis']} domain",
                    "y": 1,
                    "yanchor": "bottom",
                }
                text = f"attempt {number}" if len(starts) <= 5 else f"#{number}"
                canvas.annotate(text, x=canvas.scaled(began), xanchor="left", font={"size": 10}, **place)


def _draw_stretches(lane: Lane, row: int, stretches: list[Data], diagnosis: Data) -> None:
    if not stretches:
        return
    look = stretches[0]["cause"] or stretches[0]["segment"]
    crowded = len(lane.column["stretches"]) > _BINS and len(stretches) > _BANDS
    boxes = _shares(lane, row, stretches) if crowded else [_stretch(row, one, diagnosis) for one in stretches]
    lane.boxes(boxes, palette.cause_marker(look))


def _stretch(row: int, stretch: Data, diagnosis: Data) -> Box:
    took = duration(words.seconds_between(stretch["began_at"], stretch["ended_at"]))
    text = hover(
        f"{words.ruled(stretch)}, {took}",
        f"{stretch['segment']}, attempt {stretch['attempt']}",
        f"{words.when(stretch['began_at'], diagnosis)} to {words.when(stretch['ended_at'], diagnosis)}",
        stretch["otherwise"] and f"without the limit: {stretch['otherwise'].replace('_', ' ')}",
        stretch["detail"],
        ", ".join(filter(None, (words.evidence(stretch), words.place_in_file(stretch)))),
        stretch["assumes"] and f"assumes {', '.join(stretch['assumes']).replace('_', ' ')}",
    )
    return Box(stretch["from"], stretch["to"], row, 0.8, text, took)


def _shares(lane: Lane, row: int, stretches: list[Data]) -> list[Box]:
    began, width = lane.column["from"], lane.canvas.span / _BINS
    filled: dict[int, float] = defaultdict(float)
    for stretch in stretches:
        start, end = (stretch["from"] - began) / width, (stretch["to"] - began) / width
        for index in range(int(start), int(end) + 1):
            filled[index] += min(end, index + 1) - max(start, index)
    name = words.cause_name(stretches[0])
    return [
        Box(
            began + index * width,
            began + (index + 1) * width,
            row,
            max(0.1, 0.85 * share),
            hover(name, f"{share:.0%} of these {duration(width)}"),
        )
        for index, share in filled.items()
        if share > 0
    ]


def _draw_policy(canvas: Canvas, diagnosis: Data) -> None:
    columns = canvas.columns
    ruled = Counter[str]()
    for stretch in (
        s for column in columns for s in column["stretches"] if s["rule"] and s["cause"] != "reservation"
    ):
        ruled[stretch["rule"]] += stretch["to"] - stretch["from"]
    rules = [rule for rule, _ in ruled.most_common(_RULE_ROWS)]
    names = dict.fromkeys(one["name"] for column in columns for one in column["reservations"])
    reserved = sorted(names, key=lambda name: name != diagnosis["verdict"]["rule"])[:_RULE_ROWS]
    marks = [_marks(column, diagnosis) for column in columns]
    kinds = [kind for kind in _MARK_LOOKS if any(own[kind] for own in marks)]
    labels = [*(f"rule {rule}" for rule in rules), *(f"reservation {name}" for name in reserved), *kinds]

    canvas.heading("Policy")
    for index, lane in enumerate(canvas.lane(_ROW_HEIGHT * max(len(labels), 1))):
        lane.rows([] if index else labels, max(len(labels), 1))
        drawn = len(canvas.traces)
        for row, rule in enumerate(rules):
            _draw_stretches(lane, row, [s for s in lane.column["stretches"] if s["rule"] == rule], diagnosis)
        for row, name in enumerate(reserved, len(rules)):
            boxes = [_reservation(row, one) for one in lane.column["reservations"] if one["name"] == name]
            lane.boxes(boxes, {"color": palette.CAUSE_STYLES["reservation"][0]})
        for row, kind in enumerate(kinds, len(rules) + len(reserved)):
            _draw_marks(lane, row, kind, marks[index][kind])
        if len(canvas.traces) == drawn:
            lane.say("no rule or action on record")


def _reservation(row: int, reservation: Data) -> Box:
    users = f"for {listing(reservation['for'], 3)}" if reservation["for"] else ""
    text = hover(f"reservation {reservation['name']}", users, listing(reservation["nodes"]))
    return Box(reservation["from"], reservation["to"], row, 0.8, text, words.shortened(users, 40))


_MARK_LOOKS = {
    "by hand": {"symbol": "diamond", "size": 10, "color": palette.ACCENT},
    "preempted": {"symbol": "x", "size": 9, "color": palette.ALERT},
    "skipped by a pass": {"symbol": "circle-open", "size": 8, "color": palette.INK},
    "overtaken": {"symbol": "triangle-right", "size": 9, "color": palette.INK, "opacity": 0.7},
}

Mark = tuple[int, str, str]  # its time, label and hover


def _marks(column: Data, diagnosis: Data) -> dict[str, list[Mark]]:
    marks: dict[str, list[Mark]] = {kind: [] for kind in _MARK_LOOKS}
    for event in column["events"]:
        kind = {"preempted": "preempted", "skipped": "skipped by a pass"}.get(event["kind"])
        if kind := "by hand" if event["kind"] in MANUAL_ACTIONS else kind:
            when = words.when(event["happened_at"], diagnosis)
            by = event["kind"] == "preempted" and event["other_job"] and f"for job {event['other_job']}"
            text = hover(
                words.action(event), when, by, event["rule"], event["detail"], words.place_in_file(event)
            )
            marks[kind].append((event["time"], words.action(event), text))
    for job in column["overtakers"]:
        text = hover(
            f"job {job['job']} started",
            job["tenant"],
            count(job["gpus"], "GPU"),
            job["why"].replace("_", " "),
        )
        marks["overtaken"].append((job["time"], job["job"], text))
    return marks


def _draw_marks(lane: Lane, row: int, kind: str, marks: list[Mark]) -> None:
    shown = sorted(marks)[:: len(marks) // _MARKS + 1]
    times, late = [time for time, _, _ in shown], 0.6 * lane.column["to"]
    apart = all(later - earlier > lane.canvas.span / 2 for earlier, later in pairwise(times))
    labelled = kind == "by hand" and apart
    lane.points(
        times,
        [row] * len(shown),
        [text for _, _, text in shown],
        mode="markers+text" if labelled else "markers",
        text=[plot_text(words.shortened(label, 40)) if labelled else "" for _, label, _ in shown],
        textposition=["middle left" if time > late else "middle right" for time in times],
        textfont={"size": 10},
        marker=_MARK_LOOKS[kind],
    )


def _draw_place(canvas: Canvas) -> None:
    worst = max((sample["place"] for sample in canvas.columns[0]["places"]), default=1)
    if worst == 1:
        return
    for index, lane in enumerate(canvas.lane(52)):
        samples = lane.column["places"]
        ticks = [] if index else ["first in line", f"place {worst:,}"]
        lane.y_axis.update(
            range=[worst + worst / 8, 1 - worst / 8], tickvals=[] if index else [1, worst], ticktext=ticks
        )
        lane.points(
            [sample["time"] for sample in samples],
            [sample["place"] for sample in samples],
            [hover(f"place {sample['place']:,} of {sample['waiting']:,}") for sample in samples],
            mode="lines",
            line={"shape": "hv", "color": palette.INK, "width": 1.5},
        )


def _shade(canvas: Canvas, cause: str | None) -> None:
    explaining = (s for s in canvas.columns[0]["stretches"] if cause and s["cause"] == cause)
    for began, ended in _bands(explaining, canvas.span / 150):
        canvas.across(0, began, ended, fillcolor=_SHADE, line={"width": 0}, layer="below")
    for index in range(len(canvas.columns)):
        canvas.across(index, 0, 0, line={"color": palette.MUTED, "width": 1})


def _bands(stretches: Iterable[Data], gap: float) -> list[tuple[float, float]]:
    """The longest runs, bridging gaps too narrow to see."""
    bands: list[tuple[float, float]] = []
    for stretch in stretches:
        began = bands.pop()[0] if bands and stretch["from"] - bands[-1][1] <= gap else stretch["from"]
        bands.append((began, stretch["to"]))
    return sorted(bands, key=lambda band: band[0] - band[1])[:_BANDS]
