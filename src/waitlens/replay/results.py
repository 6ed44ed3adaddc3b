"""What a replay found. Durations are seconds, shares lie between 0 and 1, and figures are means over the draws."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Literal, NamedTuple

from waitlens.model.bands import SizeBand
from waitlens.model.period import Period
from waitlens.replay.remarks import Remark

Grade = Literal["good", "fair", "poor", "unknown"]
# mixed: waits fall, at one of the costs below.
Verdict = Literal["better", "worse", "mixed", "noise", "same"]
Cost = Literal["unstarted", "unfinished", "lost_work", "slower"]


class Group(NamedTuple):
    dimension: str  # tenant, queue, size, priority, lane or class
    name: str | SizeBand | Remark | None


class Unmodelled(NamedTuple):
    setting: str  # as KEY=VALUE
    names: tuple[str, ...]  # the queues or tenants that have it


class WaitFigures(NamedTuple):
    mean: float
    median: float
    p90: float
    p99: float
    max: float


class Unstarted(NamedTuple):
    job: str
    reason: Remark


class Match(NamedTuple):
    """The baseline beside history, over the jobs that both start."""

    grade: Grade
    jobs: int  # that really ran
    not_started: int  # of those, by the baseline
    recorded_mean: float
    baseline_mean: float
    ratio: float | None
    error_per_job: float


class Calibration(NamedTuple):
    inferred: list[Remark]
    fitted_until: int  # the jobs submitted later had no say in what was kept


class Interval(NamedTuple):
    began_at: int
    match: Match


class Fidelity(NamedTuple):
    overall: Match | None  # None: the record has no starts
    groups: dict[Group, Match]
    only_replayed: int  # jobs that never really ran
    over_time: tuple[Interval, ...] = ()  # by submission
    calibration: Calibration | None = None
    held_out: Match | None = None  # of the jobs that calibration was not fitted to

    @property
    def grade(self) -> Grade:
        if self.held_out and self.held_out.grade == "poor":
            return "poor"
        return self.overall.grade if self.overall else "unknown"

    @property
    def is_poor(self) -> bool:
        """It then supports no recommendation."""
        return self.grade in ("poor", "unknown")


@dataclass(frozen=True)
class Side:
    """The baseline or a scenario."""

    wait: WaitFigures
    mean_range: tuple[float, float]
    completion: float | None  # mean time from submission to end, of the jobs that finish
    slowdown: float | None  # the mean of that over each job's recorded run time
    work_hours: float  # the recorded size times run time of the jobs that finish
    utilisation: float | None
    fragmentation: float | None
    preemptions: float
    lost_hours: float
    starved: float
    figures: dict[str, float]  # what policies count, by a code
    never_started: int
    never: list[Unstarted]  # the first few


class GroupChange(NamedTuple):
    group: Group
    jobs: int
    no_longer_start: int
    baseline: WaitFigures
    scenario: WaitFigures
    verdict: Verdict

    @property
    def moved(self) -> float:
        """The change in its total wait."""
        return abs(self.baseline.mean - self.scenario.mean) * self.jobs


@dataclass(frozen=True)
class Comparison:
    """Waits are compared over the jobs that both sides start."""

    verdict: Verdict
    costs: tuple[Cost, ...]
    before: Side  # the baseline, over those jobs
    after: Side
    saved: list[float]  # of the mean wait, in each draw
    jobs: int
    sooner: int  # jobs
    later: int
    no_longer_start: int
    no_longer_finish: int
    groups: list[GroupChange]
    winners: list[GroupChange]  # the largest change first
    losers: list[GroupChange]

    @property
    def gain_hours(self) -> tuple[float, float, float]:
        """Job-hours of waiting saved: the mean, the least and the most."""
        hours = [seconds * self.jobs / 3_600 for seconds in self.saved]
        return round(sum(hours) / len(hours), 2), round(min(hours), 2), round(max(hours), 2)


@dataclass(frozen=True)
class Tried:
    """One scenario."""

    name: str
    changes: dict[str, Any]
    lacks: list[Remark]
    assumptions: list[Remark]
    comparison: Comparison


@dataclass(frozen=True)
class Replayed:
    period: Period
    zone: tzinfo
    jobs: int
    draws: int
    seed: int
    unit: str  # gpus or cpus
    starved_after: int
    assumptions: list[Remark]
    not_modelled: list[Unmodelled]
    fidelity: Fidelity
    baseline: Side
    scenarios: list[Tried]


class Effect(NamedTuple):
    """What a replay says of one action that a review proposes."""

    changes: dict[str, Any]
    comparison: Comparison
    unit: str
    is_partial: bool  # only a typical part of the period was replayed
    is_poor: bool  # its baseline

    @property
    def helps(self) -> bool:
        return self.comparison.verdict == "better" and not self.is_poor


class JobResult(NamedTuple):
    """Each list has the baseline and then every scenario."""

    job_id: str
    recorded_wait: float | None
    waits: list[float | None]
    completions: list[float | None]
    preemptions: list[float]
    lanes: list[str | None]


class Delayed(NamedTuple):
    job: str
    tenant: str | None
    owner: str | None
    seconds: int


class Remedy(NamedTuple):
    """One change that a what-if tried. A wait or saving is None where a run never starts the job."""

    change: str
    title: Remark
    who: str  # owner or platform
    wait: int | None
    saved: int | None
    low: int | None
    high: int | None
    delayed_count: int
    delayed: list[Delayed]


class NotTried(NamedTuple):
    change: str
    why: Remark


@dataclass(frozen=True)
class WhatIf:
    """Changes are tried only if the unchanged replay gives about the recorded wait."""

    recorded_wait: int
    baseline_wait: int | None = None
    obstacle: Remark | None = None  # why nothing was tried
    caveat: Remark | None = None
    helps: tuple[Remedy, ...] = ()  # the best first
    no_help: tuple[Remedy, ...] = ()
    not_tried: tuple[NotTried, ...] = ()

    @property
    def trusted(self) -> bool:
        return self.obstacle is None


class Forecast(NamedTuple):
    outlook: Literal["starts", "never", "held", "unknown"]
    as_of: int
    starts_by: int | None = None
    reason: Remark | None = None
