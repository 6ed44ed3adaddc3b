"""The job had its resources, and lacked a secret or a right."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    told = _("Then {took} spent waiting for a secret or a permission.")
    return sentences(told.format(took=duration(delay.seconds)), record(delay))


def _advice(delay: Delay) -> Advice:
    yield Do(
        "owner", _("Have its secrets and access rights in place before submitting."), None, Fix("show_job")
    )
    yield from advising.allocated(delay)


WORDS = CauseWords(
    title=N_("Missing permissions"),
    meaning=N_("it lacked a permission"),
    whose=N_("What the job asks for and how the platform serves it both count."),
    link=N_("{job} held its resources for {took} while it waited for a permission"),
    remedy="Create the secret or grant the right before submitting",
    sentence=_sentence,
    advice=_advice,
    colour="#0072b2",
    hatching="x",
)
