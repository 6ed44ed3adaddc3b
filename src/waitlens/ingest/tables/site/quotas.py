"""Tables of quotas: a row for each tenant, queue, project or person, or a row for each day.

vision,96,2026-10-01
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from waitlens.ingest.tables.columns import (
    Column,
    holds_amounts,
    holds_days,
    holds_ids,
    holds_numbers,
    holds_words,
)
from waitlens.ingest.tables.handover import POOL, add_site_event
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.mapping import Mapping, choose, unused
from waitlens.ingest.tables.names import DAYS, mentions
from waitlens.ingest.tables.quantities import MEGABYTES, SHARES
from waitlens.ingest.tables.shapes import MODEL
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.time_columns import read_times
from waitlens.model.units import DAY
from waitlens.model.wording import count

# Each with its field in a rule.
SUBJECTS = {"tenant": "tenants", "queue": "queues", "project": "project", "owner": "owners"}

_OF_MODEL = "gpus of "
_RESOURCES = {
    "memory_mb": "mem|内存",
    "cpus": "cpu|core|核",
    "jobs": "job|task|任务|作业",
    "gpus": "[gn]pu|card|卡",
}


def completed(mapping: Mapping, columns: Sequence[Column], is_called_so: bool) -> Mapping:
    """With a column for each GPU model, and the one column of names as whose they are. Empty if these are no quotas."""
    named = {
        f"{_OF_MODEL}{model[0]}": column
        for column in columns
        if (model := MODEL.search(column.title)) and holds_amounts(column) and column.chosen_by != "map"
        if not mentions(column.title, "no_quota")
    }
    mapping = {name: column for name, column in mapping.items() if column not in named.values()} | named
    if (
        SUBJECTS.keys() - {"owner"} & mapping.keys()
        and "owner" in mapping
        and mapping["owner"].chosen_by != "map"
    ):
        del mapping["owner"]  # who answers for the team's quota
    free = unused(columns, mapping)
    words = [column for column in free if holds_words(column) and not mentions(column.title, "job")]
    if words and not SUBJECTS.keys() & mapping.keys():
        mapping = {"tenant": replace(words[0], chosen_by="guess")} | mapping
    numbers = [column for column in free if holds_numbers(column) and not mentions(column.title, "no_quota")]
    if is_called_so and len(numbers) == len(free) == 1 and not _amounts(mapping):
        mapping["gpus"] = replace(numbers[0], chosen_by="guess")
    if not (_amounts(mapping) and SUBJECTS.keys() & mapping.keys()):
        return {}
    if is_called_so:
        return mapping
    # A team's GPUs from a date on are hardly anything else.
    is_dated = "began_at" in mapping and "ended_at" not in mapping
    if (
        is_dated and mapping["began_at"].chosen_by == "guess"
    ):  # readings have a date too, but repeat their teams
        is_dated = all(holds_ids(mapping[name]) for name in SUBJECTS.keys() & mapping.keys())
    is_plain = is_dated and _amounts(mapping) == ["gpus"] and not unused(columns, mapping)
    return mapping | {"gpus": replace(mapping["gpus"], chosen_by="guess")} if is_plain else {}


def _amounts(mapping: Mapping) -> list[str]:
    return [name for name in mapping if name in (*_RESOURCES, "amount") or name.startswith(_OF_MODEL)]


def read_quotas(table: Table, user: UserMap) -> None:
    """An empty or unlimited amount caps nothing. A bare amount is of GPUs, unless the row names its resource."""
    if "resource" not in table.mapping:
        table.move("amount", "gpus")
    table.skip(table.is_total(next(name for name in SUBJECTS if name in table.mapping)))
    subjects = {name: table.label(name) for name in SUBJECTS if name in table.mapping}
    table.refuse(
        pl.select(pl.coalesce(*subjects.values()).is_null()).to_series(), "It does not say whose quota it is."
    )
    times = read_times(table, ("began_at", "ended_at"), user, of_dates=True)
    if "ended_at" in times and holds_days(table.mapping["ended_at"], of_dates=True):
        times["ended_at"] += DAY  # the last day counts
    sizes = {
        name: table.amount(name, MEGABYTES if name == "memory_mb" else SHARES, True)
        for name in _amounts(table.mapping)
    }
    if "memory_mb" in sizes and not table.mapping["memory_mb"].unit and table.is_numeric("memory_mb"):
        del sizes["memory_mb"], table.mapping["memory_mb"]  # in the wrong unit, it would hold every job
    labels = {name: table.label(name) for name in ("resource", "gpu_model")}
    rows = table.sound_rows(pl.DataFrame(subjects | times | sizes | labels))
    for row in rows.iter_rows(named=True):
        whose = {name: row[name] for name in subjects if row[name]}
        rule = {
            "event": "rule",
            "rule": "/".join(whose.values()),
            "kind": next(iter(whose)),
            "whose": whose,  # the assembler finds out what these are the names of
            "time": row.get("began_at"),
            "until": row.get("ended_at"),
        }
        capped = [
            (_capped(name, row["resource"], row["gpu_model"]), row[name])
            for name in sizes
            if row[name] is not None
        ]
        for what, amount in capped:
            if what:
                add_site_event(table.facts, row["line"], rule | what | {"amount": amount})
            else:
                table.facts.lose(
                    row["line"],
                    table.mapping["resource"].title,
                    "It is not GPUs, CPUs or jobs, so it caps nothing.",
                )
    table.facts.used += rows.height
    table.describe("quotas")


def _capped(name: str, resource: str | None, model: str | None) -> dict[str, str | None] | None:
    if name.startswith(_OF_MODEL):
        name, model = "gpus", name.removeprefix(_OF_MODEL)
    elif name == "amount" and (found := MODEL.search(resource or "")):
        name, model = "gpus", found[0]
    elif name == "amount":
        name = next(
            (name for name, words in _RESOURCES.items() if re.search(words, (resource or "").lower())), ""
        )
        if name in ("", "memory_mb"):
            return None
    return {"resource": name, "gpu_model": model if name == "gpus" else None}


def daily_mapping(columns: Sequence[Column]) -> Mapping:
    """A day, a column for each tenant and their total, as in the Helios trace; else nothing."""
    ends = choose(columns, DAYS, {}, {})
    tenants = {f"tenant {column.title}": column for column in columns[1:-1] if column.title}
    is_quota = [column.position for column in ends.values()] == [0, len(columns) - 1]
    # Any daily tally has this shape, so the tenants must be named as virtual clusters are.
    return (
        ends | tenants
        if is_quota and tenants and all(name.lower().startswith("tenant vc") for name in tenants)
        else {}
    )


def read_daily_quotas(table: Table, user: UserMap) -> None:
    facts, day = table.facts, read_times(table, ["day"], user, of_dates=True)["day"]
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
