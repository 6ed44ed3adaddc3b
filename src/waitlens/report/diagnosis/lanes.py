"""The swimlanes of a diagnosis: the job, policy and resources of a slow job beside a normal one."""

from collections import Counter
from itertools import pairwise

from waitlens.diagnosis import history
from waitlens.diagnosis.delay import seconds_by
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.lanes import Column, Stall, columns
from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.diagnosis import circumstances, evidence, names
from waitlens.explain.job_phrases import clock
from waitlens.explain.language import N_, _, labelled, series
from waitlens.model.causes import SEGMENTS
from waitlens.model.records import Reservation
from waitlens.model.stretch import Stretch
from waitlens.model.vocabulary import MANUAL_ACTIONS
from waitlens.report import palette
from waitlens.report.blocks import Plot, Table, numeric
from waitlens.report.diagnosis.canvas import Box, Canvas, Lane, hover, shortened
from waitlens.report.diagnosis.resources import draw_nodes, draw_supply
from waitlens.report.page import plot_text

_ORDER = (*SEGMENTS[:5], "running", "suspended", "release")
_ROW_HEIGHT = 24
_UNSEEN_GAP = 1 / 150  # of the time axis: pieces that are closer than this are drawn as one
_BANDS = 12
_RULE_ROWS = 6
_MARKS = 200
_TABLE_ROWS = 1000
_SHADE = "rgba(240, 200, 60, 0.17)"
_MARK_LOOKS = {
    N_("by hand"): {"symbol": "diamond", "size": 10, "color": palette.ACCENT},
    N_("preempted"): {"symbol": "x", "size": 9, "color": palette.ALERT},
    N_("skipped by a pass"): {"symbol": "circle-open", "size": 8, "color": palette.INK},
    N_("overtaken"): {"symbol": "triangle-right", "size": 9, "color": palette.INK, "opacity": 0.7},
}

Mark = tuple[int, str, str]  # its time, label and hover


def swimlanes(diagnosis: Diagnosis, *, compact: bool = False) -> Plot:
    """A compact figure leaves out the nodes and the place in line."""
    reference = diagnosis.reference
    canvas = Canvas(
        columns(diagnosis.life, diagnosis.delay, reference.life if reference else None, compact=compact)
    )
    _draw_job(canvas, diagnosis)
    _draw_policy(canvas, diagnosis)
    _draw_place(canvas)
    draw_supply(canvas, diagnosis.delay)
    draw_nodes(canvas, diagnosis.delay)
    _shade(canvas, diagnosis.delay.cause if diagnosis.delay else None)
    titles = (
        _("This job: {job}"),
        _("Compared with: {job}") if reference and reference.chosen else _("A normal job: {job}"),
    )
    ids = (plot_text(shortened(column.life.job.job_id, 32)) for column in canvas.columns)
    figure = canvas.figure(
        [title.format(job=f"<b>{job}</b>") for title, job in zip(titles, ids, strict=False)]
    )
    caption = (
        _("The shaded time explains the delay. Both columns have one scale.")
        if diagnosis.delay and reference
        else ""
    )
    return Plot("" if compact else caption, figure, table=_table(diagnosis))


def _table(diagnosis: Diagnosis) -> Table:
    rows = [
        (
            *(clock(diagnosis.life, phase.began_at), duration(phase.seconds), number(phase.attempt)),
            *(
                names.segment_name(phase.segment),
                names.cause_name(phase),
                names.evidence_name(phase.evidence),
            ),
        )
        for phase in history.phases(diagnosis.life)[:_TABLE_ROWS]
    ]
    return Table((_("From"), *numeric(_("For"), _("Attempt")), _("Segment"), _("Cause"), _("Evidence")), rows)


def _draw_job(canvas: Canvas, diagnosis: Diagnosis) -> None:
    found = dict.fromkeys(
        (each.segment, each.cause) for column in canvas.columns for each in column.stretches
    )
    rows = sorted(found, key=lambda row: _ORDER.index(row[0]))
    labels = [
        labelled(names.segment_name(segment), names.spaced_cause(cause))
        if cause
        else names.segment_name(segment)
        for segment, cause in rows
    ]
    labels += [_("GPUs idle")] if any(column.stalls for column in canvas.columns) else []
    canvas.heading(_("Job"))
    for index, lane in enumerate(canvas.lane(_ROW_HEIGHT * max(len(labels), 1))):
        lane.rows([] if index else labels, max(len(labels), 1))
        stalls = [_stall(lane.column, len(rows), stall) for stall in lane.column.stalls[:_MARKS]]
        lane.boxes(stalls, {"color": palette.ALERT})
        for row, key in enumerate(rows):
            _draw_stretches(
                lane,
                row,
                [each for each in lane.column.stretches if (each.segment, each.cause) == key],
                diagnosis,
            )
        attempts, view = lane.column.life.attempts, lane.column.view
        for attempt in attempts[1:_BANDS]:
            if view.overlaps(attempt.submitted_at, attempt.submitted_at):
                text = _("attempt {number}") if len(attempts) <= 5 else "#{number}"
                lane.flag(attempt.submitted_at, text.format(number=attempt.attempt), dash="dot")
        if not index and diagnosis.reference and (parted := diagnosis.reference.first_divergence):
            text = _("first difference, {time}").format(time=clock(diagnosis.life, parted.began_at))
            lane.flag(parted.began_at, text if len(attempts) == 1 else "", color=palette.ALERT, dash="dash")


