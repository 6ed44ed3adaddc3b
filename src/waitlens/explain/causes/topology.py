"""The job would have fitted without its rule of placement."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import amount
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs, record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix
from waitlens.model.placement import unpacked


def _sentence(delay: Delay) -> str:
    now = delay.moment
    if not delay.rule or not now or now.free < now.wanted:
        return sentences(_("Kept from free nodes by a rule of placement."), record(delay))
    pattern = (
        _("{free} free, but not where {rule} allows, with {jobs} in the way.")
        if delay.blockers.count
        else _("{free} free, but not where {rule} allows.")
    )
    return pattern.format(free=amount(now.free, delay.unit), rule=delay.rule, jobs=jobs(delay.blockers_then))


def _advice(delay: Delay) -> Advice:
    rule = delay.rule or _("its placement rule")
    if delay.rule and delay.rule not in {each.name for each in unpacked(delay.asked.request.placement)}:
        yield Do(
            "platform",
            _("Loosen {rule}, or pack small jobs so that whole domains stay free.").format(rule=rule),
        )
    else:
        action = _("Drop or loosen {rule}, if the job can run well enough without.").format(rule=rule)
        yield Do("owner", action, "placement", Fix("drop_placement", (delay.rule or "",)))
    yield from advising.by_rank(delay)


WORDS = CauseWords(
    title=N_("Placement rules"),
    meaning=N_("enough was free, but not where its placement rule allows"),
    whose=N_("Its placement rule and the way other jobs were placed both count."),
    link=N_("{job} waited {took} for a place that {rule} allows, held by {jobs}"),
    remedy="Loosen the rule that `Cause` names, or pack other jobs by rack or switch",
    sentence=_sentence,
    advice=_advice,
    colour="#e69f00",
    hatching="+",
)
