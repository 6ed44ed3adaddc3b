"""The first half of a load: reads each file in its cluster's zone, and sorts the readings by cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from waitlens.ingest.source import Options
from waitlens.model.errors import WaitlensError
from waitlens.model.units import typed_time
from waitlens.model.zones import zone_named
from waitlens.pipeline import readings, zones
from waitlens.pipeline.inputs import Found, Input
from waitlens.pipeline.readings import DEFAULT_CLUSTER, Reading
from waitlens.store.sources import Zone

_AS_OF_SLACK = 600  # the files of one export are not taken in the same second


@dataclass
class Batch:
    """The files of one cluster."""

    cluster: str
    zone: Zone
    earlier_zone: Zone | None
    readings: list[Reading]
    named: bool  # by the user
    renames_default: bool  # the store's only cluster had no name, and this is it


@dataclass
class Intake:
    options: Options
    zone: str | None  # these three are what the user gave
    cluster: str | None
    as_of: str | int | None
    stored_zones: dict[str, Zone]  # by cluster
    scratch: Path
    progress: Callable[[float, str], None]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def read(self, found: Found) -> list[Batch]:
        """Reading needs the cluster's zone and may reveal the cluster: guess, and read again if wrong."""
        stored = self.stored_zones
        likely = self.cluster or (next(iter(stored)) if len(stored) == 1 else "")
        guess, _ = self._zone_for(found.inputs, stored.get(likely))
        read = self._read(found.inputs, guess.name, list(found.faults))
        clusters = readings.by_cluster(read, self.cluster, stored)
        may_rename = not self.cluster and list(stored) == [DEFAULT_CLUSTER] and len(clusters) == 1
        return [
            self._settle(name, theirs, guess, renames_default=may_rename and name != DEFAULT_CLUSTER)
            for name, theirs in clusters.items()
        ]

    def _settle(self, cluster: str, read: list[Reading], guess: Zone, renames_default: bool) -> Batch:
        stored = self.stored_zones.get(DEFAULT_CLUSTER if renames_default else cluster)
        zone, remark = self._zone_for([each.input for each in read], stored)
        for each in read:
            if each.read_in and zone.name != guess.name:
                again = self._read_one(each.input, zone.name)
                each.facts, each.read_in = again.facts, again.read_in
        readings.date(read, self._as_of(zone.name))
        if remark and any(each.read_in and not each.input.stamp for each in read):
            self.notes.append(remark)
        batch = Batch(cluster, zone, stored, read, bool(self.cluster), renames_default)
        if zone == stored and not self.zone:
            self._doubt_zone(batch, zone.name)
        self._doubt_as_of(batch, zone.name)
        return batch

    def _read(self, inputs: list[Input], zone: str, faults: list[WaitlensError]) -> list[Reading]:
        """One useless file in a folder does not stop the rest."""
        done, total, read = 0, sum(found.size for found in inputs), []
        for found in inputs:
            advance = partial(self._advance, found, done / total, found.size / total)
            advance(0)
            done += found.size
            try:
                read.append(self._read_one(found, zone, advance))
            except WaitlensError as error:
                if found.place.named:
                    raise
                faults.append(error)
        if not read:
            raise faults[0]
        self.warnings += [f"A file was not loaded. {fault}" for fault in faults]
        return read

    def _advance(self, found: Input, before: float, weight: float, share: float) -> None:
        self.progress(before + share * weight, f"Reading {found.source.name}")

    def _read_one(
        self, found: Input, zone: str, advance: Callable[[float], None] = lambda share: None
    ) -> Reading:
        as_of = self._as_of(zone)
        if found.stamp:
            zone = self.zone or found.stamp.zone
            as_of = found.stamp.taken_at if as_of is None else as_of
        return readings.read(found, replace(self.options, as_of=as_of), zone, self.scratch, advance)

    def _as_of(self, zone: str) -> int | None:
        if isinstance(self.as_of, str):
            return typed_time(self.as_of, zone_named(zone), "--as-of")
        return self.as_of

    def _zone_for(self, inputs: list[Input], stored: Zone | None) -> tuple[Zone, str | None]:
        """The cluster's zone, and what to tell the user if it is a guess."""
        if self.zone:
            return Zone(self.zone, "user"), None
        if stored and stored.source != "machine":
            return stored, None
        if revealed := zones.revealed_zone(inputs):
            zone, file = revealed
            return Zone(zone, "files"), f"Times without an offset are read as {zone}, as {file} reveals."
        zone = stored.name if stored else zones.machine_zone()
        return Zone(zone, "machine"), (
            f"Times without an offset are read as {zone}, this machine's zone. "
            "If the cluster's is another, load any of its files with --tz."
        )

    def _doubt_zone(self, batch: Batch, zone: str) -> None:
        unstamped = [each for each in batch.readings if not each.input.stamp]
        if not any(each.read_in for each in unstamped):
            return
        if revealed := zones.revealed_zone([each.input for each in unstamped]):
            other, file = revealed
            times = [
                time for each in unstamped for time in (each.observed_at, each.facts.covered_from) if time
            ]
            if all(_offset(zone, time) != _offset(other, time) for time in times):
                self.warnings.append(
                    f"{file} was written in {other}, but {batch.cluster} is kept in {zone}, and was read so. "
                    "If that is wrong, load all its files again with --tz."
                )

    def _doubt_as_of(self, batch: Batch, zone: str) -> None:
        for each in batch.readings:
            if (latest := each.facts.latest) and latest > each.observed_at + _AS_OF_SLACK:
                self.warnings.append(
                    f"{each.input.source.label} goes on until "
                    f"{datetime.fromtimestamp(latest, zone_named(zone)).isoformat()}, after it is said to have "
                    "been taken. Check --as-of and --tz."
                )
                return


def _offset(zone: str, time: int) -> object:
    return datetime.fromtimestamp(time, zone_named(zone)).utcoffset()
