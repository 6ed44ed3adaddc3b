"""How long jobs waited, in total and by group, beside the previous period."""

from collections import defaultdict
from typing import Final, NamedTuple

from waitlens.findings.scope import Scope
from waitlens.model.bands import SIZE_BANDS, SizeBand
from waitlens.model.data import Data
from waitlens.store.reads.review.groups import GroupWaits, Member, Priorities
from waitlens.timeline.site import Site

GROUPINGS: Final = ("tenant", "project", "queue", "job_type", "size", "gpu_model", "priority")
_MOST_PRIORITY_LEVELS = 8


class PriorityBand(NamedTuple):
    above: float | None
    most: float | None


Name = str | SizeBand | PriorityBand | None  # of a GPU model, "" stands for any


class Wait(NamedTuple):
    """Of the jobs that started."""

    median: float | None
    p90: float | None
    p99: float | None
    mean: float | None
    max: float | None


class Few(NamedTuple):
    job: str
    wait_seconds: int


class Waits(Data):
    jobs: int
    started: int
    never_started: int
    unrecorded: int  # those among them that ran, though no source says when
    wait: Wait
    few: list[Few] | None  # of a small group, the jobs that its statistics would stand for


class Group(Waits):
    name: Name
    previous: Waits | None


class Grouping(NamedTuple):
    by: str  # one of reads.review.groups.KEYS
    edges: tuple[float, ...] = ()

    def name(self, site: Site, key: str | None) -> Name:
        if key and self.by == "priority":
            return site.priority_words.get(float(key), key)
        if key and self.by == "quartile":
            return PriorityBand(*(None, *self.edges, None)[int(key) : int(key) + 2])
        return SIZE_BANDS[int(key)] if key and self.by == "size" else key


def grouping(scope: Scope, by: str) -> Grouping:
    """Priority goes by word, or by class where jobs have several; else by value, or by quartile of many values."""
    if by != "priority" or scope.site.priority_words:
        return Grouping(by)
    found = scope.one(Priorities)
    if found.classes > 1 or not found.quartiles or scope.site.has_own_ranks:
        return Grouping("qos")
    is_score = found.levels > _MOST_PRIORITY_LEVELS
    return Grouping("quartile", tuple(sorted(set(found.quartiles)))) if is_score else Grouping("priority")


def totals(scope: Scope) -> Waits:
    return _waits(scope, Grouping("all")).get("all") or Waits(
        0, 0, 0, 0, Wait(None, None, None, None, None), []
    )


def groups(scope: Scope, previous: Scope | None, by: str) -> list[Group]:
    how = grouping(scope, by)
    before = _waits(previous, how) if previous else {}
    return [
        Group(**vars(waits), name=how.name(scope.site, key), previous=before.get(key))
        for key, waits in _waits(scope, how).items()
    ]


def _waits(scope: Scope, how: Grouping) -> dict[str | None, Waits]:
    rows = scope.all(GroupWaits, **how._asdict())
    small = {row.key for row in rows if row.started < scope.settings.review.small_group}
    members = defaultdict(list)
    for job in scope.all(Member, keys=list(small), **how._asdict()) if small else ():
        members[job.key].append(Few(job.job, job.wait_seconds))
    found = {}
    for row in rows:
        wait = Wait._make([*(row.quantiles or (None, None, None)), row.mean, row.max])
        few = members[row.key] if row.key in small else None
        found[row.key] = Waits(row.jobs, row.started, row.jobs - row.started, row.unrecorded, wait, few)
    return found
