"""Decides how well the nodes are known, and infers those that no source describes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from waitlens.model.records import Node
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.store.open import Store
from waitlens.store.reads import node_use
from waitlens.store.reads.node_use import NodeUse
from waitlens.store.reads.site import records

_WELL_USED = 20  # holdings after which a node has probably been full at least once
_RARE_SHARE = 0.1  # a size that fewer of a node's peers have is taken for an accident of the even split


@dataclass
class KnownNodes:
    knowledge: NodeKnowledge
    described: list[Node]
    inferred: list[Node]


def known_nodes(store: Store) -> KnownNodes:
    declared = records(store, Node)
    machines = [node for node in declared if not node.is_pool]
    holdings = node_use.holdings_by_node(store)
    unplaced = holdings.pop(None, 0)
    placed = sum(holdings.values())
    if placed >= unplaced and (machines or (placed and not declared)):
        inferred = _infer(store, machines) if holdings.keys() - {node.name for node in machines} else []
        knowledge = NodeKnowledge.NODES if machines else NodeKnowledge.INFERRED
        return KnownNodes(knowledge, _with_seen_queues(store, machines), inferred)
    if declared:
        return KnownNodes(
            NodeKnowledge.POOL, [node for node in declared if node.is_pool] or _pooled(machines), []
        )
    return KnownNodes(NodeKnowledge.NONE, [], [])


def _with_seen_queues(store: Store, machines: list[Node]) -> list[Node]:
    """A queue that no node lists (it may since have been removed) has the nodes on which its jobs ran."""
    if not machines or any(node.queues is None for node in machines):
        return machines
    listed = {queue for node in machines for queue in node.queues or ()}
    if not (unlisted := [queue for queue in node_use.queues(store) if queue and queue not in listed]):
        return machines
    seen = node_use.queues_by_node(store, unlisted)
    return [
        replace(node, queues=[*(node.queues or ()), *sorted(seen.get(node.name, ()))]) for node in machines
    ]


def _pooled(machines: list[Node]) -> list[Node]:
    """Jobs do not say where they ran, so nodes add up: by queues if no two groups share one, else all in one."""
    groups: dict[tuple[str, ...] | None, list[Node]] = defaultdict(list)
    for node in machines:
        if node.valid_until is None:
            groups[tuple(sorted(node.queues)) if node.queues else None].append(node)
    named = [queue for queues in groups for queue in queues or ()]
    if None in groups or len(named) != len(set(named)):
        groups = {None: [node for nodes in groups.values() for node in nodes]}

    def total(sizes: list[Any]) -> Any:
        return None if None in sizes else sum(sizes)

    return [
        Node(
            name="+".join(queues or ["pool"]),
            queues=list(queues) if queues else None,
            gpus=sum(node.gpus for node in nodes),
            cpus=total([node.cpus for node in nodes]),
            memory_mb=total([node.memory_mb for node in nodes]),
            is_pool=True,
        )
        for queues, nodes in groups.items()
        if nodes
    ]


def _infer(store: Store, machines: list[Node]) -> list[Node]:
    """A node is as large as the most that was ever in use on it, or on its peers if it was little used."""
    peaks, peers = _peaks(node_use.undescribed_holdings(store)), defaultdict(list)
    for node in node_use.undescribed(store):
        peers[tuple(node.queues), node.model].append(node)
    described_at = min((node.observed_at or store.as_of for node in machines), default=None)
    inferred = []
    for (queues, model), nodes in peers.items():
        gpus, cpus = (
            _sizes(nodes, [peaks[node.node][unit] for node in nodes], unit) for unit in ("gpus", "cpus")
        )
        for node, node_gpus, node_cpus in zip(nodes, gpus, cpus, strict=True):
            found = Node(name=node.node, gpus=node_gpus, gpu_model=model, queues=list(queues) or None)
            found.cpus = node_cpus or None
            if described_at is not None:  # beside a node list, it is one that was since removed or added
                found.valid_from = node.first_used
                found.valid_until = node.last_used if node.last_used <= described_at else None
            inferred.append(found)
    return sorted(inferred, key=lambda node: node.name)


def _sizes(nodes: list[NodeUse], peaks: list[Any], unit: str) -> list[Any]:
    sizes = Counter(peak for node, peak in zip(nodes, peaks, strict=True) if node.holdings >= _WELL_USED)
    usual = max(sizes, key=lambda size: (sizes[size], size)) if sizes else max(peaks)
    common = {size for size, count in sizes.items() if count >= _RARE_SHARE * sizes.total()}
    return [
        peak if node.holdings >= _WELL_USED and peak in common else max(usual, getattr(node, f"most_{unit}"))
        for node, peak in zip(nodes, peaks, strict=True)
    ]


def _peaks(held: pl.DataFrame) -> dict[str, dict[str, Any]]:
    amounts = pl.col("gpus", "cpus")
    return (
        pl.concat([held.select("node", amounts, at="began_at"), held.select("node", -amounts, at="ended_at")])
        .group_by("node", "at")
        .sum()
        .sort("at")
        .group_by("node")
        .agg(pl.col("gpus").cum_sum().max(), pl.col("cpus").cum_sum().max().round())
        .rows_by_key("node", named=True, unique=True)
    )
