"""The sentence that a diagnosis starts with."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.phrases import clock, sentence, shape, unit
from waitlens.diagnosis.reasons import reason, said
from waitlens.model.vocabulary import SEGMENTS, WAIT_SEGMENTS
from waitlens.model.wording import count, duration, listing

_WHOLE = 0.85  # a cause with this share of the wait is told as the whole story
_READ_AT_A_MOMENT = ("fragmentation", "constraint", "quota", "node_unavailable")
_PREPARING = {
    "image": "waiting for its image",
    "data": "waiting for its data or volumes",
    "permission": "waiting for a secret or a permission",
    "environment": "waiting for its nodes to be set up",
    "unknown": "being prepared, for a reason that no source gives",
}


def summary(life: Life, delay: Delay | None) -> str:
    if delay is None:
        return _nothing_held_it(life)
    if delay.segment in WAIT_SEGMENTS:
        return f"{_waited(life)} {_explained(delay)}"
    return _after_allocation(life, delay)


def present(delay: Delay) -> str:
    """What holds the job now."""
    return sentence(reason(delay)) if delay.segment in WAIT_SEGMENTS else _after_allocation(delay.life, delay)


def _waited(life: Life) -> str:
    job, attempts = life.job, len(life.attempts)
    wait = f"{duration(job.wait_seconds)} for {shape(life)}"
    wait += f", over {attempts} attempts" if attempts > 1 else ""
    if job.state == "pending":
        return f"Still pending after {wait}."
    if job.started_at is None and life.attempts[-1].waited_until == job.ended_at:
        by = f" by {job.ended_by}" if job.ended_by else ""
        fate = f"was cancelled{by}" if job.state == "cancelled" else f"ended ({job.state}) without starting"
        return f"Waited {wait}, then {fate}."
    return f"Waited {wait}."


def _explained(delay: Delay) -> str:
    part = delay.seconds < _WHOLE * delay.life.job.wait_seconds
    if delay.cause in _READ_AT_A_MOMENT and delay.moment and not delay.is_steady:
        example = f"at {clock(delay.life, delay.moment.at)}, {reason(delay)}"
        share = f"{duration(delay.seconds)} of that went to {delay.cause.replace('_', ' ')}"
        return sentence(f"{share}: {example}" if part else example)
    if part and delay.is_ongoing:
        return (
            f"{duration(delay.seconds)} of that has gone to {delay.cause.replace('_', ' ')}: {reason(delay)}."
        )
    return sentence(f"for {duration(delay.seconds)} of that, {reason(delay)}" if part else reason(delay))


def _after_allocation(life: Life, delay: Delay) -> str:
    wait, took = life.job.wait_seconds, duration(delay.seconds)
    got = f"Got {shape(life)} {f'after {duration(wait)}' if wait else 'at once'}"
    if delay.segment == "preparation":
        spent = "and has since spent" if delay.is_ongoing else "then spent"
        return f"{got}, {spent} {took} {_PREPARING[delay.cause]}{said(delay)}."
    if delay.segment == "startup":
        if any(attempt.first_step_at for attempt in life.attempts):
            return f"{got}, but its process ran for {took} before the first training step."
        return f"{got}, but its process {'has run' if delay.is_ongoing else 'ran'} for {took} with no training step."
    return f"{got}. After it ended, its {unit(life)}s were not given back for {took}{said(delay)}."


def _nothing_held_it(life: Life) -> str:
    job = life.job
    if job.submission_seconds is None and job.matching_seconds is None:
        return f"Asked for {shape(life)}. The sources give no start time, so its wait is not known."
    if job.started_at is None:
        return f"{_waited(life)} That is too short to have a cause."
    got = f"Got {shape(life)} {f'after {duration(job.wait_seconds)}' if job.wait_seconds else 'at once'}"
    attempts = f", over {count(len(life.attempts), 'attempt')}" if len(life.attempts) > 1 else ""
    unseen = [segment for segment in SEGMENTS if job.segments[segment] is None]
    if job.ended_at is None and "release" in unseen:
        unseen.remove("release")
    caveat = (
        f", as far as the sources go: none covers its {listing(unseen).replace(' and ', ' or ')}"
        if unseen
        else ""
    )
    return f"{got}{attempts}. Nothing held it up{caveat}."
