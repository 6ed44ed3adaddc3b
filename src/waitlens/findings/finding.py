"""What a detector is, and what it finds."""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any, Final, Generic, Literal, NamedTuple

from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.units import HOUR
from waitlens.store.reads.selection import Affected, H

Stage = Literal["rules", "shapes", "preparation", "priority", "hardware"]  # in root-cause order
Owner = Literal["platform", "admins", "operators", "owners"]
Thresholds = Mapping[str, float]  # a key that ends in "seconds" is a duration
Changes = dict[str, Any]  # keys of the replay

NO_ROOM: Final = ("capacity", "fragmentation", "constraint")  # for want of what other jobs hold
FOR_ROOM: Final = (*NO_ROOM, "priority")  # or behind a job that waited for that
STORIES: Final = 3  # the jobs of a finding that are told one by one
_ROUND_HOURS: Final = (1, 2, 4, 8, 12, 24, 48, 96, 168)
_ROUND_SECONDS: Final = (10, 30, 60, 120, 300, 600, 1800, *(n * HOUR for n in _ROUND_HOURS))


class Finding(Data, Generic[H]):
    """A pattern that has more to tell extends this."""

    affected: Affected[H]
    changes: Changes = field(default_factory=dict, kw_only=True)  # that try its advice


class Detector(NamedTuple):
    find: Callable[[Scope, Thresholds], Finding[Any] | None]  # its name is the pattern's
    stage: Stage  # of the action that it recommends, as are the next two
    owner: Owner
    thresholds: Thresholds
    observe_days: int = 14
    in_diagnosis: bool = False  # it is also asked about single jobs, and must then be quick
    is_fact: bool = False  # its cost is on record, and its advice needs no replay to stand
    weight: float = 1  # of its cost, in the ranking

    @property
    def pattern(self) -> str:
        return self.find.__name__


class Found(Data):
    detector: Detector
    finding: Finding[Any]
    unit: str  # gpus or cpus
    of_one_job: bool
    accelerator: str | None  # of that job

    @property
    def gpu_hours(self) -> float | None:
        cost = self.finding.affected.cost
        return None if cost is None or (self.of_one_job and self.unit != "gpus") else cost / HOUR


def lasted(scope: Scope, thresholds: Thresholds, *names: str) -> bool:
    """Whether these segments or causes took min_seconds in all. Most queries can be skipped by this."""
    return scope.spent_on(*names) >= max(thresholds["min_seconds"], 1)


def dominated(scope: Scope, thresholds: Thresholds, *causes: str) -> bool:
    """Whether some attempt can have given them min_seconds, and wait_share of its queued time."""
    is_one_wait = scope.job is not None and scope.job.attempts == 1
    return lasted(scope, thresholds, *causes) and (
        not is_one_wait or scope.share_of_queued(*causes) >= thresholds["wait_share"]
    )


def wasted_much(scope: Scope, thresholds: Thresholds, affected: Affected[H]) -> bool:
    return bool(affected) and (affected.cost or 0) >= thresholds["use_share"] * scope.overall.used


def round_duration(seconds: float) -> int:
    """The nearest that a person would write into a rule."""
    return min(_ROUND_SECONDS, key=lambda rounded: abs(rounded - seconds))
