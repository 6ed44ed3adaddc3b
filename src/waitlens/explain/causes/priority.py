"""The job fitted, but starting it would have delayed a job ahead of it."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.rank import rank
from waitlens.explain.amounts import number
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.causes.unknown import unseen
from waitlens.explain.job_phrases import jobs
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix

_RIVALS = 3


def _sentence(delay: Delay) -> str:
    if delay.rule:
        pattern = _("Room for it, but behind {jobs} in the strictly ordered queue {rule}.")
    elif delay.why == "backfill_depth":
        pattern = _("Room for it, but behind {jobs}, and too far down the line for backfill to try it.")
    else:
        pattern = _("Room for it, but in line behind {jobs} for the same nodes.")
    return sentences(
        pattern.format(jobs=jobs(delay.in_the_way), rule=delay.rule), None if delay.rule else unseen(delay)
    )


def _advice(delay: Delay) -> Advice:
    life, ahead, nice = delay.life, delay.in_the_way, delay.life.attempts[-1].nice or 0
    rivals = [life.of(job.job_no) for job in ahead.heaviest[:_RIVALS]]
    top = max(filter(None, (rank(rival, delay.instant).priority for rival in rivals)), default=None)
    if nice > 0 and (rank(life, delay.instant).priority or 0) + nice > (top or 0):
        action = _("Drop its nice value of {nice}, without which it would rank higher.").format(
            nice=number(nice)
        )
        yield Do("owner", action, "priority", Fix("drop_nice", before=nice))
    starts = [start for rival in rivals if (start := rival.job.started_at or rival.attempts[-1].expected_at)]
    if delay.rule:
        yield Do("platform", _("Let jobs that fit pass a blocked one in {rule}.").format(rule=delay.rule))
    elif delay.why == "backfill_depth":
        yield Do("platform", _("Let backfill try more jobs."), None, Fix("deeper_backfill"))
    elif starts and life.site.setting("backfill") != "none":
        action = _(
            "Ask for a time limit of {limit} or less, if that is enough: it would end before {jobs} could start."
        )
        yield from advising.shorter(delay, advising.time_until(delay, min(starts)), action)
    action = _("If it is more urgent than {jobs}, raise its priority.").format(jobs=jobs(ahead))
    yield Do("platform", action, "priority", advising.to_the_top(top))


WORDS = CauseWords(
    title=N_("Standing in line"),
    meaning=N_("there was room, but a job ahead came first"),
    whose=N_("The site's order put another job first."),
    link=N_("{job} stood behind {jobs} for {took}"),
    remedy="`Upstream` says what the job ahead waits for. Ask for less time, or raise its priority",
    sentence=_sentence,
    advice=_advice,
    colour="#332288",
    hatching="",
)
