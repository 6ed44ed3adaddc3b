"""The changes that a what-if tries for one job, the least intrusive first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil, inf
from typing import Any, Final, NamedTuple

from waitlens.cluster.fit import fit, indexes
from waitlens.cluster.limits import Claimant, applies
from waitlens.cluster.resources import MILLI, Amounts
from waitlens.model.wording import count, duration, listing
from waitlens.replay.keys import Rules
from waitlens.replay.shapes import Shapes
from waitlens.replay.world import Submission, World

_TOP_PRIORITY: Final = 1e12
_MARGIN: Final = 1.2  # a tight time limit over the true run time
_SLOW_RELEASE: Final = 5  # seconds
_LEANEST: Final = 1 / 16  # of the CPUs or memory asked for; less is no longer the same job


@dataclass
class Case:
    """One job's wait, and what the unchanged replay saw of it."""

    job: Submission
    world: World
    rules: Rules
    shapes: Shapes
    started: bool  # in the record
    ran: bool  # its run time is known
    until: float  # the end of its recorded wait
    limits_hit: dict[str, str] = field(default_factory=dict)  # the kind of each, by name
    free: list[Amounts] = field(default_factory=list)  # on each node as it first waited
    holders: set[str | None] = field(default_factory=set)  # the QOS of the jobs on its nodes then
    evicted: bool = False  # victims left for it
    preempted: bool = False  # it was a victim

    def asking(self, **changes: Any) -> World:
        """The world with the job changed. Fields of its request may be named too."""
        request = {name: changes.pop(name) for name in self.job.request._fields if name in changes}
        changed = self.job._replace(request=self.job.request._replace(**request), **changes)
        world = self.world.copy()
        world.rewrite(lambda spec: changed if spec.no == changed.no else spec)
        return world

    @property
    def nodes(self) -> int:
        return self.shapes[self.job.request].nodes

    def overlaps(self, began: float, ended: float | None, reach: float = 0) -> bool:
        return began < self.until + reach and (ended or inf) > self.job.submitted_at


class Trial(NamedTuple):
    title: str
    world: World
    changes: dict[str, Any] | None = None  # of the rules


Trials = Iterator[Trial]


def _any_model(case: Case) -> Trials:
    request = case.job.request
    relaxed = request._replace(gpu_model=None, requires=())
    if case.shapes[relaxed].nodes != case.nodes:
        title = "Accept any GPU model" if not request.requires else "Accept any GPU model and any node"
        if not request.gpu_model:
            title = f"Drop its constraint {listing(request.requires, 2)}"
        yield Trial(title, case.asking(gpu_model=None, requires=()))


def _time_limit(case: Case) -> Trials:
    job = case.job
    who = Claimant(job.tenant, job.owner, job.queue, job.qos, job.project)
    caps = [
        int(limit.amount)
        for limit in case.world.limits
        if limit.resource == "seconds" and limit.name in case.limits_hit and applies(limit, who)
    ]
    tight = min([*caps, 60 * ceil(max(job.run, 1) * _MARGIN / 60) if case.ran else inf])
    if job.time_limit and tight < job.time_limit:
        title = f"Ask for a time limit of {duration(tight)}, not {duration(job.time_limit)}"
        yield Trial(title, case.asking(time_limit=int(tight), run=min(job.run, tight)))


def _limit(case: Case) -> Trials:
    queue = case.job.queue
    lent = any(limit.cohort and limit.name in case.limits_hit for limit in case.world.limits)
    if lent and queue and case.rules.of("queue.*.reclaim", queue) == "never":
        yield Trial(f"Let queue {queue} reclaim what it lent", case.world, {f"queue.{queue}.reclaim": "any"})
    for name, kind in list(case.limits_hit.items())[:3]:
        yield Trial(f"Lift the limit of {kind} {name}", case.world, {f"limit.{name}.enforced": False})


def _throttle(case: Case) -> Trials:
    if case.job.array_limit:
        world, array = case.world.copy(), case.job.array_id
        world.rewrite(lambda spec: spec._replace(array_limit=None) if spec.array_id == array else spec)
        yield Trial(f"Let its array run more than {count(case.job.array_limit, 'task')} at once", world)


def _reservation(case: Case) -> Trials:
    fleet, job = case.world.fleet, case.job
    # A job that ran had outwaited every reservation in its way. Another may be kept out by one still to come.
    reach = 0 if case.ran else job.time_limit or 0
    for maintenance, verb in ((False, "Lend out reservation"), (True, "Move the maintenance")):
        in_the_way = [
            each
            for each in case.world.reservations
            if each.maintenance == maintenance
            and each.name != job.reservation
            and fleet.named(each.nodes or ()) & case.nodes
            and case.overlaps(each.began_at, each.ended_at, reach)
        ]
        if in_the_way:
            world = case.world.copy()
            world.reservations = [each for each in world.reservations if each not in in_the_way]
            yield Trial(f"{verb} {listing(sorted({each.name for each in in_the_way}))}", world)


def _release(case: Case) -> Trials:
    others = (spec for spec in case.world.submissions if spec.no != case.job.no)
    if any(
        _releases_in(spec) >= _SLOW_RELEASE and case.shapes[spec.request].nodes & case.nodes
        for spec in others
    ):
        world = case.world.copy()
        world.rewrite(
            lambda spec: spec._replace(release=0, release_if_evicted=None) if _releases_in(spec) else spec
        )
        yield Trial("Release nodes as soon as a job ends", world)
    graces = {
        name: 0 for name, value in case.rules.values.items() if name.rpartition(".")[2] == "grace" and value
    }
    if case.evicted and graces:
        yield Trial("Give preempted jobs no grace time", case.world, graces)


