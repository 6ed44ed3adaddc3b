"""The sentence that a diagnosis starts with."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.phrases import clock, either, sentence, shape, unit
from waitlens.diagnosis.reasons import reason
from waitlens.diagnosis.reasons.grammar import quoted
from waitlens.model.causes import WAIT_SEGMENTS
from waitlens.model.wording import duration

_WHOLE = 0.85  # a cause with this share of the wait is told as the whole story
_NOTICEABLE = 10  # seconds of wait
_READ_AT_A_MOMENT = ("fragmentation", "constraint", "node_unavailable")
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


def _attempts(life: Life) -> str:
    preempted = f" ({len(life.preempted)} preempted)" if life.preempted else ""
    return f", over {len(life.attempts)} attempts{preempted}" if len(life.attempts) > 1 else ""


def _waited(life: Life) -> str:
    job = life.job
    wait = f"{'at least ' * job.wait_is_lower_bound}{duration(job.wait_seconds)} for {shape(life)}{_attempts(life)}"
    if job.state == "pending":
        return f"Still pending after {wait}."
    if job.started_at is None and life.attempts[-1].waited_until == job.ended_at:
        by = f" by {job.ended_by}" if job.ended_by else ""
        fate = f"was cancelled{by}" if job.state == "cancelled" else f"ended ({job.state}) without starting"
        return f"Waited {wait}, then {fate}."
    return f"Waited {wait}."


def _explained(delay: Delay) -> str:
    why, took = reason(delay), duration(delay.seconds)
    has_figures = (
        delay.rule_hit if delay.cause == "quota" else delay.cause in _READ_AT_A_MOMENT and delay.moment
    )
    is_example = bool(has_figures) and not delay.is_steady
    if is_example:
        why = f"at {clock(delay.life, delay.instant)}, {why}"
    if delay.seconds >= _WHOLE * delay.life.job.wait_seconds:
        return sentence(why)
    if is_example or delay.is_ongoing:
        went = "has gone" if delay.is_ongoing else "went"
        return sentence(f"{took} of that {went} to {delay.cause.replace('_', ' ')}: {why}")
    return sentence(f"for {took} of that, {why}")


def _got(life: Life) -> str:
    wait = life.job.wait_seconds
    when = f"after {duration(wait)}" if wait else "at once"
    return f"Got {shape(life)} {when}{_attempts(life)}"


def _after_allocation(life: Life, delay: Delay) -> str:
    got, took, detail = _got(life), duration(delay.seconds), quoted(delay.focus.detail)
    if delay.segment == "preparation":
        spent = "and has since spent" if delay.is_ongoing else "then spent"
        return f"{got}, {spent} {took} {_PREPARING[delay.cause]}{detail}."
    if delay.segment == "release":
        return f"{got}. After it ended, its {unit(life)}s were not given back for {took}{detail}."
    if any(attempt.first_step_at for attempt in life.attempts):
        return f"{got}, but its process ran for {took} before the first training step."
    return (
        f"{got}, but its process {'has run' if delay.is_ongoing else 'ran'} for {took} with no training step."
    )


def _nothing_held_it(life: Life) -> str:
    job = life.job
    if life.clock_faults:
        return f"Asked for {shape(life)}. Its recorded times run backwards, so its wait is not known."
    if job.matching_seconds is None:
        return f"Asked for {shape(life)}. The sources give no start time, so its wait is not known."
    if job.started_at is None:
        if job.wait_is_lower_bound and job.state == "pending":
            return f"{_waited(life)} Its export is undated: load it with --as-of for the whole wait."
        return f"{_waited(life)} No one cause held it for long."
    for_long = " for long" if job.wait_seconds >= _NOTICEABLE else ""
    unseen = life.unseen_segments
    caveat = f", as far as the sources go: none covers its {either(unseen)}" if unseen else ""
    return f"{_got(life)}. Nothing held it up{for_long}{caveat}."
