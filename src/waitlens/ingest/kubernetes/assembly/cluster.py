"""All that the notes say of one cluster, with each object once."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

from waitlens.ingest.kubernetes.assembly.clock import Clock
from waitlens.ingest.kubernetes.kinds import VOLCANO_JOB
from waitlens.ingest.kubernetes.objects import (
    CLASSES,
    EVERY_NAMESPACE,
    Action,
    Config,
    Notice,
    Object,
    Owner,
    Pod,
    PodGroup,
    Workload,
    earliest,
    fold,
    from_note,
)
from waitlens.ingest.kubernetes.reading import pod_logs
from waitlens.ingest.reader import Archive
from waitlens.ingest.versions import versions
from waitlens.model.records import Dated, Note, Record, SourceInfo

T = TypeVar("T", bound=Object)
D = TypeVar("D", bound=Dated)
R = TypeVar("R", bound=Record)
Name = tuple[str, str, str]  # kind, namespace, name

_EVENT_DELAY_SECONDS = 3


class Version(NamedTuple):
    at: int  # when it was first seen
    config: Config


class _Listing(NamedTuple):
    at: int
    source_id: int
    namespaces: frozenset[str]


class Cluster:
    def __init__(self, archive: Archive) -> None:
        self.jobs_hidden: list[tuple[int, bool]] = []  # from each collection
        self.unread: list[tuple[int, dict[str, str]]] = []
        self.steps: list[Note] = []
        self._listings: dict[str, list[_Listing]] = defaultdict(list)
        self._sharing: set[tuple[int, int]] = set()  # sources that have an object in common
        self._closed: set[int] = set()  # watches that are known to have seen nothing after their last line
        self._objects: dict[type, dict[str, Any]] = defaultdict(dict)
        self._sightings: dict[Name, list[Config]] = defaultdict(list)
        self.clock = Clock([tick for note in archive.notes() for tick in self._take(note)])

        self.pods, self.owners = self._all(Pod), self._all(Owner)
        self.workloads, self.groups = self._all(Workload), self._all(PodGroup)
        taken_at = _export_times(archive.sources())
        for item in (*self.pods, *self.owners, *self.workloads, *self.groups):
            item.gone_at = self._gone_at(item)
            if item.gone_at is None and item.source_id not in self._closed:
                item.seen = max(item.seen, taken_at.get(item.source_id, 0))
        self._pods_by_node: dict[str | None, list[Pod]] = defaultdict(list)
        for pod in self.pods:
            self._pods_by_node[pod.node].append(pod)
        self.notices = sorted(self._all(Notice), key=lambda notice: (notice.first, notice.last, notice.uid))
        self.actions = sorted(self._all(Action), key=lambda action: (action.at, action.uid))
        self._events_from = earliest(*(notice.last for notice in self.notices))
        self._notices: dict[Name, list[Notice]] = defaultdict(list)
        for notice in self.notices:
            if notice.parent:
                self._notices[notice.parent.kind, notice.namespace, notice.parent.name].append(notice)
        self._actions: dict[Name, list[Action]] = defaultdict(list)
        for action in self.actions:
            self._actions[action.kind, action.namespace, action.name].append(action)
        self._histories: dict[str, dict[tuple[str, str], list[Version]]] = defaultdict(dict)
        for (kind, namespace, name), sightings in sorted(self._sightings.items()):
            self._histories[kind][namespace, name] = self._history(sightings)
        self.cordoned_nodes = sum(
            any("cordoned" in node.spec["states"] for _, node in history)
            for history in self.histories("Node")
        )
        self._quota_namespaces = {namespace for namespace, _ in self._histories["ResourceQuota"]}

    def notices_of(self, kind: str, namespace: str, name: str, uid: str | None = None) -> list[Notice]:
        """Oldest first. Names are reused, so a uid decides where both sides have one."""
        named = self._notices.get((kind, namespace, name), ())
        anyone = uid is None or "/" in uid  # one that was made up for an object without
        return [notice for notice in named if anyone or (notice.parent and notice.parent.uid in (None, uid))]

    def about(self, item: Object) -> list[Notice]:
        return self.notices_of(item.kind, item.namespace, item.name, item.uid)

    def events_reach(self, time: int) -> bool:
        """Whether the Events of this time had not yet expired when they were exported."""
        return self._events_from is not None and self._events_from <= time + _EVENT_DELAY_SECONDS

    def actions_on(self, kind: str, namespace: str, name: str) -> list[Action]:
        return self._actions.get((kind, namespace, name), [])

    def histories(self, kind: str) -> list[list[Version]]:
        return list(self._histories[kind].values())

    def newest(self, kind: str) -> list[Config]:
        return [history[-1].config for history in self.histories(kind)]

    def dated(
        self,
        kind: str,
        records: Callable[[Config], Iterable[D]],
        identity: Callable[[D], Hashable],
        began: int,
    ) -> Iterator[D]:
        """The records of each version of each object. One that was created after `began` did not apply before."""
        for history in self.histories(kind):
            snapshots = [
                (at, [] if config.gone else [cite(record, config) for record in records(config)])
                for at, config in history
            ]
            created = history[0].config.created
            for record in versions(snapshots, identity):
                if record.valid_from is None and created is not None and created > began:
                    record.valid_from = created
                if record.valid_until is None or record.valid_from != record.valid_until:
                    yield record

    def config(
        self, kind: str, name: str | None, namespace: str = "", at: int | None = None
    ) -> Config | None:
        """As of `at`, or else the newest."""
        history = self._histories[kind].get((namespace, name or ""))
        if not history:
            return None
        return next((one for one in reversed(history) if at is None or one.at <= at), history[0]).config

    def spec(self, kind: str, name: str | None, namespace: str = "", at: int | None = None) -> dict[str, Any]:
        """Empty if the object is not known."""
        config = self.config(kind, name, namespace, at)
        return config.spec if config else {}

    def pods_on(self, node: str) -> list[Pod]:
        return self._pods_by_node.get(node, [])

    def has_quota(self, namespace: str) -> bool:
        return namespace in self._quota_namespaces

    def is_listed(self, kind: str) -> bool:
        return kind in self._listings or bool(self._histories[kind])

    def _take(self, note: Note) -> list[list[int]]:
        """Files the note. Returns its ticks, if it has any."""
        if note.kind == "clock":
            return list(json.loads(note.body))
        if note.kind == "step":
            self.steps.append(note)
        elif note.kind == "visibility":
            self.jobs_hidden.append((note.observed_at or 0, json.loads(note.body)["hidden"]))
        elif note.kind == "closed":
            self._closed.add(note.source_id)
        elif note.kind == "unread":
            self.unread.append((note.observed_at or 0, json.loads(note.body)))
        elif note.kind == "listing":
            listing = _Listing(note.observed_at or 0, note.source_id, frozenset(json.loads(note.body)))
            self._listings[note.key].append(listing)
        elif note.kind in CLASSES:
            self._add(from_note(note))
        return []

    def _add(self, item: Object) -> None:
        earlier: Object | None
        if isinstance(item, Config):
            sightings = self._sightings[item.kind, item.namespace, item.name]
            earlier = sightings[-1] if sightings else None
            sightings.append(item)
        else:
            earlier = self._objects[type(item)].get(item.uid)
            fold(self._objects[type(item)], item)
        if earlier:
            self._sharing.add((earlier.source_id, item.source_id))

    def _all(self, cls: type[T]) -> list[T]:
        return sorted(self._objects.pop(cls, {}).values(), key=lambda item: (item.created or 0, item.name))

    def _gone_at(self, item: Object) -> int | None:
        if item.gone:
            # A pod's last delete writes its time into the pod.
            return (
                item.version.at if isinstance(item, Pod) and item.deleted else self.clock.time(item.version)
            )
        kind = VOLCANO_JOB if isinstance(item, Owner) and item.volcano_queue else item.listed_as or item.kind
        for listing in reversed(self._listings.get(kind, ())):
            if listing.at <= item.seen:
                break
            # A list of one namespace may have been filtered, unless it repeats objects of the earlier one.
            repeats = (
                item.namespace in listing.namespaces and (item.source_id, listing.source_id) in self._sharing
            )
            if repeats or len(listing.namespaces) > 1 or EVERY_NAMESPACE in listing.namespaces:
                item.vanished = True
                return item.seen
        return None

    def _history(self, sightings: list[Config]) -> list[Version]:
        sightings.sort(
            key=lambda config: (config.version.revision, config.gone, not config.watched, config.seen)
        )
        history: list[Version] = []
        for config in sightings:
            last = history[-1] if history else None
            if last is None:
                history.append(Version(config.version.at if config.watched else config.seen, config))
            elif config.differs_from(last.config):
                at = self.clock.time(config.version) if config.watched else config.seen
                history.append(Version(max(at, last.at), config))
        newest = max(sightings, key=lambda config: config.seen)
        if not history[-1].config.gone and not newest.gone and (gone_at := self._gone_at(newest)):
            history.append(Version(max(gone_at, history[-1].at), replace(newest, gone=True)))
        return history


def _export_times(sources: Sequence[SourceInfo]) -> dict[int, int]:
    """The files of one folder are one export, though a quiet kind's latest time may be long before it."""
    folders = {source.source_id: PurePath(source.path).parent for source in sources}
    newest = {}
    for source in sources:  # they come oldest first
        folder = folders[source.source_id]
        newest[folder] = source.observed_at
        if source.format == pod_logs.READER.name:  # these are often kept in a folder beside the lists
            newest[folder.parent] = source.observed_at
    return {source_id: newest[folder] for source_id, folder in folders.items()}


def cite(record: R, item: Object) -> R:
    record.source_id, record.line = item.source_id, item.line
    return record
