"""What a site can tune in waitlens.toml. Durations are seconds."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from annotated_types import Interval, Predicate

from waitlens.model.causes import CauseName
from waitlens.model.expected import NO_FLAG, Moment, Must, Parsed, Seconds


def _regular(value: object) -> object:
    try:
        return re.compile(value).pattern if isinstance(value, str) else value
    except re.error as error:
        raise ValueError(f"holds {value!r}, which is not a regular expression: {error}.") from None


Count = Annotated[int, Interval(ge=1, le=100), NO_FLAG, Must("a whole number from 1 to 100")]
Share = Annotated[float, Interval(ge=0, lt=1), NO_FLAG, Must("a share below 1, such as 0.05 for 5%")]
Text = Annotated[str, Predicate(str.strip), Must("some text in quotes")]


@dataclass(frozen=True)
class ReviewSettings:
    small_group: Count = 5  # a group with fewer started jobs shows them instead of a statistic
    worst_waits: Count = 5
    target_wait: Seconds | None = None  # the p90 that more hardware would have to meet
    failure_margin: Share = 0.05  # the share of nodes that is expected to be down


@dataclass(frozen=True)
class CheckSettings:
    max_wait: Seconds = 24 * 3600  # for a job whose queue and type have no threshold
    stale_after: Seconds = 3600  # an older store no longer says what is pending now
    queues: dict[str, Seconds] = field(default_factory=dict)
    job_types: dict[str, Seconds] = field(default_factory=dict)
    owners: dict[CauseName, Text] = field(default_factory=dict)  # whom an alert goes to


@dataclass(frozen=True)
class Change:
    """Something that the platform team changed, for the next review to judge."""

    date: Moment  # without an offset, it is in the cluster's zone
    what: Text
    why: Text | None = None


@dataclass(frozen=True)
class Settings:
    min_cause_seconds: Seconds = 10  # a job whose causes are all shorter has no verdict
    step_patterns: tuple[Annotated[Text, Parsed(_regular)], ...] = ()  # the site's own, for a training step
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)  # by pattern, over its defaults
    review: ReviewSettings = ReviewSettings()
    check: CheckSettings = CheckSettings()
    changes: tuple[Change, ...] = ()
