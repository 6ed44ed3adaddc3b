"""What ended or changed just as a job's wait did."""

from collections.abc import Iterator
from typing import Final, Literal, NamedTuple

from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.site import Site

CLOCK_SLACK: Final = 2  # seconds by which the end of one job may be logged after the start of the next

TurnKind = Literal[
    "job_ended",
    "job_released",  # an ended job gave back what it held
    "job_last_seen",  # it had ended and still held its nodes, and no source says for how much longer
    "job_shrank",  # some of its members left, and it ran on
    "job_requeued",
    "job_started",
    "job_withdrawn",  # it left the queue without starting
    "node_returned",
    "node_added",
    "queue_started",
    "reservation_began",
    "reservation_ended",
    "limit_changed",
    "setting_changed",
    "edited",
    "priority_changed",
]


class Turn(NamedTuple):
    kind: TurnKind
    at: int
    name: str | None  # of the job, node, queue, reservation, limit, setting, or the field that was edited


def turns_between(site: Site, attempt: WaitingAttempt, first: int, last: int) -> list[Turn]:
    """Those of the site and of the job itself, the latest first. Other jobs' are not among them."""
    found = {Turn(kind, at, name) for kind, at, name in _all(site, attempt) if at and first <= at <= last}
    return sorted(found, key=lambda turn: (-turn.at, turn.kind, turn.name or ""))


def _all(site: Site, attempt: WaitingAttempt) -> Iterator[tuple[TurnKind, int | None, str | None]]:
    for outage in site.outages:
        if outage.node:
            yield "node_returned", outage.ended_at, outage.node
        elif outage.queue in attempt.request.queues:
            yield "queue_started", outage.ended_at, outage.queue
    for node in site.fleet.nodes:
        yield "node_added", node.valid_from, node.name
    for reservation in site.reservations:
        is_own = reservation.name == attempt.reservation
        yield "reservation_began", reservation.began_at if is_own else None, reservation.name
        yield "reservation_ended", reservation.ended_at, reservation.name
    for limit in site.limits:
        yield "limit_changed", limit.valid_until, limit.name
    for setting in site.rules:
        yield "setting_changed", setting.valid_until, setting.key
    for edit in attempt.edits:
        yield "edited", edit.at, edit.field
    for at, _ in attempt.priority_edits:
        yield "priority_changed", at, None
