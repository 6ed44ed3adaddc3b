"""Whether a wait ended when, and as, its cause predicts. What refutes a cause is in sweep/refuting.py."""

from collections.abc import Sequence
from typing import NamedTuple

from waitlens.model.causes import CAUSES, WAIT_SEGMENTS
from waitlens.model.stretch import Stretch
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.blockers import last_to_leave
from waitlens.timeline.site import Site
from waitlens.timeline.turns import CLOCK_SLACK, Turn, TurnKind, turns_between

# What may end a wait, beside a blocker's leaving.
_OF_LIMITS: tuple[TurnKind, ...] = ("limit_changed", "edited")
_OF_ROOM: tuple[TurnKind, ...] = (
    *("node_returned", "node_added", "reservation_began", "reservation_ended", "edited", "setting_changed"),
)
_OF_ORDER: tuple[TurnKind, ...] = ("priority_changed", "edited")


class Confirmation(NamedTuple):
    """The job moved on `at` that time, after `turn`. Without one, a source records the cause's own end."""

    moved_on: str  # started, admitted, or next: to whatever came after a recorded cause
    at: int
    turn: Turn | None


def confirmation(site: Site, job_no: int, life: Sequence[Stretch], cause: str) -> Confirmation | None:
    """None: the record cannot tell. `life` has all the job's stretches. Its longest wait for the cause is tested."""
    own = [stretch for stretch in life if stretch.cause == cause]
    if cause == "unknown" or not own:
        return None
    number = max(own, key=lambda stretch: stretch.seconds).attempt
    attempt = next(each for each in site.waits_of(job_no) if each.attempt == number)
    stretches = [stretch for stretch in life if stretch.attempt == number]
    last = next(stretch for stretch in reversed(stretches) if stretch.cause == cause)
    after = [each for each in stretches if each.began_at >= last.ended_at and each.segment in WAIT_SEGMENTS]
    if last.evidence == "recorded" and "last_reason_held" not in last.assumes:
        # A recorded reason lasts until the scheduler next looks. What ended the cause may have come just before.
        before = next(
            (each for each in own if each.ended_at == last.began_at and each.evidence == "derived"), None
        )
        derived = before and _as_derived(site, attempt, before, after)
        return derived or _as_recorded(site, attempt, last, bool(after))
    is_circular = "options_inferred" in last.assumes  # how the wait ended is what gave this cause
    if last.evidence == "recorded" or is_circular or any(each.cause == "unknown" for each in after):
        return None
    return _as_derived(site, attempt, last, after)


def _as_recorded(site: Site, attempt: WaitingAttempt, last: Stretch, goes_on: bool) -> Confirmation | None:
    if last.segment in WAIT_SEGMENTS:
        has_ended = goes_on or last.ended_at == attempt.started_at
    elif last.segment == "release":
        has_ended = last.ended_at < site.store.as_of
    else:
        has_ended = last.ended_at < (attempt.ran_until or 0)
    if not has_ended:
        return None
    turn = last_to_leave(site, attempt.job_no, last) if last.segment in WAIT_SEGMENTS else None
    moved_on, at = _moved_on(site, attempt, last) or ("next", last.ended_at)
    return Confirmation(moved_on, at, turn)


def _as_derived(
    site: Site, attempt: WaitingAttempt, last: Stretch, after: list[Stretch]
) -> Confirmation | None:
    cause = CAUSES[last.cause or "unknown"]
    if last.cause == "priority" and attempt.started_at is not None:
        # The job ahead usually takes the nodes, so the wait goes on. What is predicted is that it goes first.
        turn = last_to_leave(site, attempt.job_no, last) or _changed(site, attempt, last, _OF_ORDER)
        return turn and Confirmation("started", attempt.started_at, turn)
    if cause.lacks_room:  # one lack of room turns into another as holders leave
        last = next((each for each in reversed(after) if _lacks_room(each)), last)
    if not (moved_on := _moved_on(site, attempt, last)):
        return None
    if last.cause == "scheduler_latency":
        return Confirmation(*moved_on, None)
    turn = last_to_leave(site, attempt.job_no, last) or _changed(
        site, attempt, last, _OF_LIMITS if last.segment == "admission" else _OF_ROOM
    )
    return turn and Confirmation(*moved_on, turn)


def _lacks_room(stretch: Stretch) -> bool:
    return stretch.cause == "preemption" or CAUSES[stretch.cause or "unknown"].lacks_room


def _moved_on(site: Site, attempt: WaitingAttempt, last: Stretch) -> tuple[str, int] | None:
    """If it did within a few passes of the stretch's end."""
    steps = (("admitted", attempt.admitted_at), ("started", attempt.started_at))
    soon = ((step, at) for step, at in steps if at is not None and 0 <= at - last.ended_at <= site.patience)
    return next(soon, None)


def _changed(site: Site, attempt: WaitingAttempt, last: Stretch, kinds: tuple[TurnKind, ...]) -> Turn | None:
    # A wait for admission goes on until the controller next tries the job.
    is_admission = (
        attempt.admitted_at is not None and 0 <= last.ended_at - attempt.admitted_at <= site.patience
    )
    before = site.patience if is_admission else CLOCK_SLACK
    turns = turns_between(site, attempt, last.ended_at - before, last.ended_at + CLOCK_SLACK)
    fitting = [turn for turn in turns if turn.kind in kinds]
    return next((turn for turn in fitting if turn.name == last.rule), fitting[0] if fitting else None)
