"""A table of nodes, and one of the times when they took no jobs.

gpu01,train,A800-80G,8,128,1024
gpu[01-12],2026-03-17 13:00,2026-03-17 18:00,switch failure,ops01
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from waitlens.ingest.tables.columns import SEPARATORS, Column, holds_words, key_of
from waitlens.ingest.tables.handover import add_site_event
from waitlens.ingest.tables.jobs.request import gpu_models, node_lists, shapes_in
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.mapping import Mapping, unused
from waitlens.ingest.tables.names import mentions
from waitlens.ingest.tables.quantities import SECONDS, SHARES
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.time_columns import read_times

_NOT_OF_NODES = {"time", "timestamp", "date", "时间", "日期", "gpumilli"}
_ON_A_NODE = ("0", "1", "2", "3", "4", "6", "8", "10", "16")
_JOB_FIELDS = {"submitted_at", "started_at", "ended_at", "run_seconds", "job_id", "owner"}


def describes_nodes(mapping: Mapping, as_jobs: Mapping, columns: Sequence[Column]) -> bool:
    """Not jobs that lack a column, and not readings of each node over time."""
    if "name" not in mapping or not ("gpus" in mapping or {"cpus", "memory_mb"} <= mapping.keys()):
        return False
    of_jobs = {key_of(column.title) for name, column in as_jobs.items() if name in _JOB_FIELDS} - {"id"}
    names_nodes = "node_names" in as_jobs and as_jobs["node_names"].position == mapping["name"].position
    is_of_jobs = (
        {"job_id", "started_at"} <= as_jobs.keys()
        if names_nodes
        else of_jobs - {key_of(mapping["name"].title)}
    )
    return not is_of_jobs and _NOT_OF_NODES.isdisjoint(key_of(column.title) for column in columns)


def completed(mapping: Mapping, columns: Sequence[Column]) -> Mapping:
    """Beside a GPU model, the one column of small numbers counts it. The one of few words may be the nodes' queues,
    which holds if jobs turn out to have those names.
    """
    free, found = unused(columns, mapping), {}
    small = [column for column in free if column.mostly(_ON_A_NODE.__contains__, 1)]
    if len(small) == 1 and "gpu_model" in mapping and not mentions(small[0].title, "no_count"):
        found["gpus"] = replace(small[0], chosen_by="guess")
    few = [each for each in free if holds_words(each) and 1 < len(set(each.values)) <= len(each.values) / 3]
    if len(few) == 1 and "queues" not in mapping:
        found["group"] = few[0]
    return mapping | found | mapping


def read_nodes(table: Table, _user: UserMap) -> None:
    table.skip(table.is_total("name") | ~table.text("name").str.contains(r"\w"))
    names, shapes = table.label("name"), shapes_in(table, "gpus")
    table.refuse(names.is_null(), "It has no node name. Fill it in, or remove the row.")
    cpus = table.amount("cpus", SHARES).fill_null(shapes["cpus"])
    columns = {
        "node": names,
        "gpus": table.amount("gpus", SHARES, essential=True).cast(pl.Int64),
        "cpus": cpus,
        "memory_mb": table.memory("memory_mb", cpus.fill_null(32))
        .fill_null(shapes["memory_mb"])
        .cast(pl.Int64),
        "gpu_model": gpu_models(table),
        "rack": table.label("rack"),
        "group": table.label("group"),
        "queues": table.label("queues").str.extract_all(
            rf"""[^{SEPARATORS}\s\[\]'"][^{SEPARATORS}\[\]'"]*"""
        ),
        **{name: table.words(name) for name in ("features", "taints")},
    }
    if "gpus" in table.mapping:
        is_uncounted = columns["gpus"].is_null() & columns["gpu_model"].is_not_null()
        table.refuse(is_uncounted, "It has a GPU model, and no number of GPUs. Fill that in.")
    rows = table.sound_rows(pl.DataFrame(columns))
    # A node that serves several queues may have a row for each.
    queues = pl.col("queues").explode().drop_nulls().str.strip_chars().unique(maintain_order=True)
    for node in (
        rows.group_by("node", maintain_order=True)
        .agg(pl.exclude("queues").last(), queues)
        .iter_rows(named=True)
    ):
        add_site_event(
            table.facts, node.pop("line"), node | {"event": "node", "queues": node["queues"] or None}
        )
    table.facts.used += rows.height
    table.describe("nodes")
    if "gpus" not in table.mapping:
        table.lacks("No column counts GPUs, so these nodes have none.", "nodes", "gpus")
    if rows.height:
        table.facts.provides.add("nodes")


def describes_outages(mapping: Mapping) -> bool:
    return bool(
        "began_at" in mapping
        and {"ended_at", "run_seconds"} & mapping.keys()
        and {"node", "queue"} & mapping.keys()
    )


def read_outages(table: Table, user: UserMap) -> None:
    """A row without nodes is of its whole queue, and one without an end still goes on."""
    times = read_times(table, ("began_at", "ended_at"), user)
    began = times["began_at"]
    until = began + table.amount("run_seconds", SECONDS, essential=True).cast(pl.Int64)
    until = times.get("ended_at", until).fill_null(until)
    nodes = node_lists(table, "node")
    is_unread = nodes.is_null() & (table.text("node").is_not_null() | table.text("queue").is_null())
    table.refuse(is_unread, "It names no node or queue that can be read. Mend it, or remove the row.")
    table.refuse(began.is_null() | table.lost("ended_at"), "It lacks a time. Fill it in, or remove the row.")
    table.refuse_backwards(began, until)
    labels = {name: table.label(name) for name in ("queue", "reason", "actor")}
    rows = table.sound_rows(pl.DataFrame({"time": began, "until": until, "node": nodes, **labels}))
    for row in rows.explode("node").iter_rows(named=True):
        what = {"event": "node_down", "queue": None} if row["node"] else {"event": "queue_stopped"}
        add_site_event(table.facts, row.pop("line"), row | what)
        table.facts.cover_from(row["time"])
        table.facts.provides.add("outages")
    table.facts.used += rows.height
    table.describe("outages")
