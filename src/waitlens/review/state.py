"""What the cluster's GPUs were doing at each tick, and what was queued for them."""

from functools import cached_property

import polars as pl
from polars import col

from waitlens.findings.scope import Scope
from waitlens.store.reads.review.state import NODE_SPANS, OWN_WAITS, RIDERS, TRACKS, MemberShape, Pool

_AMOUNTS = ("capacity", "busy", "unreleased", "drained", "reserved", "free", "unplaced", "allocatable")
_ELSEWHERE = -1


class State:
    """An island is a part of the cluster that shares no jobs: its GPUs are of no use to those that wait on another."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.grid = scope, scope.grid

    @cached_property
    def supply(self) -> pl.DataFrame:
        """By tick: capacity, busy, unreleased, drained, reserved, free, and of the free, allocatable."""
        return self._levels(self._node_changes.drop("island"))

    @cached_property
    def supply_by_island(self) -> dict[int, pl.DataFrame]:
        parts = self._node_changes.partition_by("island", as_dict=True, include_key=False)
        return {island: self._levels(part) for (island,), part in parts.items()}

    @cached_property
    def demand(self) -> dict[tuple[int, str], pl.DataFrame]:
        """By island and cause: the `jobs` at each tick, and their `size`."""
        own, riders = (
            self.scope.frame(query).with_columns(island=self._island("pool_no")).drop("pool_no")
            for query in (OWN_WAITS, RIDERS)
        )
        changes = pl.concat(
            [self.grid.changes(part, "island", "cause") for part in (own, self._by_cause(riders))]
        )
        parts = changes.partition_by("island", "cause", as_dict=True, include_key=False)
        return {(island, cause): self.grid.levels(part) for (island, cause), part in parts.items()}

    def queued(self, amount: str, *, but: tuple[str, ...] = ()) -> pl.Series:
        """The `jobs` or their `size` by tick, over all causes but these."""
        return sum(
            (level[amount] for (_, cause), level in self.demand.items() if cause not in but),
            self.grid.zeros(),
        )

    def _by_cause(self, riders: pl.DataFrame) -> pl.DataFrame:
        """The jobs on a track are added up before they meet its causes, so that no job's rows are spelled out."""
        grid, keys = self.grid, ["track", "island", "tick"]
        turns = (
            self.scope.frame(TRACKS)
            .filter(grid.tick("began_at") < grid.tick("ended_at"))
            .select("track", "cause", tick=grid.tick("began_at"))
            .join(riders.select("track", "island").unique(), on="track")
        )
        # Every track ends with no jobs, so the running sums need no restart.
        return (
            grid.changes(riders, "track", "island")
            .join(turns, on=keys, how="full", coalesce=True)
            .sort(keys)
            .select(
                "island",
                col("cause").forward_fill().over("track").fill_null("unknown"),
                col("jobs", "size").fill_null(0).cum_sum(),
                began_at=grid.began + col("tick") * grid.step,
                ended_at=grid.began + col("tick").shift(-1) * grid.step,
            )
            .filter(col("jobs") > 0)
        )

    @cached_property
    def _islands(self) -> list[tuple[set[int], set[str]]]:
        """The pools and the nodes of each."""
        joined: list[tuple[set[int], set[str]]] = []
        for pool in self.scope.all(Pool) if self.scope.site.node_knowledge != "pool" else ():
            pools, nodes = {pool.pool_no}, set(pool.nodes)
            for island in [island for island in joined if not nodes.isdisjoint(island[1])]:
                joined.remove(island)
                pools, nodes = pools | island[0], nodes | island[1]
            joined.append((pools, nodes))
        return joined

    def _island(self, column: str) -> pl.Expr:
        numbers = {
            key: number
            for number, (pools, nodes) in enumerate(self._islands)
            for key in (nodes if column == "node" else pools)
        }
        return col(column).replace_strict(numbers, default=_ELSEWHERE, return_dtype=pl.Int64)

    def _levels(self, changes: pl.DataFrame) -> pl.DataFrame:
        free = (col("free") - col("unplaced")).clip(0)
        return self.grid.levels(changes).with_columns(free=free, allocatable=col("allocatable").clip(0, free))

    @cached_property
    def _node_changes(self) -> pl.DataFrame:
        """Of several changes to a node at one tick, all but the last cancel out later."""
        spans = (self.scope.frame(query).cast({"node": pl.Categorical}) for query in NODE_SPANS.values())
        changes = pl.concat([self.grid.changes(part, "node") for part in spans], how="diagonal").fill_null(0)
        held = col("busy") + col("unreleased")
        idle = (col("capacity") - held).clip(0)
        up, is_reserved = (idle - col("out")).clip(0), col("is_reserved") > 0
        # Every node ends at zero, so the running sums need no restart.
        nodes = (
            changes.sort(col("node").to_physical().cast(pl.Int64) * (self.grid.ticks + 1) + col("tick"))
            .with_columns(col(*NODE_SPANS).cum_sum().round(3))
            .with_columns(
                drained=idle - up,
                reserved=up * is_reserved,
                free=up * ~is_reserved,
                unplaced=held * (col("capacity") == 0),  # on nodes that the sources do not name
            )
        )
        usable = self._usable(nodes["free"].unique().to_list())
        return nodes.with_columns(
            allocatable=pl.when(held == 0).then("free").otherwise(col("free").replace(usable))
        ).select("tick", col(*_AMOUNTS) - col(*_AMOUNTS).shift(fill_value=0), island=self._island("node"))

    def _usable(self, amounts: list[float]) -> dict[float, float]:
        """Of so many free on one node, how many the period's demand could take, in whole members of a job."""
        shapes = self.scope.all(MemberShape)
        asked = sum(shape.asked for shape in shapes)
        return {
            free: sum(free // shape.member * shape.member * shape.asked for shape in shapes) / asked
            for free in amounts
            if asked
        }
