"""Why a job waited, as one clause for each cause. A clause claims only what its evidence shows."""

from collections.abc import Callable

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.phrases import allowance, amount, clock, jobs, unit
from waitlens.model.stretch import Blockers, Moment, RuleHit
from waitlens.model.wording import count, duration, listing


def reason(delay: Delay) -> str:
    """For a cause of the three waiting segments."""
    return _REASONS[delay.cause](delay)


def _was(delay: Delay, number: float = 1) -> str:
    singular, plural = ("is", "are") if delay.is_ongoing else ("was", "were")
    return singular if number == 1 else plural


def _tense(delay: Delay, past: str, present: str) -> str:
    return present if delay.is_ongoing else past


def _named(delay: Delay) -> Blockers:
    """The blockers for a clause that gives no figures."""
    return delay.blockers_then if delay.is_ongoing else delay.blockers


def _held_by(delay: Delay) -> str:
    return f" by {jobs(delay.blockers_then)}" if delay.blockers.count else ""


def _until_released(delay: Delay) -> str:
    ended = delay.stretches[-1].ended_at
    for event in delay.life.manual_actions:
        if (
            event.kind in ("hold_released", "approved")
            and event.actor
            and abs(event.happened_at - ended) <= 2
        ):
            return f" until {event.actor} {'approved' if event.kind == 'approved' else 'released'} it"
    return ""


def _user_hold(delay: Delay) -> str:
    return f"it {_was(delay)} on its owner's hold{_until_released(delay)}"


def _begin_time(delay: Delay) -> str:
    due = delay.life.attempts[delay.focus.attempt - 1].eligible_at
    due = due or (None if delay.focus is delay.life.stretches[-1] else delay.focus.ended_at)
    return f"its owner asked for it not to start before {clock(delay.life, due) if due else 'a later time'}"


def _dependency(delay: Delay) -> str:
    depended = _tense(delay, "depended", "depends")
    if not delay.blockers.count:
        return f"it {depended} on another job; the sources do not say which"
    hedge = "probably " if "parents_inferred" in delay.assumes else ""
    return f"it {depended} on {'another job, ' + hedge if hedge else ''}{jobs(delay.blockers)}"


def _approval(delay: Delay) -> str:
    approval = f'the approval "{delay.rule}"' if delay.rule else "approval"
    return f"it {_was(delay)} held for {approval}{_until_released(delay)}"


def _limit(delay: Delay) -> str:
    hit = delay.rule_hit
    if hit:
        return _broken(delay, hit) + _anyway(delay)
    at_once = delay.life.attempts[-1].array_limit
    if at_once and delay.is_array_throttle:
        went = _tense(delay, "went first", f"{_was(delay, _named(delay).count)} running")
        return f"its array may run {count(at_once, 'task')} at a time, and {jobs(_named(delay))} {went}"
    kind = "quota" if delay.cause == "quota" else "rule"
    named = f"a {kind} of {delay.rule}" if delay.rule else f"a {kind}"
    users = f", used by {jobs(delay.blockers)}" if delay.blockers.count else ""
    return f"it {_was(delay)} held back by {named}{users}{said(delay)}"


def _broken(delay: Delay, hit: RuleHit) -> str:
    allows, users = allowance(hit), delay.blockers_then
    if hit.resource == "seconds":
        return f"its time limit {_was(delay)} {duration(hit.wanted)}, but {allows}"
    if hit.lent:
        return f"{allows}, but {_part(hit, hit.lent)} {_was(delay, hit.lent)} lent to {jobs(users)}"
    if delay.asks_too_much or (hit.wanted > hit.limit and not hit.used):
        return f"it {_tense(delay, 'asked', 'asks')} for {amount(hit.wanted, hit.resource)}, but {allows}"
    if hit.resource == "jobs" and users.count:
        return f"{allows} at a time, and {jobs(users)} {_was(delay, users.count)} running"
    return f"{allows}, and {_part(hit, hit.used)} {_was(delay, hit.used)} in use{_held_by(delay)}"


def _part(hit: RuleHit, value: float) -> str:
    if hit.resource == "memory_mb":
        return amount(value, hit.resource)
    return f"all {value:,g}" if 1 < value == hit.limit else f"{value:,g}"


def _anyway(delay: Delay) -> str:
    if delay.share_with_room != 0 or delay.cause != "quota":
        return ""
    return f"; there {_was(delay)} no room for it anyway"


