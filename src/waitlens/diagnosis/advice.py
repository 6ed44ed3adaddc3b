"""What to do about a delay, who can do it, and what would not help."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.phrases import either, jobs, unit, unit_name
from waitlens.model.stretch import Blocker
from waitlens.model.wording import count, duration

OWNER, TEAM, PLATFORM, APPROVER = "its owner", "its team", "platform team", "the approver"


class Do(NamedTuple):
    who: str
    action: str
    change: str | None = None  # the what-if that tests it


class Futile(NamedTuple):
    action: str
    why: str
    change: str | None = None


Advice = Iterator[Do | Futile]

_PRIORITY = "Higher priority"
_LESS = {"cpus": "fewer CPUs", "memory": "less memory"}


def advice(delay: Delay | None, what_ifs: dict[str, Any] | None) -> dict[str, list[dict[str, Any]]]:
    """What follows from the evidence, less whatever a trusted replay disproves."""
    items = list(_ADVICE[delay.cause](delay)) if delay else []
    tried = what_ifs if what_ifs and what_ifs["trusted"] else {"helps": [], "no_help": []}
    helped = {trial["change"] for trial in tried["helps"]}
    failed = {trial["change"] for trial in tried["no_help"]} - helped
    return {
        "do": [
            {"who": item.who, "action": item.action, "tested": item.change in helped}
            for item in items
            if isinstance(item, Do) and item.change not in failed
        ],
        "would_not_help": [
            {"action": item.action, "why": item.why, "tested": item.change in failed}
            for item in items
            if isinstance(item, Futile) and item.change not in helped
        ],
    }


def _newcomers(delay: Delay) -> list[Blocker]:
    """The blockers that took their resources while the job was already waiting."""
    in_line_since = delay.life.competing[0].began_at
    return [blocker for blocker in delay.blockers.heaviest if blocker.since > in_line_since]


def _gate(who: str, action: str) -> Callable[[Delay], Advice]:
    def advise(delay: Delay) -> Advice:
        yield Do(who, action)
        yield Futile("Higher priority or more GPUs", "the job does not compete for them until this is over")

    return advise


def _allocated(*actions: Do) -> Callable[[Delay], Advice]:
    def advise(delay: Delay) -> Advice:
        yield from actions
        yield Futile("Higher priority or more quota", "the job already had its resources")

    return advise


def _dependency(delay: Delay) -> Advice:
    parents = jobs(delay.blockers) if delay.blockers.count else "the job that it depends on"
    action = f"Speed up {parents}, or drop the dependency if it is not needed."
    if failed := delay.failed_parent:
        action = (
            f"If it needs job {failed.job_id} to succeed, it will never start: "
            "drop the dependency, or submit both again."
        )
    return _gate(OWNER, action)(delay)


def _limit(delay: Delay) -> Advice:
    hit, rule = delay.rule_hit, delay.rule or "the rule"
    if delay.asks_too_much:
        yield Do(OWNER, f"Ask for no more than {rule} allows, or submit where the limit is higher.")
        yield Futile("Waiting", "the request is over the limit even when nothing else runs")
    elif delay.is_array_throttle:
        yield Do(OWNER, "Let more of the array's tasks run at once.")
    elif delay.is_requeue_delay:
        yield Do(
            PLATFORM, "Find out why it was requeued. If that is routine, shorten the pause that follows."
        )
    elif hit and hit.lent:
        yield Do(PLATFORM, f"Let {rule} reclaim what it lends, or cap its lending.")
    elif hit or delay.cause == "quota":
        yield from _shared_limit(delay)
    else:
        yield Do(PLATFORM, f"Check why {rule} held jobs back, and lift that if it has served its purpose.")
    yield Futile(_PRIORITY, "a rule holds a job whatever its rank", "priority")


def _shared_limit(delay: Delay) -> Advice:
    fitted, limit = delay.share_with_room, f"the limit of {delay.rule}" if delay.rule else "the limit"
    if delay.blockers.count:
        yield Do(TEAM, f"Decide what goes first: {jobs(delay.blockers_then)} used up the limit.")
    if fitted == 0:
        yield Futile(f"Raising {limit}", "there was no room for the job anyway", "limit")
    elif fitted is None:
        yield Do(PLATFORM, f"Review {limit}. It is not known whether there was room for the job.")
    else:
        room = "all" if fitted == 1 else duration(fitted * delay.seconds)
        yield Do(PLATFORM, f"Raise {limit}: there was room for the job for {room} of that time.", "limit")


def _infeasible(delay: Delay) -> Advice:
    yield Do(OWNER, "Cancel it, and submit a shape, GPU model and selectors that the nodes can meet.")
    yield Do(PLATFORM, "Refuse such requests at submission.")
    yield Futile("Waiting, priority or quota", "it does not fit on empty nodes")


def _preemption(delay: Delay) -> Advice:
    yield Do(PLATFORM, "Shorten the grace time of preempted jobs, if they can checkpoint faster.")
    yield Futile(_PRIORITY, "it had already won, and only waited for its victims to leave", "priority")


def _priority(delay: Delay) -> Advice:
    ahead = jobs(delay.blockers_then)
    if delay.rule:
        yield Do(PLATFORM, f"Let jobs that fit pass a blocked one in {delay.rule}.")
    elif delay.life.job.time_limit:
        limit = duration(delay.life.job.time_limit)
        yield Do(
            OWNER,
            f"Ask for less time than {limit}, so that it can backfill without delaying {ahead}.",
            "time_limit",
        )
    yield Do(PLATFORM, f"If it is more urgent than {ahead}, raise its priority.", "priority")


def _scheduler_latency(delay: Delay) -> Advice:
    if delay.unseen_obstacles:
        yield from _unknown(delay)
        return
    yield Do(PLATFORM, "If this is common, run scheduler passes more often or let them look deeper.")
    yield Futile("More GPUs", "there was room for the job")


def _unreleased(delay: Delay) -> Advice:
    yield Do(PLATFORM, f"Find out why the clean-up after {jobs(delay.blockers)} was slow.", "release")
    yield Futile(_PRIORITY, "no job can start on a node until it is given back", "priority")


def _reservation(delay: Delay) -> Advice:
    named = f"reservation {delay.rule}" if delay.rule else "the reservation"
    if delay.reservation_is_ahead:
        yield Do(OWNER, f"Ask for a time limit that ends before {named} begins.", "time_limit")
    if not (delay.reservation and delay.reservation.maintenance):
        yield Do(PLATFORM, f"Shrink {named}, or lend it out while it is idle.", "reservation")
    yield Futile(_PRIORITY, "reserved nodes are closed to it at any rank", "priority")


def _node_unavailable(delay: Delay) -> Advice:
    yield Do(PLATFORM, "Return the nodes to service, or keep spares for jobs of this size.", "node_back")
    yield from _smaller(delay)
    yield from _rank(delay)


def _fragmentation(delay: Delay) -> Advice:
    units = f"{unit(delay.life)}s"
    if less := [_LESS[resource] for resource in delay.stranded_by]:
        yield Do(OWNER, f"Ask for {either(less)} beside its {units}, if the job can do with that.")
        yield Do(PLATFORM, "Cap CPUs and memory per GPU, so that no job strands the rest of a node.")
    else:
        yield Do(OWNER, f"Ask for less on each node, if the job can spread its {units} more thinly.", "split")
        yield Do(PLATFORM, "Pack small jobs together, so that whole nodes stay free.")
    if _newcomers(delay):
        yield Do(PLATFORM, "Hold nodes for it as they empty: other jobs kept taking the pieces.")
    yield Futile(_PRIORITY, "it does not put scattered pieces together", "priority")


def _constraint(delay: Delay) -> Advice:
    yield Do(OWNER, "Drop or widen its GPU model or selectors, if it can run on the idle nodes.", "any_model")
    yield Do(PLATFORM, "Steer jobs that can run anywhere away from the scarce nodes.")
    yield from _rank(delay)


def _capacity(delay: Delay) -> Advice:
    if any(attempt.attempt < delay.focus.attempt for attempt in delay.life.preempted):
        yield Do(
            OWNER, "It lost its nodes to preemption: submit it where that cannot happen, or checkpoint often."
        )
    yield from _smaller(delay)
    if (now := delay.moment) and now.free_elsewhere:
        idle = count(now.free_elsewhere, unit(delay.life))
        yield Do(
            OWNER,
            f"Widen its GPU model or selectors if it can: they ruled out {idle} that stood idle.",
            "any_model",
        )
    yield from _rank(delay)
    yield Do(
        PLATFORM,
        "If the nodes are often this full, weigh shares, preemption and hardware with `waitlens review`.",
    )


def _smaller(delay: Delay) -> Advice:
    now = delay.moment
    if now and now.wanted / 2 <= now.largest < now.wanted:
        yield Do(
            OWNER,
            f"Ask for less if it can do with less: {now.largest:,g} {unit_name(now.unit)} could be allocated.",
            "smaller",
        )


def _rank(delay: Delay) -> Advice:
    """Priority is called futile only where every blocker is known, and nobody has changed the job's own."""
    life, newcomers = delay.life, _newcomers(delay)
    ahead = [one["place"] - 1 for one in life.places]
    outranked = any((blocker.priority or 0) > (life.job.priority or 0) for blocker in newcomers)
    urgent = "If it is urgent, raise its priority"
    if outranked or (newcomers and any(ahead)):
        yield Do(PLATFORM, f"{urgent}: others took its nodes while it waited.", "priority")
    elif delay.is_ongoing and ahead and ahead[-1]:
        yield Do(PLATFORM, f"{urgent}: its queue has {count(ahead[-1], 'job')} ahead of it.", "priority")
    elif delay.knows_every_blocker and all(event.kind != "priority_changed" for event in life.events):
        why = "it was first in its queue already" if newcomers else "the jobs in its way were already running"
        yield Futile(f"{_PRIORITY}, short of preemption", why, "priority")


