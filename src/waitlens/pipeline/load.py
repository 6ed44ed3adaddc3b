"""Loads files into a store: all of them, or if anything fails, none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC
from pathlib import Path

from waitlens.ingest.families import FAMILIES
from waitlens.ingest.source import Options
from waitlens.model.errors import WaitlensError
from waitlens.model.settings import Settings
from waitlens.model.wording import count, listing
from waitlens.model.zones import typed_time, zone_named
from waitlens.pipeline import readings, saving, zones
from waitlens.pipeline.inputs import Input, find_inputs
from waitlens.pipeline.readings import DEFAULT_CLUSTER, Reading
from waitlens.store.merge import Merge
from waitlens.store.open import Store, clusters_of
from waitlens.store.publish import Draft, draft
from waitlens.store.records import rename_cluster
from waitlens.timeline.attribute import attribute

Progress = Callable[[float, str], None]  # the share done, and what is being done

_READ, _SAVED, _MERGED, _ATTRIBUTED = 0.25, 0.35, 0.5, 0.95


@dataclass
class Loaded:
    """What a load did, as plain data."""

    store: str
    schema_version: int = 1
    clusters: list[dict[str, object]] = field(default_factory=list)
    files: list[dict[str, object]] = field(default_factory=list)
    unknown_files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def load(
    db_path: Path,
    paths: Sequence[Path],
    *,
    zone: str | None = None,
    cluster: str | None = None,
    as_of: str | int | None = None,
    columns: tuple[str, ...] | None = None,
    map_file: Path | None = None,
    date_order: str | None = None,
    settings: Settings | None = None,
    progress: Progress = lambda share, doing: None,
) -> Loaded:
    """`as_of` is epoch seconds, or ISO 8601 in the cluster's zone."""
    settings = settings or Settings()
    options = Options(
        columns=columns, map_file=map_file, date_order=date_order, step_patterns=settings.step_patterns
    )
    checked = zones.checked_zone(zone) if zone is not None else UTC
    if isinstance(as_of, str):
        typed_time(as_of, checked, "--as-of")
    with draft(db_path, lambda: progress(0, "Waiting for another load")) as copy:
        run = _Load(copy, db_path, options, zone, as_of, settings, progress)
        inputs, run.report.unknown_files = find_inputs(paths, options, copy.scratch)
        for name, theirs in run.read(inputs, cluster).items():
            run.update(name, theirs)
        progress(_ATTRIBUTED, "Writing the store")
    return run.report


