"""What a detector is, and what it finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, Literal

from waitlens.findings.search import Affected, Job, Row, Search

Stage = Literal["rules", "shapes", "preparation", "priority", "hardware"]

PLATFORM: Final = "platform team"
ADMINS: Final = "scheduler administrators"
OPERATORS: Final = "node operators"
OWNERS: Final = "job owners"

WAITING: Final = "that jobs asked for while they waited"


@dataclass(frozen=True)
class Finding:
    summary: str
    advice: str  # one change, as an imperative sentence
    affected: Affected = field(default_factory=Affected)
    story: Callable[[Row], str] | None = None  # of an affected job, to follow "It" or "Job 42"
    evidence: Sequence[str] = ()
    changes: dict[str, Any] = field(default_factory=dict)  # the replay keys that try the advice


@dataclass(frozen=True, kw_only=True)
class Detector:
    pattern: str
    title: str
    find: Callable[[Search], Finding | None]
    thresholds: Mapping[str, float]  # a key that ends in "seconds" is a duration
    concerns: Callable[[Job], object] | None = None  # whether one job is worth a query; None: periods only
    cost_is: str = WAITING  # follows "The cost is 12 GPU-hours"
    weight: float = 1  # of its cost, in the ranking

    # Of the action that it recommends.
    stage: Stage
    owner: str
    observe_days: int = 14
    rollback: str
    no_replay: str = "The replay has no policy for this change."
