"""What all the listings together say about any one moment."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sized
from dataclasses import dataclass

from waitlens.ingest.slurm.notes import Fields, is_of
from waitlens.model.records import Note

LATEST = 2**62  # a time after every listing
SAME_EXPORT_SECONDS = 3600  # listings this close in time describe one state of the cluster
# Within one export, what the controller reports beats what a file asks for.
_TRUST = {"scontrol": 3, "sacctmgr": 3, "conf": 2}


@dataclass(frozen=True, slots=True)
class Entry:
    """One node, partition, QOS or the like, and where it was read."""

    fields: Fields
    source_id: int
    line: int | None

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def having(self, names: Iterable[str]) -> list[str]:
        """Those of the fields that are set. Most rows of a large site set none."""
        return list(filter(self.fields.get, names))


Table = dict[str, Entry]


class _Series:
    """The listings of one kind and origin, in order."""

    def __init__(self) -> None:
        self.times: list[int] = []
        self.tables: list[Table] = []
        self.changes: list[int] = []

    def add(self, time: int, table: Table) -> None:
        before = self.tables[-1] if self.tables else {}
        # `scontrol show node gpu01` says nothing of the other nodes.
        if before and (time == self.times[-1] or _is_excerpt(table, before)):
            table = before | table
        if self.tables and _same(table, before):
            table = before
        else:
            self.changes.append(time)
        self.times.append(time)
        self.tables.append(table)

    def at(self, time: int) -> tuple[int, Table]:
        """The listing in force, or the first one: what was first seen is taken to have been so before."""
        index = max(bisect_right(self.times, time) - 1, 0)
        index = bisect_right(self.times, self.times[index]) - 1
        return self.times[index], self.tables[index]


class History:
    def __init__(self) -> None:
        self._series: dict[str, dict[str, _Series]] = defaultdict(lambda: defaultdict(_Series))

    def add(self, kind: str, origin: str, time: int, table: Table) -> None:
        """Call in time order."""
        self._series[kind][origin].add(time, table)

    def add_listings(self, notes: Iterable[Note], cluster: str | None) -> None:
        for note in notes:
            body = json.loads(note.body)
            if is_of(body["cluster"], cluster):
                rows = body["rows"].items()
                table = {name: Entry(fields, note.source_id, body["lines"][name]) for name, fields in rows}
                self.add(note.kind, note.key, note.observed_at or 0, table)

    def changes(self, *kinds: str) -> list[int]:
        return sorted({time for kind in kinds for one in self._series[kind].values() for time in one.changes})

    def taken(self, kind: str) -> list[int]:
        """When it was listed, changed or not."""
        return sorted({time for one in self._series[kind].values() for time in one.times})

    def configured(self, kind: str, time: int) -> Table:
        """As slurm.conf has it, which commands to the controller do not change."""
        return self._series[kind]["conf"].at(time)[1] if "conf" in self._series[kind] else {}

    def at(self, kind: str, time: int) -> Table:
        """The origins laid over each other field by field, the newest and most trusted on top."""
        layers = [(*series.at(time), origin) for origin, series in sorted(self._series[kind].items())]
        if not layers:
            return {}
        horizon = max(time, min(taken for taken, _, _ in layers)) + SAME_EXPORT_SECONDS
        layers.sort(key=lambda layer: (layer[0] <= horizon, layer[0] + _lead(layer[2])))
        top_time, top, top_origin = layers[-1]
        merged: Table = {}
        for taken, table, _ in layers:
            outdated = taken < top_time - SAME_EXPORT_SECONDS and _lead(top_origin) > 0
            describes_only = taken > horizon or (outdated and not _is_excerpt(top, table))
            for name, entry in table.items():
                if name in top or not describes_only:
                    merged[name] = _overlay(merged[name], entry) if name in merged else entry
        return merged


def _lead(origin: str) -> int:
    return _TRUST.get(origin.partition(" ")[0], 0) * SAME_EXPORT_SECONDS


def _overlay(below: Entry, above: Entry) -> Entry:
    cited = below if _is_excerpt(above.fields, below.fields) else above
    return Entry(below.fields | above.fields, cited.source_id, cited.line)


def _is_excerpt(part: Sized, whole: Sized) -> bool:
    return 2 * len(part) <= len(whole)


def _same(one: Table, other: Table) -> bool:
    return one.keys() == other.keys() and all(
        entry.fields == other[name].fields for name, entry in one.items()
    )
