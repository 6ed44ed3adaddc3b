"""The parts of a life whose cause a source states, and the gaps that are left to the ladder."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from waitlens.model.causes import HOLDS, SEGMENT_OF, STAMP_SECONDS, WAIT_SEGMENTS
from waitlens.model.records import Outage, Span
from waitlens.model.units import FOREVER
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.intervals import overlay
from waitlens.timeline.ladder import Verdict

Tile = tuple[int, int, Verdict | None]

_ROUTINE_PREPARATION = 5  # seconds that starting any process may take


def verdict_of(span: Span, segment: str) -> Verdict:
    return Verdict.recorded(span.cause, segment)._replace(
        rule=span.rule,
        why=span.why,
        detail=span.detail,
        blockers=tuple(span.blockers or ()),
        source_id=span.source_id,
        line=span.line,
    )


def queue_stops(outages: Iterable[Outage]) -> dict[str, list[Outage]]:
    stops: dict[str, list[Outage]] = defaultdict(list)
    for outage in outages:
        if outage.queue:
            stops[outage.queue].append(outage)
    return dict(stops)


def before_start(attempt: WaitingAttempt, stops: dict[str, list[Outage]]) -> list[Tile]:
    """Tiles the wait. A tile without a verdict is the ladder's."""
    began, ended = attempt.submitted_at, attempt.waited_until
    if not (attempt.spans or stops or attempt.gate_cause) and (attempt.eligible_at or began) <= began:
        return [(began, ended, None)] if began < ended else []

    def segment(span: Span) -> str:
        return "admission" if (span.ended_at or FOREVER) <= (attempt.admitted_at or 0) else "matching"

    firm = [
        (span.began_at, FOREVER if span.ended_at is None else span.ended_at, verdict_of(span, segment(span)))
        for span in attempt.spans
        if span.firm and SEGMENT_OF.get(span.cause, "matching") in WAIT_SEGMENTS
    ]
    layers = [
        *_while_stopped(attempt, stops),
        *_gate(attempt, {verdict.cause for _, _, verdict in firm}),
        *firm,
    ]
    return overlay(layers, began, ended, None)


def _while_stopped(attempt: WaitingAttempt, stops: dict[str, list[Outage]]) -> list[Tile]:
    """A job that waits in several queues is stopped while all of them are."""

    def stopped(queue: str) -> list[Tile]:
        tiles: list[Tile] = []
        for stop in stops.get(queue, ()):
            admitted_at = None if stop.stops_admitted else attempt.admitted_at
            verdict = Verdict(
                "admission", "policy", "recorded", queue, why="queue_stopped", detail=stop.reason
            )
            until = min(stop.ended_at or FOREVER, admitted_at or FOREVER)
            tiles.append((stop.began_at, until, verdict._replace(source_id=stop.source_id, line=stop.line)))
        return tiles

    queues = attempt.request.queues
    tiles = stopped(queues[0]) if queues else []
    for queue in queues[1:]:
        tiles = [(max(a, c), min(b, d), verdict) for a, b, verdict in tiles for c, d, _ in stopped(queue)]
    return tiles


def _gate(attempt: WaitingAttempt, recorded_causes: set[str]) -> list[Tile]:
    cause, eligible_at = attempt.gate_cause, attempt.eligible_at
    if cause is None and (eligible_at is None or eligible_at <= attempt.submitted_at + STAMP_SECONDS):
        return []
    # A hold resets eligibility, so where its own times are known the job was competing before it.
    if cause in (None, "unknown", *HOLDS) and recorded_causes.intersection(HOLDS):
        return []
    verdict = gate_verdict(
        cause, attempt.gate_why, attempt.gate_rule, attempt.attempt > 1, attempt.names_parents
    )
    return [(attempt.submitted_at, FOREVER if eligible_at is None else eligible_at, verdict)]


@cache
def gate_verdict(
    cause: str | None, why: str | None, rule: str | None, requeued: bool, names_parents: bool
) -> Verdict:
    """For the time before a job was eligible."""
    verdict = Verdict.recorded(cause, "submission")._replace(why=why, rule=rule)
    if verdict.cause == "unknown":
        return verdict._replace(why="gate_unexplained")
    if cause == "dependency" and not names_parents:
        return verdict._replace(assumes=("parents_inferred",))
    return verdict._replace(why="requeue_delay") if cause == "policy" and requeued and not why else verdict


def after_start(attempt: WaitingAttempt) -> list[Tile]:
    """Preparation, startup and release. The time between them is work."""
    started_at, ran_until = attempt.started_at, attempt.ran_until
    if started_at is None or ran_until is None:
        return []
    tiles = (
        _preparation(attempt, started_at, ran_until)
        if attempt.spans or attempt.process_at not in (None, started_at)
        else []
    )
    ready_at = tiles[-1][1] if tiles else started_at
    if attempt.first_step_at is not None and attempt.first_step_at > ready_at:
        tiles += _segment(attempt, "startup", "warmup", ready_at, attempt.first_step_at)
    if attempt.released_at is not None and attempt.released_at > ran_until:
        tiles += _segment(attempt, "release", "cleanup", ran_until, attempt.released_at)
    return tiles


def _layers(attempt: WaitingAttempt, segment: str) -> list[Tile]:
    return [
        (span.began_at, FOREVER if span.ended_at is None else span.ended_at, verdict_of(span, segment))
        for span in attempt.spans
        if span.firm and SEGMENT_OF.get(span.cause, segment) == segment
    ]


def _segment(attempt: WaitingAttempt, segment: str, cause: str, began: int, ended: int) -> list[Tile]:
    known = [tile for tile in _layers(attempt, segment) if tile[2] and tile[2].cause == cause]
    return overlay(known, began, ended, Verdict.recorded(cause, segment))


def _preparation(attempt: WaitingAttempt, started_at: int, ran_until: int) -> list[Tile]:
    # An open span that began during the wait ended with it, unless its cause belongs here.
    layers = [
        (began, ended, verdict)
        for began, ended, verdict in _layers(attempt, "preparation")
        if ended > started_at
        and (began >= started_at or ended < FOREVER or (verdict and verdict.cause != "unknown"))
    ]
    ready_at = attempt.process_at
    if ready_at is None:
        ready_at = min(
            max((ended for _, ended, _ in layers), default=started_at), attempt.first_step_at or ran_until
        )

    def rest(seconds: int) -> Verdict:
        routine = not layers or seconds <= _ROUTINE_PREPARATION
        return Verdict.recorded("environment" if routine else None, "preparation")

    return [(a, b, verdict or rest(b - a)) for a, b, verdict in overlay(layers, started_at, ready_at, None)]


def claim_at(attempt: WaitingAttempt, at: int, explained: frozenset[str]) -> Verdict | None:
    """What the scheduler said of this time, else the one reason that it kept."""
    for span in reversed(attempt.spans):
        is_claim = span.cause == "unknown" or _is_claim(span.cause)
        if not span.firm and span.began_at <= at < (span.ended_at or FOREVER) and is_claim:
            return verdict_of(span, "matching")
    cause = attempt.reason_cause
    if not _is_claim(cause) or cause in explained:
        return None
    return Verdict.recorded(cause, "matching")._replace(assumes=("last_reason_held",), detail=attempt.reason)


def _is_claim(cause: str | None) -> bool:
    """Reasons of other segments belong to other parts of the life."""
    return cause in ("quota", "license", "policy") or SEGMENT_OF.get(cause or "") == "matching"