@dataclass
class _Load:
    copy: Draft
    path: Path
    options: Options
    zone: str | None
    as_of: str | int | None
    settings: Settings
    progress: Progress

    def __post_init__(self) -> None:
        self.report = Loaded(str(self.path))

    def read(self, inputs: list[Input], named: str | None) -> dict[str, list[Reading]]:
        """Reading needs the cluster's zone and may reveal the cluster: guess, and read again if wrong."""
        stored = dict(self.copy.db.execute("select cluster, zone from internal.clusters").fetchall())
        likely = named or (next(iter(stored)) if len(stored) == 1 else None)
        guess, _ = self._zone_for(inputs, stored.get(likely))
        clusters = readings.by_cluster(self._read(inputs, guess), named, stored)
        if not named and list(stored) == [DEFAULT_CLUSTER] and len(clusters) == 1:
            stored = self._adopt(next(iter(clusters)), stored[DEFAULT_CLUSTER])
        for name, theirs in clusters.items():
            files = [each.input for each in theirs]
            zone, remark = self._zone_for(files, stored.get(name))
            if zone != guess:
                for each, again in zip(theirs, self._read(files, zone), strict=True):
                    each.facts = again.facts
            readings.date(theirs, self._as_of(zone))
            self._keep_zone(name, zone, stored.get(name))
            if remark and any(found.reader.uses_zone for found in files):
                self.report.notes.append(remark)
        return clusters

    def update(self, name: str, theirs: list[Reading]) -> None:
        [store] = (store for store in clusters_of(self.copy.db, self.path) if store.cluster == name)
        before, _ = _count_jobs(store)
        self.progress(_READ, "Saving")
        merge = Merge(store)
        saving.save(store, theirs, merge.incremental)
        touched = {each.input.family.name for each in theirs}
        self._describe(name, theirs)
        theirs.clear()  # frees their records
        self._assemble(store, touched)
        self.progress(_SAVED, "Merging")
        self._attribute(store, merge.finish())
        jobs, pending = _count_jobs(store)
        self.report.clusters.append(
            {"cluster": name, "jobs": jobs, "new_jobs": max(jobs - before, 0), "pending_jobs": pending}
        )

    def _assemble(self, store: Store, touched: set[str]) -> None:
        stored = store.rows("select distinct family from internal.sources where cluster = $cluster")
        for family in FAMILIES:
            # An assembler may look at another family's jobs, so each one with files runs.
            if (family.name,) in stored:
                facts = saving.assemble(store, family, self.copy.scratch)
                self.report.notes += facts.remarks if family.name in touched else []

    def _attribute(self, store: Store, since: int | None) -> None:
        def advance(share: float) -> None:
            self.progress(_MERGED + share * (_ATTRIBUTED - _MERGED), "Finding the causes of waits")

        self.report.warnings += attribute(store, since, self.settings.min_cause_seconds, advance)

    def _read(self, inputs: list[Input], zone: str) -> list[Reading]:
        options = replace(self.options, zone=zone_named(zone), as_of=self._as_of(zone))
        done, total, read = 0, sum(found.size for found in inputs), []
        for found in inputs:
            self.progress(_READ * done / total, f"Reading {found.source.name}")
            try:
                read.append(readings.read(found, options, self.copy.scratch))
            except WaitlensError as error:
                if found.named or (not read and found is inputs[-1]):
                    raise
                self.report.warnings.append(f"Skipped a file. {error}")
            done += found.size
        return read

    def _as_of(self, zone: str) -> int | None:
        return (
            typed_time(self.as_of, zone_named(zone), "--as-of") if isinstance(self.as_of, str) else self.as_of
        )

    def _zone_for(self, inputs: list[Input], stored: str | None) -> tuple[str, str | None]:
        """The zone, and what to tell the user if it is a guess."""
        stamped = next((found.stamp.zone for found in inputs if found.stamp), None)
        if known := self.zone or stamped or stored:
            return known, None
        if revealed := zones.revealed_zone(inputs):
            return revealed[
                0
            ], f"Times without an offset are read as {revealed[0]}, as {revealed[1]} reveals."
        zone = zones.machine_zone()
        return zone, (
            f"Times without an offset are read as {zone}, this machine's zone. "
            "If the cluster's is another, load the files again with --tz."
        )

    def _keep_zone(self, cluster: str, zone: str, stored: str | None) -> None:
        if stored is None:
            self.copy.db.execute("insert into internal.clusters values (?, ?, 0)", [cluster, zone])
        elif zone != stored:
            self.copy.db.execute("update internal.clusters set zone = ? where cluster = ?", [zone, cluster])
            self.report.notes.append(
                f"The zone of {cluster} is now {zone}. Earlier files stay read as {stored} until loaded again."
            )

    def _adopt(self, name: str, zone: str) -> dict[str, str]:
        if name != DEFAULT_CLUSTER:
            rename_cluster(self.copy.db, DEFAULT_CLUSTER, name)
            self.report.notes.append(f"The store's cluster had no name, and is now {name}.")
        return {name: zone}

    def _describe(self, cluster: str, theirs: list[Reading]) -> None:
        for each in (each for each in theirs if each.first_part):
            facts, label = each.facts, each.input.source.label
            counts = {"used": facts.used, "skipped": facts.skipped, "rejected": facts.rejected}
            self.report.files.append(
                {"path": label, "format": each.input.reader.name, "cluster": cluster, **counts}
            )
            self.report.notes += [text if label in text else f"{label}: {text}" for text in facts.remarks]
        if faulty := [each for each in theirs if each.first_part and each.facts.rejected]:
            rows = count(sum(each.facts.rejected for each in faulty), "row")
            self.report.warnings.append(
                f"{rows} of {listing([each.input.source.label for each in faulty])} could not be read. "
                'To see why: waitlens sql "from rejected_rows"'
            )


def _count_jobs(store: Store) -> tuple[int, int]:
    [(jobs, pending)] = store.rows(
        "select count(*), count(*) filter (state = 'pending') from internal.jobs where cluster = $cluster"
    )
    return jobs, pending
