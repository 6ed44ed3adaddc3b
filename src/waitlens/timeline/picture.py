"""Decides how well the nodes are known, and infers those that no source describes."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from waitlens.model.records import Node
from waitlens.store.frames import frame
from waitlens.store.open import Store
from waitlens.timeline.site import read_records

_WELL_USED = 20  # holdings after which a node has probably been full at least once
_RARE_SHARE = 0.1  # a size that fewer of a node's peers have is taken for an accident of the even split


@dataclass
class Picture:
    kind: str  # nodes, inferred, pool or none
    described: list[Node]
    inferred: list[Node]


def draw_picture(store: Store) -> Picture:
    declared = read_records(store, Node, "nodes", "name, valid_from nulls first")
    machines = [node for node in declared if not node.is_pool]
    holdings = dict(
        store.rows("select node, count(*) from internal.holdings where cluster = $cluster group by node")
    )
    unplaced = holdings.pop(None, 0)
    placed = sum(holdings.values())
    if placed >= unplaced and (machines or (placed and not declared)):
        inferred = _infer(store, machines) if holdings.keys() - {node.name for node in machines} else []
        return Picture("nodes" if machines else "inferred", _with_seen_queues(store, machines), inferred)
    if declared:
        return Picture("pool", [node for node in declared if node.is_pool] or _pooled(machines), [])
    return Picture("none", [], [])


def _with_seen_queues(store: Store, machines: list[Node]) -> list[Node]:
    """A queue that no node lists (it may since have been removed) has the nodes on which its jobs ran."""
    if not machines or any(node.queues is None for node in machines):
        return machines
    listed = sorted({queue for node in machines for queue in node.queues or ()})
    used = store.rows(
        "select distinct queue from internal.attempts where cluster = $cluster and queue is not null"
    )
    if {queue for (queue,) in used}.issubset(listed):
        return machines
    seen: dict[str, list[str]] = dict(
        store.rows(
            """select node, list(distinct queue) from internal.holdings join internal.attempts a using (attempt_no)
               where a.cluster = $cluster and queue not in (select unnest($listed::text[])) and queue is not null
               group by node""",
            listed=listed,
        )
    )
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
    use = _use_of_undescribed(store)
    peers = defaultdict(list)
    for node in use:
        peers[tuple(node["queues"]), node["model"]].append(node)
    described_at = min((node.observed_at or store.as_of for node in machines), default=None)
    inferred = []
    for (queues, model), nodes in peers.items():
        gpus, cpus = (_sizes(nodes, unit) for unit in ("gpus", "cpus"))
        for node, node_gpus, node_cpus in zip(nodes, gpus, cpus, strict=True):
            found = Node(name=node["node"], gpus=node_gpus, gpu_model=model, queues=list(queues) or None)
            found.cpus = node_cpus or None
            if described_at is not None:  # beside a node list, it is one that was since removed or added
                found.valid_from = node["first_used"]
                found.valid_until = node["last_used"] if node["last_used"] <= described_at else None
            inferred.append(found)
    return sorted(inferred, key=lambda node: node.name)


def _sizes(nodes: list[dict[str, Any]], unit: str) -> list[Any]:
    sizes = Counter(node[unit] for node in nodes if node["holdings"] >= _WELL_USED)
    usual = max(sizes, key=lambda size: (sizes[size], size)) if sizes else max(node[unit] for node in nodes)
    common = {size for size, count in sizes.items() if count >= _RARE_SHARE * sizes.total()}
    return [
        node[unit]
        if node["holdings"] >= _WELL_USED and node[unit] in common
        else max(usual, node[f"most_{unit}"])
        for node in nodes
    ]


def _use_of_undescribed(store: Store) -> list[dict[str, Any]]:
    undescribed = """h.cluster = $cluster and node is not null and node not in (
                     select name from internal.nodes where cluster = $cluster and not coalesce(is_pool, false))"""
    nodes = store.dicts(
        f"""select node, list_sort(coalesce(list(distinct a.queue) filter (a.queue is not null), [])) as queues,
                   case when count(distinct a.held_gpu_model) > 1 then mode(a.held_gpu_model order by a.held_gpu_model)
                        else min(a.held_gpu_model) end as model,
                   count(*) as holdings, min(h.began_at) as first_used, max(h.released_at) as last_used,
                   coalesce(max(h.gpus), 0) as most_gpus, coalesce(ceil(max(h.cpus)), 0) as most_cpus
            from internal.holdings h join internal.attempts a using (attempt_no)
            where {undescribed} group by node order by node"""
    )
    held = frame(
        store, f"select node, gpus, cpus, began_at, ended_at from internal.holdings h where {undescribed}"
    )
    amounts = pl.col("gpus", "cpus")
    peaks = (
        pl.concat([held.select("node", amounts, at="began_at"), held.select("node", -amounts, at="ended_at")])
        .group_by("node", "at")
        .sum()
        .sort("at")
        .group_by("node")
        .agg(pl.col("gpus").cum_sum().max(), pl.col("cpus").cum_sum().max().round())
        .rows_by_key("node", named=True, unique=True)
    )
    return [node | peaks[node["node"]] for node in nodes]
