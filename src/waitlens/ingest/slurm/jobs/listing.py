"""Rows of text in sacct's columns to Attempt records. Every format that lists jobs ends here."""

from collections.abc import Iterable
from itertools import islice

import polars as pl

from waitlens.ingest.distinct import LOST, parsed
from waitlens.ingest.facts import Facts, schema_of
from waitlens.ingest.manifest import stamp_of
from waitlens.ingest.slurm.jobs import arrays, gates, heterogeneous
from waitlens.ingest.slurm.jobs.columns import USED, Row
from waitlens.ingest.slurm.jobs.coverage import covered_from
from waitlens.ingest.slurm.jobs.reasons import REASON_COLUMNS, STATE_COLUMNS, read_reason, read_state
from waitlens.ingest.slurm.jobs.resources import with_resources
from waitlens.ingest.slurm.jobs.times import clock_reading, with_times
from waitlens.ingest.source import Source
from waitlens.model.records import Attempt, Event
from waitlens.model.wording import count, listing

_ROWS_PER_BATCH = 10_000
_ATTEMPT = schema_of(Attempt)
_RENAMED = {
    **{"jobid": "job_id", "jobname": "name", "account": "tenant", "user": "owner", "uid": "owner_uid"},
    **{"submit": "submitted_at", "eligible": "eligible_at", "start": "started_at", "end": "ended_at"},
    **{"timelimit": "time_limit", "suspended": "suspended_seconds"},
}

col = pl.col


class Listing:
    """The jobs of one file. Rows are converted as they come, and linked to each other at the end."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._source = source
        self._facts = facts
        self._batches: list[pl.DataFrame] = []
        self._components: list[pl.DataFrame] = []
        self._backwards: list[str] = []

    def add(self, rows: pl.DataFrame) -> None:
        """`rows` has `line` and any of columns.USED, as text."""
        if rows.is_empty():
            return
        rows = arrays.with_ids(_with_all_columns(rows))
        rows = parsed(rows, "state", read_state, STATE_COLUMNS)
        rows = with_resources(with_times(rows, self._source))
        for line, problem in rows.filter(col("problem").is_not_null()).select("line", "problem").iter_rows():
            self._facts.reject(line, problem)
        rows = rows.filter(col("problem").is_null())
        self._facts.used += rows.height
        self._facts.saw_all(*rows.select("submit", "start", "end", "seen"))
        for time in rows.select(clock_reading().drop_nulls().unique()).to_series():
            self._facts.saw_clock(time)
        self._count_lost_values(rows)
        self._flag_backwards(rows.filter("backwards"))
        rows = arrays.expanded(_described(rows), self._facts)
        self._components.append(rows.filter(heterogeneous.is_component()))
        self._batches.append(_compact(rows.filter(~heterogeneous.is_component())))

    def add_rows(self, rows: Iterable[tuple[int, Row]]) -> None:
        """For formats that are read a job at a time, each with its line."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_BATCH)):
            cells = {name: [row.get(name) for _, row in batch] for name in USED}
            frame = pl.DataFrame(cells, schema=dict.fromkeys(USED, pl.String))
            self.add(frame.with_columns(line=pl.Series([line for line, _ in batch])))

    def finish_history(self) -> None:
        """For accounting, which lists every job of a period unless it was asked for only some."""
        jobs = self.finish()
        if jobs.is_empty() or stamp_of(self._source.path):  # what was collected, its manifest vouches for
            return
        clusters = jobs.partition_by("cluster") if jobs["cluster"].n_unique() > 1 else [jobs]
        starts = [covered_from(cluster) for cluster in clusters]
        if known := [start for start in starts if start is not None]:
            self._facts.provides.add("jobs")
            self._facts.covered_from = max(known)
        else:
            self._facts.remarks.append(
                "It seems to list only chosen jobs or one user's, so it cannot show what else ran; "
                "export with sacct -a."
            )

    def finish(self) -> pl.DataFrame:
        """Hands the attempts over, and returns gates.KEYS of each."""
        if not self._batches:
            return pl.DataFrame()
        self._batches.append(heterogeneous.joined(pl.concat(self._components), self._facts))
        keys = pl.concat(batch.select(gates.KEYS) for batch in self._batches)
        clusters = keys["cluster"].drop_nulls().unique()
        if len(clusters) == 1:
            self._facts.cluster = clusters[0]
        linked = gates.gates(keys)
        while self._batches:
            batch = self._batches.pop(0)
            batch, linked = batch.with_columns(linked.head(batch.height)), linked.slice(batch.height)
            kept = (name for name in _ATTEMPT if name != "cluster" or len(clusters) > 1)
            self._facts.add_frame(Attempt, batch.select(name for name in kept if name in batch.columns))
        if self._backwards:
            self._facts.remarks.append(
                f"The times of {count(len(self._backwards), 'job')} run backwards "
                f"({listing(self._backwards)}), so such a wait counts as 0. "
                "If the clocks changed then, give the cluster's zone with --tz."
            )
        return keys

    def _count_lost_values(self, rows: pl.DataFrame) -> None:
        for name in (name for name in rows.columns if name.startswith(LOST)):
            for line, fault in rows.select("line", name).drop_nulls().iter_rows():
                self._facts.lose(line, name.removeprefix(LOST), fault)

    def _flag_backwards(self, rows: pl.DataFrame) -> None:
        for line, job_id, at in rows.select("line", "jobid", "submit").iter_rows():
            self._backwards.append(job_id)
            detail = "Its recorded times run backwards, as when clocks change, so its wait is not reliable."
            self._facts.add(
                Event(line=line, job_id=job_id, happened_at=at, kind="clock_fault", detail=detail)
            )


