"""Loads files into a store: all of them, or if anything fails, none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

from waitlens.ingest.families import FAMILIES
from waitlens.ingest.source import Options
from waitlens.model.settings import Settings
from waitlens.model.wording import count, listing
from waitlens.model.zones import typed_time, zone_named
from waitlens.pipeline import saving
from waitlens.pipeline.inputs import find_inputs
from waitlens.pipeline.intake import Batch, Intake
from waitlens.pipeline.readings import DEFAULT_CLUSTER
from waitlens.pipeline.zones import checked_zone
from waitlens.store.merge import Merge
from waitlens.store.open import Store
from waitlens.store.publish import Draft, draft
from waitlens.store.records import rename_cluster
from waitlens.timeline.attribute import attribute

Progress = Callable[[float, str], None]  # the share done, and what is being done

_READ, _SAVED, _MERGED, _ATTRIBUTED = 0.25, 0.35, 0.5, 0.97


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
    settings, report = settings or Settings(), Loaded(str(db_path))
    options = Options(
        columns=columns, map_file=map_file, date_order=date_order, step_patterns=settings.step_patterns
    )
    checked = UTC if zone is None else checked_zone(zone)
    if isinstance(as_of, str):
        typed_time(as_of, checked, "--as-of")
    with draft(db_path, lambda: progress(0, "Waiting for another load")) as copy:
        found = find_inputs(paths, options, copy.scratch)
        stored_zones = dict(copy.db.execute("select cluster, zone from internal.clusters").fetchall())
        intake = Intake(
            options, zone, cluster, as_of, stored_zones, copy.scratch, _part_of(progress, 0, _READ)
        )
        batches = intake.read(found)
        report.unknown_files = found.unknown
        report.notes, report.warnings = intake.notes, intake.warnings
        for batch in batches:
            _describe_files(batch, report)
            _update(copy, batch, settings, report, progress)
        progress(_ATTRIBUTED, "Writing the store")
    return report


def _update(copy: Draft, batch: Batch, settings: Settings, report: Loaded, progress: Progress) -> None:
    if batch.renames_default:
        rename_cluster(copy.db, DEFAULT_CLUSTER, batch.cluster)
        report.notes.append(f"The store's cluster had no name, and is now {batch.cluster}.")
    store = Store(copy.db, Path(report.store), batch.cluster, zone_named(batch.zone), as_of=0)
    jobs_before, _ = _count_jobs(store)

    platforms_before = _platforms(store)

    progress(_READ, "Saving")
    merge = Merge(store)
    saving.save(store, batch, merge.incremental)
    loaded_families = {each.input.family.name for each in batch.readings}
    batch.readings.clear()  # frees their records
    report.notes += _assemble(store, loaded_families, copy.scratch)
    report.warnings += [] if batch.named else _doubt_cluster(store, platforms_before)

    progress(_SAVED, "Merging")
    since = merge.finish()
    if _changes_threshold(store, settings.min_cause_seconds):
        since = None
    advance = _part_of(progress, _MERGED, _ATTRIBUTED)
    report.warnings += attribute(
        store, since, settings.min_cause_seconds, lambda share: advance(share, "Finding the causes of waits")
    )
    jobs, pending = _count_jobs(store)
    counts = {"jobs": jobs, "new_jobs": max(jobs - jobs_before, 0), "pending_jobs": pending}
    report.clusters.append({"cluster": batch.cluster, **counts})


def _assemble(store: Store, loaded_families: set[str], scratch: Path) -> list[str]:
    """An assembler may look at another family's jobs, so each one that has files runs. Returns remarks."""
    stored = store.rows("select distinct family from internal.sources where cluster = $cluster")
    remarks = {
        each.name: saving.assemble(store, each, scratch) for each in FAMILIES if (each.name,) in stored
    }
    return [remark for name in sorted(loaded_families) for remark in remarks.get(name, [])]


def _platforms(store: Store) -> list[str]:
    """The families that list the cluster's jobs."""
    query = "select family from internal.{} where cluster = $cluster and 'jobs' in provides"
    return sorted(
        name for (name,) in store.rows(" union ".join(map(query.format, ("sources", "assemblies"))))
    )


def _doubt_cluster(store: Store, known: list[str]) -> list[str]:
    """Jobs of another platform, which joined this cluster only because nobody named one."""
    return [
        f"These {name} files joined {store.cluster}, whose jobs came from {known[0]} files. If they "
        "describe another cluster, start a new store and give each its --cluster."
        for name in _platforms(store)
        if known and name not in known
    ]


def _changes_threshold(store: Store, min_cause_seconds: int) -> bool:
    """Every job's verdict depends on it."""
    [(changed,)] = store.rows(
        """update internal.clusters set min_cause_seconds = $least
        where cluster = $cluster and min_cause_seconds is distinct from $least""",
        least=min_cause_seconds,
    )
    return bool(changed)


def _part_of(progress: Progress, began: float, ended: float) -> Progress:
    return lambda share, doing: progress(began + share * (ended - began), doing)


def _describe_files(batch: Batch, report: Loaded) -> None:
    files = [(each.input, each.facts) for each in batch.readings if each.first_part]
    for found, facts in files:
        path = found.source.label
        counts = {"used": facts.used, "skipped": facts.skipped, "rejected": facts.rejected}
        report.files.append({"path": path, "format": found.reader.name, "cluster": batch.cluster, **counts})
        report.notes += [text if path in text else f"{path}: {text}" for text in facts.remarks]
    if faulty := [found.source.label for found, facts in files if facts.rejected]:
        rows = count(sum(facts.rejected for _, facts in files), "row")
        report.warnings.append(
            f'{rows} of {listing(faulty)} could not be read. To see why: waitlens sql "from rejected_rows"'
        )


def _count_jobs(store: Store) -> tuple[int, int]:
    [(jobs, pending)] = store.rows(
        "select count(*), count(*) filter (state = 'pending') from internal.jobs where cluster = $cluster"
    )
    return jobs, pending
