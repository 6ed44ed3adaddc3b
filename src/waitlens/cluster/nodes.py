"""The nodes of a cluster, and which of them a job may use."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from waitlens.cluster.fit import MILLI, UNBOUNDED, Amounts, NodeSet, indexes
from waitlens.model.records import Dated, Node


def in_force(version: Dated, at: int) -> bool:
    began, ended = version.valid_from, version.valid_until
    return (began is None or began <= at) and (ended is None or at < ended)


class Fleet:
    """Each version of a node has its own index, so a set of nodes means the same at all times."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.everything: NodeSet = (1 << len(nodes)) - 1
        self.capacity: list[Amounts] = [_capacity(node) for node in nodes]
        self._known: dict[tuple[str, object], NodeSet] = {}
        self._sizes: dict[NodeSet, list[Amounts]] = {}
        self._named: dict[str, NodeSet] = defaultdict(int)
        for index, node in enumerate(nodes):
            self._named[node.name] |= 1 << index

    def named(self, names: Iterable[str]) -> NodeSet:
        found = 0
        for name in names:
            found |= self._named.get(name, 0)
        return found

    def sizes(self, nodes: NodeSet) -> list[Amounts]:
        """The different capacities among these nodes."""
        if nodes not in self._sizes:
            self._sizes[nodes] = list({self.capacity[index] for index in indexes(nodes)})
        return self._sizes[nodes]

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


def _capacity(node: Node) -> Amounts:
    cpus = UNBOUNDED if node.cpus is None else round(node.cpus * MILLI)
    return node.gpus, cpus, UNBOUNDED if node.memory_mb is None else node.memory_mb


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