def _unknown(delay: Delay) -> Advice:
    yield Do(
        PLATFORM, "Load the missing sources (`waitlens status` has the commands), and diagnose it again."
    )
    yield Futile("Changing a quota or a priority on this evidence", "the cause is not established")


_ADVICE: dict[str, Callable[[Delay], Advice]] = {
    "user_hold": _gate(OWNER, "Release the hold as soon as the job is ready."),
    "begin_time": _gate(OWNER, "Ask for an earlier begin time, or none."),
    "dependency": _dependency,
    "approval": _gate(APPROVER, "Answer the request, and let routine jobs through without approval."),
    "quota": _limit,
    "license": _limit,
    "topology": _gate(OWNER, "Loosen its placement rule."),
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
    "image": _allocated(
        Do(OWNER, "Check the image's name and size."),
        Do(PLATFORM, "Check the registry, and keep common images on the nodes."),
    ),
    "data": _allocated(
        Do(OWNER, "Check its volumes, and stage data before the job takes GPUs."),
        Do(PLATFORM, "Check the storage that it mounts."),
    ),
    "permission": _allocated(Do(OWNER, "Have its secrets and access rights in place before submitting.")),
    "environment": _allocated(
        Do(PLATFORM, "Time the steps that set up a node, and move slow ones between jobs.")
    ),
    "warmup": _allocated(
        Do(OWNER, "Profile its start: imports, data indexing, checkpoint loading, compilation.")
    ),
    "cleanup": _allocated(
        Do(PLATFORM, "Time the clean-up on its nodes, and look for processes that do not exit.")
    ),
    "unknown": _unknown,
}
