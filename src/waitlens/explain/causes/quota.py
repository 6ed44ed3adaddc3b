"""Starting the job would have broken a limit on resources, or a budget."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import limits
from waitlens.explain.causes.entry import CauseWords
from waitlens.explain.language import N_, _

_BY_WHY = {
    "not_admitted": N_("Refused for want of quota."),
    "members_refused": N_("Its members refused by a quota."),
    "unplaced_use_quota": N_(
        "Held by the share of queue {rule}, used up by jobs that were let in and found no nodes."
    ),
}


def _sentence(delay: Delay) -> str:
    if delay.rule and delay.why != "unplaced_use_quota":
        return limits.sentence(delay, _("Held by a quota of {rule}."))
    return limits.sentence(delay, _(_BY_WHY.get(delay.why or "", N_("Held by a quota."))))


WORDS = CauseWords(
    title=N_("Quota"),
    meaning=N_("a quota was used up"),
    whose=N_("A rule of the site held it."),
    link=N_("{job} was held for {took} by a limit of {rule}, used by {jobs}"),
    remedy="Stop a job that uses it. Raise it only if there was room. If it is lent out, turn on reclaim",
    sentence=_sentence,
    advice=limits.advice,
    colour="#cc79a7",
    hatching="",
)
