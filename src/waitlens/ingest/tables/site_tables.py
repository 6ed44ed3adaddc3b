"""Tables of nodes, and of each tenant's GPU quota by day."""

from collections.abc import Sequence

import polars as pl

from waitlens.ingest.tables.handover import POOL, add_site_event
from waitlens.ingest.tables.mapping import Column, Mapping, choose, key_of
from waitlens.ingest.tables.names import DAYS, JOBS
from waitlens.ingest.tables.quantities import MEGABYTES, SHARES
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.time_columns import read_times
from waitlens.model.wording import count

_NOT_OF_NODES = {"time", "timestamp", "date", "时间", "日期", "gpumilli"}
_JOB_FIELDS = {"submitted_at", "started_at", "ended_at", "run_seconds", "job_id", "owner"}


def describes_nodes(mapping: Mapping, titles: Sequence[str]) -> bool:
    """Not jobs that lack a column, and not readings of each node over time."""
    if "name" not in mapping or not ("gpus" in mapping or {"cpus", "memory_mb"} <= mapping.keys()):
        return False
    of_jobs = {
        key_of(column.title) for name, column in choose(titles, JOBS, {}, {}).items() if name in _JOB_FIELDS
    }
    return not of_jobs - {"id"} and _NOT_OF_NODES.isdisjoint(map(key_of, titles))


def read_nodes(table: Table) -> None:
    table.skip(table.text("name").str.contains(r"(?i)^(total|合计|总计)$"))
    names = table.label("name")
    table.refuse(names.is_null(), "It has no node name. Fill it in, or remove the row.")
    columns = {
        "node": names,
        "gpus": table.amount("gpus", SHARES, essential=True).cast(pl.Int64),
        "cpus": table.amount("cpus", SHARES),
        "memory_mb": table.amount("memory_mb", MEGABYTES).cast(pl.Int64),
        **{name: table.label(name) for name in ("gpu_model", "rack")},
        **{name: table.words(name) for name in ("queues", "features", "taints")},
    }
    rows = table.sound_rows(pl.DataFrame(columns))
    # A node that serves several queues may have a row for each.
    nodes = rows.group_by("node", maintain_order=True).agg(
        pl.exclude("queues").last(), pl.col("queues").explode().drop_nulls().unique(maintain_order=True)
    )
    for node in nodes.iter_rows(named=True):
        add_site_event(
            table.facts, node.pop("line"), node | {"event": "node", "queues": node["queues"] or None}
        )
    table.facts.used += rows.height
    table.facts.remarks.append(table.describe("nodes"))
    if "gpus" not in table.mapping:
        table.facts.remarks.append("No column counts GPUs, so these nodes have none.")
    if rows.height:
        table.facts.provides.add("nodes")


def quota_mapping(titles: Sequence[str]) -> Mapping:
    """A day, a column for each tenant and their total, as in the Helios trace; else nothing."""
    ends = choose(titles, DAYS, {}, {})
    tenants = {f"tenant {title}": Column(at, title) for at, title in enumerate(titles[1:-1], 1) if title}
    is_quota = [column.position for column in ends.values()] == [0, len(titles) - 1]
    # Any daily tally has this shape, so the tenants must be named as virtual clusters are.
    return (
        ends | tenants
        if is_quota and tenants and all(name.lower().startswith("tenant vc") for name in tenants)
        else {}
    )


def read_quotas(table: Table) -> None:
    facts, day = table.facts, read_times(table, ["day"])["day"]
    table.refuse(day.is_null(), "It has no date. Fill it in, or remove the row.")
    sizes = {name: table.amount(name, SHARES, essential=True) for name in table.mapping if name != "day"}
    days = table.sound_rows(pl.DataFrame({"day": day, **sizes})).sort("day")
    for name in sizes:
        changes = days.drop_nulls(name).filter(pl.col(name).ne_missing(pl.col(name).shift()))
        for line, time, gpus in changes.select("line", "day", name).iter_rows():
            tenant = table.mapping[name].title
            pool = POOL | {"gpus": int(gpus)}
            quota = {
                "event": "rule",
                "rule": tenant,
                "kind": "tenant",
                "tenants": [tenant],
                "resource": "gpus",
                "amount": gpus,
            }
            add_site_event(facts, line, (pool if name == "total" else quota) | {"time": time})
    facts.used += days.height
    if days.height:
        facts.provides |= {"nodes", "limits", "limit_history"}
        facts.covered_from = days["day"][0]
        facts.saw(days["day"][-1])
    facts.remarks.append(
        f"Read as the daily GPU quotas of {count(len(sizes) - 1, 'tenant')}, and the pool's size."
    )
