"""The job's process ran, but had not trained a step."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.language import N_, _


def _sentence(delay: Delay) -> str:
    if delay.why == "first_logged_step":
        told = _("Then up to {took} in its own process before the first training step that it logged.")
    elif any(attempt.first_step_at for attempt in delay.life.attempts):
        told = _("Then {took} in its own process before the first training step.")
    else:
        told = _("Then {took} in its own process with no training step.")
    return told.format(took=duration(delay.seconds))


def _advice(delay: Delay) -> Advice:
    yield Do("owner", _("Profile its start: imports, data indexing, checkpoint loading, compilation."))
    yield from advising.allocated(delay)


WORDS = CauseWords(
    title=N_("Warming up"),
    meaning=N_("it ran, but had not trained a step"),
    whose=N_("The time passed inside the job's own process."),
    link=N_("{job} held its resources for {took} before its first step"),
    remedy="Profile imports, indexing, checkpoint loading and compilation",
    sentence=_sentence,
    advice=_advice,
    colour="#009e73",
    hatching="",
)
