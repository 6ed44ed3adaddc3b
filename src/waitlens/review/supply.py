"""What the cluster's GPUs were doing at each tick."""

from typing import NamedTuple

import polars as pl
from polars import col

from waitlens.review.grid import Grid
from waitlens.review.islands import Islands
from waitlens.review.scope import Scope

_OVERLAPPING = "cluster = $cluster and began_at < $ended and coalesce(ended_at, $ended) > $began"
_SPANS = {
    "capacity": """
        select name as node, valid_from as began_at, valid_until as ended_at, coalesce({size}, 0) as capacity
        from internal.machines where cluster = $cluster""",
    "busy": f"""
        select coalesce(node, '') as node, began_at, ended_at, {{size}} as busy
        from internal.holdings where {_OVERLAPPING} and {{size}} > 0""",
    "unreleased": """
        select coalesce(node, '') as node, ended_at as began_at, released_at as ended_at, {size} as unreleased
        from internal.holdings where cluster = $cluster and released_at > ended_at and {size} > 0""",
    "is_down": f"""
        select node, began_at, ended_at, 1 as is_down
        from internal.outages where {_OVERLAPPING} and node is not null""",
    "is_reserved": f"""
        select unnest(nodes) as node, began_at, ended_at, 1 as is_reserved
        from internal.reservations where {_OVERLAPPING}""",
}
_AMOUNTS = ("capacity", "busy", "unreleased", "drained", "reserved", "free", "unplaced", "allocatable")


class Supply(NamedTuple):
    """By tick: capacity, busy, unreleased, drained, reserved, free, and of the free, allocatable."""

    total: pl.DataFrame
    islands: dict[int, pl.DataFrame]


def supply(scope: Scope, grid: Grid, islands: Islands) -> Supply:
    amounts = col(*_AMOUNTS)
    changes = _node_states(scope, grid).select(
        "tick", amounts - amounts.shift(fill_value=0), island=islands.by_node()
    )
    parts = changes.partition_by("island", as_dict=True, include_key=False)
    return Supply(
        _levels(grid, changes.drop("island")),
        {island: _levels(grid, part) for (island,), part in parts.items()},
    )


def _levels(grid: Grid, changes: pl.DataFrame) -> pl.DataFrame:
    free = (col("free") - col("unplaced")).clip(0)
    return grid.levels(changes).with_columns(free=free, allocatable=col("allocatable").clip(0, free))


def _node_states(scope: Scope, grid: Grid) -> pl.DataFrame:
    """A node's state after each change. Of several at one tick, all but the last cancel out later."""
    spans = (scope.frame(query).with_columns(col("node").cast(pl.Categorical)) for query in _SPANS.values())
    changes = pl.concat([grid.changes(part, "node") for part in spans], how="diagonal").fill_null(0)
    # Every node ends at zero, so the running sums need no restart.
    nodes = changes.sort(
        col("node").to_physical().cast(pl.Int64) * (grid.ticks + 1) + col("tick")
    ).with_columns(col(*_SPANS).cum_sum().round(3))

    held = col("busy") + col("unreleased")
    idle = (col("capacity") - held).clip(0)
    down, reserved = col("is_down") > 0, col("is_reserved") > 0
    nodes = nodes.with_columns(
        drained=idle * down,
        reserved=idle * (reserved & ~down),
        free=idle * ~(reserved | down),
        unplaced=held * (col("capacity") == 0),  # on nodes that the sources do not name
    )
    usable = _usable(scope, nodes["free"].unique().to_list())
    return nodes.with_columns(
        allocatable=pl.when(held == 0).then("free").otherwise(col("free").replace(usable))
    )


def _usable(scope: Scope, amounts: list[float]) -> dict[float, float]:
    """Of so many free on one node, how many the period's demand could take, in whole members of a job."""
    shapes = scope.dicts("""
        select ceil({size} / greatest(nodes, 1)) as member, sum({size}) as asked
        from internal.attempts
        where cluster = $cluster and submitted_at < $ended and waited_until >= $began and {size} > 0
        group by member""")
    asked = sum(shape["asked"] for shape in shapes)
    return {
        free: float(
            sum(free // shape["member"] * shape["member"] * shape["asked"] for shape in shapes) / asked
        )
        for free in amounts
        if asked
    }
