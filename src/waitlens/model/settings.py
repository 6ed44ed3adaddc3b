"""What a site can tune in waitlens.toml. Durations are seconds."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class ReviewSettings:
    small_group: int = 5  # a group with fewer started jobs shows them instead of a statistic
    worst_waits: int = 5
    target_wait: int | None = None  # the p90 that more hardware would have to meet
    failure_margin: float = 0.05  # the share of nodes that is expected to be down


@dataclass(frozen=True)
class CheckSettings:
    max_wait: int = 24 * 3600  # for a job whose queue and type have no threshold
    stale_after: int = 3600  # an older store no longer says what is pending now
    queues: dict[str, int] = field(default_factory=dict)
    job_types: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Change:
    """Something that the platform team changed, for the next review to judge."""

    date: datetime  # without an offset, it is in the cluster's zone
    what: str
    why: str | None = None


@dataclass(frozen=True)
class Settings:
    min_cause_seconds: int = 10  # a job whose causes are all shorter has no verdict
    step_patterns: tuple[str, ...] = ()  # the site's own regular expressions for a training step
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)  # by pattern, over its defaults
    review: ReviewSettings = ReviewSettings()
    check: CheckSettings = CheckSettings()
    changes: tuple[Change, ...] = ()
