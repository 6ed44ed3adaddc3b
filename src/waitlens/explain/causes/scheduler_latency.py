"""The job fitted with nothing ahead, and the scheduler had not looked yet."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes.entry import Advice, CauseWords, Do, Futile
from waitlens.explain.causes.unknown import unseen
from waitlens.explain.language import N_, _, sentences


def _sentence(delay: Delay) -> str:
    if delay.unseen_obstacles:
        return sentences(
            _("Room for it as far as the sources show, so perhaps a slow scheduler."), unseen(delay)
        )
    return _("Room for it and nothing ahead, with the scheduler yet to come round to it.")


def _advice(delay: Delay) -> Advice:
    if delay.unseen_obstacles:
        yield Do(
            "platform",
            _("Load the missing sources (`waitlens status` has the commands), and diagnose it again."),
        )
        return
    yield Do("platform", _("If this is common, run scheduler passes more often or let them look deeper."))
    if delay.is_whole_wait:
        yield Futile(_("More GPUs"), _("there was room for the job"))


WORDS = CauseWords(
    title=N_("The scheduler's delay"),
    meaning=N_("the scheduler had not looked yet"),
    whose=N_("It was ready to run, and waited to be placed."),
    link=N_("{job} waited {took} for the scheduler"),
    remedy="If `Others` says everyone, tune the scheduler's passes",
    sentence=_sentence,
    advice=_advice,
    colour="#ddcc77",
    hatching="",
)
