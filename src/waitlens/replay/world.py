"""What a replay is given: the submissions, and the cluster that they came to."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from difflib import get_close_matches
from typing import NamedTuple

from waitlens.cluster.nodes import Fleet
from waitlens.cluster.request import Request
from waitlens.cluster.resources import Amounts
from waitlens.model.errors import UsageError
from waitlens.model.records import Limit, Outage, Reservation
from waitlens.model.vocabulary import NodeKnowledge


class Running(NamedTuple):
    """Where a job was when the replay begins. No other recorded placement is ever read."""

    started_at: int
    members: tuple[tuple[str | None, Amounts], ...]  # node, and what it holds there


class Submission(NamedTuple):
    """One job as it was asked for. It is shared between runs: change it with `_replace`."""

    no: int  # unique; breaks ties between jobs submitted in the same second
    job_id: str
    submitted_at: float
    run: float  # seconds from its allocation to its end, preparation included
    request: Request
    time_limit: int | None = None
    name: str | None = None
    tenant: str | None = None
    owner: str | None = None
    project: str | None = None
    job_type: str | None = None
    queue: str | None = None
    qos: str | None = None
    priority: float | None = None
    preparation: float = 0
    release: float = 0  # from its end until its resources are back
    reservation: str | None = None
    array_id: str | None = None
    array_limit: int | None = None
    deadline: int | None = None
    value: float | None = None
    checkpoint_seconds: int | None = None
    interruptible: bool | None = None
    min_gpus: int | None = None
    flavors: tuple[str, ...] = ()
    eligible_at: float = 0  # a hold or begin time ends; infinite if it never did
    withdrawn_at: float | None = None  # its owner gave up before it started
    holds: tuple[tuple[float, float], ...] = ()  # later spells out of the queue
    parents: tuple[int, ...] = ()  # `no` of the jobs that must end first
    reruns: tuple[tuple[float, float], ...] = ()  # delay and run time of each attempt after a failure
    edits: tuple[tuple[float, float], ...] = ()  # when an admin set its priority, and to what
    release_if_evicted: float | None = None  # where the record shows it; else `release`
    running: Running | None = None
    classes: tuple[str, ...] = ()  # of the policy file, the narrowest first
    lane: str | None = None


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
    # Decayed GPU, CPU and megabyte seconds before `began`, by tenant and owner, and queue.
    usage: dict[tuple[tuple[str | None, str | None], str | None], tuple[float, ...]] = field(
        default_factory=dict
    )
    assumptions: list[str] = field(default_factory=list)  # sentences for the report
    lacks: list[str] = field(default_factory=list)  # a sentence for each rule that has nothing to work on

    def copy(self) -> "World":
        other = copy(self)
        other.assumptions, other.lacks = list(self.assumptions), list(self.lacks)
        return other

    def rewrite(self, change: Callable[[Submission], Submission | None]) -> None:
        """Replace each submission with what `change` returns. None drops it."""
        self.submissions = [new for old in self.submissions if (new := change(old)) is not None]

    @property
    def unit(self) -> str:
        """What sizes are counted in."""
        return "GPU" if any(node.gpus for node in self.fleet.nodes) else "CPU"

    def names(self, field_name: str) -> set[str]:
        """Every tenant, queue, qos or the like that some job has."""
        return {getattr(submission, field_name) for submission in self.submissions} - {None}


def unknown_name(name: str, what: str, known: set[str]) -> UsageError:
    nearest = get_close_matches(name, known, n=1, cutoff=0)
    hint = f"Did you mean {nearest[0]}?" if nearest else "The jobs replayed have none."
    return UsageError(f"There is no {what} named {name}. {hint}")
