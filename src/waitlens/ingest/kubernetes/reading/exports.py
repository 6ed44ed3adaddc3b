"""Reads what `kubectl get` prints, as a list or as a watch, and audit logs."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from waitlens.ingest import json_stream
from waitlens.ingest.facts import Facts
from waitlens.ingest.json_stream import Broken, Document
from waitlens.ingest.kubernetes.kinds import kind_in, kind_of
from waitlens.ingest.kubernetes.objects import (
    EVERY_NAMESPACE,
    Action,
    Config,
    Object,
    earliest,
    fold,
    to_note,
)
from waitlens.ingest.kubernetes.reading.slim import slim
from waitlens.ingest.kubernetes.reading.values import MALFORMED, Json, Unreadable, moment
from waitlens.ingest.manifest import stamp_of
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.model.records import Note

STAMP_KEY = "observedAt"  # `collect` adds it to each watch line
_STAMP_KEYS = (STAMP_KEY, "time", "timestamp", "ts")
_CHANGES = ("ADDED", "MODIFIED", "DELETED")
_WAY_OUT = "Export it again with `waitlens collect kubernetes`."

_JSON_START = re.compile(rf"^(?:\[?{json_stream.STAMP}\]?[ \t]+\{{|[ \t]*(?:\[\s*)?\{{)", re.MULTILINE)
_JSON_VERSION = re.compile(r'"apiVersion"\s*:\s*"[\w./-]*v\d')
_JSON_KEYS = re.compile(r'"(?:kind|items)"\s*:')
_YAML_VERSION = re.compile(r"^(?:- |  )?apiVersion: [\"']?[\w./-]*v\d", re.MULTILINE)
_YAML_KEYS = re.compile(r"^(?:- |  )?(?:kind|items):", re.MULTILINE)

# What an unbroken watch of a kind proves.
_WATCH_PROVIDES = {
    "Pod": "all_jobs",
    "Node": "outages",
    **dict.fromkeys(("ResourceQuota", "ClusterQueue", "Queue"), "limit_history"),
}


class _Export:
    """One file. Sightings of an object are folded as they come, so memory follows objects and not lines."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._objects: dict[str, Object] = {}
        self._configs: dict[str, Config] = {}  # the newest version of each
        self._namespaces: dict[str, set[str]] = {}  # by kind
        self._ticks: dict[int, tuple[int, int]] = {}  # by second, its lowest and highest resourceVersion
        self._touched: dict[str, int] = {}
        self._kindless: list[Document] = []
        self._watched: set[str] = set()
        self._is_list = self._is_closed = False
        self._first_stamp: int | None = None
        self._last_stamp: int | None = None

    def take(self, document: Document | Broken) -> None:
        if isinstance(document, Broken):
            self._facts.reject(document.line, document.reason)
            return
        try:
            self._unwrap(document)
        except MALFORMED as error:
            why = error if isinstance(error, Unreadable) else "it is not laid out as the API lays it out"
            self._facts.reject(document.line, f"This object cannot be read: {why}. {_WAY_OUT}")

    def finish(self, source: Source) -> None:
        facts = self._facts
        facts.saw_clock(self._last_stamp)
        for document in self._kindless:
            facts.reject(document.line, f"This object has no kind. {_WAY_OUT}")
        for item in (*self._objects.values(), *self._configs.values()):
            if not item.gone and self._last_stamp:
                item.seen = self._last_stamp
            facts.add(to_note(item))
        if self._ticks:
            facts.add(
                Note(kind="clock", key="", body=json.dumps([(at, *ends) for at, ends in self._ticks.items()]))
            )
        if self._is_closed:  # as `collect` ends each connection
            facts.add(Note(kind="closed", key="", body="null"))
        if self._watched:
            facts.provides |= {_WATCH_PROVIDES[kind] for kind in self._watched if kind in _WATCH_PROVIDES}
            facts.covered_from = self._first_stamp or min(self._ticks, default=facts.latest)
        if (self._is_list or self._first_stamp) and not facts.rejected:
            self._note_listings(source)

    def _note_listings(self, source: Source) -> None:
        """What a later list lacks has been deleted. A stamped watch opens with such a list."""
        if kind := kind_in(source.name):
            self._facts.used = self._facts.used or 1  # that there are none is worth knowing
            namespaces = self._namespaces.setdefault(kind, set())
            if stamp_of(source.path):
                namespaces.add(EVERY_NAMESPACE)
            if self._first_stamp and kind in _WATCH_PROVIDES:
                self._facts.provides.add(_WATCH_PROVIDES[kind])
                self._facts.covered_from = self._first_stamp
        for kind, namespaces in self._namespaces.items():
            body = json.dumps(sorted(namespaces))
            self._facts.add(Note(kind="listing", key=kind, body=body, observed_at=self._first_stamp))

    def _unwrap(self, document: Document) -> None:
        raw = document.value
        if not isinstance(raw, dict):
            raise Unreadable("it is not an object")
        if "object" in raw and "type" in raw:
            stamp = self._stamp(document.stamp or next((raw[key] for key in _STAMP_KEYS if key in raw), None))
            self._is_closed = raw["type"] == "BOOKMARK" and STAMP_KEY in raw
            if raw["type"] in _CHANGES:
                for one in unpaged(raw["object"]):
                    self._add(one, document.line, raw["type"], stamp)
            else:  # a bookmark or an error
                self._facts.skipped += 1
        elif isinstance(raw.get("items"), list):
            self._close_list(raw, document.line)
        elif "kind" in raw:
            stamp = self._stamp(document.stamp)
            self._add(raw, document.line, "MODIFIED" if stamp else None, stamp)
        elif document.within is None:
            raise Unreadable("it has no kind")
        elif "kind" in document.within:
            self._add(_typed(raw, document.within), document.line)
        else:
            self._kindless.append(document)

    def _close_list(self, raw: Json, line: int) -> None:
        self._is_list = True
        waiting, self._kindless = self._kindless, []
        for document in (*waiting, *(Document(line, item) for item in raw["items"])):
            self.take(document._replace(within={"kind": "List", **raw}))

    def _stamp(self, value: Any) -> int | None:
        stamp = int(value) if isinstance(value, int | float) and 0 < value < 2**33 else moment(value)
        if stamp is not None:
            self._first_stamp = earliest(self._first_stamp, stamp)
            self._last_stamp = max(self._last_stamp or 0, stamp)
            self._facts.saw(stamp)
        return stamp

    def _add(self, raw: Json, line: int, change: str | None = None, stamp: int | None = None) -> None:
        # A watch opens by repeating what exists, so the stamp of an addition dates nothing.
        item = slim(raw, stamp if change != "ADDED" else None, watched=change is not None)
        if item is None:
            self._facts.skipped += 1
            return
        self._facts.used += 1
        self._facts.saw(item.at if isinstance(item, Action) else item.version.at or None)
        item.line, item.gone, item.seen = line, change == "DELETED", stamp or 0
        self._namespaces.setdefault(kind_of(raw.get("apiVersion", ""), raw["kind"]), set()).add(
            item.namespace
        )
        if change:
            self._watched.add(item.kind)
            self._tick(item, change)
        if not isinstance(item, Config):
            fold(self._objects, item)
        elif (last := self._configs.get(item.uid)) is None or item.differs_from(last):
            if last:
                self._facts.add(to_note(last))
            self._configs[item.uid] = item

    def _tick(self, item: Object, change: str) -> None:
        """Note when this resourceVersion was written, if the object shows it."""
        revision, at, _ = item.version
        fresh = at == item.created if change == "ADDED" else at > self._touched.get(item.uid, at)
        self._touched[item.uid] = at
        if fresh and revision and item.kind != "Event":  # Events may have an etcd of their own
            lowest, highest = self._ticks.get(at, (revision, revision))
            self._ticks[at] = min(lowest, revision), max(highest, revision)


