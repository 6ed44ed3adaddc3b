"""What a detector is, and what it finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, Literal

from waitlens.findings.search import Affected, Row, Search

Stage = Literal["rules", "shapes", "preparation", "priority", "hardware"]

PLATFORM: Final = "platform team"
ADMINS: Final = "scheduler administrators"
OPERATORS: Final = "node operators"
OWNERS: Final = "job owners"

_ROUND_HOURS: Final = (1, 2, 4, 8, 12, 24, 48, 96, 168)
_ROUND_SECONDS: Final = (10, 30, 60, 120, 300, 600, 1800, *(hours * 3600 for hours in _ROUND_HOURS))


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
    in_diagnosis: bool = False  # it is also asked about single jobs, and must then be quick
    cost_is: str = "of waiting"  # follows "The cost is 12 GPU-hours"
    weight: float = 1  # of its cost, in the ranking

    # Of the action that it recommends.
    stage: Stage
    owner: str
    observe_days: int = 14
    rollback: str
    no_replay: str = "The replay has no policy for this change."


def round_duration(seconds: float) -> int:
    """The nearest that a person would write into a rule."""
    return min(_ROUND_SECONDS, key=lambda rounded: abs(rounded - seconds))
