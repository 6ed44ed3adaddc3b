"""What is kept of each API object, and how two sightings of one object become one."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from sys import intern
from typing import Any, NamedTuple, Self, TypeVar

from waitlens.model.records import Note

EVERY_NAMESPACE = "*"  # in the note of a list that is known to be unfiltered


class Ref(NamedTuple):
    """Another object of the same namespace."""

    kind: str
    name: str
    uid: str | None = None


class Term(NamedTuple):
    """A rule about where a pod may stand. model/placement.py has the kinds."""

    kind: str
    name: str
    level: str  # a label of nodes
    selector: tuple[str, ...] = ()  # clauses over the labels of pods
    namespaces: tuple[str, ...] = ()  # none: its own
    most: int = 1


class Shape(NamedTuple):
    """What one pod asks for."""

    gpus: int = 0
    cpus: float = 0
    memory_mb: int = 0
    requires: tuple[str, ...] = ()
    tolerates: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()
    priority: int | None = None
    priority_class: str | None = None
    grace: int = 30
    limits_only: bool = False  # its GPUs are under `limits` alone
    accelerator: str | None = None  # the resource that `gpus` are of
    extras: tuple[tuple[str, float], ...] = ()  # any other resource
    claims: tuple[tuple[str, str], ...] = ()  # the kind and name of each ResourceClaim or its template
    scheduler: str | None = None  # None: the default
    terms: tuple[Term, ...] = ()
    ports: tuple[str, ...] = ()  # of its node
    volumes: tuple[str, ...] = ()  # the names of its PersistentVolumeClaims
    added: tuple[float, float] = (0, 0)  # the CPUs and memory of its sidecars and overhead

    @property
    def has_devices(self) -> bool:
        return bool(self.gpus or self.claims) or any("/" in name for name, _ in self.extras)


class Role(NamedTuple):
    """Equal pods of a job's template."""

    replicas: int
    shape: Shape
    name: str | None = None
    labels: dict[str, str] | None = None


class Mark(NamedTuple):
    """One state of a condition. The API keeps only the last; sightings add up to a history."""

    type: str
    on: bool
    at: int  # its last transition, which a change of message alone does not move
    reason: str = ""
    message: str = ""
    seen: int = 0  # the earliest sighting


class Change(NamedTuple):
    """Dates something that has no time of its own. `assembly.clock` turns it into a time."""

    revision: int
    at: int  # exact if the line was stamped, else the latest time inside the object
    exact: bool = False


class Run(NamedTuple):
    """The first known run of an init container."""

    name: str
    began: int
    ended: int | None


@dataclass(slots=True, kw_only=True)
class Object:
    kind: str
    uid: str
    name: str
    namespace: str = ""
    created: int | None = None
    parent: Ref | None = None
    version: Change = Change(0, 0)  # noqa: RUF009  (immutable)
    listed_as: str | None = None  # where several APIs have a kind of this name
    watched: bool = False
    deleted: int | None = None  # when it was told to go
    gone: bool = False  # `version` is its removal
    marks: list[Mark] = field(default_factory=list)

    # Known from its note or from other objects, so not part of the body.
    source_id: int = 0
    line: int | None = None
    seen: int = 0  # when it was last known to exist
    gone_at: int | None = None
    vanished: bool = False  # a later list lacks it, so it went some time after `gone_at`

    def absorb(self, older: Self) -> None:
        """Keep what an earlier sighting knew and this one has lost."""
        self.watched |= older.watched
        self.parent = self.parent or older.parent
        self.deleted = earliest(older.deleted, self.deleted)
        self.seen = max(self.seen, older.seen)
        if older.marks:
            self.marks = list({_identity(mark): mark for mark in reversed(older.marks + self.marks)}.values())
            self.marks.sort(key=lambda mark: (mark.seen, mark.at))

    def times(self, type: str, on: bool = True) -> list[int]:
        """When a condition turned on, or off."""
        return sorted({mark.at for mark in self.marks if mark.type == type and mark.on == on})


