"""Rows of text in sacct's columns to Attempt records. Every format that lists jobs ends here."""

from collections.abc import Iterable
from itertools import islice

import polars as pl

from waitlens.ingest.distinct import LOST, derived, parsed
from waitlens.ingest.facts import Facts, schema_of
from waitlens.ingest.manifest import stamp_of
from waitlens.ingest.slurm import hostlist
from waitlens.ingest.slurm.jobs import ageing, arrays, gates, heterogeneous
from waitlens.ingest.slurm.jobs.columns import USED, Row
from waitlens.ingest.slurm.jobs.coverage import covered_from, lists_only_ended
from waitlens.ingest.slurm.jobs.reasons import REASON_COLUMNS, STATE_COLUMNS, read_reason, read_state
from waitlens.ingest.slurm.jobs.request import with_request
from waitlens.ingest.slurm.jobs.times import clock_reading, taken_at, with_times
from waitlens.ingest.slurm.notes import note
from waitlens.ingest.source import Source
from waitlens.model.records import Attempt, Event, Note
from waitlens.model.wording import count, listing

_ROWS_PER_BATCH = 10_000
_ATTEMPT = schema_of(Attempt)
_RENAMED = {
    **{"jobid": "job_id", "jobname": "name", "account": "tenant", "user": "owner", "uid": "owner_uid"},
    **{"submit": "submitted_at", "eligible": "eligible_at", "start": "started_at", "end": "ended_at"},
    **{"timelimit": "time_limit", "suspended": "suspended_seconds"},
}
_KEYS = tuple(dict.fromkeys((*gates.KEYS, *ageing.KEYS)))

col = pl.col


class Listing:
    """The jobs of one file. Rows are converted as they come, and linked to each other at the end."""

    def __init__(self, source: Source, facts: Facts, is_live: bool = False) -> None:
        """A live listing is the controller's, and the others are of accounting."""
        self._source = source
        self._is_live = is_live
        self._names_gpus: set[bool] = set()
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
        rows = with_request(with_times(rows, self._source))
        for line, problem in rows.filter(col("problem").is_not_null()).select("line", "problem").iter_rows():
            self._facts.reject(line, problem)
        rows = rows.filter(col("problem").is_null())
        self._facts.used += rows.height
        self._facts.saw_all(*rows.select("submit", "start", "end", "seen"))
        for time in rows.select(clock_reading().drop_nulls().unique()).to_series():
            self._facts.saw_clock(time)
        self._count_lost_values(rows)
        self._flag_backwards(rows.filter("backwards"))
        self._note_releasing(rows.drop_nulls("releasing"))
        self._names_gpus.update(rows["tres_names_gpus"].drop_nulls().unique())
        rows = _with_names(rows)
        self._facts.add_frame(Note, _typed_otherwise(rows))
        for jobs in map(arrays.with_own_parents, arrays.expanded(_described(rows), self._facts)):
            self._components.append(jobs.filter(heterogeneous.is_component()))
            self._batches.append(_compact(jobs.filter(~heterogeneous.is_component())))

    def add_rows(self, rows: Iterable[tuple[int, Row]]) -> None:
        """For formats that are read a job at a time, each with its line."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_BATCH)):
            cells = {name: [row.get(name) for _, row in batch] for name in USED}
            frame = pl.DataFrame(cells, schema=dict.fromkeys(USED, pl.String))
            self.add(frame.with_columns(line=pl.Series([line for line, _ in batch])))

    def finish(self, only_ended: bool = False) -> None:
        """Hands the attempts over."""
        if not self._batches:
            return
        self._batches.append(heterogeneous.joined(pl.concat(self._components), self._facts))
        keys = pl.concat(batch.select(_KEYS) for batch in self._batches)
        clusters = keys["cluster"].drop_nulls().unique()
        if len(clusters) == 1:
            self._facts.cluster = clusters[0]
        linked = gates.gates(keys).with_columns(keys.select(priority_at=self._priority_at(keys)))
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
        if self._names_gpus:
            note(self._facts, "tres_listed", "gpus", None, named=any(self._names_gpus))
        if not self._is_live and not stamp_of(self._source.path):  # a manifest vouches for what was collected
            self._vouch(keys, only_ended)

    def _priority_at(self, jobs: pl.DataFrame) -> pl.Expr:
        """The controller shows it as of now, or of the job's start. Accounting keeps the first that it was told."""
        now = pl.lit(taken_at(self._source) or self._facts.latest, pl.Int64)
        rate = None if self._is_live else ageing.points_per_second(jobs)
        if rate:
            note(self._facts, "ageing", "", None, points_per_second=rate)
        if rate or self._is_live:
            return pl.when(col("priority").is_not_null()).then(pl.coalesce("started_at", "ended_at", now))
        return pl.repeat(None, pl.len(), dtype=pl.Int64)

    def _vouch(self, jobs: pl.DataFrame, only_ended: bool) -> None:
        """Accounting lists every job of a period, unless it was asked for only some."""
        clusters = jobs.partition_by("cluster") if jobs["cluster"].n_unique() > 1 else [jobs]
        known = [start for cluster in clusters if (start := covered_from(cluster)) is not None]
        if not known:
            self._facts.remarks.append(
                "It seems to list only chosen jobs or one user's, so it cannot show what else ran; "
                "export with sacct -a."
            )
            return
        self._facts.provides.add("jobs")
        self._facts.covered_from = max(known)
        if only_ended or any(map(lists_only_ended, clusters)):
            note(self._facts, "only_ended_jobs", "", None)
            self._facts.remarks.append(
                "It lists only jobs that had ended, so nodes that seem idle towards its end may have been busy. "
                "Add the others with sacct -a, without --state."
            )

    def _count_lost_values(self, rows: pl.DataFrame) -> None:
        for name in (name for name in rows.columns if name.startswith(LOST)):
            for line, fault in rows.select("line", name).drop_nulls().iter_rows():
                self._facts.lose(line, name.removeprefix(LOST), fault)
        for line, faults in rows.select("line", "unreadable").drop_nulls().iter_rows():
            for fault in faults:
                self._facts.lose(line, *fault.split(": ", 1))

    def _note_releasing(self, rows: pl.DataFrame) -> None:
        if rows.is_empty() or (now := taken_at(self._source)) is None:
            return
        for line, job_id, nodes in rows.select("line", "jobid", "releasing").iter_rows():
            try:
                for node in hostlist.expand(nodes):
                    self._facts.add(
                        Event(line=line, job_id=job_id, happened_at=now, kind="releasing", node=node)
                    )
            except ValueError as error:
                self._facts.lose(line, "nodelist", str(error))

    def _flag_backwards(self, rows: pl.DataFrame) -> None:
        for line, job_id, at in rows.select("line", "jobid", "submit").iter_rows():
            self._backwards.append(job_id)
            self._facts.add(Event(line=line, job_id=job_id, happened_at=at, kind="clock_fault"))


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


