"""The job would have fitted on nodes that its request rules out."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import listing
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs, models, record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix


def _own(delay: Delay) -> str:
    request = delay.asked.request
    options = {option.partition("=")[0] for clause in request.requires for option in clause.split("|")}
    if "local_volume" in delay.life.growth and delay.nodes("selector"):
        return _("the nodes that reach its volume")
    if delay.flavor:
        return _("the nodes of flavor {flavor}").format(flavor=delay.flavor)
    if request.gpu_model and (delay.nodes("model") or not delay.nodes("selector", "taint")):
        return _("{model} GPUs").format(model=models(request.gpu_model))
    if not delay.nodes("selector") or not options:
        return _("the nodes that it may use")
    if options == {"node"}:
        return _("the nodes that it names")
    if options == {"!node"}:
        return _("the nodes that it does not exclude")
    return _("the nodes with {features}").format(
        features=listing([models(each) for each in request.requires], 3)
    )


def _sentence(delay: Delay) -> str:
    now = delay.moment
    if delay.why == "passed_over_room":
        told = _(
            "Probably limited by its script to what {jobs} held: it left room unused until that came free."
        )
        return told.format(jobs=jobs(delay.blockers))
    if not now or not now.free_elsewhere:
        told = _("Limited to {own}, held by {jobs}, with room elsewhere.")
        return sentences(told.format(own=_own(delay), jobs=jobs(delay.blockers_then)), record(delay))
    told = _("Limited to {own}, held by {jobs}, with {idle} idle elsewhere.")
    return told.format(
        own=_own(delay), jobs=jobs(delay.blockers_then), idle=advising.idle_elsewhere(delay, now)
    )


def _advice(delay: Delay) -> Advice:
    if delay.why == "passed_over_room":
        action = _("Look in its script for a choice of nodes or of a GPU type, and widen that if it can.")
        yield Do("owner", action, None, Fix("show_options"))
        return
    yield from advising.wider(delay)
    yield Do("platform", _("Steer jobs that can run anywhere away from the scarce nodes."))
    yield from advising.by_rank(delay)


WORDS = CauseWords(
    title=N_("The choice of nodes"),
    meaning=N_("only other kinds of node were free"),
    whose=N_("The request rules out idle nodes, and the rest were full."),
    link=N_("{job} waited {took} for particular nodes held by {jobs}"),
    remedy="Widen the GPU model or the selectors",
    sentence=_sentence,
    advice=_advice,
    colour="#e69f00",
    hatching="\\",
)
