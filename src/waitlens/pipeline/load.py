"""Loads files into a store: all of them, or if anything fails, none."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path
from typing import cast

from waitlens.files import privacy
from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Options
from waitlens.model.settings import Settings
from waitlens.model.units import typed_time
from waitlens.model.wording import count, listing
from waitlens.model.zones import zone_named
from waitlens.pipeline import belonging, maps, rebuild, saving
from waitlens.pipeline.inputs import find_inputs
from waitlens.pipeline.intake import Batch, Intake
from waitlens.pipeline.readings import DEFAULT_CLUSTER
from waitlens.pipeline.zones import checked_zone
from waitlens.store import sources, timeline_rows
from waitlens.store.merge import Merge
from waitlens.store.open import Store
from waitlens.store.publish import Draft
from waitlens.store.records import rename_cluster
from waitlens.timeline.attribute import attribute

Progress = Callable[[float, str], None]  # the share done, and what is being done

_READ, _SAVED, _MERGED, _ATTRIBUTED = 0.25, 0.35, 0.5, 0.97
_SMALL_LOAD, _COMPACT_EVERY = 0.1, 16  # rows read for each job in the store; loads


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
    map_file: str | None = None  # written for the user to correct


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
    settings, report = settings or Settings(), Loaded(str(db_path))
    options = Options(
        columns=columns, map_file=map_file, date_order=date_order, step_patterns=settings.step_patterns
    )
    checked = UTC if zone is None else checked_zone(zone)
    if isinstance(as_of, str):
        typed_time(as_of, checked, "--as-of")
    with rebuild.current_draft(db_path, lambda: progress(0, "Waiting for another load")) as copy:
        found = find_inputs(paths, options, copy.scratch, db_path)
        stored_zones, readers = sources.zones(copy.db), sources.readers(copy.db)
        intake = Intake(
            options, zone, cluster, as_of, stored_zones, copy.scratch, _part_of(progress, 0, _READ)
        )
        batches = intake.read(found)
        report.unknown_files = found.unknown
        report.notes, report.warnings = intake.notes, intake.warnings
        draft = maps.draft(batches, map_file, db_path)
        for batch in batches:
            _describe_files(batch, report)
            _update(copy, batch, settings, report, progress)
        # If the owner has opened the store up since its last private input, that was meant.
        copy.readers = sources.readers(copy.db) | privacy.ANYONE & ~readers
        copy.compacts = copy.was_migrated or _is_worth_compacting(copy, report)
        progress(_ATTRIBUTED, "Writing the store")
    if draft:
        report.map_file, said = maps.write(draft, db_path.parent)
        report.warnings.append(said)
    return report


def _update(copy: Draft, batch: Batch, settings: Settings, report: Loaded, progress: Progress) -> None:
    if batch.renames_default:
        rename_cluster(copy.db, DEFAULT_CLUSTER, batch.cluster)
        report.notes.append(f"The store's cluster had no name, and is now {batch.cluster}.")
    store = Store(copy.db, Path(report.store), batch.cluster, zone_named(batch.zone.name), as_of=0)
    before, platforms = sources.count_jobs(store), sources.families_with_jobs(store)

    progress(_READ, "Saving")
    merge = Merge(store)
    if batch.renames_default:
        merge.redo_everything()
    saving.save(store, batch, merge.incremental)
    loaded_families = sorted({each.input.family.name for each in batch.readings})
    batch.readings.clear()  # frees their records
    if moved := belonging.correct_zone(store, batch):
        merge.redo_everything()
        report.notes.append(
            f"The times of {count(moved, 'earlier file')} are now read as {batch.zone.name} too."
        )
    belonging.check_jobs(store, batch)
    sources.update_cluster(store)
    assembled = rebuild.assemble(store, copy.scratch)
    belonging.check_platforms(store, batch, platforms)
    for facts in (assembled[name] for name in loaded_families if name in assembled):
        report.notes += facts.remarks
        report.warnings += _losses([(f"the assembled jobs of {batch.cluster}", facts)])

    progress(_SAVED, "Merging")
    since = merge.finish()
    if sources.set_threshold(store, settings.min_cause_seconds):
        since = None
    advance = _part_of(progress, _MERGED, _ATTRIBUTED)
    attribute(
        store, since, settings.min_cause_seconds, lambda share: advance(share, "Finding the causes of waits")
    )
    if strays := timeline_rows.started_on_unknown_nodes(store):
        report.warnings.append(
            f"{count(len(strays), 'job')} ({listing(strays, 3)}) started although the known nodes could never hold "
            "them, so their waits are unknown. Load a node list from that period."
        )
    after = sources.count_jobs(store)
    counts = {"jobs": after.jobs, "new_jobs": max(after.jobs - before.jobs, 0), "pending_jobs": after.pending}
    report.clusters.append({"cluster": batch.cluster, **counts})
    if after.waited_at_least:
        report.notes.append(
            f"Nothing says when the export was taken, so the wait of {count(after.waited_at_least, 'pending job')} "
            "is only a lower bound. Load it with --as-of TIME for the whole wait."
        )


def _is_worth_compacting(copy: Draft, report: Loaded) -> bool:
    """After a small load it would take longer than all the rest, so it waits for several."""
    read, held = (
        sum(cast(int, each[key]) for each in among)
        for key, among in (("used", report.files), ("jobs", report.clusters))
    )
    return read > _SMALL_LOAD * held or sources.next_load(copy.db) % _COMPACT_EVERY == 0


def _part_of(progress: Progress, began: float, ended: float) -> Progress:
    return lambda share, doing: progress(began + share * (ended - began), doing)


def _describe_files(batch: Batch, report: Loaded) -> None:
    files = [(each.input, each.facts) for each in batch.readings if each.first_part]
    for found, facts in files:
        path = found.source.label
        report.files.append(
            {"path": path, "format": found.reader.name, "cluster": batch.cluster, **facts.counts}
        )
        report.notes += [text if path in text else f"{path}: {text}" for text in facts.remarks]
        report.warnings += [f"{path}: {doubt.said}" for doubt in facts.doubts]
    if any(facts.columns_read for _, facts in files):
        report.notes.append("To have a column read otherwise, give --map FILE.")
    report.warnings += _losses([(found.source.label, facts) for found, facts in files])


def _losses(read: list[tuple[str, Facts]]) -> list[str]:
    kinds = (
        ("row", "rejected_rows", _by_file(read, "rejected")),
        ("value", "lost_values", _by_file(read, "lost_values")),
    )
    return [
        f"{count(lost.total(), noun)} of {listing(list(lost))} could not be "
        f'read. To see why: waitlens sql "from {view}"'
        for noun, view, lost in kinds
        if lost
    ]


def _by_file(read: list[tuple[str, Facts]], what: str) -> Counter[str]:
    return sum((Counter({label: facts.counts[what]}) for label, facts in read), Counter())
