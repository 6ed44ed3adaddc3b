"""The records that a reader or an assembler hands over."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import NoneType, UnionType
from typing import get_args, get_type_hints
from uuid import uuid4

import polars as pl

from waitlens.ingest.plausible import absurd_rows
from waitlens.model.records import Record, Rejected

_DTYPES: dict[object, pl.DataType] = {
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
    bool: pl.Boolean(),
    list[str]: pl.List(pl.String),
}
_ROWS_PER_FRAME = 20_000  # records become columns in batches, to bound memory
_BYTES_IN_MEMORY = 400 * 2**20  # of one kind, where there is a folder for the rest


def schema_of(kind: type[Record]) -> dict[str, pl.DataType]:
    def dtype(hint: object) -> pl.DataType:
        if isinstance(hint, UnionType):
            [hint] = (option for option in get_args(hint) if option is not NoneType)
        return _DTYPES[hint]

    return {name: dtype(hint) for name, hint in get_type_hints(kind).items()}


@dataclass
class Facts:
    """What one source said, or what one assembler made of its notes."""

    source_id: int = 0
    used: int = 0  # lines (or objects); each is used, knowingly skipped or rejected
    skipped: int = 0
    rejected: int = 0
    provides: set[str] = field(default_factory=set)  # keys of vocabulary.COVERAGE
    covered_from: int | None = None  # start of the period that it vouches for; None: no bound
    latest: int | None = None  # the latest past time in it, never a forecast: the default for --as-of
    cluster: str | None = None  # the cluster's name, if the file reveals it
    remarks: list[str] = field(default_factory=list)  # told to the user: a chosen mapping, a warning
    overflow: Path | None = None  # a folder in which a large source's records wait to be saved
    on_batch: Callable[[int], None] = lambda line: None  # told how far the reader has come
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

    def saw(self, time: int | None) -> None:
        """Note a time that had passed when the source was taken."""
        if time is not None and (self.latest is None or time > self.latest):
            self.latest = time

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

    def _without_absurd(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not (absurd := absurd_rows(frame)):
            return frame
        for index, column in absurd.items():
            row = frame.row(index, named=True)
            reason = f"Its {column} is beyond any real value. Correct it, or export it again."
            self.add(Rejected(source_id=row.get("source_id") or 0, line=row.get("line"), reason=reason))
        self.used, self.rejected = max(self.used - len(absurd), 0), self.rejected + len(absurd)
        return frame.remove(pl.int_range(pl.len()).is_in(list(absurd)))

    def _keep(self, kind: type[Record], frame: pl.DataFrame) -> None:
        frame = self._without_absurd(frame)
        if not frame.height:
            return
        self.on_batch(frame["line"][-1] or 0 if "line" in frame.columns else 0)
        frames = self._frames[kind]
        frames.append(frame)
        if self.overflow and (
            self._files[kind] or sum(each.estimated_size() for each in frames) > _BYTES_IN_MEMORY
        ):
            for waiting in self._frames.pop(kind):
                self._files[kind].append(self.overflow / f"{uuid4()}.arrows")
                self._files[kind][-1].write_bytes(waiting.write_ipc_stream(None).getbuffer())
