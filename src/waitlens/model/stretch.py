"""A job's rebuilt life."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Stretch:
    """A span of one attempt with one segment and one cause."""

    attempt: int
    began_at: int
    ended_at: int
    segment: str  # one of the six, or running, or suspended
    cause: str | None
    evidence: str  # recorded, derived or unknown
    assumes: tuple[str, ...] = ()
    rule: str | None = None
    otherwise: str | None = None  # under a limit: the cause had the limit not been there
    detail: str | None = None
    source: str | None = None
    line: int | None = None

    @property
    def seconds(self) -> int:
        return self.ended_at - self.began_at


@dataclass(slots=True)
class Blocker:
    """A job that stood in the way during the stretches of one cause."""

    job_no: int
    job_id: str
    tenant: str | None
    owner: str | None
    priority: float | None
    gpus: int
    seconds: int
    gpu_seconds: float
    since: int
    until: int | None  # when it got out of the way; None if it has not
    due_at: int | None  # when its time limit runs out
    nodes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Blockers:
    heaviest: list[Blocker]
    count: int  # of all of them


@dataclass(slots=True)
class RuleHit:
    """A limit that starting the job would have broken."""

    rule: str
    kind: str
    resource: str
    per: str
    limit: float
    used: float
    wanted: float
    lent: float = 0  # of its own share, held by borrowers
    source: str | None = None
    line: int | None = None


@dataclass(slots=True)
class Moment:
    """What one waiting job faced at one instant."""

    at: int
    unit: str  # "GPUs", or "CPUs" for a job without GPUs
    wanted: float
    members: int
    free: float  # on its nodes that were up and not reserved
    largest: float  # the most that a gang with as many members, none larger than its own, could have had
    free_by_node: dict[str, float]  # its usable nodes with something free
    free_elsewhere: float  # on its queue's nodes that its model, features or tolerations rule out
    nodes_by_verdict: dict[str, list[str]]  # its queue's nodes; the keys are cluster.fit.VERDICTS
    rule_hits: list[RuleHit]