@dataclass(slots=True, kw_only=True)
class Pod(Object):
    shape: Shape = Shape()  # noqa: RUF009  (immutable)
    root: Ref | None = None  # the job that its labels name
    group: str | None = None  # its PodGroup
    queue: str | None = None  # its LocalQueue
    own_queue: str | None = None  # that of KAI or YuniKorn
    labels: dict[str, str] = field(default_factory=dict)
    gang_size: int | None = None
    is_placeholder: bool = False  # YuniKorn made it, to keep a member's place
    node: str | None = None
    nominated: str | None = None  # the node on which pods were evicted for it
    bound: int | None = None
    ungated: Change | None = None  # the first sighting without gates
    inits: list[Run] = field(default_factory=list)
    process: int | None = None  # its last main container first started
    restarted: bool = False  # so often that the first start is lost
    ran: bool = False  # by its phase, which an export without container statuses still has
    outcome: str | None = None  # completed, failed or timeout
    finished: int | None = None
    recalled: bool = False  # it is known only from its Events

    @property
    def ended(self) -> int | None:
        """When it finished or was told to go."""
        return earliest(self.finished, self.deleted, self.gone_at)

    @property
    def released(self) -> int | None:
        """A pod holds its share of a node until then, even while it is Terminating."""
        return earliest(self.finished, self.gone_at)

    def absorb(self, older: Self) -> None:
        Object.absorb(self, older)
        if not self.shape.gates:  # gates are only ever taken off, so the last to go held it all along
            self.shape = self.shape._replace(gates=older.shape.gates)
        self.ungated = older.ungated or self.ungated
        self.nominated = self.nominated or older.nominated
        self.ran |= older.ran
        self.bound = earliest(older.bound, self.bound)
        self.finished = earliest(older.finished, self.finished)
        if older.process is not None:
            self.process, self.restarted = older.process, older.restarted
        began = {run.name: run.began for run in older.inits}
        self.inits = [run._replace(began=began.get(run.name, run.began)) for run in self.inits] or older.inits


@dataclass(slots=True, kw_only=True)
class Owner(Object):
    """Anything that makes pods."""

    roles: list[Role] = field(default_factory=list)
    root: Ref | None = None
    preludes: list[str] = field(default_factory=list)  # parts that must be done before its `roles` are made
    independent: bool = False  # its pods need not run together
    child: str | None = None  # the RayCluster of a RayJob
    least: int | None = None  # members that it needs in order to start
    queue: str | None = None  # its LocalQueue
    volcano_queue: str | None = None
    priority_class: str | None = None
    time_limit: int | None = None
    began: int | None = None  # when it was let go, if its status shows that it has run since
    running_at: int | None = None  # when its status first said Running
    pods_over: int = 0  # that its status counts as having succeeded or failed
    outcome: str | None = None  # a state of vocabulary.STATES
    finished: int | None = None

    def absorb(self, older: Self) -> None:
        Object.absorb(self, older)
        self.began = earliest(older.began, self.began)
        self.running_at = earliest(older.running_at, self.running_at)
        if self.outcome:
            self.finished = earliest(older.finished, self.finished)


@dataclass(slots=True, kw_only=True)
class Workload(Object):
    roles: list[Role] = field(default_factory=list)
    queue: str | None = None
    cluster_queue: str | None = None
    flavors: dict[str, list[str]] = field(default_factory=dict)  # by the time of the reservation
    priority: int | None = None
    priority_class: str | None = None
    time_limit: int | None = None
    evictions: int = 0
    is_resize: bool = False  # it replaces the slice on which an elastic job already runs

    def absorb(self, older: Self) -> None:
        Object.absorb(self, older)
        self.cluster_queue = self.cluster_queue or older.cluster_queue
        self.flavors = older.flavors | self.flavors


@dataclass(slots=True, kw_only=True)
class PodGroup(Object):
    least: int = 1
    total: Shape | None = None  # of `least` members
    volcano_queue: str | None = None
    own_queue: str | None = None  # that of KAI
    preemptible: bool | None = None  # as its owner told KAI
    priority_class: str | None = None
    enqueued: Change | None = None  # the first sighting past Pending

    def absorb(self, older: Self) -> None:
        Object.absorb(self, older)
        self.enqueued = older.enqueued or self.enqueued


