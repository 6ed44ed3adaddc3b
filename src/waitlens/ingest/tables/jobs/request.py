"""What each job of a table asked for, from columns of counts or from one cell that holds it all."""

import re

import polars as pl

from waitlens.ingest.distinct import derived, each_distinct
from waitlens.ingest.slurm import hostlist
from waitlens.ingest.tables.columns import SEPARATORS, phrase_of
from waitlens.ingest.tables.quantities import SHARES
from waitlens.ingest.tables.shapes import MODEL, USUAL_NODE, Shape, shape_of
from waitlens.ingest.tables.table import Table, without

_PER_NODE = {"gpus": "gpus_per_node", "cpus": "cpus_per_node", "memory_mb": "memory_per_node"}
_SHAPE = dict.fromkeys(Shape._fields, pl.Float64()) | {"gpu_model": pl.String(), "is_total": pl.Boolean()}
_CELLS = ("resources", "resources_per_node")
_MEMBERS = "replica|instance|inst|worker|pod|member|实例|副本"
_ENOUGH_ROWS = 10


def read_request(table: Table) -> dict[str, pl.Series]:
    """Totals for the job. A share of a GPU counts as that GPU."""
    _settle_double_meanings(table)
    names = node_lists(table, "node_names")
    shapes = shapes_in(table, next((name for name in _CELLS if name in table.mapping), "resources"))
    counted = table.amount("nodes", SHARES).replace(0, None)
    nodes = counted.fill_null(shapes["nodes"]).fill_null(names.list.len())
    _settle_totals(table, shapes, counted, nodes)
    members = nodes.fill_null(1)
    # A cell that names its own number of nodes describes one of them.
    is_each = (shapes["nodes"].is_not_null() | ("resources_per_node" in table.mapping)) & ~shapes["is_total"]
    shapes = shapes.with_columns(pl.col(*_PER_NODE) * pl.when(is_each).then(members).otherwise(1))

    def total(name: str, whole: pl.Series, each: pl.Series) -> pl.Series:
        return whole.fill_null(each * members).fill_null(shapes[name])

    gpus = total("gpus", table.amount("gpus", SHARES), table.amount("gpus_per_node", SHARES).ceil()).ceil()
    cpus = total("cpus", table.amount("cpus", SHARES), table.amount("cpus_per_node", SHARES))
    memory = total(
        "memory_mb", table.memory("memory_mb", cpus), table.memory("memory_per_node", cpus / members)
    )
    gpus = gpus.zip_with(~_means_none(table, gpus), pl.zeros(gpus.len(), eager=True))
    title = phrase_of(table.mapping["nodes"].title) if "nodes" in table.mapping else ""
    return {
        "size_unknown": gpus.is_null().replace(False, None),
        "nodes": nodes.ceil(),
        "node_names": names,
        "flexible": nodes.is_null(),  # it takes as few nodes as hold it
        "members_share_nodes": ((names.list.len() < nodes) | bool(re.search(_MEMBERS, title))).replace(
            False, None
        ),
        "gpus": gpus,
        "cpus": cpus.replace(0, None),
        "memory_mb": memory.round().replace(0, None),
        "gpu_model": without(gpu_models(table).fill_null(shapes["gpu_model"]), gpus == 0),
    }


def shapes_in(table: Table, name: str) -> pl.DataFrame:
    return derived(table.text(name).to_frame("text"), lambda text: shape_of(text or ""), _SHAPE)


def gpu_models(table: Table) -> pl.Series:
    """From their own column, or from beside a count: "8*A100"."""
    shapes = shapes_in(table, "gpu_model")
    named = shapes["gpu_model"].zip_with(
        shapes["gpus"].is_not_null() & shapes["gpu_model"].is_not_null(), table.text("gpu_model")
    )
    for name in ("gpus", "gpus_per_node"):
        named = named.fill_null(
            without(shapes_in(table, name)["gpu_model"], table.number(name).is_not_null())
        )
    return named


def node_lists(table: Table, name: str) -> pl.Series:
    def expanded(text: str) -> list[str] | None:
        if text.startswith("["):  # a list as Python or JSON prints it
            text = text.strip("[]").replace("'", "").replace('"', "")
        return list(dict.fromkeys(hostlist.expand(re.sub(f"[{SEPARATORS}\n]", ",", text)))) or None

    hostlist.spend_on_repeats(table.text(name).rename("list").value_counts().iter_rows())
    return each_distinct(table.text(name), expanded, pl.List(pl.String))


def _settle_double_meanings(table: Table) -> None:
    """Some titles mean one thing over numbers and another over words."""
    counts = {"gpus", "gpus_per_node", *_CELLS} & table.mapping.keys()
    for name in ("gpu_model", "gpus"):
        column = table.mapping.get(name)
        if (
            column
            and not counts - {name}
            and column.mostly(lambda text: shape_of(text).gpus and MODEL.search(text))
        ):
            table.move(name, "resources")


def _settle_totals(table: Table, shapes: pl.DataFrame, counted: pl.Series, nodes: pl.Series) -> None:
    """Beside a number of nodes, a cell is usually of each, and a count of all. The values may say otherwise."""
    if "resources" in table.mapping and not shapes["is_total"].any():
        sizes = shapes["gpus"] if shapes["gpus"].sum() else shapes["cpus"]
        shown = _is_of_each(without(sizes, shapes["nodes"].is_not_null()), nodes)
        if shown is not False:
            is_open = shown is None and (nodes > 1).any() and not shapes["nodes"].count()
            table.move("resources", "resources_per_node", is_guess=is_open)
    gpus = table.number("gpus")
    if (counted > 1).sum() >= _ENOUGH_ROWS and (gpus <= USUAL_NODE).all() and _is_of_each(gpus, counted):
        for name, each in _PER_NODE.items():
            table.move(name, each, is_guess=True)


def _is_of_each(sizes: pl.Series, nodes: pl.Series) -> bool | None:
    """A total divides by the nodes and grows with them. None if the rows do not show which it is."""
    rows = pl.DataFrame({"size": sizes, "nodes": nodes}).filter(pl.col("size") > 0)
    several = rows.filter(pl.col("nodes") > 1)
    each = several["size"] / several["nodes"]
    if 10 * (each != each.floor()).sum() > each.len():
        return True
    if several["size"].n_unique() != each.n_unique() and several["nodes"].n_unique() > 1:
        return several["size"].n_unique() < each.n_unique()
    largest = max(USUAL_NODE, rows.filter(nodes=1).select(pl.max("size")).item() or 0)
    return False if (several["size"] > largest).any() else None


def _means_none(table: Table, gpus: pl.Series) -> pl.Series:
    """A platform that never writes 0 leaves the cell empty for a job without GPUs. Any other gap is unknown."""
    names: list[str] = [name for name in ("gpus", "gpus_per_node") if name in table.mapping]
    is_empty = pl.repeat(bool(names) and gpus.count() > 0 and not (gpus == 0).any(), gpus.len(), eager=True)
    for name in names:
        is_empty &= table.written(name).fill_null("-").str.contains("^(-+|—|–|/|无)$") & gpus.is_null()
    for name in (name for name in _CELLS if name in table.mapping):
        unread = gpus.is_null() & table.text(name).is_not_null()
        table.unreadable(
            name, unread, "a request with a number of GPUs, such as 4*A100 48C 480G", essential=False
        )
        is_empty &= ~unread
    if not gpus.count():
        said = "No column gives the jobs' GPUs, so they are unknown, unless the cluster's nodes have none."
        table.lacks(said, "jobs", "gpus", "resources_per_node")
    return is_empty
