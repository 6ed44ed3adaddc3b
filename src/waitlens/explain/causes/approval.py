"""The job was held until someone, or some check, let it go."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    if delay.why == "held_after_failure":
        held = _("Held by the scheduler after its launch or prolog failed.")
    elif delay.why == "gated" and delay.rule:
        held = _('Held at the gate "{rule}".').format(rule=delay.rule)
    elif delay.why == "admission_check" and delay.rule:
        held = _('Held, with its quota reserved, for the check "{rule}".').format(rule=delay.rule)
    elif delay.rule:
        held = _('Held for the approval "{rule}".').format(rule=delay.rule)
    else:
        held = _("Held for approval.")
    end = delay.ended_with("hold_released", "approved")
    if not end or not end.actor:
        return held
    pattern = _("Approved by {actor}.") if end.kind == "approved" else _("Released by {actor}.")
    return sentences(held, pattern.format(actor=end.actor))


def _advice(delay: Delay) -> Advice:
    is_on_members = delay.why == "gated" and not delay.focus.detail  # a queue's own gate comes with its words
    fix = Fix("lift_gate" if is_on_members else "approve", tuple(filter(None, [delay.rule])))
    if delay.why == "held_after_failure":
        yield Do("platform", _("Find out why its launch failed, and release it."), None, fix)
    else:
        yield Do(
            "approver", _("Answer the request, and let routine jobs through without approval."), None, fix
        )
    yield from advising.not_competing(delay)


WORDS = CauseWords(
    title=N_("Approval"),
    meaning=N_("an approval was outstanding"),
    whose=N_("The site held it, and only the site could let it go."),
    link=N_("{job} waited {took} for approval"),
    remedy="Answer the request. After a failed launch, mend the node first",
    sentence=_sentence,
    advice=_advice,
    colour="#cc79a7",
    hatching=".",
)
