"""From what a job asked for to the gang that has to fit."""

import json
from typing import NamedTuple

from waitlens.cluster.fit import Gang, Members
from waitlens.cluster.limits import Demand
from waitlens.cluster.nodes import Fleet
from waitlens.cluster.placement import Placing
from waitlens.cluster.resources import BASIC, CPUS, GPUS, UNBOUNDED, WHOLE_NODE, Amounts, replaced
from waitlens.model import placement
from waitlens.model.resources import packed, unpacked
from waitlens.model.vocabulary import NodeKnowledge


class Request(NamedTuple):
    """The request's columns of an Attempt, with what its queue's settings add."""

    queues: tuple[str, ...] = ()
    nodes: int = 1
    gpus: int = 0
    cpus: float | None = None
    memory_mb: int | None = None
    members_share_nodes: bool | None = None
    flexible: bool | None = None
    exclusive: bool | None = None
    gpu_model: str | None = None
    requires: tuple[str, ...] = ()
    tolerates: tuple[str, ...] = ()
    parts: str | None = None
    resources: str | None = None
    accelerator: str | None = None
    exclusive_owner: bool | None = None
    oversubscribe: int | None = None  # jobs that may share one CPU
    placement: str | None = None
    queue_placement: str | None = None  # the rules that hold for every job of its queue or cluster
    marks: tuple[str, ...] = ()
    size_unknown: bool | None = None

    def demand(self, time_limit: int | None) -> Demand:
        return Demand(
            self.gpus, self.cpus or 0, self.memory_mb or 0, self.nodes, time_limit or 0, self.resources
        )


def gang_of(request: Request, fleet: Fleet, knowledge: NodeKnowledge, *, constrained: bool = True) -> Gang:
    """Its members, each on the nodes that could hold it.

    Without `constrained`, its model, features, selectors and untolerated taints are dropped.
    """
    request = _scattered(request)
    if request.parts and knowledge != NodeKnowledge.POOL:
        gang = tuple(_members(part, fleet, knowledge, constrained) for part in _parts(request))
        # A launcher beside GPU workers is never what the gang waits for, and dropping it keeps the fit exact.
        return _merged(tuple(members for members in gang if members.shape[GPUS]) or gang)
    return (_members(request, fleet, knowledge, constrained),)


def _scattered(request: Request) -> Request:
    """A total of GPUs with no bound on its nodes can start on any that add up to it."""
    if not (request.flexible and request.members_share_nodes) or request.exclusive or request.gpus <= 1:
        return request
    return request._replace(nodes=request.gpus, flexible=False)


def placings_of(request: Request, fleet: Fleet, waited: float = 0) -> tuple[Placing, ...]:
    """The rules that still bind after it has waited this long. One about a level that no node has is left out."""
    rules = (*placement.unpacked(request.placement), *placement.unpacked(request.queue_placement))
    placings = (
        Placing(rule, fleet.domains(rule.level, rule.among), rule.mark in request.marks)
        for rule in rules
        if rule.gives_up_after is None or waited < rule.gives_up_after
        if rule.mark or request.nodes > 1 or request.flexible or rule.among
    )
    return tuple(placing for placing in placings if placing.domains.sets)


def unit_of(request: Request, fleet: Fleet, *, constrained: bool = True) -> int:
    """The resource that it is counted in: its share of a GPU, its model on a mixed node, its GPUs, or else CPUs."""
    layout, others = fleet.layout, unpacked(request.resources)
    for name in (request.accelerator, *sorted(fleet.shares)):
        if name in others and name in layout.index:
            return layout.index[name]
    model = layout.models.get((request.gpu_model or "").lower()) if constrained else None
    return model or GPUS if request.gpus else CPUS


def shape_of(request: Request, fleet: Fleet, members: int) -> Amounts:
    """Of one of this many equal members."""
    layout = fleet.layout
    cpus = (request.cpus or 0) / (request.oversubscribe or 1)
    total = layout.amounts(request.gpus, cpus, request.memory_mb or 0, unpacked(request.resources))
    # CPUs and memory are only roughly even, and a device cannot be split.
    shape = tuple(
        amount // members if 0 < place < len(BASIC) else -(-amount // members)
        for place, amount in enumerate(total)
    )
    if request.exclusive and WHOLE_NODE in layout.index:
        shape = replaced(shape, layout.index[WHOLE_NODE], UNBOUNDED)
    return layout.with_model(shape, request.gpu_model)


def _parts(request: Request) -> list[Request]:
    return [
        request._replace(
            nodes=(number := part.get("count") or 1),
            gpus=number * (part.get("gpus") or 0),
            cpus=number * (part.get("cpus") or 0),
            memory_mb=number * (part.get("memory_mb") or 0),
            resources=packed(
                {name: number * each for name, each in _resources(part.get("resources")).items()}
            ),
            gpu_model=part.get("gpu_model") or request.gpu_model,
            queues=(part["queue"],) if part.get("queue") else request.queues,
        )
        for part in json.loads(request.parts or "[]")
    ] or [request]


def _resources(given: str | dict[str, float] | None) -> dict[str, float]:
    return given if isinstance(given, dict) else dict(unpacked(given))


def _merged(gang: Gang) -> Gang:
    numbers: dict[Members, int] = {}
    for members in gang:
        kind = members._replace(number=0)
        numbers[kind] = numbers.get(kind, 0) + members.number
    return tuple(kind._replace(number=number) for kind, number in numbers.items())


def _members(request: Request, fleet: Fleet, knowledge: NodeKnowledge, constrained: bool) -> Members:
    nodes = fleet.serving(request.queues) & fleet.of_accelerator(
        request.accelerator if request.gpus else None
    )
    if constrained:
        nodes &= fleet.meeting(request.requires) & fleet.tolerated(request.tolerates)
        nodes &= fleet.of_model(request.gpu_model) if request.gpus else fleet.everything
    else:
        request = request._replace(gpu_model=None)
    if knowledge == NodeKnowledge.POOL:
        number, request = 1, request._replace(exclusive=False, members_share_nodes=False)
    else:
        if (
            knowledge == NodeKnowledge.INFERRED
        ):  # peak use says little about CPUs beside GPUs, and less about memory
            request = request._replace(cpus=0 if request.gpus else request.cpus, memory_mb=0)
        number = max(request.nodes, 1, _fewest_nodes(request, fleet, nodes) if request.flexible else 1)
    shape = shape_of(request, fleet, number)
    return Members(number, shape, nodes & fleet.large_enough(shape), bool(request.members_share_nodes))


def _fewest_nodes(request: Request, fleet: Fleet, nodes: int) -> int:
    largest = (max(amounts) for amounts in zip(*fleet.sizes(nodes), strict=True))
    total = shape_of(request, fleet, 1)
    return max((-(-want // have) for want, have in zip(total, largest, strict=False) if have), default=1)