def _stall(column: Column, row: int, stall: Stall) -> Box:
    lasted = duration(stall.ended_at - stall.began_at)
    title = _("Up to {gpus} idle for {duration}").format(gpus=amount(stall.gpus, "gpus"), duration=lasted)
    since = names.since(column.life, stall.began_at)
    return Box(*column.view.cut(stall.began_at, stall.ended_at), row, 0.8, hover(title, since), lasted)


def _runs(stretches: list[Stretch], gap: float) -> list[list[Stretch]]:
    runs: list[list[Stretch]] = []
    for stretch in stretches:
        if runs and stretch.began_at - runs[-1][-1].ended_at <= gap:
            runs[-1].append(stretch)
        else:
            runs.append([stretch])
    return runs


def _draw_stretches(
    lane: Lane, row: int, stretches: list[Stretch], diagnosis: Diagnosis, limit: str = ""
) -> None:
    if stretches:
        boxes = [
            _run(lane.column, row, run, diagnosis, limit)
            for run in _runs(stretches, lane.canvas.span * _UNSEEN_GAP)
        ]
        lane.boxes(boxes, palette.cause_marker(stretches[0].cause or stretches[0].segment))


def _run(column: Column, row: int, run: list[Stretch], diagnosis: Diagnosis, limit: str) -> Box:
    """Its thickness is the share of that time which its pieces fill."""
    life, longest = column.life, max(run, key=lambda stretch: stretch.seconds)
    began, ended, seconds = run[0].began_at, run[-1].ended_at, sum(stretch.seconds for stretch in run)
    otherwise = seconds_by(run, "otherwise").most_common(1)[0][0]
    when = _("{began} to {ended}, in {number} pieces") if len(run) > 1 else _("{began} to {ended}")
    text = hover(
        series(names.cause_name(longest), duration(seconds)),
        when.format(began=clock(life, began), ended=clock(life, ended), number=number(len(run))),
        limit,
        otherwise and _("without the limit, mostly: {cause}").format(cause=names.spaced_cause(otherwise)),
        longest.detail,
        names.evidence_name(longest.evidence),
        longest.evidence == "recorded" and evidence.place_in_file(diagnosis, longest.source, longest.line),
        longest.assumes and _("assumes {what}").format(what=series(*longest.assumes).replace("_", " ")),
    )
    thickness = 0.8 * max(0.15, seconds / (ended - began)) if seconds else 0.8
    return Box(*column.view.cut(began, ended), row, thickness, text, duration(seconds))


def _draw_policy(canvas: Canvas, diagnosis: Diagnosis) -> None:
    delay, ruled = diagnosis.delay, Counter[str]()
    for column in canvas.columns:
        ruled.update(
            seconds_by(
                (each for each in column.stretches if each.rule and each.cause != "reservation"), "rule"
            )
        )
    rules = [rule for rule, _seconds in ruled.most_common(_RULE_ROWS)]
    limits = {hit.rule: evidence.rule_hit(delay, hit) for hit in reversed(delay.rule_hits)} if delay else {}
    reserved = list(dict.fromkeys(one.name for column in canvas.columns for one in column.reservations))
    reserved = sorted(reserved, key=lambda name: not delay or name != delay.rule)[:_RULE_ROWS]
    marks = [_marks(column, diagnosis) for column in canvas.columns]
    kinds = [kind for kind in _MARK_LOOKS if any(own[kind] for own in marks)]
    labels = [_("rule {name}").format(name=rule) for rule in rules]
    labels += [*(_("reservation {name}").format(name=name) for name in reserved), *map(_, kinds)]

    canvas.heading(_("Policy"))
    for index, lane in enumerate(canvas.lane(_ROW_HEIGHT * max(len(labels), 1))):
        lane.rows([] if index else labels, max(len(labels), 1))
        drawn, column = len(canvas.traces), lane.column
        for row, rule in enumerate(rules):
            own = [each for each in column.stretches if each.rule == rule]
            _draw_stretches(lane, row, own, diagnosis, "" if index else limits.get(rule, ""))
        for row, name in enumerate(reserved, len(rules)):
            boxes = [_reservation(column, row, one) for one in column.reservations if one.name == name]
            lane.boxes(boxes, {"color": palette.cause_marker("reservation")["color"]})
        for row, kind in enumerate(kinds, len(rules) + len(reserved)):
            _draw_marks(lane, row, kind, marks[index][kind])
        if len(canvas.traces) == drawn:
            lane.say(_("no rule or action on record"))


