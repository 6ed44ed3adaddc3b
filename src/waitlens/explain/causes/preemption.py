"""The jobs that it had preempted were still leaving."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes.entry import Advice, CauseWords, Do, Futile
from waitlens.explain.job_phrases import jobs
from waitlens.explain.language import N_, _, ngettext


def _sentence(delay: Delay) -> str:
    if not delay.blockers.count:
        return _("Held up by jobs that it preempted, with their time to leave not yet over.")
    return ngettext(
        "Held up by {jobs}, preempted for it and yet to leave.",
        "Held up by {jobs}, all preempted for it and yet to leave.",
        delay.blockers.count,
    ).format(jobs=jobs(delay.blockers))


def _advice(delay: Delay) -> Advice:
    yield Do(
        "platform", _("Shorten the grace time of preempted jobs, if they can checkpoint faster."), "preempt"
    )
    if delay.is_whole_wait:
        yield Futile(
            _("Higher priority"),
            _("it had already won, and only waited for its victims to leave"),
            "priority",
        )


WORDS = CauseWords(
    title=N_("Grace time"),
    meaning=N_("preempted jobs were still leaving"),
    whose=N_("The site gives preempted jobs time to leave."),
    link=N_("{job} waited {took} for preempted {jobs} to leave"),
    remedy="Wait out the grace time, or shorten it",
    sentence=_sentence,
    advice=_advice,
    colour="#332288",
    hatching="x",
)
