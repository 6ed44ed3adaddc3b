"""Parts of the cluster that share no jobs. A GPU on one island is of no use to a job that waits on another."""

from dataclasses import dataclass, field

import polars as pl

from waitlens.review.scope import Scope

_ELSEWHERE = -1


@dataclass
class Islands:
    of_node: dict[str, int] = field(default_factory=dict)
    of_pool: dict[int, int] = field(default_factory=dict)

    def by_node(self) -> pl.Expr:
        return pl.col("node").replace_strict(self.of_node, default=_ELSEWHERE, return_dtype=pl.Int64)

    def by_pool(self) -> pl.Expr:
        return pl.col("pool_no").replace_strict(self.of_pool, default=_ELSEWHERE, return_dtype=pl.Int64)


def find_islands(scope: Scope) -> Islands:
    """The sets of nodes that jobs could use, joined where they overlap. Unplaced jobs make it all one."""
    unplaced = scope.one("""
        select count(*) as jobs from internal.holdings
        where cluster = $cluster and node is null and {size} > 0 and began_at < $ended and ended_at > $began""")
    if unplaced["jobs"] or scope.site.node_knowledge == "pool":
        return Islands()
    joined: list[tuple[set[int], set[str]]] = []
    for pool in scope.dicts("""
        select pool_no, nodes from internal.pools where cluster = $cluster and pool_no in (
            select pool_no from internal.stretch_rows
            where cluster = $cluster and began_at < $ended and ended_at > $began)
    """):
        pools, nodes = {pool["pool_no"]}, set(pool["nodes"])
        for island in [island for island in joined if not nodes.isdisjoint(island[1])]:
            joined.remove(island)
            pools, nodes = pools | island[0], nodes | island[1]
        joined.append((pools, nodes))
    return Islands(
        {node: number for number, (_, nodes) in enumerate(joined) for node in nodes},
        {pool: number for number, (pools, _) in enumerate(joined) for pool in pools},
    )