def _releases_in(spec: Submission) -> float:
    return max(spec.release, spec.release_if_evicted or 0)


def _node_back(case: Case) -> Trials:
    fleet = case.world.fleet
    names = {
        outage.node
        for outage in case.world.outages
        if outage.node
        and fleet.named([outage.node]) & case.nodes
        and case.overlaps(outage.began_at, outage.ended_at)
    }
    if names:
        world = case.world.copy()
        world.outages = [outage for outage in world.outages if outage.node not in names]
        yield Trial(f"Bring back {listing(sorted(names))}", world)


def _queue_open(case: Case) -> Trials:
    queue = case.job.queue
    stops = [each for each in case.world.outages if queue and each.queue == queue and not each.node]
    if any(case.overlaps(stop.began_at, stop.ended_at) for stop in stops):
        world = case.world.copy()
        world.outages = [outage for outage in world.outages if outage not in stops]
        yield Trial(f"Keep queue {queue} open", world)


def _leaner(case: Case) -> Trials:
    """As many GPUs, with the CPUs and memory that were free beside them."""
    members, *unequal = case.shapes[case.job.request].gang
    gpus, cpus, memory = members.shape
    rooms = [case.free[node] for node in indexes(case.nodes) if case.free and case.free[node][0] >= gpus]
    rooms.sort(key=lambda room: min(room[1] / (cpus or 1), room[2] / (memory or 1)), reverse=True)
    if unequal or not gpus or len(rooms) < members.number:
        return
    best = rooms[: members.number]
    new_cpus = min(cpus, min(room[1] for room in best) // MILLI * MILLI)
    new_memory = min(memory, min(room[2] for room in best) // 1024 * 1024)
    less = [f"{count(new_cpus / MILLI, 'CPU')}, not {cpus / MILLI:g},"] if new_cpus < cpus else []
    less += [f"{new_memory // 1024} GB of memory, not {memory // 1024},"] if new_memory < memory else []
    if less and new_cpus >= cpus * _LEANEST and new_memory >= memory * _LEANEST:
        world = case.asking(cpus=new_cpus / MILLI * members.number, memory_mb=new_memory * members.number)
        yield Trial(f"Ask for {' and '.join(less)} on each node", world)


def _split(case: Case) -> Trials:
    """Into the fewest parts that fitted what was free, or else in two."""
    request = case.job.request
    counts = [nodes for factor in (2, 4, 8) if not request.gpus % (nodes := factor * max(request.nodes, 1))]
    if case.world.node_knowledge == "pool" or request.parts or not request.gpus or not counts:
        return
    fitting = (n for n in counts if case.free and fit(case.shapes[request._replace(nodes=n)].gang, case.free))
    nodes = next(fitting, counts[0])
    members = "members" if request.members_share_nodes else "nodes"
    yield Trial(
        f"Split it into {nodes} {members} of {count(request.gpus // nodes, 'GPU')}", case.asking(nodes=nodes)
    )


def _priority(case: Case) -> Trials:
    yield Trial("Give it top priority", case.asking(edits=((case.job.submitted_at, _TOP_PRIORITY),)))


def _smaller(case: Case) -> Trials:
    job, request = case.job, case.job.request
    unit, size = ("GPU", request.gpus) if request.gpus else ("CPU", request.cpus or 0)
    nodes = max(request.nodes // 2, 1)
    share = nodes / request.nodes if request.nodes > 1 else size // 2 / (size or 1)
    if share and not request.parts:
        smaller = case.asking(
            nodes=nodes,
            gpus=round(request.gpus * share),
            cpus=request.cpus and request.cpus * share,
            memory_mb=request.memory_mb and round(request.memory_mb * share),
            run=job.run / share,
        )
        yield Trial(f"Ask for {count(round(size * share), unit)}, not {size:g}, and run for longer", smaller)


def _protect(case: Case) -> Trials:
    if case.preempted and case.started:
        yield Trial("Protect it from preemption", case.asking(interruptible=False))


def _preempt(case: Case) -> Trials:
    qos, rules = case.job.qos, case.rules
    ranks, prey = rules.each("qos.*.priority"), rules.of("qos.*.preempts", qos)
    rank = ranks.get(qos) or 0
    lower = sorted(
        name for name in case.holders if name and name not in prey and (ranks.get(name) or 0) < rank
    )
    if lower and rules["preemption"] in ("none", "qos"):
        changes: dict[str, Any] = {f"qos.{name}.preempt_mode": "requeue" for name in lower}
        changes |= {"preemption": "qos", f"qos.{qos}.preempts": (*prey, *lower)}
        yield Trial(f"Let QOS {qos} preempt {listing(lower)}", case.world, changes)


class Change(NamedTuple):
    name: str
    who: str
    trials: Callable[[Case], Trials]
    otherwise: str | None  # why there was nothing to try


CHANGES: Final = (
    Change("any_model", "owner", _any_model, "it could already use every node of its queue"),
    Change("time_limit", "owner", _time_limit, "no tighter limit is known to be enough"),
    Change("limit", "platform", _limit, "no limit held it"),
    Change("limit", "owner", _throttle, None),
    Change("reservation", "platform", _reservation, "none covered its nodes"),
    Change("release", "platform", _release, "no slow release is recorded on its nodes"),
    Change("node_back", "platform", _node_back, "none of its nodes was out"),
    Change("queue_open", "platform", _queue_open, None),
    Change("smaller", "owner", _leaner, None),
    Change("split", "owner", _split, "its shape cannot be split evenly"),
    Change("priority", "platform", _priority, None),
    Change("protect", "platform", _protect, None),
    Change("smaller", "owner", _smaller, "it cannot be halved"),
    Change("preempt", "platform", _preempt, None),
)
