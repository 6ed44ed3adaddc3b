"""The parts of a life whose cause a source states, and the gaps that are left to the ladder."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from waitlens.model.causes import SEGMENT_OF, WAIT_SEGMENTS
from waitlens.model.records import Outage, Span
from waitlens.timeline.history import FOREVER, overlay
from waitlens.timeline.ladder import Verdict
from waitlens.timeline.lives import Life

Tile = tuple[int, int, Verdict | None]

_HOLDS = ("user_hold", "approval")
_ELIGIBLE_AT_ONCE = 2  # seconds: schedulers stamp eligibility on their next look
_ROUTINE_PREPARATION = 5  # seconds that starting any process may take
_UNEXPLAINED_GATE = "it was not eligible to start, and no source says why"


def verdict_of(span: Span, segment: str) -> Verdict:
    return Verdict.recorded(span.cause, segment)._replace(
        rule=span.rule,
        detail=span.detail,
        blockers=tuple(span.blockers or ()),
        source_id=span.source_id,
        line=span.line,
    )


def queue_stops(outages: Iterable[Outage]) -> dict[str, list[Tile]]:
    stops: dict[str, list[Tile]] = defaultdict(list)
    for outage in outages:
        if outage.queue:
            detail = "the queue was stopped" + (f" by {outage.actor}" if outage.actor else "")
            verdict = Verdict("admission", "policy", "recorded", outage.queue, detail=detail)
            verdict = verdict._replace(source_id=outage.source_id, line=outage.line)
            stops[outage.queue].append((outage.began_at, outage.ended_at or FOREVER, verdict))
    return dict(stops)


def before_start(life: Life, stops: dict[str, list[Tile]]) -> list[Tile]:
    """Tiles the wait. A tile without a verdict is the ladder's."""
    began, ended = life.submitted_at, life.waited_until
    if not (life.spans or stops or life.gate_cause) and (life.eligible_at or began) <= began:
        return [(began, ended, None)] if began < ended else []

    def segment(span: Span) -> str:
        return "admission" if (span.ended_at or FOREVER) <= (life.admitted_at or 0) else "matching"

    firm = [
        (span.began_at, FOREVER if span.ended_at is None else span.ended_at, verdict_of(span, segment(span)))
        for span in life.spans
        if span.firm and SEGMENT_OF.get(span.cause, "matching") in WAIT_SEGMENTS
    ]
    layers = [*_while_stopped(life, stops), *_gate(life, {verdict.cause for _, _, verdict in firm}), *firm]
    return overlay(layers, began, ended, None)


def _while_stopped(life: Life, stops: dict[str, list[Tile]]) -> list[Tile]:
    """A job that waits in several queues is stopped while all of them are."""
    queues = life.request.queues
    tiles = stops.get(queues[0], []) if queues else []
    for queue in queues[1:]:
        others = stops.get(queue, [])
        tiles = [(max(a, c), min(b, d), verdict) for a, b, verdict in tiles for c, d, _ in others]
    # Stopping a queue does not touch what it has already admitted.
    return [(began, min(ended, life.admitted_at or FOREVER), verdict) for began, ended, verdict in tiles]


def _gate(life: Life, recorded_causes: set[str]) -> list[Tile]:
    cause, eligible_at = life.gate_cause, life.eligible_at
    if cause is None and (eligible_at is None or eligible_at <= life.submitted_at + _ELIGIBLE_AT_ONCE):
        return []
    # A hold resets eligibility, so where its own times are known the job was competing before it.
    if cause in (None, "unknown", *_HOLDS) and recorded_causes.intersection(_HOLDS):
        return []
    verdict = gate_verdict(cause, life.attempt > 1, life.names_parents)
    return [(life.submitted_at, FOREVER if eligible_at is None else eligible_at, verdict)]


@cache
def gate_verdict(cause: str | None, requeued: bool, names_parents: bool) -> Verdict:
    """For the time before a job was eligible."""
    verdict = Verdict.recorded(cause, "submission")
    if verdict.cause == "unknown":
        return verdict._replace(detail=_UNEXPLAINED_GATE)
    if cause == "dependency" and not names_parents:
        return verdict._replace(assumes=("parents_inferred",))
    if cause == "policy" and requeued:
        return verdict._replace(detail="a requeued job must wait before it may start again")
    return verdict


def after_start(life: Life) -> list[Tile]:
    """Preparation, startup and release. The time between them is work."""
    started_at, ran_until = life.started_at, life.ran_until
    if started_at is None or ran_until is None:
        return []
    tiles = (
        _preparation(life, started_at, ran_until)
        if life.spans or life.process_at not in (None, started_at)
        else []
    )
    ready_at = tiles[-1][1] if tiles else started_at
    if life.first_step_at is not None and life.first_step_at > ready_at:
        tiles += _segment(life, "startup", "warmup", ready_at, life.first_step_at)
    if life.released_at is not None and life.released_at > ran_until:
        tiles += _segment(life, "release", "cleanup", ran_until, life.released_at)
    return tiles


def _layers(life: Life, segment: str) -> list[Tile]:
    return [
        (span.began_at, FOREVER if span.ended_at is None else span.ended_at, verdict_of(span, segment))
        for span in life.spans
        if span.firm and SEGMENT_OF.get(span.cause, segment) == segment
    ]


def _segment(life: Life, segment: str, cause: str, began: int, ended: int) -> list[Tile]:
    known = [tile for tile in _layers(life, segment) if tile[2] and tile[2].cause == cause]
    return overlay(known, began, ended, Verdict.recorded(cause, segment))


def _preparation(life: Life, started_at: int, ran_until: int) -> list[Tile]:
    # An open span that began during the wait ended with it, unless its cause belongs here.
    layers = [
        (began, ended, verdict)
        for began, ended, verdict in _layers(life, "preparation")
        if ended > started_at
        and (began >= started_at or ended < FOREVER or (verdict and verdict.cause != "unknown"))
    ]
    ready_at = life.process_at
    if ready_at is None:
        ready_at = min(
            max((ended for _, ended, _ in layers), default=started_at), life.first_step_at or ran_until
        )

    def rest(seconds: int) -> Verdict:
        routine = not layers or seconds <= _ROUTINE_PREPARATION
        return Verdict.recorded("environment" if routine else None, "preparation")

    return [(a, b, verdict or rest(b - a)) for a, b, verdict in overlay(layers, started_at, ready_at, None)]
