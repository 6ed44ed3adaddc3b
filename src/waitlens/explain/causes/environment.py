"""The job had its nodes, and they were being set up."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, sentences


def _sentence(delay: Delay) -> str:
    if delay.why == "node_boot":
        told = _("Then {took} spent waiting for its nodes to power up.")
    else:
        told = _("Then {took} spent waiting for its nodes to be set up.")
    return sentences(told.format(took=duration(delay.seconds)), record(delay))


def _advice(delay: Delay) -> Advice:
    if delay.why == "node_boot":
        yield Do("platform", _("Keep some nodes awake, if jobs like it must start at once."))
    else:
        yield Do("platform", _("Time the steps that set up a node, and move slow ones between jobs."))
    yield from advising.allocated(delay)


WORDS = CauseWords(
    title=N_("Setting up nodes"),
    meaning=N_("its nodes were being prepared"),
    whose=N_("Its nodes were not ready for it."),
    link=N_("{job} held its resources for {took} while its nodes were set up"),
    remedy="Time the steps that set up a node; keep some power-saved nodes awake",
    sentence=_sentence,
    advice=_advice,
    colour="#0072b2",
    hatching="",
)
