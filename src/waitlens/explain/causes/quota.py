"""Starting the job would have broken a limit on resources, or a budget."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import limits
from waitlens.explain.causes.entry import Advice, CauseWords
from waitlens.explain.language import N_, _


def _sentence(delay: Delay) -> str:
    return limits.sentence(delay, _("Held by a quota of {rule}.") if delay.rule else _("Held by a quota."))


def _advice(delay: Delay) -> Advice:
    return limits.advice(delay)


WORDS = CauseWords(
    title=N_("Quota"),
    meaning=N_("a quota was used up"),
    decision=N_("Keep the quotas as they are, or let idle quota be lent out."),
    whose=N_("A rule of the site held it."),
    link=N_("{job} was held for {took} by a limit of {rule}, used by {jobs}"),
    remedy="Stop a job that uses it. Raise it only if there was room. If it is lent out, turn on reclaim",
    sentence=_sentence,
    advice=_advice,
    colour="#cc79a7",
    hatching="",
)
