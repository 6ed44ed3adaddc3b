"""Changes to the cluster, noted in the settings or seen in the logs, and whether each helped."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import datetime
from typing import NamedTuple

import polars as pl

from waitlens.findings.quotas import whose
from waitlens.findings.scope import Scope
from waitlens.model import settings
from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.records import Limit, Node, Setting
from waitlens.model.units import WEEK
from waitlens.review.compare import Comparison, compare
from waitlens.review.workload import every_job
from waitlens.store.reads.review.jobs import RuleEvent
from waitlens.store.reads.site import records

_LONGEST_WINDOW = 4 * WEEK
_MOST_JUDGED_FROM_LOGS = 6

Versioned = Limit | Setting | Node


class Turn(NamedTuple):
    """From one version of a thing to the next. None where it was new, or removed."""

    old: Versioned | None
    new: Versioned | None


class Change(Data):
    at: datetime
    parts: list[Turn | RuleEvent]
    noted: settings.Change | None = None
    window_seconds: int | None = None
    comparison: Comparison | None = None


def changes(scope: Scope) -> list[Change]:
    """In order of time. What the logs show within a two-hundredth of the period is one change."""
    found: list[Change] = []
    for at, part in sorted(_from_logs(scope), key=lambda pair: pair[0]):
        if scope.began < at < scope.ended:
            if not found or at - found[-1].at.timestamp() > scope.seconds // 200:
                found.append(Change(scope.time(at), []))
            found[-1].parts.append(part)
    for noted in scope.settings.changes:
        at = int(noted.date.replace(tzinfo=noted.date.tzinfo or scope.store.zone).timestamp())
        if scope.period.began <= at < scope.period.ended:
            found.append(Change(scope.time(at), [], noted))
    return sorted(found, key=lambda change: change.at)


def judged_changes(scope: Scope, previous: Scope) -> list[Change]:
    """Those of this period and of the one before, whose effect the last review was too early to see."""
    found = changes(scope.during(Period(previous.period.began, scope.period.ended)))
    listed = scope.during(scope.known).covered("jobs") or [scope.known]
    latest = [change for change in found if not change.noted][-_MOST_JUDGED_FROM_LOGS:]
    judged = [change for change in found if change.noted or change in latest]
    jobs = every_job(scope) if judged else pl.DataFrame()
    for change in judged:
        at = int(change.at.timestamp())
        window = max(0, min(_LONGEST_WINDOW, max(min(at - part.began, part.ended - at) for part in listed)))
        window -= window % WEEK if window >= WEEK else 0  # the same weekdays on both sides
        others = sum(0 < abs(other.at.timestamp() - at) < window for other in found)
        change.window_seconds = window
        change.comparison = compare(
            jobs, scope.during(Period(at - window, at)), scope.during(Period(at, at + window)), others
        )
    return found


def _from_logs(scope: Scope) -> Iterator[tuple[int, Turn | RuleEvent]]:
    versions: list[Versioned] = [*scope.site.limits, *scope.site.rules, *records(scope.store, Node)]
    turns: dict[tuple[int, Hashable], list[Versioned | None]] = defaultdict(lambda: [None, None])
    for version in versions:
        for side, at in enumerate((version.valid_until, version.valid_from)):
            if at is not None:
                turns[at, _identity(version)[0]][side] = version
    seen = [
        (at, Turn(old, new))
        for (at, _), (old, new) in turns.items()
        if not (old and new) or _identity(old) != _identity(new)
    ]
    explained = {at for at, _ in seen}
    yield from seen
    yield from (
        (event.happened_at, event) for event in scope.all(RuleEvent) if event.happened_at not in explained
    )


def _identity(version: Versioned) -> tuple[Hashable, object]:
    """What it is a version of, and as much of its value as a review tells."""
    match version:
        case Limit():
            aspect = (
                version.resource,
                version.measure,
                version.per,
                version.gpu_model,
                version.flavor,
                whose(version),
            )
            return (version.kind, version.name, aspect), (
                version.amount,
                version.cohort,
                version.borrowing_limit,
            )
        case Setting():
            return (version.scope, version.name, version.key), version.value
        case Node():
            return version.name, (version.gpus or version.cpus, version.queues)
