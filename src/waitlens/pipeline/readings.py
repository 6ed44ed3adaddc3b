"""Reads the files of a load, and decides when each was taken and whose cluster it describes."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Options
from waitlens.model.errors import UsageError, WaitlensError
from waitlens.model.records import Attempt, Event, JobFact, Record, Rejected
from waitlens.model.wording import listing
from waitlens.pipeline.inputs import Input, reading
from waitlens.pipeline.zones import WatchedZone

DEFAULT_CLUSTER = "default"


@dataclass
class Reading:
    """What one file says about one cluster."""

    input: Input
    facts: Facts
    read_in: str | None  # the zone of its times that carry none; None if it has no such time
    observed_at: int = 0
    dated_by: str = ""  # as in store/sql/sources.sql
    names_cluster: bool = False
    lines: pl.Series | None = None  # where the file holds several clusters: the lines about this one
    first_part: bool = True  # of such a file; it carries the counts and the rejected rows

    def batches(self, kind: type[Record]) -> Iterator[pl.DataFrame]:
        for batch in self.facts.batches(kind):
            if self.lines is not None and issubclass(kind, (Attempt, JobFact, Event)):
                batch = batch.filter(pl.col("line").is_in(self.lines.implode()))
            if kind is not Rejected or self.first_part:
                yield batch.drop("cluster", strict=False)


def read(
    found: Input,
    options: Options,
    zone: str,
    scratch: Path,
    progress: Callable[[float], None] = lambda share: None,
) -> Reading:
    facts = Facts(overflow=scratch, lines_before=found.lines_before)
    facts.on_batch = lambda line: progress(min(line / found.lines, 1))
    watched = WatchedZone(zone)
    with reading(found.source):
        found.reader.read(found.source.under(replace(options, zone=watched)), facts)
        facts.finish()
        facts.drop_stray_dates(int(time.time()))
    facts.cluster = (found.stamp and found.stamp.cluster) or facts.cluster
    if found.place.named and facts.rejected and not facts.used:
        line, reason = facts.frame(Rejected).filter(pl.col("field").is_null()).select("line", "reason").row(0)
        where = f"line {line}" if line else "the first fault"
        raise WaitlensError(f"No row of {found.source.label} could be read; {where}: {reason}")
    return Reading(found, facts, zone if watched.was_used else None)


def date(readings: Sequence[Reading], as_of: int | None) -> None:
    latest = max((each.facts.latest for each in readings if each.facts.latest is not None), default=None)
    for each in readings:
        evidence = {
            "user": as_of,
            "collect": each.input.stamp.taken_at if each.input.stamp else None,
            "clock" if each.facts.knows_its_time else "latest": each.facts.latest,
            "neighbours": latest,
            # Copying changes this, so it only orders files that hold no time at all, such as two slurm.conf.
            "file": int(each.input.source.path.stat().st_mtime),
        }
        each.dated_by, each.observed_at = next((by, at) for by, at in evidence.items() if at is not None)


def by_cluster(
    readings: Sequence[Reading], named: str | None, stored: Collection[str]
) -> dict[str, list[Reading]]:
    """--cluster, else the name that a file or its neighbours reveal, else the store's only cluster."""
    split = [list(_parts(each, named)) for each in readings]
    # "Clusters" that are a table's only queues stay together beside tables, or in a store, that name none.
    has_company = (named or DEFAULT_CLUSTER) in stored or any(own[0][0] == named for own in split)
    parts: list[tuple[str | None, Reading]] = []
    for each, own in zip(readings, split, strict=True):
        is_whole = each.facts.clusters_may_be_queues and (has_company or len(each.facts.columns_read) > 1)
        parts += [(named, each)] if is_whole else own
    fallback = next(iter(stored)) if len(stored) == 1 else DEFAULT_CLUSTER
    revealed = [(name, part) for name, part in parts if name]
    clusters = defaultdict(list)
    for name, part in parts:
        part.names_cluster = name is not None
        clusters[name or _of_neighbours(part, revealed) or fallback].append(part)
    return dict(clusters)


def _parts(whole: Reading, named: str | None) -> Iterator[tuple[str | None, Reading]]:
    batches = whole.facts.batches(Attempt)
    rows = [batch.select("cluster", "line") for batch in batches if {"cluster", "line"} <= set(batch.columns)]
    lines = pl.concat(rows) if rows else pl.DataFrame(schema={"cluster": pl.String, "line": pl.Int64})
    names = lines["cluster"].drop_nulls().unique().sort().to_list()
    if len(names) < 2:
        yield named or whole.facts.cluster or next(iter(names), None), whole
        return
    lines = lines.with_columns(pl.col("cluster").fill_null(names[0]))
    for name in names:
        yield name, replace(whole, lines=lines.filter(cluster=name)["line"], first_part=name == names[0])


def _of_neighbours(part: Reading, revealed: Sequence[tuple[str, Reading]]) -> str | None:
    """The one name revealed in the nearest folder that reveals any."""
    if len(names := {name for name, _ in revealed}) < 2:
        return next(iter(names), None)
    for folder in (part.input.folder, *part.input.folder.parents):
        near = {name for name, other in revealed if other.input.folder.is_relative_to(folder)}
        if len(near) == 1:
            return near.pop()
        if near:
            break
    raise UsageError(
        f"These files describe the clusters {listing(sorted(names))}, and {part.input.source.label} does not "
        "say which it belongs to. Load it by itself with --cluster."
    )
