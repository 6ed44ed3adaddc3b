"""From what a job asked for to the gang that has to fit."""

import json
from math import ceil
from typing import NamedTuple

from waitlens.cluster.fit import MILLI, UNBOUNDED, Amounts, Members
from waitlens.cluster.nodes import Fleet


class Request(NamedTuple):
    """The request's columns of an Attempt, hashable."""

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


def gang_of(request: Request, fleet: Fleet, picture: str, *, constrained: bool = True) -> tuple[Members, ...]:
    """Without `constrained`, its model, features, selectors and untolerated taints are dropped.

    `picture` is how well the fleet is known: nodes, inferred or pool.
    """
    if request.parts and picture != "pool":
        gang = tuple(_members(part, fleet, picture, constrained) for part in _parts(request))
        # A launcher beside GPU workers is never what the gang waits for, and dropping it keeps the fit exact.
        return _merged(tuple(members for members in gang if members.shape[0]) or gang)
    return (_members(request, fleet, picture, constrained),)


def _parts(request: Request) -> list[Request]:
    return [
        request._replace(
            nodes=(number := part.get("count") or 1),
            gpus=number * (part.get("gpus") or 0),
            cpus=number * (part.get("cpus") or 0),
            memory_mb=number * (part.get("memory_mb") or 0),
            gpu_model=part.get("gpu_model") or request.gpu_model,
            queues=(part["queue"],) if part.get("queue") else request.queues,
        )
        for part in json.loads(request.parts or "[]")
    ] or [request]


def _merged(gang: tuple[Members, ...]) -> tuple[Members, ...]:
    numbers: dict[Members, int] = {}
    for members in gang:
        kind = members._replace(number=0)
        numbers[kind] = numbers.get(kind, 0) + members.number
    return tuple(kind._replace(number=number) for kind, number in numbers.items())


def _members(request: Request, fleet: Fleet, picture: str, constrained: bool) -> Members:
    nodes = fleet.serving(request.queues)
    if constrained:
        nodes &= fleet.meeting(request.requires) & fleet.tolerated(request.tolerates)
        nodes &= fleet.of_model(request.gpu_model) if request.gpus else fleet.everything
    total = (request.gpus, round((request.cpus or 0) * MILLI), request.memory_mb or 0)
    if picture == "pool":
        return Members(1, total, nodes)
    if picture == "inferred":  # peak use says little about CPUs beside GPUs, and less about memory
        total = (total[0], 0 if total[0] else total[1], 0)

    number = max(request.nodes, 1)
    sizes = fleet.sizes(nodes)
    if request.flexible and sizes:
        number = max(number, _fewest_nodes(total, sizes))
    shape = (ceil(total[0] / number), total[1] // number, total[2] // number)
    if request.exclusive and sizes and picture == "nodes":
        shape = _whole_node(shape, sizes)
    return Members(number, shape, nodes, bool(request.members_share_nodes))


def _fewest_nodes(total: Amounts, sizes: list[Amounts]) -> int:
    largest = (max(amounts) for amounts in zip(*sizes, strict=True))
    return max((ceil(want / have) for want, have in zip(total, largest, strict=True) if have), default=1)


def _whole_node(shape: Amounts, sizes: list[Amounts]) -> Amounts:
    """Every job uses a CPU, so a node with all its CPUs free is empty."""
    cpus = min((size[1] for size in sizes if size[0] >= shape[0] and size[1] >= shape[1]), default=UNBOUNDED)
    return shape if cpus == UNBOUNDED else (shape[0], cpus, shape[2])
