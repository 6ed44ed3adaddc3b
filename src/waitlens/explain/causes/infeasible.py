"""The job would not fit on its nodes even if all were empty."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes.entry import Advice, CauseWords, Do, Futile
from waitlens.explain.job_phrases import jobs
from waitlens.explain.language import N_, _
from waitlens.model.fixes import Fix


def _sentence(delay: Delay) -> str:
    verdicts = set(delay.moment.nodes_by_verdict if delay.moment else ())
    if delay.why == "daemons_leave_too_little":
        pattern = _("It cannot start as submitted: too little of each node is left by {jobs}.")
        return pattern.format(jobs=jobs(delay.blockers))
    if verdicts == {"too_small"}:
        return _("It can never start as submitted: every node of its queue is too small, even when empty.")
    if verdicts and verdicts <= {"model", "selector", "taint"}:
        return _(
            "It can never start as submitted: its GPU model, selectors or tolerations rule out every node of its queue."
        )
    return _(
        "It can never start as submitted: it would not fit on the nodes that it may use even if they were empty."
    )


def _advice(delay: Delay) -> Advice:
    if delay.why == "daemons_leave_too_little":
        yield Do("owner", _("Ask for less, leaving room for what runs on every node."))
        action = _("Lower the requests of {jobs}, if they are too high.")
        yield Do("platform", action.format(jobs=jobs(delay.blockers)))
        return
    action = _("Cancel it, and submit a shape, GPU model and selectors that the nodes can meet.")
    yield Do("owner", action, None, Fix("cancel"))
    yield Do("platform", _("Refuse such requests at submission."))
    yield Futile(_("Waiting, priority or quota"), _("it does not fit on empty nodes"))


WORDS = CauseWords(
    title=N_("Asking for the impossible"),
    meaning=N_("the request fitted no nodes"),
    whose=N_("No nodes can meet the request."),
    link=N_("{job} spent {took} fitting on no node"),
    remedy="`Nodes` says why each was rejected. Cancel it, and submit another shape",
    sentence=_sentence,
    advice=_advice,
    colour="#1c2430",
    hatching="x",
)
