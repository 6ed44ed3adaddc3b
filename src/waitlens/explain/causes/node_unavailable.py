"""The job would have fitted with nodes that were out of service."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import amount, either, listing
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import brief, record
from waitlens.explain.language import N_, _, sentences
from waitlens.model.fixes import Fix

_STATES = {
    "down": N_("down"),
    "drained": N_("drained"),
    "cordoned": N_("cordoned"),
    "coming": N_("still starting"),
}


def state_name(state: str) -> str:
    return _(_STATES.get(state, state))


def _names(delay: Delay) -> list[str]:
    return sorted({outage.node for outage in delay.outages if outage.node}) or delay.nodes("unavailable")


def _sentence(delay: Delay) -> str:
    outages, nodes = delay.outages, listing(_names(delay), 3)
    if not nodes:
        return sentences(_("Short of nodes that are out of service."), record(delay))
    if outages and all(outage.gpus for outage in outages):
        state = _("missing {gpus}").format(gpus=amount(sum(outage.gpus or 0 for outage in outages), "gpus"))
    else:
        state = either(sorted({state_name(outage.state) for outage in outages})) or _("out of service")
    reason = outages[0].reason if len({outage.reason for outage in outages}) == 1 else None
    pattern = (
        _("Short of nodes, with {nodes} {state} ({reason}).")
        if reason
        else _("Short of nodes, with {nodes} {state}.")
    )
    return pattern.format(nodes=nodes, state=state, reason=brief(reason or "", 110))


def _advice(delay: Delay) -> Advice:
    state = delay.outages[0].state if delay.outages else None
    fix = Fix("return_nodes", tuple(_names(delay)), before=state) if _names(delay) else Fix("show_nodes")
    yield Do("platform", _("Return the nodes to service once they are sound."), "node_back", fix)
    yield from advising.smaller(delay)
    yield from advising.by_rank(delay)


WORDS = CauseWords(
    title=N_("Downtime"),
    meaning=N_("nodes were drained or down"),
    whose=N_("The site had nodes out of service."),
    link=N_("{job} waited {took} for nodes out of service"),
    remedy="Return the nodes to service",
    sentence=_sentence,
    advice=_advice,
    colour="#d55e00",
    hatching="x",
)
