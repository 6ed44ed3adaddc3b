"""The records that a reader or an assembler hands over."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from waitlens.ingest import plausible
from waitlens.model.records import NOTE_TIME, Attempt, Event, Note, Record, Rejected, column_types
from waitlens.model.units import DAY

_DTYPES: dict[object, pl.DataType] = {
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
    bool: pl.Boolean(),
    list[str]: pl.List(pl.String),
}
_ROWS_PER_FRAME = 20_000  # records become columns in batches, to bound memory
_SAME_EXPORT = 60  # seconds that writing an export may take
_ESSENTIAL = ("submitted_at", "started_at", "began_at", "happened_at")  # without these, a record says nothing
_SIZES = ("nodes", "gpus")
_BYTES_IN_MEMORY = 400 * 2**20  # of one kind, where there is a folder for the rest


def schema_of(kind: type[Record]) -> dict[str, pl.DataType]:
    return {name: _DTYPES[hint] for name, hint in column_types(kind).items()}


class Doubt(NamedTuple):
    """Something that a reader had to guess or leave open, with the lines of a --map file that would settle it."""

    said: str
    section: str
    entries: Mapping[str, str | float | None]  # None: there is no guess


@dataclass
class Facts:
    """What one source said, or what one assembler made of its notes."""

    source_id: int = 0
    used: int = 0  # lines (or objects); each is used, knowingly skipped or rejected
    skipped: int = 0
    rejected: int = 0
    provides: set[str] = field(default_factory=set)  # keys of vocabulary.COVERAGE
    covered_from: int | None = None  # start of the period that it vouches for; None: no bound
    lost_values: int = 0  # unreadable values of rows that were used
    lines_before: int = 0  # where this is not the first of a file's joined exports
    cluster: str | None = None  # the cluster's name, if the file reveals it
    clusters_may_be_queues: bool = False  # a platform may call its pools clusters
    remarks: list[str] = field(default_factory=list)  # told to the user: a chosen mapping, a warning
    doubts: list[Doubt] = field(default_factory=list)
    columns_read: dict[str, dict[str, str]] = field(default_factory=dict)  # as in a --map file
    overflow: Path | None = None  # a folder in which a large source's records wait to be saved
    on_batch: Callable[[int], None] = lambda line: None  # told how far the reader has come
    _times_by_day: Counter[int] = field(default_factory=Counter)
    _latest_by_day: dict[int, int] = field(default_factory=dict)
    _clock_readings: set[int] = field(default_factory=set)
    _refused: set[tuple[int, int | None]] = field(default_factory=set)
    _files: dict[type[Record], list[Path]] = field(default_factory=lambda: defaultdict(list))
    _rows: dict[type[Record], list[Record]] = field(default_factory=lambda: defaultdict(list))
    _frames: dict[type[Record], list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def add(self, record: Record) -> None:
        record.source_id = record.source_id or self.source_id
        rows = self._rows[type(record)]
        rows.append(record)
        if len(rows) >= _ROWS_PER_FRAME:
            self._flush(type(record))

    def add_frame(self, kind: type[Record], frame: pl.DataFrame) -> None:
        """Add many records at once. Columns that the frame lacks are null."""
        schema = schema_of(kind)
        if unknown := set(frame.columns) - set(schema):
            raise ValueError(f"{kind.__name__} has no {sorted(unknown)}")
        if "source_id" not in frame.columns:
            frame = frame.with_columns(source_id=pl.lit(self.source_id))
        self._keep(kind, frame.select(pl.col(name).cast(schema[name]) for name in frame.columns))

    def reject(self, line: int | None, reason: str) -> None:
        self.rejected += 1
        self.add(Rejected(line=line, reason=reason))

    def lose(self, line: int | None, name: str, reason: str) -> None:
        """One value could not be read. The rest of its row is used."""
        self.lost_values += 1
        self.add(Rejected(line=line, field=name, reason=reason))

    def use_skipped(self, lines: int = 1) -> None:
        """For a reader that first counts every line as skipped."""
        self.skipped -= lines
        self.used += lines

    def reject_skipped(self, line: int, reason: str) -> None:
        self.skipped -= 1
        self.reject(line, reason)

    def cover_from(self, time: int) -> None:
        self.covered_from = time if self.covered_from is None else min(time, self.covered_from)

    def saw(self, time: int | None) -> None:
        """Note a time that had passed when the source was taken."""
        if time is not None:
            day = time // DAY
            self._times_by_day[day] += 1
            self._latest_by_day[day] = max(time, self._latest_by_day.get(day, time))

    def saw_all(self, *columns: pl.Series) -> None:
        times = pl.concat(column.cast(pl.Int64) for column in columns).drop_nulls().to_frame("at")
        for day, number, latest in (
            times.group_by(day=pl.col("at") // DAY).agg(pl.len(), pl.max("at")).iter_rows()
        ):
            self.saw(latest)
            self._times_by_day[day] += number - 1

    def saw_clock(self, time: int | None) -> None:
        """Note what the clock showed as the source was taken, as a running job's elapsed time tells."""
        self.saw(time)
        self._clock_readings.update([] if time is None else [time])

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("used", "skipped", "rejected", "lost_values")}

    @property
    def latest(self) -> int | None:
        """The latest past time in it, never a forecast: the default for --as-of."""
        return max(self._latest_by_day.values(), default=None)

    @property
    def knows_its_time(self) -> bool:
        """Otherwise it was taken at `latest` or at any time after."""
        latest = self.latest or 0
        return any(0 <= latest - time <= _SAME_EXPORT for time in self._clock_readings)

    def drop_stray_dates(self, now: int) -> None:
        """Once the whole source is read, since only the rest of it shows which dates cannot be."""
        if not (found := plausible.strays(self._times_by_day, now)):
            return
        kept: set[int] = set()
        for kind in self.kinds() & {Attempt, Event, Note}:
            frames, self._files[kind], self._frames[kind] = list(self.batches(kind)), [], []
            for frame in frames:
                wrong = (
                    plausible.stray_times(frame, found)
                    if kind is Attempt
                    else _strays_in(frame, found.impossible)
                )
                frame = self._without(kind, frame, wrong, "is far from every other date in the file")
                self._hold(kind, frame)
                kept.update(frame["submitted_at"] // DAY if kind is Attempt else found.remote)
        for day in found.impossible | (set() if kept & found.remote else found.remote):
            del self._latest_by_day[day], self._times_by_day[day]
        if (
            self.covered_from is not None
            and self.covered_from // DAY in found.impossible | found.remote - kept
        ):
            self.covered_from = min(self._latest_by_day) * DAY
        self.finish()

    def frame(self, kind: type[Record]) -> pl.DataFrame:
        """All records of one kind, with every column."""
        return pl.concat([pl.DataFrame(schema=schema_of(kind)), *self.batches(kind)], how="diagonal")

    def batches(self, kind: type[Record]) -> Iterator[pl.DataFrame]:
        """The same in bounded pieces, each of which may lack columns that are null."""
        self._flush(kind)
        yield from map(pl.read_ipc_stream, self._files[kind])
        yield from self._frames[kind]

    def kinds(self) -> set[type[Record]]:
        """Those of which there are records."""
        return {kind for held in (self._rows, self._frames, self._files) for kind in held if held[kind]}

    def finish(self) -> None:
        """Turn the last records into columns, which shows any value of the wrong type."""
        while self._rows:
            self._flush(next(iter(self._rows)))

    def _flush(self, kind: type[Record]) -> None:
        if rows := self._rows.pop(kind, None):
            schema = schema_of(kind)
            columns = {name: list(map(attrgetter(name), rows)) for name in schema}
            filled = {name: values for name, values in columns.items() if values.count(None) < len(rows)}
            self._keep(kind, pl.DataFrame(filled, schema={name: schema[name] for name in filled}))

    def _without(
        self, kind: type[Record], frame: pl.DataFrame, wrong: dict[str, pl.Series], why: str
    ) -> pl.DataFrame:
        """A wrong value costs its row only if the row means nothing without it."""
        if not wrong:
            return frame
        fatal = [name for name in wrong if name in _ESSENTIAL or kind is not Attempt]
        lost = pl.select(
            pl.any_horizontal(pl.repeat(False, frame.height), *(wrong[name] for name in fatal))
        ).to_series()
        for name, rows in wrong.items():
            for index in (rows if name in fatal else rows & ~lost).arg_true():
                row = frame.row(index, named=True)
                place = row.get("source_id") or 0, row.get("line")
                if name not in fatal or place not in self._refused:
                    self._refuse(
                        *place, name, f"Its {name} {why}. Correct it, or export it again.", name in fatal
                    )
            if name not in fatal:
                frame = _blanked(frame, name, rows)
        return frame.filter(~lost)

    def _refuse(self, source_id: int, line: int | None, name: str, reason: str, whole_row: bool) -> None:
        line = line and line - self.lines_before
        self.add(Rejected(source_id=source_id, line=line, field=None if whole_row else name, reason=reason))
        if whole_row:
            self._refused.add((source_id, line and line + self.lines_before))
            self.used, self.rejected = max(self.used - 1, 0), self.rejected + 1
        else:
            self.lost_values += 1

    def _keep(self, kind: type[Record], frame: pl.DataFrame) -> None:
        self.on_batch(frame["line"][-1] or 0 if frame.height and "line" in frame.columns else 0)
        if self.lines_before and "line" in frame.columns:
            frame = frame.with_columns(pl.col("line") + self.lines_before)
        self._hold(kind, self._without(kind, frame, plausible.too_large(frame), "is beyond any real value"))

    def _hold(self, kind: type[Record], frame: pl.DataFrame) -> None:
        if not frame.height:
            return
        frames = self._frames[kind]
        frames.append(frame)
        if self.overflow and (
            self._files[kind] or sum(each.estimated_size() for each in frames) > _BYTES_IN_MEMORY
        ):
            for waiting in self._frames.pop(kind):
                self._files[kind].append(self.overflow / f"{uuid4()}.arrows")
                self._files[kind][-1].write_bytes(waiting.write_ipc_stream(None).getbuffer())


def _blanked(attempts: pl.DataFrame, name: str, rows: pl.Series) -> pl.DataFrame:
    attempts = attempts.with_columns(pl.when(~rows).then(name))
    if name not in _SIZES:
        return attempts
    before = pl.col("size_unknown") if "size_unknown" in attempts.columns else None
    return attempts.with_columns(size_unknown=pl.when(rows).then(True).otherwise(before))


def _strays_in(frame: pl.DataFrame, days: frozenset[int]) -> dict[str, pl.Series]:
    """Of events or notes. In a note, any number that is as long as a time may be one."""
    if "body" not in frame.columns:
        return {"happened_at": (frame["happened_at"] // DAY).is_in(list(days))}
    named = frame["body"].str.extract_all(rf"{NOTE_TIME}|[:,\[]\d{{10,12}}\b")
    day = pl.element().str.extract(r"(-?\d+)$").cast(pl.Int64, strict=False) // DAY
    return {"time": named.list.eval(day.is_in(list(days))).list.any()}
