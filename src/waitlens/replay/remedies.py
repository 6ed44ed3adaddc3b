"""The changes that a what-if tries for one job, the least intrusive first."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil, inf
from typing import Any, Final, NamedTuple

from waitlens.cluster.fit import fit, indexes
from waitlens.cluster.limits import applies
from waitlens.cluster.resources import CPUS, GPUS, MEMORY, MILLI, Amounts
from waitlens.model import placement
from waitlens.model.records import Limit
from waitlens.model.units import MINUTE
from waitlens.replay.job import UNLIMITED
from waitlens.replay.keys import Rules
from waitlens.replay.remarks import Amount, Remark, job_count, remark, seconds
from waitlens.replay.shapes import Shapes
from waitlens.replay.world import Submission, World, shrunk
from waitlens.store.reads.replay import JobWait

_TOP_PRIORITY: Final = 1e12
_MARGIN: Final = 1.2  # a tight time limit over the true run time
_SLOW_RELEASE: Final = 5  # seconds
_LEANEST: Final = 1 / 16  # of the CPUs or memory asked for; less is no longer the same job
_MOST_LIMITS: Final = 3
_GIB: Final = 1024


@dataclass
class Case:
    """One job's wait, and what the unchanged replay saw of it."""

    job: Submission
    world: World
    rules: Rules
    shapes: Shapes
    wait: JobWait
    started: bool  # in the record
    limits_hit: dict[str, Limit] = field(default_factory=dict)  # by name
    free: list[Amounts] = field(default_factory=list)  # on each node as it first waited
    holders: list[Submission] = field(default_factory=list)  # of its nodes then
    evicted: bool = False  # victims left for it
    preempted: bool = False  # it was a victim

    @property
    def first(self) -> Submission:
        """As it was submitted, before any edit."""
        return self.job.changed(**self.job.earlier[0][1]) if self.job.earlier else self.job

    def asking(self, **changes: Any) -> World:
        """The world with the job changed from the start. Fields of its request may be named too."""
        earlier = tuple(
            (at, {name: value for name, value in differs.items() if name not in changes})
            for at, differs in self.job.earlier
        )
        return self.replacing(self.job.changed(**changes, earlier=earlier))

    def replacing(self, *changed: Submission) -> World:
        world, by_number = self.world.copy(), {spec.no: spec for spec in changed}
        world.rewrite(lambda spec: by_number.get(spec.no, spec))
        return world

    def typed(self, name: str) -> bool:
        """Whether this size is its owner's own figure, and not what the scheduler made of it."""
        grown = self.job.request.exclusive or self.wait.grown_by
        return name not in json.loads(self.wait.as_typed or "{}") and (name in ("gpus", "nodes") or not grown)

    @property
    def nodes(self) -> int:
        return self.shapes[self.job.request].nodes

    def overlaps(self, began: float, ended: float | None, reach: float = 0) -> bool:
        return began < self.wait.waited_until + reach and (ended or inf) > self.job.submitted_at


class Trial(NamedTuple):
    title: Remark
    world: World
    changes: dict[str, Any] | None = None  # of the rules


Trials = Iterator[Trial]


def _any_model(case: Case) -> Trials:
    request = case.job.request
    relaxed = request._replace(gpu_model=None, requires=())
    if case.shapes[relaxed].nodes != case.nodes:
        if request.gpu_model:
            title = remark("any_model_and_node" if request.requires else "any_model")
        elif any(clause.lstrip("!").startswith("node=") for clause in request.requires):
            title = remark("any_node")
        else:
            title = remark("drop_constraint", clauses=request.requires)
        yield Trial(title, case.asking(gpu_model=None, requires=()))


def _any_place(case: Case) -> Trials:
    if rules := tuple(dict.fromkeys(rule.name for rule in placement.unpacked(case.job.request.placement))):
        yield Trial(remark("drop_placement", rules=rules), case.asking(placement=None))


def _share(case: Case) -> Trials:
    request = case.job.request
    if (request.exclusive or request.exclusive_owner) and not _queue_is_exclusive(case):
        yield Trial(remark("share_nodes"), case.asking(exclusive=None, exclusive_owner=None))


def _others_share(case: Case) -> Trials:
    if _queue_is_exclusive(case):
        title = remark("queue_shares_nodes", queue=case.job.queue or "")
        jobs = [spec for spec in case.world.submissions if spec.queue == case.job.queue]
    else:
        title = remark("others_share_nodes")
        jobs = [spec for spec in case.holders if spec.request.exclusive or spec.request.exclusive_owner]
    if jobs:
        yield Trial(title, case.replacing(*map(_sharing, jobs)))


def _queue_is_exclusive(case: Case) -> bool:
    request = case.job.request
    by_queue = "exclusive_queue" in (case.wait.grown_by or ())
    return by_queue or bool((request.exclusive or request.exclusive_owner) and not case.wait.exclusive)