def _infeasible(delay: Delay) -> str:
    never = f"it {_tense(delay, 'could', 'can')} never start as submitted"
    nodes = delay.moment.nodes_by_verdict if delay.moment else {}
    ruled_out = {verdict for verdict, names in nodes.items() if names}
    if ruled_out == {"too_small"}:
        return f"{never}: every node of its queue is too small, even when empty"
    if ruled_out and ruled_out <= {"model", "selector", "taint"}:
        return f"{never}: its GPU model, selectors or tolerations rule out every node of its queue"
    return f"{never}: it would not fit on the nodes that it may use even if they were empty"


def _preemption(delay: Delay) -> str:
    they = "it" if delay.blockers.count == 1 else "them"
    return f"it had preempted {jobs(delay.blockers)}, and {_was(delay)} waiting for {they} to leave"


def _priority(delay: Delay) -> str:
    others = _named(delay)
    ahead = f"{jobs(others) if others.count else 'another job'} {_was(delay, others.count or 1)} ahead"
    room = f"there {_was(delay)} room for it"
    if delay.rule:
        return f"{room}, but queue {delay.rule} is strictly ordered and {ahead}"
    return f"{room}, but {ahead} of it and waiting for the same nodes{_or_unseen(delay)}"


def _or_unseen(delay: Delay) -> str:
    unseen = delay.unseen_obstacles
    return f"; {listing(unseen).replace(' and ', ' or ')} could also explain it" if unseen else ""


def _scheduler_latency(delay: Delay) -> str:
    has = _tense(delay, "had", "has")
    return f"there {_was(delay)} room, but the scheduler {has} not come round to it{_or_unseen(delay)}"


def _unreleased(delay: Delay) -> str:
    ended = _named(delay)
    have = _tense(delay, "had", "has" if ended.count == 1 else "have")
    nodes = delay.moment.nodes_by_verdict.get("unreleased", []) if delay.moment else []
    return (
        f"{jobs(ended)} {have} ended but not yet given back {listing(nodes, 3) or 'the resources it needs'}"
    )


def _reservation(delay: Delay) -> str:
    named = f"reservation {delay.rule}" if delay.rule else "a reservation"
    at = delay.instant
    limit = delay.life.job.time_limit
    for reservation in delay.life.site.reservations:
        if reservation.name != delay.rule or (reservation.ended_at or at + 1) <= at:
            continue
        if limit and reservation.began_at > delay.focus.began_at:
            due = clock(delay.life, reservation.began_at)
            run = _tense(delay, "have run", "run")
            return f"with its time limit of {duration(limit)} it would {run} into {named}, from {due}"
        users = ["maintenance"] if reservation.maintenance else reservation.tenants or reservation.owners
        named += f", for {listing(users, 3)}" if users else ""
        break
    return f"the nodes it {_tense(delay, 'needed', 'needs')} {_was(delay, 2)} set aside by {named}"


def _node_unavailable(delay: Delay) -> str:
    names = delay.moment.nodes_by_verdict.get("unavailable", []) if delay.moment else []
    if not delay.moment or not names:
        return f"nodes that it {_tense(delay, 'needed', 'needs')} {_was(delay, 2)} out of service"
    at = delay.moment.at
    outages = [
        outage
        for outage in delay.life.site.outages
        if outage.node in names and outage.began_at <= at < (outage.ended_at or at + 1)
    ]
    states = " or ".join(sorted({outage.state for outage in outages})) or "out of service"
    reasons = {outage.reason for outage in outages}
    why = f" ({outages[0].reason})" if len(reasons) == 1 and outages[0].reason else ""
    fitted = _tense(delay, "have fitted", "fit")
    return f"it would {fitted}, but {listing(names, 3)} {_was(delay, len(names))} {states}{why}"


def _fragmentation(delay: Delay) -> str:
    now = delay.moment
    if not now or not now.free_by_node:
        return f"enough {unit(delay.life)}s {_was(delay, 2)} free, but in no combination that fits"
    free = f"{now.free:,g} {_was(delay, now.free)} free"
    splitters, lacking = _splitters(delay, now), _stranded_by(now)
    by = f" by {jobs(splitters)}" if splitters.count else ""
    if lacking:
        leave = _tense(delay, "left", "leaves" if splitters.count == 1 else "leave")
        return f"{free}, but {jobs(splitters)} {leave} too {lacking} beside them"
    pieces = sorted(now.free_by_node.values(), reverse=True)
    if len(pieces) <= 4:
        return f"{free}, but split {listing([f'{piece:g}' for piece in pieces])}{by}"
    too_thin = pieces[0] * now.members < now.wanted
    best = f"at most {pieces[0]:g} on any" if too_thin else f"only {now.largest:,g} allocatable"
    return f"{free}, but scattered over {len(pieces):,} nodes ({best}){by}"