def _with_all_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Empty cells and absent columns are alike: null."""
    cells = (
        col(name).str.strip_chars().replace("", None) if name in rows.columns else pl.lit(None, pl.String)
        for name in USED
    )
    return rows.select(
        "line",
        *(cell.alias(name) for name, cell in zip(USED, cells, strict=True)),
        problem=pl.lit(None, pl.String),
    )


def _described(rows: pl.DataFrame) -> pl.DataFrame:
    """Keeps the columns of an Attempt, and what linking needs."""
    rows = parsed(rows.with_columns(code=col("reason")), "code", read_reason, REASON_COLUMNS)
    rows = parsed(rows, "partition", _queues, {"queue": str, "other_queues": list[str]})
    started = col("start").is_not_null()
    rows = rows.with_columns(
        ended_by=pl.coalesce("ended_by", pl.when(col("state") == "cancelled").then("endedby")),
        reason=col("reason").replace("None", None),
        priority=pl.when(col("priority") != "0").then(col("priority").cast(pl.Float64, strict=False)),
        project=col("wckey").str.strip_prefix("*").replace("", None),
        backfilled=pl.when(started).then(col("flags").str.contains("(?i)backfill")),
        restarted=(col("restarts").cast(pl.Int64, strict=False) > 0).fill_null(False),
        parts=pl.lit(None, pl.String),
    ).rename(_RENAMED)
    return rows.select(
        col(name).cast(_ATTEMPT[name]) if name in _ATTEMPT else name
        for name in rows.columns
        if name in _ATTEMPT or name in gates.KEYS
    )


def _compact(rows: pl.DataFrame) -> pl.DataFrame:
    """An empty column becomes one value, and text is copied, since a cell keeps its whole block alive."""

    def compacted(column: pl.Series) -> pl.Expr:
        if column.null_count() == rows.height:
            return pl.lit(None, column.dtype).alias(column.name)
        is_text = column.dtype == pl.String
        return col(column.name).str.pad_end(1) if is_text else col(column.name)

    return rows.with_columns(map(compacted, rows))


def _queues(partitions: str) -> tuple[str, list[str]]:
    first, *others = partitions.split(",")
    return first, others
