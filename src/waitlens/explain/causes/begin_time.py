"""Its owner asked for a later start."""

from datetime import datetime

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import clock
from waitlens.explain.language import N_, _
from waitlens.model.fixes import Fix


def _due(delay: Delay) -> int | None:
    came = delay.focus is not delay.life.stretches[-1]
    return delay.focus.ended_at if came else delay.life.attempts[-1].eligible_at


def _sentence(delay: Delay) -> str:
    if due := _due(delay):
        return _("Its owner asked for it not to start before {time}.").format(time=clock(delay.life, due))
    return _("Its owner asked for it to start later.")


def _advice(delay: Delay) -> Advice:
    due = _due(delay)
    before = f"{datetime.fromtimestamp(due, delay.life.store.zone):%Y-%m-%dT%H:%M:%S}" if due else None
    yield Do("owner", _("Ask for an earlier begin time, or none."), None, Fix("start_now", before=before))
    yield from advising.not_competing(delay)


WORDS = CauseWords(
    title=N_("Begin time"),
    meaning=N_("the owner asked for a later start"),
    whose=N_("It waited for a condition that its owner set."),
    link=N_("{job} waited {took} for its begin time"),
    remedy="Ask for an earlier time",
    sentence=_sentence,
    advice=_advice,
    colour="#56b4e9",
    hatching=".",
)