@dataclass(slots=True, kw_only=True)
class Notice(Object):
    """An Event of either API. `parent` is what it is about."""

    reason: str
    message: str = ""
    first: int
    last: int
    related: Ref | None = None

    def absorb(self, older: Self) -> None:
        Object.absorb(self, older)
        self.first, self.last = min(self.first, older.first), max(self.last, older.last)


@dataclass(slots=True, kw_only=True)
class Config(Object):
    """A node, queue, quota or class. Each change is a version of its own."""

    spec: dict[str, Any] = field(default_factory=dict)

    def differs_from(self, other: Self) -> bool:
        return (self.spec, self.gone) != (other.spec, other.gone)


@dataclass(slots=True, kw_only=True)
class Action(Object):
    """A request in the audit log, on the object that has this kind, namespace and name."""

    verb: str
    actor: str
    at: int


T = TypeVar("T", bound=Object)
CLASSES: dict[str, type[Object]] = {
    cls.__name__: cls for cls in (Pod, Owner, Workload, PodGroup, Notice, Config, Action)
}


def made_up_uid(kind: str | None, namespace: str, name: str) -> str:
    """For an object that has none. No real one holds a slash."""
    return f"{kind}/{namespace}/{name}"


def earliest(*times: int | None) -> int | None:
    return min((time for time in times if time is not None), default=None)


def fold(known: dict[str, T], sighting: T) -> None:
    """Add a sighting to the objects, by uid, in whichever order sightings come."""
    if (other := known.get(sighting.uid)) is not None:
        if _age(sighting) < _age(other):
            sighting, other = other, sighting
        sighting.absorb(other)
    known[sighting.uid] = sighting


def to_note(item: Object) -> Note:
    body = {
        name: value for name, usual in _body(type(item).__name__) if (value := getattr(item, name)) != usual
    }
    text = json.dumps(body, separators=(",", ":"))
    return Note(
        kind=type(item).__name__, key=item.uid, body=text, line=item.line, observed_at=item.seen or None
    )


def from_note(note: Note) -> Object:
    body = json.loads(note.body)
    for name in body.keys() & _DECODERS.keys():
        body[name] = _DECODERS[name](body[name])
    return CLASSES[note.kind](**body, source_id=note.source_id, line=note.line, seen=note.observed_at or 0)


def _age(item: Object) -> tuple[int, bool, int, int]:
    return item.version.revision, item.gone, item.version.at, item.seen


def _identity(mark: Mark) -> tuple[object, ...]:
    # Messages that differ only in their numbers say the same.
    return mark.type, mark.on, mark.at, mark.reason, mark.message.translate(_NO_DIGITS)


@cache
def _body(kind: str) -> list[tuple[str, object]]:
    """The fields of a note's body, each with the value that is left out."""
    return [
        (item.name, item.default_factory() if callable(item.default_factory) else item.default)
        for item in fields(CLASSES[kind])
        if item.name not in ("source_id", "line", "seen", "gone_at", "vanished")
    ]


def _shape(values: list[Any]) -> Shape:
    return _shared_shape(_frozen(values))


@lru_cache(maxsize=2**10)
def _shared_shape(values: tuple[Any, ...]) -> Shape:
    shape = Shape(*values)  # an older note has fewer fields
    return shape._replace(terms=tuple(map(Term._make, shape.terms)))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if type(value) is list else value


_NO_DIGITS = str.maketrans("", "", "0123456789")
_DECODERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("parent", "root", "related"), Ref._make),
    **dict.fromkeys(("version", "ungated", "enqueued"), Change._make),
    **dict.fromkeys(("shape", "total"), _shape),
    "marks": lambda rows: [Mark._make(row) for row in rows],
    "inits": lambda rows: [Run._make(row) for row in rows],
    "roles": lambda rows: [Role(replicas, _shape(shape), *rest) for replicas, shape, *rest in rows],
    "labels": lambda labels: {intern(key): intern(value) for key, value in labels.items()},
}
