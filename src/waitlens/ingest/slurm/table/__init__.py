"""Cuts the tables that Slurm's commands print: sacct, squeue, sprio, sinfo, sacctmgr and sshare.

A row is cut at a delimiter or by position. Every line that gives no row is counted as skipped, or rejected.
"""

import re
from collections.abc import Collection, Iterator

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import numbered
from waitlens.ingest.slurm.table import delimited, padded
from waitlens.ingest.slurm.table.layout import Table, find
from waitlens.ingest.source import Source

__all__ = ["Table", "find", "frames", "rows"]

_BLOCK = 2 * 2**20  # larger buffers are not reused, and cost a page fault per page
_CLUSTER = r"^CLUSTER: (\S+)\s*$"  # with -M, above each cluster's rows


def frames(table: Table, source: Source, facts: Facts, wanted: Collection[str]) -> Iterator[pl.DataFrame]:
    """`line` and the wanted columns, as text. Steps are skipped. A value that was cut short ends in `+`."""
    has_clusters = "cluster" not in table.names and re.search(_CLUSTER, source.head, re.MULTILINE)
    sections: list[pl.DataFrame] = []

    def blocks() -> Iterator[pl.DataFrame]:
        facts.skipped += table.first_row - 1
        for number, block in source.blocks(_BLOCK):
            lines = numbered(number, block)
            if has_clusters:
                sections.append(
                    lines.select("line", cluster=pl.col("text").str.extract(_CLUSTER)).drop_nulls()
                )
                lines = lines.with_columns(pl.col("text").str.replace(_CLUSTER, ""))
            yield lines.filter(pl.col("line") >= table.first_row)

    columns = {name: index for index, name in enumerate(table.names) if name and name in wanted}
    for frame in (delimited.cells if table.delimiter else padded.cells)(table, columns, blocks(), facts):
        yield frame.sort("line").join_asof(pl.concat(sections), on="line") if sections else frame


def rows(table: Table, source: Source, facts: Facts) -> Iterator[tuple[int, dict[str, str]]]:
    """The same a row at a time, with its line. Only an account keeps its indent, which shows the tree."""
    for frame in frames(table, source, facts, table.names):
        for row in frame.sort("line").iter_rows(named=True):
            line, cells = row.pop("line"), ((name, text) for name, text in row.items() if text is not None)
            yield line, {name: text.rstrip() if name == "account" else text.strip() for name, text in cells}
