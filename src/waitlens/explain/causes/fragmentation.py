"""Enough GPUs were free, but in no combination that fitted."""

from waitlens.cluster.resources import WHOLE_NODE
from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import amount, either, listing, number
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs, noun
from waitlens.explain.language import N_, _, sentences
from waitlens.model.stretch import Moment

_LISTED_PIECES = 4
# For a key of causes.GROWTH: the resources that it takes more of, why, and what its owner can do.
_GROWTH = {
    "all_memory": (
        ("memory_mb",),
        N_("It asked for all of a node's memory."),
        N_("Ask for the memory that it needs, not for all of a node's."),
    ),
    "memory_per_cpu": (
        ("cpus",),
        N_("It asked for {typed}, which its memory makes {needed} under the site's cap on memory per CPU."),
        N_("Ask for less memory, if it can do with less."),
    ),
    "socket_binding": (
        ("cpus",),
        N_("It asked for {typed}, bound to the socket of its GPUs."),
        N_("Drop the binding of its CPUs to its GPUs, if it can do without."),
    ),
    "whole_cores": (
        ("cpus",),
        N_("It asked for {typed} as whole cores, which take {needed}."),
        N_("Ask for fewer cores, or use every thread of each."),
    ),
    "default_per_gpu": (
        ("cpus", "memory_mb"),
        N_("The site's default for each GPU gives it {needed}."),
        N_("Ask for the {resource} that it needs, in place of the site's default."),
    ),
    "overhead": (
        ("cpus", "memory_mb"),
        N_("With its sidecars and overhead it needs {needed}."),
        N_("Ask for only the {resource} that it needs, counting its sidecars."),
    ),
}


def _growth(delay: Delay) -> tuple[str, str] | None:
    """Why it needs more of what is lacking than its owner typed, and what to do about that."""
    life = delay.life
    for resources, why, action in (_GROWTH[key] for key in life.growth if key in _GROWTH):
        for name in (name for name in delay.stranded_by if name in resources):
            typed, needed = (amount(getattr(asked, name) or 0, name) for asked in (life.typed, life.job))
            return _(why).format(typed=typed, needed=needed), _(action).format(resource=noun(name))
    return None


def _sentence(delay: Delay) -> str:
    now = delay.moment
    if not now or not now.free_by_node:
        return _("Enough {resource} free, but in no combination that fits.").format(
            resource=noun(delay.life.unit)
        )
    lacking, growth = delay.stranded_by, _growth(delay)
    pieces = sorted(now.free_by_node.values(), reverse=True)
    told = _pattern(delay, now, pieces).format(
        free=amount(now.free, delay.unit),
        jobs=jobs(delay.splitters),
        lacking=either([noun(name) for name in lacking]),
        pieces=listing([number(piece) for piece in pieces]),
        nodes=number(len(pieces)),
        most=number(pieces[0]),
        largest=number(now.largest),
    )
    return sentences(told, growth and growth[0])


def _pattern(delay: Delay, now: Moment, pieces: list[float]) -> str:
    if WHOLE_NODE in delay.stranded_by:
        if "exclusive_queue" in delay.life.growth:
            return _(
                "{free} free, but on nodes partly held by {jobs}, and its queue gives only exclusive use of a node."
            )
        return _("{free} free, but on nodes partly held by {jobs}, and it asked for exclusive use.")
    if _is_barred(delay):
        if delay.asked.request.exclusive_owner:
            return _(
                "{free} free, but beside {jobs}, and it shares a node only with its owner's jobs (exclusive by user)."
            )
        return _("{free} free, but on nodes that {jobs} may share only with their owner (exclusive by user).")
    if delay.stranded_by:
        return _("{free} free, but not enough {lacking} left there by {jobs}.")
    if len(pieces) <= _LISTED_PIECES:
        return _("{free} free, but split {pieces} by {jobs}.")
    if pieces[0] * now.members < now.wanted:
        return _("{free} free, but scattered over {nodes} nodes (at most {most} on any) by {jobs}.")
    return _("{free} free, but scattered over {nodes} nodes (only {largest} allocatable) by {jobs}.")


def _is_barred(delay: Delay) -> bool:
    barred = delay.nodes("other_owner")
    return bool(barred and delay.moment and len(barred) + len(delay.nodes("fits")) >= delay.moment.members)


def _advice(delay: Delay) -> Advice:
    lacking, request = delay.stranded_by, delay.asked.request
    if WHOLE_NODE in lacking and "exclusive_queue" in delay.life.growth:
        yield Do(
            "owner", _("Submit it to a queue that shares nodes, if it can run beside other jobs."), "shared"
        )
    elif WHOLE_NODE in lacking or (_is_barred(delay) and request.exclusive_owner):
        yield Do("owner", _("Submit it without exclusive use, if it can run beside other jobs."), "shared")
    elif _is_barred(delay):
        action = _("Ask whether {jobs} need to keep other people off their nodes.")
        yield Do("platform", action.format(jobs=jobs(delay.splitters)))
    elif lacking:
        yield from _stranded(delay, lacking)
    else:
        if request.gpus > request.nodes or not request.gpus:
            yield Do("owner", _("Ask for less on each node, if the job can be spread more thinly."), "split")
        yield Do("platform", _("Pack small jobs together, so that whole nodes stay free."))
    yield from advising.by_rank(delay)


def _stranded(delay: Delay, lacking: list[str]) -> Advice:
    named = either([noun(name) for name in lacking])
    if growth := _growth(delay):
        yield Do("owner", growth[1], "smaller")
        return
    if not {"cpus", "memory_mb"}.intersection(lacking):  # it cannot do with less of a device, or of a slot
        action = _("Give the nodes more {resource}, or keep the jobs that take the most off the GPU nodes.")
        yield Do("platform", action.format(resource=named))
        return
    yield Do("owner", _("Ask for only the {resource} that it needs.").format(resource=named), "smaller")
    action = _(
        "Cap the {resource} that a job may take for each GPU, so that none strands the rest of a node."
    )
    yield Do("platform", action.format(resource=named))


WORDS = CauseWords(
    title=N_("Fragmentation"),
    meaning=N_("enough was free, but scattered"),
    whose=N_("It was ready to run, and waited to be placed."),
    link=N_("{job} waited {took} for nodes split up by {jobs}"),
    remedy="Ask for less on each node, or share nodes. Pack small jobs, or cap CPUs and memory per GPU",
    sentence=_sentence,
    advice=_advice,
    colour="#e69f00",
    hatching="|",
)
