"""What each row asked for and what it got."""

import re
from functools import lru_cache

import polars as pl

from waitlens.ingest.distinct import LOST, parsed
from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.jobs.options import (
    OPTION_COLUMNS,
    read_constraints,
    read_options,
    telling_options,
)

# Slurm books `--gpus=16` as one node until it places the job, and refuses what no nodes could ever hold.
_USUAL_MOST_GPUS = 8
_ONE_HOST = re.compile(r"[\w.-]*[0-9]")

col = pl.col


def with_resources(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the request and allocation columns of an Attempt. Needs `start`."""
    rows = _read_columns(rows)
    started = col("start").is_not_null()
    rows = rows.with_columns(
        node_names=pl.when(started & (col("node_names").list.len() > 0)).then("node_names"),
        asked_nodes=pl.coalesce("asked_nodes", "reqnodes", "nnodes"),
        asked_cpus=pl.coalesce("asked_cpus", "reqcpus", "ncpus"),
    ).with_columns(
        nodes=pl.coalesce(col("node_names").list.len(), "held_nodes", "nnodes", "asked_nodes"),
        held_cpus=pl.when(started).then(pl.coalesce("held_cpus", "ncpus")),
    )
    per = col("memory_per")
    units = pl.when(per == "n").then("nodes").when(per == "c").then("asked_cpus").otherwise(1)
    rows = rows.with_columns(
        asked_memory_mb=pl.coalesce("asked_memory_mb", col("memory") * units),
        asked_gpus=pl.coalesce("asked_gpus", col("gres_gpus") * col("nodes"), _none_named("asked")),
        held_gpus=pl.when(started).then(
            pl.coalesce("held_gpus", col("held_gres_gpus") * col("nodes"), _none_named("held"))
        ),
    )
    return _request(rows)


def _none_named(side: str) -> pl.Expr:
    return pl.when(f"{side}_listed").then(0)


def _request(rows: pl.DataFrame) -> pl.DataFrame:
    started = col("start").is_not_null()
    grew = (started & (col("nodes") > col("asked_nodes"))).fill_null(False)
    got_more = (col("held_gpus") > col("asked_gpus")) & (col("asked_gpus") > 0) & ~grew
    exclusive = pl.when(col("exclusive") | got_more).then(True)
    too_dense = ~started & (col("asked_gpus") > _USUAL_MOST_GPUS * col("nodes"))

    def needed(amount: str) -> pl.Expr:
        """The request understates: it leaves out rounding to cores, and nodes beyond the minimum."""
        asked, held = col(f"asked_{amount}"), col(f"held_{amount}")
        return pl.when(exclusive & ~grew).then(pl.coalesce(asked, held)).otherwise(pl.coalesce(held, asked))

    only_on = pl.when(col("named_nodes") >= col("nodes")).then(pl.concat_list("only_on"))
    clauses = pl.concat_list(each.fill_null([]) for each in (col("features"), only_on, col("not_on")))
    lost = [
        col(name).is_not_null() for name in rows.columns if name.startswith(LOST) and name.endswith("res")
    ]
    return rows.with_columns(
        size_unknown=pl.when(pl.any_horizontal(False, *lost) & needed("gpus").is_null()).then(True),
        gpus=needed("gpus"),
        cpus=needed("cpus"),
        memory_mb=needed("memory_mb"),
        exclusive=exclusive,
        flexible=pl.when(grew).then(True).otherwise(pl.coalesce("flexible", pl.when(too_dense).then(True))),
        gpu_model=pl.coalesce("asked_gpu_model", "gres_gpu_model"),
        held_gpu_model=pl.coalesce("held_gpu_model", "held_gres_gpu_model"),
        requires=pl.when(clauses.list.len() > 0).then(clauses),
    )


def _read_columns(rows: pl.DataFrame) -> pl.DataFrame:
    for side, column in (("asked", "reqtres"), ("held", "alloctres")):
        amounts = {"nodes": int, "cpus": int, "memory_mb": int, "gpus": int, "gpu_model": str, "listed": bool}
        rows = parsed(rows, column, _tres, {f"{side}_{name}": kind for name, kind in amounts.items()})
    for prefix, column in (("gres", "reqgres"), ("held_gres", "allocgres")):
        rows = parsed(rows, column, _gres, {f"{prefix}_gpus": int, f"{prefix}_gpu_model": str})
    for column in ("nnodes", "reqnodes", "ncpus", "reqcpus"):
        rows = parsed(rows, column, _count, {column: int})
    rows = parsed(rows, "reqmem", _memory, {"memory": int, "memory_per": str})
    hostlist.spend_on_repeats(
        rows.filter(col("nodelist").str.contains("[", literal=True))["nodelist"].value_counts().iter_rows()
    )
    rows = parsed(rows, "nodelist", _hosts, {"node_names": list[str]})
    rows = parsed(rows, "constraints", read_constraints, {"features": list[str]})
    options = pl.concat_str(telling_options(col("submitline")), "options", separator=" ", ignore_nulls=True)
    rows = rows.with_columns(options=options).drop("submitline")
    return parsed(rows, "options", read_options, OPTION_COLUMNS)


@lru_cache(maxsize=2**15)
def _tres(text: str) -> tuple[object, ...]:
    found = tres.parse(text)
    return found.nodes, found.cpus, found.memory_mb, found.gpus, found.gpu_model, True


def _hosts(text: str) -> tuple[list[str]]:
    return ([text] if _ONE_HOST.fullmatch(text) else hostlist.expand(text),)


def _gres(text: str) -> tuple[object, ...]:
    found = tres.gres(text)
    return found.gpus, found.gpu_model


def _count(text: str) -> tuple[int | None]:
    """A pending job may give a range, whose least is what it needs."""
    return (tres.count(text.partition("-")[0]) or None,)


def _memory(text: str) -> tuple[int | None, str | None]:
    """Before 21.08, `4Gn` and `4Gc` meant per node and per CPU, and `0?` nothing."""
    amount, per = re.sub("[nc?]$", "", text), text[-1]
    return tres.megabytes(amount) or None, per
