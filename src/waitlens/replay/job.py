"""A job's state during one run."""

from dataclasses import dataclass
from math import inf
from typing import Final, Literal

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.resources import Amounts
from waitlens.replay.remarks import Remark
from waitlens.replay.shapes import Shape
from waitlens.replay.world import Submission

Placement = list[tuple[int, Amounts]]  # each member's node, and what it holds there
State = Literal["held", "waiting", "running", "releasing", "done"]

UNLIMITED: Final = 365 * 86_400  # what plans allow for a job without a time limit


@dataclass(slots=True)
class Eviction:
    """How a victim leaves. The policies' `leave` hooks fill it in."""

    by: "Job"
    grace: float = 0  # it runs on for this long
    lost: float = 0  # seconds of work to do again; at first, all since its last checkpoint
    release: float = 0  # from its end until its resources are back
    delay: float = 0  # from its end until it may queue again
    keeps_place: bool = False  # it keeps its age and its place in the queue
    cancel: bool = False  # it does not come back


@dataclass(slots=True)
class Allowance:
    """What is left of a limit that refused somebody. Passes leap over the jobs that ask for more of it."""

    left: float = inf
    nodes: NodeSet = 0  # that those jobs may use


NO_LIMIT: Final = Allowance()


class Job:
    """Policies read any of this. They may set `estimate` and `speed`, and `shape` while it holds nothing."""

    __slots__ = (
        *("spec", "shape", "state", "work", "speed", "estimate", "queued_at", "eligible_at", "rank", "holds"),
        *("granted", "refusal", "waited", "waiting_since", "starts", "started_at", "due", "placement"),
        *("nodes", "eviction", "preemptions", "reruns", "allowance", "asks", "placings", "keeps_room"),
    )

    def __init__(self, spec: Submission, shape: Shape, now: float) -> None:
        self.spec = spec
        self.shape = shape
        self.placings = shape.placings  # the rules that it has not given up
        self.state: State = "held"
        self.work = float(spec.run)  # seconds still to do, as of its latest start
        self.speed = 1.0  # work done per second; 1 at each start, and read after `on_start`
        self.estimate = float(spec.time_limit or UNLIMITED)  # the run time that plans allow for
        self.queued_at = float(spec.submitted_at)  # breaks ties in the queue
        self.eligible_at = now  # when it began to age
        self.rank: tuple[float, ...] = ()  # the lowest goes first
        self.holds = 1  # it queues when the last one is lifted
        self.keeps_room = False  # if it does not fit, it closes its nodes even where no head does
        self.granted = False  # it has its quota, and only lacks nodes
        self.refusal: Remark | None = None  # why it was last refused or held
        self.allowance, self.asks = NO_LIMIT, 0.0  # of the limit that last refused it
        self.waited = 0.0  # before its latest start, over all attempts
        self.waiting_since = now
        self.starts = 0
        self.started_at = 0.0
        self.due = 0.0  # when plans expect its resources back
        self.placement: Placement = []
        self.nodes: NodeSet = 0  # of its placement
        self.eviction: Eviction | None = None  # from being told to leave until its resources are back
        self.preemptions = 0
        self.reruns = spec.reruns

    @property
    def is_as_recorded(self) -> bool:
        """Whether this is the run that was under way when the replay began."""
        return self.spec.running is not None and self.starts == 1

    @property
    def ready_since(self) -> float:
        """When its present wait began, not counting the time before it was first eligible."""
        return self.waiting_since if self.starts else self.eligible_at
