"""A table of how busy GPUs were: a mean for each job, or readings of nodes and devices over time.

2026-03-02 10:00:00,gpu01,3,97
"""

from dataclasses import replace

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source
from waitlens.ingest.tables.delimited import Header
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.mapping import Mapping
from waitlens.ingest.tables.table import Table, batches_of, without
from waitlens.ingest.tables.time_columns import read_times
from waitlens.ingest.tables.usage.runs import Runs
from waitlens.model.records import Sample

_TIMES = ("time", "began_at", "ended_at")


def describes_usage(mapping: Mapping, is_of_gpus: bool) -> bool:
    """A "load" or an "efficiency" could be of anything, unless the table mentions GPUs."""
    if not (column := mapping.get("gpu_util")) or not (is_of_gpus or column.chosen_by == "map"):
        return False
    return "job" in mapping or ("node" in mapping and bool({"time", "began_at"} & mapping.keys()))


def percents(table: Table) -> pl.Series:
    """Numbers of at most 1, some with decimals, are shares, unless a % says otherwise."""
    values = table.number("gpu_util")
    if (column := table.mapping.get("gpu_util")) and not column.unit and not values.is_in([0.0, 1.0]).all():
        is_percent = (
            "%" in column.title or table.text("gpu_util").str.ends_with("%").any() or (values > 1).any()
        )
        table.mapping["gpu_util"] = column = replace(column, unit="percent" if is_percent else "whole")
    values = values * (100 if column and column.unit == "whole" else 1)
    values = without(values, ~values.is_between(0, 100))
    table.unreadable(
        "gpu_util", values.is_null() & table.text("gpu_util").is_not_null(), "from 0 to 100%", False
    )
    return values


def read_usage(source: Source, header: Header, mapping: Mapping, facts: Facts, user: UserMap) -> None:
    """In batches, since there may be a hundred million readings."""
    runs, table = Runs(facts), None
    for cells in batches_of(source, header, mapping, facts):
        table = Table(source, header, table.mapping if table else mapping, facts, cells)
        table.skip(table.text("gpu_util").is_null())  # not measured
        table.skip(table.is_total(min(mapping, key=lambda name: mapping[name].position)))
        names = [name for name in _TIMES if name in mapping]
        times = read_times(table, names, user)
        columns = {"job_id": table.label("job"), **{name: table.label(name) for name in ("node", "device")}}
        table.refuse(
            columns["job_id"].is_null() & columns["node"].is_null(),
            "It names no job and no node. Fill one in.",
        )
        if names:
            table.refuse(times[names[0]].is_null(), "It has no time. Fill it in, or remove the row.")
        is_span = {"began_at", "ended_at"} <= times.keys()
        if is_span:
            ends = times["ended_at"].fill_null(source.options.as_of or times["began_at"])
            table.refuse_backwards(times["began_at"], ends)
            columns |= {"began_at": times["began_at"], "ended_at": ends}
        elif names:
            columns["at"] = times[names[0]]
        rows = table.sound_rows(pl.DataFrame(columns | {"value": percents(table)}))
        facts.used += rows.height
        rows = rows.drop_nulls("value").with_columns(metric=pl.lit("gpu_util"))
        if "at" in columns:
            runs.add(rows)
        else:
            facts.add_frame(Sample, rows)
    runs.finish()
    if table:
        table.describe("usage")
    facts.remarks[:] = dict.fromkeys(facts.remarks)
