"""The sentence that a diagnosis starts with."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.job import Life
from waitlens.explain.amounts import duration, either, number, waited
from waitlens.explain.causes import words
from waitlens.explain.diagnosis.names import segment_name
from waitlens.explain.job_phrases import STATES, clock, shape
from waitlens.explain.language import _, sentences
from waitlens.model.causes import CAUSES, WAIT_SEGMENTS

_NOTICEABLE = 10  # seconds of wait
_READ_AT_A_MOMENT = ("quota", "license", "topology", "fragmentation", "constraint", "node_unavailable")


def summary(diagnosis: Diagnosis) -> str:
    """For a pending job, what holds it now leads."""
    life, delay, pressing = diagnosis.life, diagnosis.delay, diagnosis.pressing
    if delay is None or pressing is None:
        return _nothing_held_it(life)
    if delay.segment not in WAIT_SEGMENTS and pressing is delay:
        return sentences(_got(life), _attempts(life), reason(delay))
    first = _deep_in_line(diagnosis, pressing) or _waited(life)
    if pressing is delay:
        return sentences(first, _attempts(life), _explained(delay))
    now = _("For the last {took}: {reason}").format(took=duration(pressing.seconds), reason=reason(pressing))
    before = _("Earlier, {took} went to another cause: {meaning}.")
    earlier = before.format(took=duration(delay.seconds), meaning=_(words(delay.cause).meaning))
    return sentences(first, _attempts(life), now, earlier if delay.cause != pressing.cause else None)


def reason(delay: Delay) -> str:
    return words(delay.cause).sentence(delay)


def _explained(delay: Delay) -> str:
    """Figures that held only for a time are told with that time, and with the job that mattered most overall."""
    is_example = (
        delay.cause in _READ_AT_A_MOMENT and delay.focus.evidence == "derived" and not delay.is_steady
    )
    if delay.is_whole_wait:
        pattern = _("At {time}: {reason}") if is_example else "{reason}"
    else:
        pattern = (
            _("For {took} of that, as at {time}: {reason}")
            if is_example
            else _("For {took} of that: {reason}")
        )
    told = pattern.format(
        took=duration(delay.seconds), time=clock(delay.life, delay.instant), reason=reason(delay)
    )
    # The heaviest holder may fill its nodes, and so split none.
    heaviest = delay.blockers.heaviest[:1] if is_example and delay.cause != "fragmentation" else []
    if heaviest and heaviest[0].job_no not in [job.job_no for job in delay.blockers_then.heaviest[:3]]:
        return sentences(told, _("Overall, job {job} weighed most.").format(job=heaviest[0].job_id))
    return told


def _attempts(life: Life) -> str | None:
    if len(life.attempts) == 1:
        return None
    pattern = (
        _("That is over {attempts} attempts ({preempted} preempted).")
        if life.preempted
        else _("That is over {attempts} attempts.")
    )
    return pattern.format(attempts=number(len(life.attempts)), preempted=number(len(life.preempted)))


def _deep_in_line(diagnosis: Diagnosis, now: Delay) -> str | None:
    """Where more jobs are ahead of it than in its way, the line matters more than what is free."""
    life, job = diagnosis.life, diagnosis.life.job
    lacks_room = job.state == "pending" and now.is_ongoing and CAUSES[now.cause].lacks_room
    if not lacks_room or life.site.setting("keeps_line") is False or not diagnosis.places:
        return None
    if (ahead := diagnosis.places[-1].submissions_ahead) <= max(now.in_the_way.count, 1):
        return None
    return _("Still pending after {wait} for {shape}, with {number} jobs of its queue ahead of it.").format(
        wait=waited(job.wait_seconds, job.wait_is_lower_bound), shape=shape(life), number=number(ahead)
    )


def _waited(life: Life) -> str:
    job = life.job
    if job.state == "pending":
        pattern = _("Still pending after {wait} for {shape}.")
    elif job.started_at is not None or life.attempts[-1].waited_until != job.ended_at:
        pattern = _("Waited {wait} for {shape}.")
    elif job.state != "cancelled":
        pattern = _("Waited {wait} for {shape}, then ended ({state}) without starting.")
    elif job.ended_by:
        pattern = _("Waited {wait} for {shape}, then was cancelled by {actor}.")
    else:
        pattern = _("Waited {wait} for {shape}, then was cancelled.")
    wait = waited(job.wait_seconds, job.wait_is_lower_bound)
    return pattern.format(wait=wait, shape=shape(life), state=_(STATES[job.state]), actor=job.ended_by)


def _got(life: Life) -> str:
    wait = life.job.wait_seconds
    pattern = _("Got {shape} after {wait}.") if wait else _("Got {shape} at once.")
    return pattern.format(shape=shape(life), wait=duration(wait))


def _nothing_held_it(life: Life) -> str:
    job, asked = life.job, _("Asked for {shape}.").format(shape=shape(life))
    if life.has_clock_fault:
        return sentences(asked, _("Its recorded times run backwards, so its wait is not known."))
    if job.matching_seconds is None:
        return sentences(asked, _("The sources give no start time, so its wait is not known."))
    if job.started_at is None:
        if job.wait_is_lower_bound and job.state == "pending":
            return sentences(
                _waited(life), _("Its export is undated: load it with --as-of for the whole wait.")
            )
        return sentences(_waited(life), _("No one cause held it for long."))
    nothing = (
        _("Nothing held it up for long.") if job.wait_seconds >= _NOTICEABLE else _("Nothing held it up.")
    )
    unseen = either([segment_name(segment) for segment in life.unseen_segments])
    caveat = _("No source covers its {segments}.").format(segments=unseen) if unseen else None
    return sentences(_got(life), _attempts(life), nothing, caveat)
