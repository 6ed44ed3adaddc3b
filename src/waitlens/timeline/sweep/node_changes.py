"""Every change to what is free on a node in a period, prepared in columns for the sweep."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import polars as pl

from waitlens.cluster.fit import indexes
from waitlens.cluster.nodes import in_force
from waitlens.cluster.resources import BASIC, GPUS, MILLI, Amounts
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.store.frames import frame
from waitlens.store.reads import usage
from waitlens.store.reads.site import has_oversubscription
from waitlens.timeline.node_state import NodeState, free_now, state_of, taken_by
from waitlens.timeline.site import Site

_FLAGS = ("gpus_out", "unavailable", "present")
_ROWS_IN_CACHE = 2_000  # as Python objects, which the sweep then finds in the processor's cache


class NodeChanges:
    """Every node has a change at the start of the period."""

    def __init__(self, site: Site, began: int, ended: int) -> None:
        self._site, self._fleet = site, site.fleet
        self.taken, self._unreleased, self._free = (
            [f"{prefix}_{place}" for place in range(len(site.fleet.layout.names))]
            for prefix in ("taken", "unreleased", "free")
        )
        self.held = _holdings(site, began, ended, self.taken)
        taken = self.held.select("node", *self.taken, began="began_at", ended="released_at")
        unreleased = self.held.select(
            "node",
            **dict(zip(self._unreleased, self.taken, strict=True)),
            began="ended_at",
            ended="released_at",
        )
        self._lifetimes, self._outages = _lifetimes(site), _outages(site)
        columns = (*self.taken, *self._unreleased, *_FLAGS)
        spells = pl.concat([taken, unreleased, self._lifetimes, self._outages], how="diagonal")
        spells = spells.filter(pl.col("began") < ended, pl.col("ended") > pl.max_horizontal("began", began))
        starts = spells.select("node", *columns, at=pl.max_horizontal("began", began).cast(pl.Int64))
        ends = spells.filter(pl.col("ended") < ended).select("node", -pl.col(columns), at="ended")
        sizes = pl.DataFrame(self._fleet.capacity, schema=dict.fromkeys(self._free, pl.Int64), orient="row")
        firsts = pl.select(node=pl.int_range(sizes.height), at=pl.lit(began, pl.Int64))
        steps = pl.concat([firsts, starts, ends], how="diagonal").fill_null(0).sort("at")
        moving = [name for name in columns if (steps[name] != 0).any()]
        states = steps.with_columns(
            pl.col(moving).cum_sum().over("node"), until=pl.col("at").shift(-1).over("node")
        )
        states = states.filter(pl.col("at").ne_missing(pl.col("until")))
        # On these, and wherever something is unusable, `state_of` decides. Elsewhere it comes to this difference.
        self._special = [
            *indexes(self._fleet.intricate),
            *self._outages.filter(pl.col("gpus_out") > 0)["node"],
        ]
        is_unusable = (pl.sum_horizontal(*self._unreleased, "unavailable") > 0) | (pl.col("present") == 0)
        self._states = states.with_columns(
            *(
                (sizes[free].gather(states["node"]) - states[used]).clip(0)
                for free, used in zip(self._free, self.taken, strict=True)
            ),
            is_special=is_unusable | pl.col("node").is_in(self._special),
        )

    def __iter__(self) -> Iterator[tuple[int, int, NodeState]]:
        """Time, node and its new state, in time order."""
        return chain.from_iterable(map(self._changes, self._states.iter_slices(_ROWS_IN_CACHE)))

    def held_in_force(self) -> pl.DataFrame:
        """`held` has a row for each version of a node. These are of the version that there was at the time."""
        return self.held.join(self._lifetimes, on="node").filter(
            pl.col("began_at").is_between("began", "ended", closed="left")
        )

    def free_gpus(self) -> tuple[Iterator[tuple[int, ...]], dict[tuple[int, int], Amounts | None]]:
        """Each change's time, node and no less than its free GPUs.

        Also what is free, by node and time of change, where that is not simply what running jobs leave.
        """
        unusual = self._changes(self._states.filter("is_special"))
        rows = in_rows(self._states.select("at", "node", self._free[GPUS]))
        return rows, {(node, at): free_now(state) for at, node, state in unusual}

    def free_beside(self, held: pl.DataFrame, at: int) -> list[Amounts | None]:
        """By node, if only these rows of `held` were there."""
        fleet, sums = self._fleet, held.group_by("node").agg(pl.col(self.taken).sum())
        taken = {node: tuple(amounts) for node, *amounts in sums.iter_rows()}
        return [
            (fleet.left(node, taken[node]) if node in taken else size)
            if in_force(fleet.nodes[node], at)
            else None
            for node, size in enumerate(fleet.capacity)
        ]

    @cached_property
    def gains(self) -> pl.DataFrame:
        """Node and time of everything that can make a node more useful to a waiting job, in time order."""
        unreserved = [
            (node, None, each.reservation.ended_at, 1)
            for each in self._site.reserved_nodes
            for node in indexes(each.nodes)
        ]
        parts = (
            (self.held, "released_at"),
            (self._lifetimes, "began"),
            (self._outages, "ended"),
            (_spells(unreserved, "reserved"), "ended"),
        )
        return pl.concat(spells.select("node", at=time) for spells, time in parts).sort("at")

    def scarcest(self) -> list[list[Amounts]]:
        """By node, for each number of GPUs that the ladder ever sees free on it: the least CPUs and memory."""
        basic = range(len(BASIC))
        sizes = pl.DataFrame([size[: len(BASIC)] for size in self._fleet.capacity], orient="row")
        waiting = self._states.filter("is_special")
        released = waiting.select(
            "node",
            *(
                (
                    sizes[:, place].gather(waiting["node"])
                    - waiting[self.taken[place]]
                    + waiting[self._unreleased[place]]
                )
                .clip(0)
                .alias(self._free[place])
                for place in basic
            ),
        )
        seen = pl.concat([self._states.select(released.columns), released])
        least = [[capacity] for capacity in self._fleet.capacity]
        for node, *amounts in seen.group_by("node", self._free[0]).min().iter_rows():
            least[node].append(tuple(amounts))
        for node in self._special:
            least[node].append((self._fleet.capacity[node][0], 0, 0))
        return least

    def _changes(self, states: pl.DataFrame) -> Iterator[tuple[int, int, NodeState]]:
        free = zip(*(states[name].to_list() for name in self._free), strict=True)
        new: list[NodeState] = list(zip(free, [None] * states.height, strict=True))
        if states["is_special"].any():
            special, size = states.with_row_index().filter("is_special"), len(self.taken)
            for row, node, gpus_out, unavailable, present, *held in special.select(
                "index", "node", *_FLAGS, *self.taken, *self._unreleased
            ).iter_rows():
                taken, unreleased = tuple(held[:size]), tuple(held[size:])
                new[row] = state_of(
                    self._fleet, node, taken, unreleased, gpus_out, unavailable > 0, not present
                )
        return zip(states["at"].to_list(), states["node"].to_list(), new, strict=True)


def in_rows(numbers: pl.DataFrame) -> Iterator[tuple[int, ...]]:
    """As `iter_rows`, which is slower."""
    slices = numbers.iter_slices(_ROWS_IN_CACHE)
    return chain.from_iterable(zip(*(column.to_list() for column in rows), strict=True) for rows in slices)


def _holdings(site: Site, began: int, ended: int, taken: list[str]) -> pl.DataFrame:
    """attempt_no, node, what is taken of it, and the three times."""
    fleet, query = site.fleet, usage.holdings_between(site.node_knowledge, began, ended)
    nodes = pl.DataFrame({"name": [node.name for node in fleet.nodes]}).with_columns(
        node=pl.int_range(pl.len())
    )
    kept = "attempt_no, node as name, began_at, ended_at, released_at"
    if len(taken) == len(BASIC) and not has_oversubscription(site.store):
        amounts = ("gpus", f"round(cpus * {MILLI})", "memory_mb")
        columns = ", ".join(
            f"coalesce({amount}, 0)::bigint as {name}" for amount, name in zip(amounts, taken, strict=True)
        )
        return (
            frame(site.store, f"select {kept}, {columns} from ({query})").join(nodes, on="name").drop("name")
        )

    # Once for each different holding on each kind of node.
    fields = usage.Held._fields
    held = frame(site.store, f"select {kept}, {', '.join(fields)} from ({usage.with_holders(query)})")
    held = held.join(nodes.with_columns(like=pl.Series(fleet.alike)), on="name")
    different = held.select("like", *fields).unique()
    rows = [taken_by(usage.Held(*values), fleet, index) for index, *values in different.iter_rows()]
    different = different.hstack(pl.DataFrame(rows, schema=dict.fromkeys(taken, pl.Int64), orient="row"))
    return held.join(different, on=["like", *fields], nulls_equal=True).drop("name", "like", *fields)


def _spells(rows: Sequence[tuple[int, int | None, int | None, int]], column: str) -> pl.DataFrame:
    spells = pl.DataFrame(
        rows, schema=dict.fromkeys(("node", "began", "ended", column), pl.Int64), orient="row"
    )
    return spells.with_columns(pl.col("began").fill_null(LONG_AGO), pl.col("ended").fill_null(FOREVER))


def _lifetimes(site: Site) -> pl.DataFrame:
    nodes = enumerate(site.fleet.nodes)
    return _spells([(index, node.valid_from, node.valid_until, 1) for index, node in nodes], "present")


def _outages(site: Site) -> pl.DataFrame:
    rows = [
        (index, outage.began_at, outage.ended_at, outage.gpus or 0)
        for outage in site.outages
        if outage.gpus != 0
        for index in site.fleet.versions(outage.node or "")
    ]
    return _spells(rows, "gpus_out").with_columns(unavailable=(pl.col("gpus_out") == 0).cast(pl.Int64))
