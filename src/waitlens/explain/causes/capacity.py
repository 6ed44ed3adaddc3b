"""Too little was free on the job's nodes."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import amount
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs, noun, quoted
from waitlens.explain.language import N_, _, sentences

_OF_THE_AUTOSCALER = {
    "node_coming": N_("The autoscaler had asked for a node for it."),
    "pool_at_limit": N_("The autoscaler could add no node, because the pool was at its limit."),
}


def _sentence(delay: Delay) -> str:
    scaling = _OF_THE_AUTOSCALER.get(delay.why or "")
    return sentences(_lack(delay), scaling and _(scaling))


def _lack(delay: Delay) -> str:
    now, takers = delay.moment, delay.whole_node_takers
    if delay.focus.evidence == "recorded":  # what it lacked may be nothing that a fit counts
        return sentences(_("Too little free of what it needs."), quoted(delay.focus.detail))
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
        free=now and amount(now.free, delay.life.unit),
        jobs=jobs(delay.blockers_then if is_measured else delay.in_the_way),
        reservation=delay.asked.reservation,
    )
    whole = _("Exclusive use gave {jobs} more GPUs than were asked for.").format(jobs=jobs(takers))
    return sentences(told, whole if takers.count else None)


def _advice(delay: Delay) -> Advice:
    if delay.why == "pool_at_limit":
        yield Do("platform", _("Raise the limit of the autoscaler's pool, if the cost is acceptable."))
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
    decision=N_("Accept this wait, move work off the peaks, or add nodes."),
    whose=N_("It was ready to run, and waited to be placed."),
    link=N_("{job} waited {took} for resources held by {jobs}"),
    remedy="Wait until the time in `In the way`, or shrink. Priority helps only if others got what came free",
    sentence=_sentence,
    advice=_advice,
    colour="#d55e00",
    hatching="",
)