def _with_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Accounting keeps only the partition and QOS that a job got, and its submit line all that it listed."""
    for column, name, others in (("partition", "queue", "other_queues"), ("qos", "qos", "other_qos")):
        given = rows.select(shown=column, typed=f"typed_{name}")
        rows = rows.drop(column).hstack(derived(given, _first_and_others, {name: str, others: list[str]}))
    return rows.with_columns(reservation=pl.coalesce("reservation", "reqreservation", "typed_reservation"))


def _first_and_others(shown: str | None, typed: str | None) -> tuple[str | None, list[str] | None]:
    if shown is None:
        return None, None
    first, *others = shown.split(",")
    listed = (typed or "").split(",")
    return first, others or [name for name in listed if name != first and first in listed]


def _typed_otherwise(rows: pl.DataFrame) -> pl.DataFrame:
    """Notes of what was submitted otherwise than it now stands, for when a log tells of an edit."""
    shown = {"queue": "queue", "qos": "qos", "tenant": "account", "time_limit": "timelimit", "gpus": "gpus"}
    differs = [
        ~col(f"typed_{field}").cast(pl.String).str.split(",").list.contains(col(column).cast(pl.String))
        & col(column).is_not_null()
        for field, column in shown.items()
        if rows[f"typed_{field}"].count()
    ]
    typed = pl.struct(col("submit").alias("at"), *(col(f"typed_{field}").alias(field) for field in shown))
    return rows.filter(pl.any_horizontal(False, *differs)).select(
        "line", kind=pl.lit("typed"), key="jobid", body=typed.struct.json_encode().str.replace(":", ": ")
    )


def _described(rows: pl.DataFrame) -> pl.DataFrame:
    """Keeps the columns of an Attempt, and what linking needs."""
    rows = parsed(rows.with_columns(code=col("reason")), "code", read_reason, REASON_COLUMNS)
    started = col("start").is_not_null()
    rows = rows.with_columns(
        ended_by=pl.coalesce("ended_by", pl.when(col("state") == "cancelled").then("endedby")),
        reason=col("reason").replace("None", None),
        priority=pl.when(col("priority") != "0").then(col("priority").cast(pl.Float64, strict=False)),
        project=col("wckey").str.strip_prefix("*").replace("", None),
        backfilled=pl.when(started).then(col("flags").str.contains("(?i)backfill")),
        restarted=col("restarts").cast(pl.Int64, strict=False) > 0,
        reason_gate=pl.coalesce("gate", "reason_gate"),
        reason_why=pl.coalesce("why", "reason_why"),
        parts=pl.lit(None, pl.String),
    ).rename(_RENAMED)
    return rows.select(
        col(name).cast(_ATTEMPT[name]) if name in _ATTEMPT else name
        for name in rows.columns
        if name in _ATTEMPT or name in _KEYS
    )


def _compact(rows: pl.DataFrame) -> pl.DataFrame:
    """A column that is all alike becomes one value, and text is copied, since a cell keeps its whole block alive."""

    def compacted(column: pl.Series) -> pl.Expr:
        if column.null_count() == rows.height:
            return pl.lit(None, column.dtype).alias(column.name)
        if not column.dtype.is_nested() and not column.has_nulls() and (column == column[0]).all():
            return pl.lit(column[0], column.dtype).alias(column.name)
        is_text = column.dtype == pl.String
        return col(column.name).str.pad_end(1) if is_text else col(column.name)

    return rows.with_columns(map(compacted, rows))
