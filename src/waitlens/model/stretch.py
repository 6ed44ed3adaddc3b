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
    why: str | None = None  # a key of causes.WHYS
    detail: str | None = None  # a source's own words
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
    source: str | None = None  # its own row, which is the proof that it was there
    line: int | None = None
    cpus: float | None = None
    gpu_share: float | None = None
    accelerator: str | None = None
    took_whole_nodes: bool = False  # and with them more GPUs than it asked for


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
    available: float = 0  # to this job, with what it may borrow
    role: str = "own"  # or a cohort above it, or a lender that keeps idle quota to itself
    measure: str = "level"  # of a budget, the figures are resource-seconds
    gpu_model: str | None = None
    borrowing_limit: float | None = None
    lending_limit: float | None = None
    is_license: bool = False
    source: str | None = None
    line: int | None = None

    @property
    def is_budget(self) -> bool:
        return self.measure in ("remaining", "spent")

    @property
    def counts_time(self) -> bool:
        """A shorter time limit would want less of it."""
        return self.resource == "seconds" or self.is_budget


# Why a node of the job's queue could not take one member. The first that applies counts.
NODE_VERDICTS = (
    *("model", "selector", "taint", "too_small", "outside_reservation", "unavailable", "reserved"),
    *("unreleased", "gpus", "cpus", "memory", "other", "other_owner", "fits"),
)


@dataclass(slots=True)
class Moment:
    """What one waiting job faced at one instant."""

    at: int
    unit: str  # the resource that it is counted in: gpus, a model or a share of one, or cpus
    wanted: float
    members: int
    free: float = 0  # on its nodes that were up and not reserved
    largest: float = 0  # the part of that which its members could have had
    free_by_node: dict[str, float] = field(default_factory=dict)  # its usable nodes with something free
    free_elsewhere: float = 0  # on its queue's nodes that its model, features or tolerations rule out
    nodes_by_verdict: dict[str, list[str]] = field(
        default_factory=dict
    )  # its queue's nodes, by NODE_VERDICTS
    short_of: dict[str, list[str]] = field(
        default_factory=dict
    )  # by resource, its usable nodes with too little free
    rule_hits: list[RuleHit] = field(default_factory=list)
