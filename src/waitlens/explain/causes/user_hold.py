"""Its owner held the job."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix

_BY_WHY = {
    "suspended": N_("Suspended by its owner before it started."),
    "deactivated": N_("Deactivated, and so out of its queue."),
}


def _sentence(delay: Delay) -> str:
    if delay.why in _BY_WHY:
        return sentences(_(_BY_WHY[delay.why]), record(delay))
    release = delay.ended_with("hold_released")
    if release and release.actor:
        return _("On its owner's hold until {actor} released it.").format(actor=release.actor)
    return _("On its owner's hold.")


def _advice(delay: Delay) -> Advice:
    if delay.why == "deactivated":
        yield Do(
            "owner",
            _("Activate it again, once the reason for deactivating it is over."),
            None,
            Fix("activate"),
        )
    else:
        yield Do("owner", _("Release the hold as soon as the job is ready."), None, Fix("release_hold"))
    yield from advising.not_competing(delay)


WORDS = CauseWords(
    title=N_("Owner's hold"),
    meaning=N_("the owner held the job"),
    whose=N_("It waited for a condition that its owner set."),
    link=N_("{job} spent {took} on its owner's hold"),
    remedy="Release the hold",
    sentence=_sentence,
    advice=_advice,
    colour="#56b4e9",
    hatching="/",
)
