"""The nodes of a cluster, and which of them a job may use."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from operator import sub

from waitlens.cluster.fit import NodeSet, indexes, slots
from waitlens.cluster.resources import (
    CPUS,
    GPUS,
    MEMORY,
    MILLI,
    UNBOUNDED,
    WHOLE_NODE,
    Amounts,
    Layout,
    replaced,
)
from waitlens.model.placement import NODE_LEVEL
from waitlens.model.records import Dated, Node, Outage, Reservation
from waitlens.model.resources import MODEL_PREFIX, unpacked


@dataclass(eq=False)
class Domains:
    """Sets of nodes that do not overlap, such as racks."""

    sets: list[NodeSet]
    of: dict[int, int]  # by node, which of them it is in


def in_force(version: Dated, at: int) -> bool:
    began, ended = version.valid_from, version.valid_until
    return (began is None or began <= at) and (ended is None or at < ended)


def is_under_way(spell: Outage | Reservation, at: float) -> bool:
    return spell.began_at <= at and (spell.ended_at is None or at < spell.ended_at)


class Fleet:
    """Each version of a node has its own index, so a set of nodes means the same at all times."""

    def __init__(self, nodes: Sequence[Node], asked: Collection[str] = ()) -> None:
        """`asked` has the resources, beyond the basic three, that some job asks for or holds."""
        offered = {name for node in nodes for name in unpacked(node.resources)} | {WHOLE_NODE}
        self.layout = Layout(name for name in offered if name in asked or name.startswith(MODEL_PREFIX))
        self.nodes = nodes
        self.everything: NodeSet = (1 << len(nodes)) - 1
        self.capacity: list[Amounts] = [_capacity(node, self.layout) for node in nodes]
        self.shares = {name for node in nodes for name in node.shares or () if name in self.layout.index}
        # Those on which what is free is more than a difference: see `left`.
        self.intricate = self._where(
            lambda node: bool(self.shares.intersection(node.shares or ()) or is_mixed(node))
        )
        self._domains: dict[tuple[str, tuple[str, ...]], Domains] = {}
        self.of_size: dict[Amounts, NodeSet] = defaultdict(int)
        self._known: dict[tuple[str, object], NodeSet] = {}
        self._sizes: dict[NodeSet, list[Amounts]] = {}
        self._named: dict[str, NodeSet] = defaultdict(int)
        self._versions: dict[str, list[int]] = {}
        for index, node in enumerate(nodes):
            self._versions.setdefault(node.name, []).append(index)
            self._named[node.name] |= 1 << index
            self.of_size[self.capacity[index]] |= 1 << index

    @cached_property
    def alike(self) -> list[int]:
        """By node, the first of which a member takes just the same."""
        kinds: dict[object, int] = {}
        return [
            kinds.setdefault((size, node.gpu_model, node.resources, node.is_pool), index)
            for index, (node, size) in enumerate(zip(self.nodes, self.capacity, strict=True))
        ]

    def named(self, names: Iterable[str]) -> NodeSet:
        found = 0
        for name in names:
            found |= self._named.get(name, 0)
        return found

    def versions(self, name: str) -> list[int]:
        return self._versions.get(name, [])

    def sizes(self, nodes: NodeSet) -> list[Amounts]:
        """The different capacities among these nodes."""
        if nodes not in self._sizes:
            self._sizes[nodes] = [size for size, those in self.of_size.items() if those & nodes]
        return self._sizes[nodes]

    def large_enough(self, shape: Amounts) -> NodeSet:
        return sum(nodes for size, nodes in self.of_size.items() if slots(size, shape))

    def taken(self, index: int, shape: Amounts) -> Amounts:
        """What a member of this shape keeps from others on that node."""
        whole = self.layout.index.get(WHOLE_NODE)
        if whole is not None and shape[whole]:
            return self.capacity[index]
        if not is_mixed(node := self.nodes[index]):
            for model, place in self.layout.models.items():
                shape = replaced(shape, place, shape[GPUS] if _has_model(node, model) else 0)
        return shape if whole is None else replaced(shape, whole, 1)

    def left(self, index: int, taken: Amounts) -> Amounts:
        """What is free on a node of which this much is taken. A GPU goes out whole or in shares, never both."""
        size = self.capacity[index]
        free = list(map(sub, size, taken))
        if self.intricate >> index & 1 and size[GPUS]:
            shares = [
                self.layout.index[name] for name in self.shares.intersection(self.nodes[index].shares or ())
            ]
            cut_up = {share: ceil(taken[share] * size[GPUS] / size[share]) for share in shares if size[share]}
            free[GPUS] -= sum(cut_up.values())
            for share, gpus in cut_up.items():
                free[share] = (free[GPUS] + gpus) * size[share] // size[GPUS] - taken[share]
            for place in self.layout.models.values():
                free[place] = min(free[place], free[GPUS])
        # Uneven allocations are spread evenly, which can overdraw a node.
        return tuple(free if min(free) >= 0 else [max(0, amount) for amount in free])

    def domains(self, level: str, among: tuple[str, ...] = ()) -> Domains:
        """In the order of their names, with numbers read as numbers."""
        if (level, among) not in self._domains:
            sets: dict[str, NodeSet] = defaultdict(int)
            for index, node in enumerate(self.nodes):
                if name := _domain_of(node, level, among):
                    sets[name] |= 1 << index
            ordered = [
                sets[name]
                for name in sorted(sets, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
            ]
            of = {index: number for number, nodes in enumerate(ordered) for index in indexes(nodes)}
            self._domains[level, among] = Domains(ordered, of)
        return self._domains[level, among]

    def of_accelerator(self, name: str | None) -> NodeSet:
        return self._remembered("accelerator", name, _has_accelerator) if name else self.everything

    def present(self, at: int) -> NodeSet:
        return self._where(lambda node: in_force(node, at))

    def serving(self, queues: Sequence[str]) -> NodeSet:
        """A job with no queue may use any node."""
        found = 0 if queues else self.everything
        for queue in queues:
            found |= self._remembered("queue", queue, _serves)
        return found

    def of_model(self, gpu_model: str | None) -> NodeSet:
        return self._remembered("model", gpu_model, _has_model) if gpu_model else self.everything

    def meeting(self, requires: Iterable[str]) -> NodeSet:
        found = self.everything
        for clause in requires:
            found &= self._remembered("clause", clause, _meets)
        return found

    def tolerated(self, tolerates: Sequence[str]) -> NodeSet:
        return self._remembered("taints", "\n".join(tolerates), _is_tolerated)

    def _remembered(self, kind: str, text: str, test: Callable[[Node, str], bool]) -> NodeSet:
        if (kind, text) not in self._known:
            self._known[kind, text] = self._where(lambda node: test(node, text))
        return self._known[kind, text]

    def _where(self, test: Callable[[Node], bool]) -> NodeSet:
        return int("".join("1" if test(node) else "0" for node in reversed(self.nodes)) or "0", 2)


def _capacity(node: Node, layout: Layout) -> Amounts:
    size = layout.amounts(node.gpus, 0, 0, {**unpacked(node.resources), WHOLE_NODE: UNBOUNDED})
    size = replaced(size, CPUS, UNBOUNDED if node.cpus is None else round(node.cpus * MILLI))
    size = replaced(size, MEMORY, UNBOUNDED if node.memory_mb is None else node.memory_mb)
    for model, place in () if is_mixed(node) else layout.models.items():
        size = replaced(size, place, node.gpus if _has_model(node, model) else 0)
    return size


def is_mixed(node: Node) -> bool:
    return any(name.startswith(MODEL_PREFIX) for name in unpacked(node.resources))


def _domain_of(node: Node, level: str, among: tuple[str, ...]) -> str | None:
    if among:
        return next((feature for feature in among if feature in (node.features or ())), None)
    named = (feature for feature in node.features or () if feature.startswith(f"{level}="))
    return node.name if level == NODE_LEVEL else next(named, node.rack if level == "rack" else None)


def _has_accelerator(node: Node, name: str) -> bool:
    return node.accelerator in (None, name)


def _serves(node: Node, queue: str) -> bool:
    return node.queues is None or queue in node.queues


def _has_model(node: Node, wanted: str) -> bool:
    # A node whose model or features nobody recorded is not ruled out by them.
    return node.gpu_model is None or not set(wanted.lower().split("|")).isdisjoint(
        node.gpu_model.lower().split("|")
    )


def _meets(node: Node, clause: str) -> bool:
    def holds(term: str) -> bool:
        feature = term.removeprefix("!")
        if feature.startswith("node="):
            return (feature == f"node={node.name}") == (feature == term)
        return node.features is None or (feature in node.features) == (feature == term)

    return any(map(holds, clause.split("|")))


def _is_tolerated(node: Node, listed: str) -> bool:
    tolerates = set(listed.split("\n"))
    return "*" in tolerates or all(
        taint in tolerates or taint.replace(":", "=").partition("=")[0] in tolerates
        for taint in node.taints or ()
    )
