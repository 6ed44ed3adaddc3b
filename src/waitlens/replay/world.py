"""What a replay is given: the submissions, and the cluster that they came to."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from difflib import get_close_matches
from math import ceil
from typing import Any, NamedTuple

from waitlens.cluster.limits import Claimant, Demand
from waitlens.cluster.meters import Meter
from waitlens.cluster.nodes import Fleet
from waitlens.cluster.request import Request
from waitlens.model.errors import UsageError
from waitlens.model.records import Limit, Node, Outage, Reservation
from waitlens.model.resources import packed, unpacked
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.replay.remarks import Remark
from waitlens.store.reads.replay import Lull, PastUse
from waitlens.store.reads.usage import Held


class Running(NamedTuple):
    """Where a job was when the replay begins. No other recorded placement is ever read."""

    started_at: int
    members: tuple[tuple[str | None, Held], ...]  # node, and what it holds there


class Submission(NamedTuple):
    """One job as it was asked for. It is shared between runs: change it with `_replace`."""

    no: int  # unique; breaks ties between jobs submitted in the same second
    job_id: str
    submitted_at: float
    run: float  # seconds from its allocation to its end, preparation included
    request: Request
    time_limit: int | None = None
    name: str | None = None
    array_id: str | None = None
    priority: float | None = None
    priority_at: int | None = None  # when it had that priority, ageing included; None: at submission
    deadline: int | None = None
    value: float | None = None
    preparation: float = 0
    release: float = 0  # from its end until its resources are back
    # The fields of reads.Asker, in its order.
    tenant: str | None = None
    owner: str | None = None
    project: str | None = None
    job_type: str | None = None
    queue: str | None = None
    qos: str | None = None
    reservation: str | None = None
    array_limit: int | None = None
    checkpoint_seconds: float | None = None
    interruptible: bool | None = None
    min_gpus: int | None = None
    nice: float | None = None
    ages: bool | None = None
    was_limited: bool | None = None
    flavors: tuple[str, ...] = ()
    prefers: tuple[str, ...] = ()

    eligible_at: float = 0  # a hold or begin time ends; infinite if it never did
    withdrawn_at: float | None = None  # its owner gave up before it started
    holds: tuple[tuple[float, float], ...] = ()  # later spells out of the queue
    parents: tuple[int, ...] = ()  # `no` of the jobs that must end first
    reruns: tuple[tuple[float, float], ...] = ()  # delay and run time of each attempt after a failure
    edits: tuple[tuple[float, float], ...] = ()  # when an admin set its priority, and to what
    earlier: tuple[tuple[float, dict[str, Any]], ...] = ()  # until each edit in the queue, what differed
    release_if_evicted: float | None = None  # where the record shows it; else `release`
    running: Running | None = None
    classes: tuple[str, ...] = ()  # of the policy file, the narrowest first
    lane: str | None = None

    def changed(self, **fields: Any) -> "Submission":
        """Fields of its request may be named too."""
        asked = {name: fields.pop(name) for name in Request._fields if name in fields}
        return self._replace(request=self.request._replace(**asked), **fields)

    @property
    def who(self) -> Claimant:
        labels = (self.tenant, self.owner, self.queue, self.qos, self.project)
        return Claimant(*labels, self.request.gpu_model, self.flavors)

    @property
    def demand(self) -> Demand:
        return self.request.demand(self.time_limit)


@dataclass
class World:
    """A policy's `prepare` gets its own copy. It assigns new lists, and never edits the shared items."""

    submissions: list[Submission]
    fleet: Fleet
    node_knowledge: NodeKnowledge = NodeKnowledge.NODES
    began: float = 0
    zone: tzinfo = UTC
    limits: list[Limit] = field(default_factory=list)
    reservations: list[Reservation] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    downtime: list[Lull] = field(default_factory=list)  # of the whole cluster, in order
    usage: list[PastUse] = field(default_factory=list)  # before `began`
    spent: dict[Hashable, float] = field(default_factory=dict)  # before `began`, by `budget_of`
    assumptions: list[Remark] = field(default_factory=list)
    lacks: list[Remark] = field(default_factory=list)  # one for each rule that has nothing to work on

    def copy(self) -> "World":
        other = copy(self)
        other.assumptions, other.lacks = list(self.assumptions), list(self.lacks)
        return other

    def rebuild(self, nodes: Sequence[Node]) -> None:
        """Other nodes, on which the same resources count."""
        self.fleet = Fleet(nodes, self.fleet.layout.names)

    def rewrite(self, change: Callable[[Submission], Submission | None]) -> None:
        """Replace each submission with what `change` returns. None drops it."""
        self.submissions = [new for old in self.submissions if (new := change(old)) is not None]

    @property
    def unit(self) -> str:
        """The resource that sizes are counted in."""
        return "gpus" if any(node.gpus for node in self.fleet.nodes) else "cpus"

    def names(self, field_name: str) -> set[str]:
        """Every tenant, queue, qos or the like that some job has."""
        return {getattr(submission, field_name) for submission in self.submissions} - {None}


def budget_of(meter: Meter) -> Hashable:
    """The same for every version of a limit, since what was spent counts whatever the limit then was."""
    limit = meter.limit
    filters = (limit.gpu_model, tuple(limit.owners or ()), tuple(limit.queues or ()))
    return limit.name, limit.kind, limit.resource, limit.per, meter.share_of, filters


def unknown_name(name: str, what: str, known: set[str]) -> UsageError:
    nearest = get_close_matches(name, known, n=1, cutoff=0)
    hint = f"Did you mean {nearest[0]}?" if nearest else "The jobs replayed have none."
    return UsageError(f"There is no {what} named {name}. {hint}")


def shrunk(spec: Submission, share: float) -> Submission:
    """With this share of its size, rounded up, and as much longer to run. A gang of unequal parts stays."""
    request = spec.request
    size = request.gpus or request.cpus or 0
    smaller = max(ceil(round(size * share, 6)), spec.min_gpus or 1)
    if smaller >= size or request.parts:
        return spec
    share = smaller / size
    nodes = max(1, ceil(round(request.nodes * share, 6)))
    return spec._replace(
        request=request._replace(
            nodes=nodes,
            gpus=request.gpus and smaller,
            cpus=request.cpus and request.cpus * share,
            memory_mb=request.memory_mb and int(request.memory_mb * share),
            resources=packed(
                {name: ceil(each * share) for name, each in unpacked(request.resources).items()}
            ),
        ),
        run=spec.preparation + (spec.run - spec.preparation) / share,
        time_limit=spec.time_limit and ceil(spec.time_limit / share),
        reruns=tuple((delay, run / share) for delay, run in spec.reruns),
    )
