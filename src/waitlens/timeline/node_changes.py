"""Every change to what is free on a node in a period, prepared in columns for the sweep."""

from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from waitlens.cluster.fit import MILLI, Amounts, indexes
from waitlens.store.frames import frame
from waitlens.timeline.history import FOREVER, LONG_AGO
from waitlens.timeline.room import NodeState, Trouble
from waitlens.timeline.site import Site
from waitlens.timeline.usage import holdings_query

_FREE = ("gpus", "cpus", "memory")
_UNRELEASED = tuple(f"unreleased_{name}" for name in _FREE)
_COLUMNS = (*_FREE, *_UNRELEASED, "unavailable", "present")
_ROWS_IN_CACHE = 2_000  # as Python objects, which the sweep then finds in the processor's cache


class NodeChanges:
    """Every node has a change at the start of the period."""

    def __init__(self, site: Site, began: int, ended: int) -> None:
        self._capacity = site.fleet.capacity
        self.held = _holdings(site, began, ended)
        amounts = pl.col(_FREE).fill_null(0)
        taken = self.held.select("node", -amounts, began="began_at", ended="released_at")
        unreleased = self.held.select(
            "node", amounts.name.prefix("unreleased_"), began="ended_at", ended="released_at"
        )
        self._lifetimes, self._outages, self._fences = _lifetimes(site), _outages(site), site.fences
        spells = pl.concat([taken, unreleased, self._lifetimes, self._outages], how="diagonal")
        spells = spells.filter(pl.col("began") < ended, pl.col("ended") > pl.max_horizontal("began", began))
        starts = spells.select("node", *_COLUMNS, at=pl.max_horizontal("began", began).cast(pl.Int64))
        ends = spells.filter(pl.col("ended") < ended).select("node", -pl.col(_COLUMNS), at="ended")
        sizes = pl.DataFrame(self._capacity, schema=dict.fromkeys(_FREE, pl.Int64), orient="row")
        sizes = sizes.with_columns(node=pl.int_range(pl.len()), at=pl.lit(began, pl.Int64))
        steps = pl.concat([sizes, starts, ends], how="diagonal").fill_null(0).sort("at")
        moving = [name for name in _COLUMNS if (steps[name] != 0).any()]
        self._states = (
            steps.with_columns(
                pl.col(moving).cum_sum().over("node"), until=pl.col("at").shift(-1).over("node")
            )
            .filter(pl.col("at").ne_missing(pl.col("until")))
            # Uneven allocations are spread evenly, which can overdraw a node.
            .with_columns(
                *(
                    (pl.col(free) + pl.col(held)).clip(0).sub(pl.col(free).clip(0)).alias(held)
                    for free, held in zip(_FREE, _UNRELEASED, strict=True)
                ),
                pl.col(_FREE).clip(0),
            )
        )

    def __iter__(self) -> Iterator[tuple[int, int, NodeState]]:
        """Time, node and its new state, in time order."""
        troubled = (pl.sum_horizontal(*_UNRELEASED, "unavailable") > 0) | (pl.col("present") == 0)
        slices = self._states.with_columns(troubled=troubled).iter_slices(_ROWS_IN_CACHE)
        return chain.from_iterable(map(_changes, slices))

    def gains(self) -> pl.DataFrame:
        """Node and time of everything that can make a node more useful to a waiting job."""
        unfenced = [
            (node, None, fence.reservation.ended_at)
            for fence in self._fences
            for node in indexes(fence.nodes)
        ]
        return pl.concat(
            spells.select("node", at=time)
            for spells, time in (
                (self.held, "released_at"),
                (self._lifetimes, "began"),
                (self._outages, "ended"),
                (_spells(unfenced, "reserved"), "ended"),
            )
        )

    def scarcest(self) -> list[list[Amounts]]:
        """By node, for each number of GPUs that the ladder ever sees free on it: the least CPUs and memory."""
        released = (pl.col(free) + pl.col(held) for free, held in zip(_FREE, _UNRELEASED, strict=True))
        seen = pl.concat([self._states.select("node", *_FREE), self._states.select("node", *released)])
        least = [[capacity] for capacity in self._capacity]
        for node, gpus, cpus, memory in seen.group_by("node", "gpus").min().iter_rows():
            least[node].append((gpus, cpus, memory))
        return least


def _changes(states: pl.DataFrame) -> Iterator[tuple[int, int, NodeState]]:
    troubles: list[Trouble | None] = [None] * states.height
    if states["troubled"].any():
        rows = (
            states.with_row_index().filter("troubled").select("index", *_UNRELEASED, "unavailable", "present")
        )
        for index, gpus, cpus, memory, unavailable, present in rows.iter_rows():
            troubles[index] = Trouble((gpus, cpus, memory), unavailable > 0, not present)
    gpus, cpus, memory = (states[name].to_list() for name in _FREE)
    new_states = zip(gpus, cpus, memory, troubles, strict=True)
    return zip(states["at"].to_list(), states["node"].to_list(), new_states, strict=True)


def _holdings(site: Site, began: int, ended: int) -> pl.DataFrame:
    names = pl.DataFrame({"name": [node.name for node in site.fleet.nodes]})
    return frame(
        site.store,
        f"""select attempt_no, node as name, gpus, round(cpus * {MILLI})::bigint as cpus, memory_mb as memory,
                   began_at, ended_at, released_at from ({holdings_query(site, began, ended)})""",
    ).join(names.with_columns(node=pl.int_range(pl.len())), on="name")


def _spells(rows: Sequence[tuple[int, int | None, int | None]], column: str) -> pl.DataFrame:
    spells = pl.DataFrame(rows, schema=dict.fromkeys(("node", "began", "ended"), pl.Int64), orient="row")
    return spells.with_columns(
        pl.col("began").fill_null(LONG_AGO),
        pl.col("ended").fill_null(FOREVER),
        pl.lit(1, pl.Int64).alias(column),
    )


def _lifetimes(site: Site) -> pl.DataFrame:
    nodes = enumerate(site.fleet.nodes)
    return _spells([(index, node.valid_from, node.valid_until) for index, node in nodes], "present")


def _outages(site: Site) -> pl.DataFrame:
    rows = [
        (index, outage.began_at, outage.ended_at)
        for outage in site.outages
        if outage.node
        for index in indexes(site.fleet.named([outage.node]))
    ]
    return _spells(rows, "unavailable")
