"""Did the queue get better between two periods, and for whom?"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from math import log
from typing import Final, Literal

import polars as pl
from polars import col

from waitlens.findings.scope import Scope
from waitlens.model.bands import STARVED_QUANTILE, starved_after
from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.units import HOUR, WEEK
from waitlens.review.coverage import When
from waitlens.review.uncertainty import Difference, Sample, Statistic
from waitlens.review.waits import Name, grouping

Verdict = Literal["improved", "mixed", "worse", "unclear", "too_few"]

_ENDINGS: Final = ("failed", "timed_out")
SHARES: Final = ("starved", "never_started", "rerun", *_ENDINGS)
_GROUPED_BY = ("tenant", "queue", "size", "priority")
_MOST_GROUPS = 20
_LEAST_SHARE = 0.01
_SUSPECT = 0.25  # a guard that rose by more bars the word "improved", however uncertain
_OTHER_LOAD, _LONGEST_WATCH = 0.15, 26 * WEEK


class Measure(Difference):
    measure: str = "p90"


class GroupMeasure(Measure):
    name: Name = None
    started_before: int = 0
    started_after: int = 0


class Side(When):
    jobs: int
    started: int
    pending: int
    covered_share: float


class Load(Data):
    measure: str
    before: float
    after: float
    differs: bool


class Comparison(Data):
    before: Side
    after: Side
    unit: str
    starved_after_seconds: int
    measures: list[Measure]  # the mean first
    endings: list[Measure]  # no part of the verdict, but a reason to roll back
    groups: dict[str, list[GroupMeasure]]  # the p90 wait of those that are the largest on both sides
    load: list[Load]
    other_periods: int  # of the same length, that show the cluster's own variation
    other_changes: int  # that fell in the same time
    watch_seconds: int | None  # on each side, that would show a change of the mean like this one

    @property
    def verdict(self) -> Verdict:
        return verdict(self.measures)

    @property
    def hurt(self) -> list[tuple[str, GroupMeasure]]:
        return [
            (by, row)
            for by, rows in self.groups.items()
            for row in rows
            if row.direction == "worse" and rows[1:]
        ]


def compare(jobs: pl.DataFrame, before: Scope, after: Scope, other_changes: int = 0) -> Comparison:
    """`jobs` are those of `workload.every_job`."""
    known = before.during(before.known)
    listed = max(known.covered("jobs") or [known.period], key=lambda part: part.seconds)
    # After the store's last submission the cluster only drains.
    old, new, listed = (
        Period(each.began, min(each.ended, known.extent.last + 1)) for each in (before, after, listed)
    )
    sample, least = Sample.of(jobs, old, new, listed), before.settings.min_cause_seconds
    line, found = measures(sample, least)
    was, now = _offered(sample.before, old), _offered(sample.after, new)
    return Comparison(
        _side(before, sample.before),
        _side(after, sample.after),
        before.size,
        line,
        found,
        [Measure(**vars(sample.difference(_share(name), _LEAST_SHARE)), measure=name) for name in _ENDINGS],
        {
            by: groups(sample, by, least, partial(grouping(before, by).name, before.site))
            for by in _GROUPED_BY
        },
        [
            Load(name, was[name], now[name], abs(now[name] - was[name]) > _OTHER_LOAD * was[name])
            for name in was
        ],
        sum(map(len, sample.filled)) - 2 if sample.parts == 1 else 0,
        other_changes,
        _watch(found[0], min(old.seconds, new.seconds)),
    )


def measures(sample: Sample, least: float) -> tuple[int, list[Measure]]:
    """With the line of starving, which is one for both sides."""
    line = starved_after(pl.concat([side["queued"] for side in sample[:2]]).quantile(STARVED_QUANTILE) or 0)
    statistics: dict[str, Statistic] = {
        "mean": lambda jobs, wait: _mean(jobs, col(wait)),
        "median": _quantile(0.5),
        "p90": _quantile(0.9),
        "p99": _quantile(0.99),
        "starved": lambda jobs, wait: _mean(jobs, col(_queued(wait)) > line),
        "never_started": _share("never_started"),
        "rerun": _share("rerun"),
    }
    found = {
        name: sample.difference(statistic, _LEAST_SHARE if name in SHARES else max(least, 1))
        for name, statistic in statistics.items()
    }
    # The line is drawn from these very jobs, so the slightest shift of the tail puts all that starve on one side.
    tail = sample.difference(
        lambda jobs, wait: _quantile(STARVED_QUANTILE)(jobs, _queued(wait)), max(least, 1)
    )
    if found["starved"].direction != tail.direction:
        found["starved"].doubt()
    # A quantile can leap from 0 with a few jobs more, and a period's parts seldom show how often it does.
    directions = Counter(each.direction for each in found.values())
    for name in ("median", "p90", "p99") if sample.parts > 1 else ():
        if directions[found[name].direction] == 1:
            found[name].doubt()
    return line, [Measure(**vars(difference), measure=name) for name, difference in found.items()]


def _queued(wait: str) -> str:
    return "queued" if wait == "wait" else wait


def moved(found: list[Measure]) -> tuple[list[Measure], list[Measure], list[Measure]]:
    """Those that fell, those that clearly rose, and the tails and shares that rose much, though perhaps by chance."""
    fell = [row for row in found if row.direction == "better"] or [
        row for row in found[:1] if (row.change or 0) < 0
    ]
    suspect = [
        row
        for row in found[2:]
        if (row.change or 0)
        > max(_SUSPECT * (row.before or 0), _LEAST_SHARE / 2 if row.measure in SHARES else 1)
    ]
    return fell, [row for row in found if row.direction == "worse"], suspect


def verdict(found: list[Measure]) -> Verdict:
    fell, rose, suspect = moved(found)
    if found[0].direction is None:
        return "too_few"
    if rose:
        return "mixed" if fell else "worse"
    return "improved" if fell and fell[0].direction == "better" and not suspect else "unclear"


def _mean(jobs: pl.DataFrame, value: pl.Expr) -> float:
    return float(jobs.select(value.mean()).item())


def _share(column: str) -> Statistic:
    """Nothing of the kind happens in the fixed queue."""
    return lambda jobs, wait: _mean(jobs, col(column)) if wait == "wait" else 0


def _quantile(level: float) -> Statistic:
    return lambda jobs, wait: jobs[wait].quantile(level, "linear") or 0


def _side(scope: Scope, jobs: pl.DataFrame) -> Side:
    bounds = scope.time(scope.period.began), scope.time(scope.period.ended)
    return Side(
        *bounds, jobs.height, jobs["wait"].count(), int(jobs["pending"].sum()), scope.covered_share("jobs")
    )


def groups(sample: Sample, by: str, least: float, name: Callable[[str | None], Name]) -> list[GroupMeasure]:
    was, now = (Counter(dict(side[by].value_counts().rows())) for side in sample[:2])
    keys = sorted(was | now, key=lambda key: (-min(was[key], now[key]), key or ""))[:_MOST_GROUPS]
    rows = []
    for key in keys:
        own = sample.where(col(by).eq_missing(key))
        found = own.difference(_quantile(0.9), max(least, 1), among=len(keys) * len(_GROUPED_BY))
        row = GroupMeasure(**vars(found), name=name(key))
        row.started_before, row.started_after = (side["wait"].count() for side in own[:2])
        rows.append(row)
    return rows


def _offered(jobs: pl.DataFrame, period: Period) -> dict[str, float]:
    return {
        "jobs_per_hour": jobs.height * HOUR / max(period.seconds, 1),
        "gpus_demanded": float((jobs["asked"] * jobs["ran"]).sum()) / max(period.seconds, 1),
        "mean_size": float(jobs["asked"].sum()) / max(jobs.height, 1),
    }


def _watch(mean: Measure, seconds: int) -> int | None:
    """The range narrows with the root of the time. None where no practical time would do, or none is needed."""
    if mean.direction != "noise" or not (mean.before and mean.after and mean.factor):
        return None
    expected = mean.before + (mean.by_load or 0)
    unexplained = log(
        mean.after / min(max(mean.after, min(mean.before, expected)), max(mean.before, expected))
    )
    needed = seconds * (log(mean.factor) / unexplained) ** 2 if abs(unexplained) > 0.05 else _LONGEST_WATCH
    return round(max(needed, 2 * seconds)) if needed < _LONGEST_WATCH else None