def objects_in(path: Path) -> Iterator[Object]:
    """Those of a JSON List that can be read. Loading it reports the others."""
    with Source(path, path.name).open_text() as file:
        for document in json_stream.documents(file, "items"):
            with suppress(*MALFORMED):
                if isinstance(document, Document) and (item := slim(document.value, None, watched=False)):
                    yield item


def _typed(raw: Json, within: Json) -> Json:
    """The API server's own lists, such as a PodList, name the kind once."""
    if not (kind := within["kind"].removesuffix("List")):
        raise Unreadable("it has no kind")
    return {**raw, "kind": kind, "apiVersion": within.get("apiVersion", "")}


def unpaged(raw: Json) -> list[Json]:
    """kubectl opens a watch of over 500 objects with one addition for each page of them."""
    if not (isinstance(raw, dict) and isinstance(raw.get("items"), list)):
        return [raw]
    return [one if "kind" in one else _typed(one, raw) for one in raw["items"]]


def _read(documents: Iterable[Document | Broken], source: Source, facts: Facts) -> None:
    export = _Export(facts)
    for document in documents:
        export.take(document)
    export.finish(source)


def _read_json(source: Source, facts: Facts) -> None:
    with source.open_text() as file:
        _read(json_stream.documents(file, "items"), source, facts)


def _read_yaml(source: Source, facts: Facts) -> None:
    from waitlens.ingest.kubernetes.reading import yaml_stream  # importing yaml is slow

    _read(yaml_stream.documents(source.blocks(2**20)), source, facts)


def _is_json(source: Source) -> bool:
    head = source.head
    start = _JSON_START.search(head, 0, 2_000)  # kubectl's warnings may come first
    return bool(start and _JSON_VERSION.search(head) and _JSON_KEYS.search(head))


def _is_yaml(source: Source) -> bool:
    return bool(_YAML_VERSION.search(source.head) and _YAML_KEYS.search(source.head))


READERS = (
    Reader(
        "kubernetes-json",
        "`kubectl get -o json`, watch streams and audit logs",
        _is_json,
        _read_json,
        uses_name=True,
    ),
    Reader("kubernetes-yaml", "`kubectl get -o yaml`", _is_yaml, _read_yaml, uses_name=True),
)
