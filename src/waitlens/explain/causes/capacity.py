"""Too little was free on the job's nodes."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import amount
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs, noun, record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix

_AUTOSCALING = {
    "node_coming": (
        N_("Short of a node, which the autoscaler is adding."),
        N_("Keep a spare node up, if jobs like it must not wait for one to start."),
    ),
    "pool_at_limit": (
        N_("Short of a node, with the autoscaler's pool at its limit."),
        N_("Raise the pool's limit, if more nodes are worth their cost."),
    ),
}


def _sentence(delay: Delay) -> str:
    if delay.why in _AUTOSCALING:
        return sentences(_(_AUTOSCALING[delay.why][0]), record(delay))
    now, takers = delay.moment, delay.whole_node_takers
    if delay.focus.evidence == "recorded":  # what it lacked may be nothing that a fit counts
        return sentences(_("Too little free of what it needs."), record(delay))
    is_measured = now and now.nodes_by_verdict and delay.is_steady
    if not delay.blockers.count:
        pattern = _("Too few {resource} free.")
    elif not now or not is_measured:
        pattern = _("Too few {resource} free, with its nodes held by {jobs}.")
    elif delay.asked.reservation and delay.nodes("outside_reservation"):
        pattern = _("Too few {resource} free in its reservation {reservation}, held by {jobs}.")
    elif not now.free:
        pattern = _("Held up by {jobs}, holding all the {resource} that it can use.")
    else:
        pattern = _("Only {free} free, with the rest taken by {jobs}.")
    told = pattern.format(
        resource=noun(delay.life.unit),
        free=now and amount(now.free, delay.unit),
        jobs=jobs(delay.blockers_then if is_measured else delay.in_the_way),
        reservation=delay.asked.reservation,
    )
    whole = _("Exclusive use gave {jobs} more GPUs than were asked for.").format(jobs=jobs(takers))
    return sentences(told, whole if takers.count else None)


def _advice(delay: Delay) -> Advice:
    if delay.why in _AUTOSCALING:
        yield Do("platform", _(_AUTOSCALING[delay.why][1]), None, Fix("show_job"))
        return
    if any(attempt.attempt < delay.focus.attempt for attempt in delay.life.preempted):
        action = _(
            "It lost its nodes to preemption: submit it where that cannot happen, or checkpoint often."
        )
        yield Do("owner", action, "protect")
    yield from advising.smaller(delay)
    yield from advising.wider(delay)
    yield from advising.by_rank(delay)
    if delay.whole_node_takers.count:
        action = _("Ask whether the work of {jobs} needs whole nodes.")
        yield Do("platform", action.format(jobs=jobs(delay.whole_node_takers)))
    elif delay.asked.reservation:
        yield Do("owner", _("Submit it without the reservation, if it can run elsewhere."))
    else:
        action = _(
            "If the nodes are often this full, weigh shares, preemption and hardware with `waitlens review`."
        )
        yield Do("platform", action)


WORDS = CauseWords(
    title=N_("Lack of capacity"),
    meaning=N_("too little was free"),
    whose=N_("It was ready to run, and waited to be placed."),
    link=N_("{job} waited {took} for resources held by {jobs}"),
    remedy="Wait until the time in `In the way`, or shrink. Priority helps only if others got what came free",
    sentence=_sentence,
    advice=_advice,
    colour="#d55e00",
    hatching="",
)
