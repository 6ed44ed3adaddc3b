"""Clauses for a job that competed for nodes and did not get them."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.phrases import clock, either, jobs, unit
from waitlens.diagnosis.reasons.grammar import Clause, Tense, by_holders, named, quoted
from waitlens.model.stretch import Blockers, Moment
from waitlens.model.wording import count, duration, listing

_LISTED_PIECES = 4
_TOO_LITTLE = {"cpus": "too few CPUs", "memory": "too little memory"}


def _nodes(delay: Delay) -> dict[str, list[str]]:
    return delay.moment.nodes_by_verdict if delay.moment else {}


def _infeasible(delay: Delay, tense: Tense) -> str:
    never, verdicts = f"it {tense('could', 'can')} never start as submitted", set(_nodes(delay))
    if verdicts == {"too_small"}:
        return f"{never}: every node of its queue is too small, even when empty"
    if verdicts and verdicts <= {"model", "selector", "taint"}:
        return f"{never}: its GPU model, selectors or tolerations rule out every node of its queue"
    return f"{never}: it would not fit on the nodes that it may use even if they were empty"


def _preemption(delay: Delay, tense: Tense) -> str:
    them = "it" if delay.blockers.count == 1 else "them"
    return f"it {tense('had', 'has')} preempted {jobs(delay.blockers)}, and {tense.was} waiting for {them} to leave"


def _priority(delay: Delay, tense: Tense) -> str:
    others, room = named(delay), f"there {tense.was} room for it"
    ahead = f"{jobs(others)} {tense.be(others.count)} ahead"
    if delay.rule:
        return f"{room}, but queue {delay.rule} is strictly ordered and {ahead}"
    doubt = f"; {either(delay.unseen_obstacles)} could also explain it" if delay.unseen_obstacles else ""
    return f"{room}, but {ahead} of it and waiting for the same nodes{doubt}"


def _scheduler_latency(delay: Delay, tense: Tense) -> str:
    if unseen := delay.unseen_obstacles:
        hidden = f"something that the sources lack {tense('held', 'holds')} it, such as {either(unseen)}"
        return f"it {tense('seemed', 'seems')} to fit: either the scheduler {tense.was} slow, or {hidden}"
    return f"there {tense.was} room, but the scheduler {tense('had', 'has')} not come round to it"


def _unreleased(delay: Delay, tense: Tense) -> str:
    ended, nodes = named(delay), listing(_nodes(delay).get("unreleased", []), 3)
    had = tense("had", "has" if ended.count == 1 else "have")
    return f"{jobs(ended)} {had} ended but not yet given back {nodes or 'their resources'}"


def _reservation(delay: Delay, tense: Tense) -> str:
    name = f"reservation {delay.rule}" if delay.rule else "a reservation"
    reservation, limit = delay.reservation, delay.life.job.time_limit
    if reservation and limit and delay.reservation_is_ahead:
        run = (
            f"it would {tense('have run', 'run')} into {name}, from {clock(delay.life, reservation.began_at)}"
        )
        return f"with its time limit of {duration(limit)} {run}"
    users = reservation and (
        ["maintenance"] if reservation.maintenance else reservation.tenants or reservation.owners
    )
    purpose = f", for {listing(users, 3)}" if users else ""
    return f"the nodes it {tense('needed', 'needs')} {tense.were} set aside by {name}{purpose}"


def _node_unavailable(delay: Delay, tense: Tense) -> str:
    names, at = _nodes(delay).get("unavailable"), delay.instant
    if not names:
        return f"nodes that it {tense('needed', 'needs')} {tense.were} out of service"
    outages = [
        outage
        for outage in delay.life.site.outages
        if outage.began_at <= at < (outage.ended_at or at + 1) and outage.node in names
    ]
    states = either(sorted({outage.state for outage in outages})) or "out of service"
    why = quoted(outages[0].reason) if len({outage.reason for outage in outages}) == 1 else ""
    return f"it would {tense('have fitted', 'fit')}, but {listing(names, 3)} {tense.be(len(names))} {states}{why}"


def _fragmentation(delay: Delay, tense: Tense) -> str:
    now = delay.moment
    if not now or not now.free_by_node:
        return f"enough {unit(delay.life)}s {tense.were} free, but in no combination that fits"
    free, splitters = f"{now.free:,g} {tense.be(now.free)} free", _splitters(delay, now)
    if lacking := [_TOO_LITTLE[resource] for resource in delay.stranded_by]:
        left = tense("left", "leaves" if splitters.count == 1 else "leave")
        return f"{free}, but {jobs(splitters)} {left} {either(lacking)} beside them"
    pieces = sorted(now.free_by_node.values(), reverse=True)
    by = f" by {jobs(splitters)}" if splitters.count else ""
    if len(pieces) <= _LISTED_PIECES:
        return f"{free}, but split {listing([f'{piece:g}' for piece in pieces])}{by}"
    too_thin = pieces[0] * now.members < now.wanted
    best = f"at most {pieces[0]:g} on any" if too_thin else f"only {now.largest:,g} allocatable"
    return f"{free}, but scattered over {len(pieces):,} nodes ({best}){by}"


def _splitters(delay: Delay, now: Moment) -> Blockers:
    """The jobs beside the free pieces, if all are known. One that fills its nodes splits nothing."""
    holders = delay.blockers_then
    if holders.count > len(holders.heaviest):
        return Blockers([], 0)
    beside = [job for job in holders.heaviest if not now.free_by_node.keys().isdisjoint(job.nodes)]
    return Blockers(beside, len(beside))


def _constraint(delay: Delay, tense: Tense) -> str:
    asked, nodes = delay.life.attempts[-1], _nodes(delay)
    if "model" in nodes and asked.gpu_model:
        own = f"the {either(asked.gpu_model.split('|'))} nodes"
    elif "selector" in nodes and asked.requires:
        own = f"the nodes with {listing(asked.requires, 3)}"
    else:
        own = "the nodes it may use"
    taken, idle = f"{own} {tense.were} taken{by_holders(delay)}", delay.moment and delay.moment.free_elsewhere
    if not idle:
        return f"{taken}, while others that it rules out {tense('had', 'have')} room"
    return f"{taken}, while {count(idle, unit(delay.life))} {tense.be(idle)} idle on nodes that it rules out"


def _capacity(delay: Delay, tense: Tense) -> str:
    now, units = delay.moment, f"{unit(delay.life)}s"
    if delay.focus.evidence == "recorded":  # what it lacked may be nothing that a fit counts
        return (
            f"too little of what it {tense('needed', 'needs')} {tense.was} free{quoted(delay.focus.detail)}"
        )
    if not now or not now.nodes_by_verdict or not delay.is_steady:
        busy = f": its nodes {tense.were} busy with {jobs(named(delay))}" if delay.blockers.count else ""
        return f"too few {units} {tense.were} free{busy}"
    taken = f"{tense.were} taken{by_holders(delay)}"
    if not now.free:
        return f"all the {units} that it could use {taken}"
    return f"only {now.free:,g} {tense.be(now.free)} free; the rest {taken}"


CLAUSES: dict[str, Clause] = {
    "infeasible": _infeasible,
    "preemption": _preemption,
    "priority": _priority,
    "scheduler_latency": _scheduler_latency,
    "unreleased": _unreleased,
    "reservation": _reservation,
    "node_unavailable": _node_unavailable,
    "topology": lambda delay, tense: "enough was free, but not where its placement rule allows",
    "fragmentation": _fragmentation,
    "constraint": _constraint,
    "capacity": _capacity,
}
