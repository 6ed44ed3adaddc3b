"""A request, worked out once into what the passes need to know."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Final

from waitlens.cluster.fit import Members, NodeSet, fit, slots
from waitlens.cluster.nodes import Fleet
from waitlens.cluster.placement import Placing, fit_under
from waitlens.cluster.request import Request, gang_of, placings_of
from waitlens.cluster.resources import CPUS, GPUS, MILLI
from waitlens.model.vocabulary import NodeKnowledge

TOP_LEVEL: Final = 20


def cpu_level(millis: int) -> int:
    return min((millis // MILLI).bit_length(), TOP_LEVEL)


def islands(sets: Iterable[NodeSet]) -> list[NodeSet]:
    """Sets that overlap, joined."""
    joined: list[NodeSet] = []
    for nodes in sets:
        joined = [other for other in joined if not other & nodes] + [
            nodes | sum(other for other in joined if other & nodes)
        ]
    return sorted(filter(None, joined))


@dataclass(slots=True, eq=False)
class Shape:
    gang: tuple[Members, ...]
    nodes: NodeSet  # those that it may use and that are large enough; none if it can never fit
    home: NodeSet  # what it closes to later jobs while it waits at the head
    node_count: int  # the fewest nodes that it could run on
    level: int  # of Room's index: a node below it has no room for a member
    unindexed: NodeSet  # its nodes whose level says nothing: those with GPUs, for a job without
    shares_nodes: bool  # its members are equal, and take neither all of a node's GPUs nor all of its CPUs
    size: int  # in the cluster's unit
    mark: int  # a byte that shapes with the same `nodes` share, or 0 once all are used
    placings: tuple[Placing, ...]  # its rules of placement, before it gives any up
    marks: tuple[str, ...]
    by_owner: bool  # it shares nodes only with its owner's jobs
    kind: int  # shapes of one kind look the same to Room's index


class Shapes(dict[Request, Shape]):
    """`shapes[request]`, for one fleet."""

    def __init__(self, fleet: Fleet, node_knowledge: NodeKnowledge) -> None:
        self.fleet, self.node_knowledge = fleet, node_knowledge
        self.with_gpus = sum(nodes for size, nodes in self.fleet.of_size.items() if size[GPUS])
        self.unit = GPUS if self.with_gpus else CPUS  # which of a node's amounts measures the cluster
        self.kinds: dict[object, int] = {}
        self._marks: dict[NodeSet, int] = {}
        self._homes: set[NodeSet] = set()
        self._islands: list[NodeSet] = []
        self._around: dict[NodeSet, NodeSet] = {}

    def around(self, nodes: NodeSet) -> NodeSet:
        """These nodes, and all that the main pass ties to them through the queues of the known shapes."""
        if (found := self._around.get(nodes)) is None:
            found = self._around[nodes] = sum(island for island in self._islands if island & nodes)
        return found

    def __missing__(self, request: Request) -> Shape:
        gang = gang_of(request, self.fleet, self.node_knowledge)
        has_nodes = self.node_knowledge != NodeKnowledge.POOL
        placings = placings_of(request, self.fleet) if has_nodes else ()
        nodes, node_count = self._large_enough(gang)
        lasting = placings and placings_of(request, self.fleet, inf)
        if nodes and lasting and fit_under(lasting, gang, self.fleet.capacity, None) is None:
            nodes = 0
        gpus, cpus = gang[0].shape[GPUS], gang[0].shape[CPUS]
        level = 0 if len(gang) > 1 else min(gpus, TOP_LEVEL) if gpus else cpu_level(cpus)
        size = sum(members.number * members.shape[self.unit] for members in gang)
        names_nodes = any(clause.startswith("node=") for clause in request.requires)
        whole = bool(request.exclusive) or all(
            gpus >= each[GPUS] > 0 or cpus >= each[CPUS] for each in self.fleet.sizes(nodes)
        )
        shares_nodes = not whole and len(gang) == 1
        kind = (
            nodes,
            node_count,
            level,
            bool(gpus),
            shares_nodes,
            size if self.node_knowledge == "pool" else 0,
        )
        shape = self[request] = Shape(
            gang=gang,
            nodes=nodes,
            home=nodes if names_nodes else nodes | self.fleet.serving(request.queues),
            node_count=node_count,
            level=level,
            unindexed=0 if gpus else nodes & self.with_gpus,
            shares_nodes=shares_nodes,
            placings=placings,
            marks=request.marks if has_nodes else (),
            by_owner=has_nodes and bool(request.exclusive_owner),
            size=size,
            mark=mark if (mark := self._marks.setdefault(nodes, len(self._marks) + 1)) < 256 else 0,
            kind=self.kinds.setdefault(kind, len(self.kinds)),
        )
        if shape.home not in self._homes:
            self._homes.add(shape.home)
            self._islands = islands([*self._islands, shape.home])
            self._around.clear()
        return shape

    def _large_enough(self, gang: tuple[Members, ...]) -> tuple[NodeSet, int]:
        """The nodes that could take a member, and how many it needs. None if the gang never fits."""
        nodes, counts = 0, []
        for members in gang:
            room = most = 0
            for capacity, those in self.fleet.of_size.items():
                if those & members.nodes and (each := slots(capacity, members.shape, members.share_nodes)):
                    nodes |= those & members.nodes
                    room += each * (those & members.nodes).bit_count()
                    most = max(most, each)
            if room < members.number:
                return 0, 1
            counts.append(-(-members.number // most))
        if len(gang) > 1 and fit(gang, self.fleet.capacity) is None:
            return 0, 1
        return nodes, max(counts)
