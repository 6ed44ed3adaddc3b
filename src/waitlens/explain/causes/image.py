"""The job had its resources, and waited for its image."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    told = _("Then {took} spent waiting for its image.")
    return sentences(told.format(took=duration(delay.seconds)), record(delay))


def _advice(delay: Delay) -> Advice:
    yield Do("owner", _("Check the image's name and size."), None, Fix("show_job"))
    yield Do("platform", _("Check the registry, and keep common images on the nodes."))
    yield from advising.allocated(delay)


WORDS = CauseWords(
    title=N_("Fetching images"),
    meaning=N_("its image was being fetched"),
    whose=N_("What the job asks for and how the platform serves it both count."),
    link=N_("{job} held its resources for {took} while it waited for its image"),
    remedy="Fix the name or the registry; keep common images on the nodes",
    sentence=_sentence,
    advice=_advice,
    colour="#0072b2",
    hatching="/",
)
