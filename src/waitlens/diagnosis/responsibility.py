"""Is a delay the owner's doing or the platform's?"""

from waitlens.diagnosis.delay import Delay

_TITLES = {"owner": "The owner's", "platform": "The platform's", "both": "Shared", "unknown": "Not known"}
_OWN_CONDITION = ("owner", "It waited for a condition that its owner set.")
_SET_UP = ("both", "What the job asks for and how the platform serves it both count.")
_BY_CAUSE = {
    "user_hold": _OWN_CONDITION,
    "begin_time": _OWN_CONDITION,
    "dependency": _OWN_CONDITION,
    "infeasible": ("owner", "No nodes can meet the request."),
    "warmup": ("owner", "The time passed inside the job's own process."),
    "constraint": ("both", "The request rules out idle nodes, and the rest were full."),
    "image": _SET_UP,
    "data": _SET_UP,
    "permission": _SET_UP,
    "unknown": ("unknown", "The evidence blames nobody."),
}
_BY_SEGMENT = {
    "admission": "A rule of the site held it.",
    "matching": "It was ready to run, and waited to be placed.",
    "preparation": "Its nodes were not ready for it.",
    "release": "The job had ended by then.",
}


def responsibility(delay: Delay) -> dict[str, str]:
    party, why = _party(delay)
    return {"party": party, "title": _TITLES[party], "why": why}


def _party(delay: Delay) -> tuple[str, str]:
    if delay.asks_too_much:
        return "owner", "The request is over a limit by itself."
    if delay.is_array_throttle:
        return "owner", "The array sets its own pace."
    if delay.cause == "scheduler_latency" and delay.unseen_obstacles:
        return "unknown", "Something that the sources lack may have held it."
    owners = {blocker.owner for blocker in delay.blockers.heaviest} if delay.knows_every_blocker else None
    if (
        delay.cause in ("capacity", "fragmentation")
        and delay.life.job.owner
        and owners == {delay.life.job.owner}
    ):
        return "both", "The nodes are the platform's; the owner's other jobs held them."
    tenants = {blocker.tenant for blocker in delay.blockers.heaviest}
    if delay.cause in ("quota", "policy") and delay.life.job.tenant and tenants == {delay.life.job.tenant}:
        return "both", "The limit is the platform's; the job's own team used it up."
    return _BY_CAUSE.get(delay.cause) or ("platform", _BY_SEGMENT[delay.segment])