def _sharing(spec: Submission) -> Submission:
    """One that runs keeps its nodes, and holds on them only what it asked for."""
    spec, asked = spec.changed(exclusive=None, exclusive_owner=None), spec.request
    if not (spec.running and spec.running.members):
        return spec
    number = len(spec.running.members)
    own: dict[str, Any] = {"gpus": ceil(asked.gpus / number), "cpus": (asked.cpus or 0) / number}
    own |= {"memory_mb": (asked.memory_mb or 0) // number, "exclusive": None}
    members = tuple((node, held._replace(**own)) for node, held in spec.running.members)
    return spec._replace(running=spec.running._replace(members=members))


def _time_limit(case: Case) -> Trials:
    """In whole minutes, which is the least that a scheduler takes."""
    job = case.first
    caps = [
        limit.amount
        for limit in case.world.limits
        if limit.resource == "seconds" and limit.name in case.limits_hit and applies(limit, job.who)
    ]
    enough = MINUTE * ceil(max(job.run, 1) * _MARGIN / MINUTE) if case.wait.ran else inf
    tight = max(min([*caps, enough]), MINUTE)
    if job.time_limit and tight < job.time_limit:
        known = job.time_limit < UNLIMITED  # else it was edited, and only known to have been too long
        old = {"old": seconds(job.time_limit)} if known else {}
        title = remark("time_limit" if known else "time_limit_at_once", new=seconds(tight), **old)
        yield Trial(title, case.asking(time_limit=int(tight), run=min(job.run, tight)))


def _limit(case: Case) -> Trials:
    queue = case.job.queue
    lent = any(limit.cohort for limit in case.limits_hit.values())
    if lent and queue and case.rules.of("queue.*.reclaim", queue) == "never":
        yield Trial(remark("reclaim", queue=queue), case.world, {f"queue.{queue}.reclaim": "any"})
    limits = list(case.limits_hit.values())
    for limit in limits[:_MOST_LIMITS]:
        title = remark(
            "more_licenses" if limit.is_license else "lift_limit", kind=limit.kind, name=limit.name
        )
        yield Trial(title, case.world, {f"limit.{limit.name}.enforced": False})
    if len(limits) > 1:  # each alone may change nothing
        title = remark("lift_limits", names=tuple(case.limits_hit))
        yield Trial(title, case.world, {f"limit.{name}.enforced": False for name in case.limits_hit})


def _depth(case: Case) -> Trials:
    if keys := tuple(
        name for name, most in case.rules.values.items() if name.startswith("backfill_per_") and most
    ):
        yield Trial(remark("deeper_backfill"), case.world, dict.fromkeys(keys))


def _throttle(case: Case) -> Trials:
    if case.job.array_limit:
        world, array = case.world.copy(), case.job.array_id
        world.rewrite(lambda spec: spec._replace(array_limit=None) if spec.array_id == array else spec)
        yield Trial(remark("lift_throttle", jobs=job_count(case.job.array_limit)), world)


def _reservation(case: Case) -> Trials:
    fleet, job = case.world.fleet, case.first
    # A job that ran unchanged had outwaited every reservation in its way. Another may be kept out by one to come.
    reach = 0 if case.wait.ran and not job.earlier else job.time_limit or 0
    for maintenance, code in ((False, "lend_reservation"), (True, "move_maintenance")):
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
            yield Trial(remark(code, names=tuple(sorted({each.name for each in in_the_way}))), world)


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
        yield Trial(remark("prompt_release"), world)
    graces = {
        name: 0 for name, value in case.rules.values.items() if name.rpartition(".")[2] == "grace" and value
    }
    if case.evicted and graces:
        yield Trial(remark("no_grace"), case.world, graces)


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
        yield Trial(remark("node_back", names=tuple(sorted(names))), world)


def _queue_open(case: Case) -> Trials:
    queue = case.job.queue
    stops = [each for each in case.world.outages if queue and each.queue == queue and not each.node]
    if any(case.overlaps(stop.began_at, stop.ended_at) for stop in stops):
        world = case.world.copy()
        world.outages = [outage for outage in world.outages if outage not in stops]
        yield Trial(remark("queue_open", queue=queue or ""), world)


def _leaner(case: Case) -> Trials:
    """As many GPUs, with the CPUs and memory that were free beside them."""
    members, *unequal = case.shapes[case.job.request].gang
    gpus, cpus, memory = (members.shape[place] for place in (GPUS, CPUS, MEMORY))
    rooms = [case.free[node] for node in indexes(case.nodes) if case.free and case.free[node][GPUS] >= gpus]
    rooms.sort(key=lambda room: min(room[CPUS] / (cpus or 1), room[MEMORY] / (memory or 1)), reverse=True)
    if unequal or not gpus or len(rooms) < members.number:
        return
    best, shared_by = rooms[: members.number], case.job.request.oversubscribe or 1
    asked = {"cpus": cpus * shared_by / MILLI, "memory_mb": memory}
    room = {
        "cpus": min(room[CPUS] for room in best) * shared_by // MILLI,
        "memory_mb": min(room[MEMORY] for room in best) // _GIB * _GIB,
    }
    less = {name: room[name] for name in asked if room[name] < asked[name]}
    if less and all(case.typed(name) and less[name] >= asked[name] * _LEANEST for name in less):
        new, old = (tuple(Amount(sizes[name], name) for name in less) for sizes in (less, asked))
        world = case.asking(**{name: each * members.number for name, each in less.items()})
        takes_all = "memory_mb" in less and any(
            size[MEMORY] == memory for size in case.world.fleet.sizes(case.nodes)
        )
        yield Trial(remark("leaner_than_all" if takes_all else "leaner", new=new, old=old), world)


def _split(case: Case) -> Trials:
    """Into the fewest parts that fitted what was free, or else in two."""
    request = case.job.request
    counts = [nodes for factor in (2, 4, 8) if not request.gpus % (nodes := factor * max(request.nodes, 1))]
    if (
        case.world.node_knowledge == "pool"
        or request.parts
        or not (request.gpus and counts and case.typed("nodes"))
    ):
        return
    fitting = (n for n in counts if case.free and fit(case.shapes[request._replace(nodes=n)].gang, case.free))
    nodes = next(fitting, counts[0])
    code = "split_members" if request.members_share_nodes else "split_nodes"
    yield Trial(
        remark(code, number=nodes, size=Amount(request.gpus // nodes, "gpus")), case.asking(nodes=nodes)
    )


def _nice(case: Case) -> Trials:
    job = case.job
    if job.nice and job.nice > 0:
        world = case.asking(nice=None, priority=job.priority and job.priority + job.nice)
        yield Trial(remark("no_nice", nice=job.nice), world)


def _priority(case: Case) -> Trials:
    yield Trial(remark("top_priority"), case.asking(edits=((case.job.submitted_at, _TOP_PRIORITY),)))


def _smaller(case: Case) -> Trials:
    """A job that asks for a share of a GPU, or another device, is not measured by its CPUs."""
    request = case.job.request
    unit = "gpus" if request.gpus else "cpus"
    size = getattr(request, unit) or 0
    share = request.nodes // 2 / request.nodes if request.nodes > 1 else size // 2 / (size or 1)
    if share and case.typed(unit) and (request.gpus or not request.resources):
        smaller = shrunk(case.job._replace(min_gpus=None), share)
        if (new := getattr(smaller.request, unit)) != size:
            title = remark("smaller", new=Amount(new, unit), old=size)
            limit = case.job.time_limit and max(case.job.time_limit, ceil(smaller.run))
            yield Trial(title, case.replacing(smaller._replace(time_limit=limit)))


def _protect(case: Case) -> Trials:
    if case.preempted and case.started:
        yield Trial(remark("protect"), case.asking(interruptible=False))


def _preempt(case: Case) -> Trials:
    qos, rules = case.job.qos, case.rules
    ranks, prey = rules.each("qos.*.priority"), rules.of("qos.*.preempts", qos)
    rank = ranks.get(qos) or 0
    lower = sorted(
        name
        for name in {spec.qos for spec in case.holders}
        if name and name not in prey and (ranks.get(name) or 0) < rank
    )
    if lower and rules["preemption"] in ("none", "qos"):
        changes: dict[str, Any] = {f"qos.{name}.preempt_mode": "requeue" for name in lower}
        changes |= {"preemption": "qos", f"qos.{qos}.preempts": (*prey, *lower)}
        yield Trial(remark("let_preempt", qos=qos or "", others=tuple(lower)), case.world, changes)


class Change(NamedTuple):
    name: str
    who: str
    trials: Callable[[Case], Trials]
    otherwise: str | None = None  # the code of why there was nothing to try


CHANGES: Final = (
    Change("any_model", "owner", _any_model, "uses_every_node"),
    Change("placement", "owner", _any_place),
    Change("share", "owner", _share),
    Change("time_limit", "owner", _time_limit, "no_tighter_limit"),
    Change("nice", "owner", _nice),
    Change("limit", "platform", _limit, "no_limit_hit"),
    Change("limit", "owner", _throttle),
    Change("reservation", "platform", _reservation, "no_reservation_hit"),
    Change("release", "platform", _release, "no_slow_release"),
    Change("node_back", "platform", _node_back, "no_node_out"),
    Change("queue_open", "platform", _queue_open),
    Change("share", "platform", _others_share),
    Change("backfill", "platform", _depth),
    Change("smaller", "owner", _leaner),
    Change("split", "owner", _split, "cannot_split"),
    Change("priority", "platform", _priority),
    Change("protect", "platform", _protect),
    Change("smaller", "owner", _smaller, "cannot_halve"),
    Change("preempt", "platform", _preempt),
)
