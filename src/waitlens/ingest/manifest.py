"""The note that `collect` leaves beside its files, so that they load anywhere with no flags."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from waitlens.files.unpacking import unpacked_name
from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError
from waitlens.model.records import Note
from waitlens.model.zones import zone_named

NAME = "collected.json"


@dataclass
class Manifest:
    collected_from: str  # the platform
    taken_at: int
    zone: str  # of the machine that ran the commands
    cluster: str | None = None
    address: str | None = None  # tells this cluster from another of the same name
    jobs_from: int | None = None  # the files list every job from here
    jobs_until: int | None = None  # None: until `taken_at`
    jobs_hidden: bool | None = None  # from the account that collected
    unread: dict[str, str] | None = None  # what was asked for in vain: forbidden, narrowed or absent
    files: dict[str, int] = field(default_factory=dict)  # when each was taken

    @property
    def true_at(self) -> int:
        """A source vouches for the time up to its own date, so this one is dated to its period's end."""
        return self.jobs_until or self.taken_at

    def write(self, folder: Path) -> None:
        (folder / NAME).write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Stamp:
    """What a collected file would otherwise need --as-of, --tz and --cluster for."""

    taken_at: int
    zone: str
    cluster: str | None


def stamp_of(path: Path) -> Stamp | None:
    """None unless `collect` wrote this file and its manifest is still beside it."""
    manifest = manifest_in(path.parent)
    if manifest is None:
        return None
    taken_at = manifest.true_at if path.name == NAME else manifest.files.get(unpacked_name(path.name))
    return Stamp(taken_at, manifest.zone, manifest.cluster) if taken_at else None


def manifest_in(folder: Path) -> Manifest | None:
    try:
        return _parse((folder / NAME).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError):
        return None


def _parse(text: str) -> Manifest | None:
    try:
        manifest = Manifest(**json.loads(text))
        times = [manifest.taken_at, manifest.true_at, manifest.jobs_from or 0, *manifest.files.values()]
        zone_named(manifest.zone)
        names = [manifest.cluster or "", *(manifest.unread or {}).values()]
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    is_sound = all(isinstance(time, int) for time in times) and all(isinstance(name, str) for name in names)
    return manifest if is_sound else None


def reader(platform: str) -> Reader:
    """Each platform that can be collected lists this among its readers."""
    opening = ["{", '"collected_from":', f'"{platform}",']
    return Reader(
        f"{platform}-collected",
        f"the manifest of `waitlens collect {platform}`",
        claims=lambda source: source.head[:100].split()[:3] == opening,
        read=_read,
        reveal_zone=lambda source: _load(source).zone,
    )


def _load(source: Source) -> Manifest:
    manifest = _parse(source.whole_text())
    if manifest is None:
        raise WaitlensError(f"{source.label} is damaged. Collect again, or delete it and give --tz.")
    return manifest


def _read(source: Source, facts: Facts) -> None:
    manifest = _load(source)
    facts.used += 1
    facts.cluster = manifest.cluster
    facts.saw_clock(manifest.true_at)
    if manifest.address:
        origin = json.dumps({"address": str(manifest.address)})
        facts.add(Note(kind="origin", key=manifest.collected_from, body=origin))
    if manifest.jobs_hidden is not None:
        facts.add(Note(kind="visibility", key="jobs", body=json.dumps({"hidden": manifest.jobs_hidden})))
    if manifest.unread is not None:
        facts.add(Note(kind="unread", key="", body=json.dumps(manifest.unread)))
    present = {unpacked_name(path.name) for path in source.path.parent.iterdir()}
    if missing := sorted(set(manifest.files) - present):
        facts.remarks.append(f"{missing[0]} was collected but is not beside it, so jobs may be missing.")
    elif manifest.jobs_from is not None:
        facts.provides.add("jobs")
        facts.covered_from = manifest.jobs_from