def _splitters(delay: Delay, now: Moment) -> Blockers:
    """The jobs beside the free pieces. One that fills its nodes splits nothing."""
    holders = delay.blockers_then
    if holders.count > len(holders.heaviest):
        return Blockers([], 0)
    beside = [job for job in holders.heaviest if not now.free_by_node.keys().isdisjoint(job.nodes)]
    return Blockers(beside, len(beside))


def _stranded_by(now: Moment) -> str | None:
    """What is lacking, if the job would fit were that resource no object."""
    nodes, each = now.nodes_by_verdict, now.wanted / max(now.members, 1)
    words = (
        {"cpus": "few CPUs", "memory": "little memory"} if now.unit == "GPUs" else {"memory": "little memory"}
    )
    short = {words[verdict]: len(nodes[verdict]) for verdict in words if nodes.get(verdict)}
    return (
        " or too ".join(short) if short and now.largest + each * sum(short.values()) >= now.wanted else None
    )


def _constraint(delay: Delay) -> str:
    now, asked = delay.moment, delay.life.attempts[-1]
    nodes = now.nodes_by_verdict if now else {}
    requires = listing(asked.requires or [], 3)
    if nodes.get("model") and asked.gpu_model:
        own = f"the {asked.gpu_model.replace('|', ' or ')} nodes"
    else:
        own = f"the nodes with {requires}" if nodes.get("selector") and requires else "the nodes it may use"
    taken = f"{own} {_was(delay, 2)} taken{_held_by(delay)}"
    if not now or not now.free_elsewhere:
        return f"{taken}, while others that it rules out {_tense(delay, 'had', 'have')} room"
    idle = f"{count(now.free_elsewhere, unit(delay.life))} {_was(delay, now.free_elsewhere)} idle"
    return f"{taken}, while {idle} on nodes that it rules out"


def _capacity(delay: Delay) -> str:
    now = delay.moment
    if not now or not now.nodes_by_verdict or not delay.is_steady:
        holders = (
            f": its nodes {_was(delay, 2)} busy with {jobs(delay.blockers)}" if delay.blockers.count else ""
        )
        return f"too few {unit(delay.life)}s {_was(delay, 2)} free{holders}"
    if not now.free:
        return f"all the {unit(delay.life)}s that it could use {_was(delay, 2)} taken{_held_by(delay)}"
    return (
        f"only {now.free:,g} {_was(delay, now.free)} free; the rest {_was(delay, 2)} taken{_held_by(delay)}"
    )


_WHY_UNKNOWN = {
    "jobs_hidden": "other users' jobs are hidden from the export",
    "outside_coverage": "the sources do not list every job of that period",
    "no_nodes": "nothing says how large the cluster is",
    "nodes_disagree": "it started although it fits on no known nodes, so the node list is wrong",
}


def _unknown(delay: Delay) -> str:
    for assumption, why in _WHY_UNKNOWN.items():
        if assumption in delay.focus.assumes:
            return f"the cause is unknown: {why}"
    if delay.segment == "submission":
        return f"it {_was(delay)} not eligible yet; no source says whether for a hold, a dependency or a begin time"
    if delay.moment and delay.moment.nodes_by_verdict and delay.moment.largest >= delay.moment.wanted:
        return (
            f"the cause is unknown: there {_was(delay)} room for it, and nothing in the sources held it back"
        )
    return f"the cause is unknown: nothing in the sources explains it{said(delay)}"


def said(delay: Delay) -> str:
    """A source's own words, short enough for a sentence."""
    detail = " ".join((delay.focus.detail or "").split()).rstrip(".")
    return f" ({detail if len(detail) <= 90 else detail[:87] + '...'})" if detail else ""


_REASONS: dict[str, Callable[[Delay], str]] = {
    "user_hold": _user_hold,
    "begin_time": _begin_time,
    "dependency": _dependency,
    "approval": _approval,
    "quota": _limit,
    "policy": _limit,
    "infeasible": _infeasible,
    "preemption": _preemption,
    "priority": _priority,
    "scheduler_latency": _scheduler_latency,
    "unreleased": _unreleased,
    "reservation": _reservation,
    "node_unavailable": _node_unavailable,
    "fragmentation": _fragmentation,
    "constraint": _constraint,
    "capacity": _capacity,
    "unknown": _unknown,
}
