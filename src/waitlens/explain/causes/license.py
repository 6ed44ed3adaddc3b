"""Too few licences were free."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import limits
from waitlens.explain.causes.entry import Advice, CauseWords, Futile
from waitlens.explain.language import N_, _


def _sentence(delay: Delay) -> str:
    return limits.sentence(delay, _("Short of {rule} licences.") if delay.rule else _("Short of licences."))


def _advice(delay: Delay) -> Advice:
    yield from limits.advice(delay)
    if delay.seconds_with_room == delay.seconds and delay.is_whole_wait:
        yield Futile(_("More GPUs"), _("there was room for the job all along"))


WORDS = CauseWords(
    title=N_("Lack of licences"),
    meaning=N_("its licences were in use"),
    whose=N_("The site has too few licences for the jobs that want them."),
    link=N_("{job} waited {took} for licences held by {jobs}"),
    remedy="Wait for the jobs that hold them, or add licences. More GPUs do not help",
    sentence=_sentence,
    advice=_advice,
    colour="#cc79a7",
    hatching="x",
)