def _reservation(column: Column, row: int, one: Reservation) -> Box:
    users = [_("maintenance")] if one.maintenance else one.tenants or one.owners
    purpose = _("for {users}").format(users=listing(users, 3)) if users else ""
    since = names.since(column.life, one.began_at)
    text = hover(_("reservation {name}").format(name=one.name), since, purpose, listing(one.nodes or []))
    return Box(*column.view.cut(one.began_at, one.ended_at), row, 0.8, text, shortened(purpose, 40))


def _marks(column: Column, diagnosis: Diagnosis) -> dict[str, list[Mark]]:
    marks: dict[str, list[Mark]] = {kind: [] for kind in _MARK_LOOKS}
    for event in column.events:
        kind = {"preempted": "preempted", "skipped": "skipped by a pass"}.get(event.kind)
        if kind := "by hand" if event.kind in MANUAL_ACTIONS else kind:
            did, place = (
                names.action(column.life, event),
                evidence.place_in_file(diagnosis, event.source, event.line),
            )
            text = hover(did, clock(column.life, event.happened_at), event.rule, event.detail, place)
            marks[kind].append((event.happened_at, did, text))
    for job in column.overtakers:
        started = _("job {job} started at {time}").format(
            job=job.job, time=clock(column.life, job.started_at)
        )
        why = _("It overtook this job ({why}).").format(why=_(circumstances.OVERTAKEN[job.why]))
        marks["overtaken"].append(
            (job.started_at, job.job, hover(started, job.tenant, amount(job.gpus, "gpus"), why))
        )
    return marks


def _draw_marks(lane: Lane, row: int, kind: str, marks: list[Mark]) -> None:
    shown = sorted(marks)[:: (len(marks) - 1) // _MARKS + 1 or 1]
    times, late = [time for time, _label, _text in shown], lane.column.view.ended - 0.4 * lane.canvas.span
    apart = all(later - earlier > lane.canvas.span / 2 for earlier, later in pairwise(times))
    labelled = kind == "by hand" and apart
    lane.points(
        times,
        [row] * len(shown),
        [text for _time, _label, text in shown],
        mode="markers+text" if labelled else "markers",
        text=[plot_text(shortened(label, 40)) if labelled else "" for _time, label, _text in shown],
        textposition=["middle left" if time > late else "middle right" for time in times],
        textfont={"size": 10},
        marker=_MARK_LOOKS[kind],
    )


def _draw_place(canvas: Canvas) -> None:
    worst = max((sample.place for sample in canvas.columns[0].places), default=1)
    if worst == 1:
        return
    for index, lane in enumerate(canvas.lane(52)):
        samples, life = lane.column.places, lane.column.life
        ticks = [] if index else [_("first in line"), _("place {place}").format(place=number(worst))]
        lane.y_axis.update(
            range=[worst + worst / 8, 1 - worst / 8], tickvals=[] if index else [1, worst], ticktext=ticks
        )
        told = _("place {place} of {waiting}")
        lane.points(
            [sample.at for sample in samples],
            [sample.place for sample in samples],
            [
                hover(told.format(place=number(one.place), waiting=number(one.waiting)), clock(life, one.at))
                for one in samples
            ],
            mode="lines",
            line={"shape": "hv", "color": palette.INK, "width": 1.5},
        )


def _shade(canvas: Canvas, cause: str | None) -> None:
    own = canvas.columns[0]
    runs = _runs([each for each in own.stretches if cause and each.cause == cause], canvas.span * _UNSEEN_GAP)
    for run in sorted(runs, key=lambda run: run[0].began_at - run[-1].ended_at)[:_BANDS]:
        canvas.across(
            own,
            *own.view.cut(run[0].began_at, run[-1].ended_at),
            fillcolor=_SHADE,
            line={"width": 0},
            layer="below",
        )
    for column in canvas.columns:
        canvas.across(
            column, column.view.origin, column.view.origin, line={"color": palette.MUTED, "width": 1}
        )
