"""The job had its resources, and waited for its data."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    told = _("Then {took} spent waiting for its data or volumes.")
    return sentences(told.format(took=duration(delay.seconds)), record(delay))


def _advice(delay: Delay) -> Advice:
    yield Do(
        "owner", _("Check its volumes, and stage data before the job takes GPUs."), None, Fix("show_job")
    )
    yield Do("platform", _("Check the storage that it mounts."))
    yield from advising.allocated(delay)


WORDS = CauseWords(
    title=N_("Staging data"),
    meaning=N_("its data was not ready"),
    whose=N_("What the job asks for and how the platform serves it both count."),
    link=N_("{job} held its resources for {took} while it waited for its data"),
    remedy="Fix the mount; stage data before taking GPUs",
    sentence=_sentence,
    advice=_advice,
    colour="#0072b2",
    hatching=".",
)
