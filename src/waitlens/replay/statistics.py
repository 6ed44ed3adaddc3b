"""Waits over draws and groups, and whether a difference is more than noise."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse, repeat
from math import fsum
from typing import Any, Final, NamedTuple

from waitlens.model.bands import SIZE_BANDS, SizeBand, size_band
from waitlens.replay.remarks import remark
from waitlens.replay.results import Group, Verdict, WaitFigures
from waitlens.replay.world import Submission

Groups = dict[Group, list[int]]  # the `no` of each one's jobs
Column = Sequence[float]  # waits by `no`, packed, since picking a million out of a dict is slow

_MOST_PRIORITIES: Final = 8
_THIRDS: Final = (remark("lowest_third"), remark("middle_third"), remark("highest_third"))
# A difference in a mean wait below both of these is noise even where every draw agrees.
_LEAST_SECONDS: Final = 1
_LEAST_SHARE: Final = 0.02
_LEAST_SHARE_OF_ONE_DRAW: Final = 0.1


class Waits(NamedTuple):
    """Of one set of jobs. Each figure is the mean over the draws."""

    figures: WaitFigures
    means: list[float]  # of each draw


def quantile(ordered: Sequence[float], share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    return ordered[below] + (ordered[min(below + 1, len(ordered) - 1)] - ordered[below]) * (position - below)


def describe(unordered: Iterable[float]) -> WaitFigures:
    waits = sorted(unordered) or [0]
    return WaitFigures(fsum(waits) / len(waits), *(quantile(waits, share) for share in (0.5, 0.9, 0.99, 1)))


def column(waits: Mapping[int, float], size: int) -> Column:
    return array("d", map(waits.get, range(size), repeat(0.0)))


def waits_of(jobs: list[int], columns: list[Column]) -> Waits:
    """One column for each draw, in all of which every job must have started."""
    draws = [describe(map(each.__getitem__, jobs)) for each in columns]
    figures = WaitFigures._make(round(fsum(each) / len(draws), 1) for each in zip(*draws, strict=True))
    return Waits(figures, [draw.mean for draw in draws])


def over_draws(draws: Sequence[Mapping[int, float]]) -> Mapping[int, float]:
    """Each job's mean, over the draws that have it."""
    if len(draws) == 1:
        return draws[0]
    seen = defaultdict(list)
    for draw in draws:
        for no, value in draw.items():
            seen[no].append(value)
    return {no: fsum(values) / len(values) for no, values in seen.items()}


def absent(jobs: list[int], draws: Iterable[Mapping[int, float]]) -> set[int]:
    """Those that some draw lacks."""
    return {no for draw in draws for no in filterfalse(draw.__contains__, jobs)}


def without(jobs: list[int], left_out: set[int]) -> list[int]:
    return list(filterfalse(left_out.__contains__, jobs)) if left_out else jobs


def gains(baseline: Waits, scenario: Waits) -> list[float]:
    """Seconds of mean wait saved in each draw. A draw has the same seed on both sides."""
    return [before - after for before, after in zip(baseline.means, scenario.means, strict=True)]


def verdict(baseline: Waits, scenario: Waits) -> Verdict:
    """A difference counts only if every draw shows it, and it lies outside the baseline's own range."""
    saved = gains(baseline, scenario)
    if not any(abs(seconds) > 1e-6 for seconds in saved):
        return "same"
    mean = fsum(saved) / len(saved)
    share = _LEAST_SHARE if len(saved) > 1 else _LEAST_SHARE_OF_ONE_DRAW
    within_range = min(baseline.means) <= fsum(scenario.means) / len(saved) <= max(baseline.means)
    if (
        within_range
        or min(saved) < 0 < max(saved)
        or abs(mean) < max(_LEAST_SECONDS, share * baseline.figures.mean)
    ):
        return "noise"
    return "better" if mean > 0 else "worse"


def group(submissions: list[Submission]) -> Groups:
    tenants, queues, sizes, priorities = (defaultdict[Any, list[int]](list) for _ in range(4))
    for spec in submissions:
        no = spec.no
        tenants[spec.tenant].append(no)
        queues[spec.queue].append(no)
        sizes[spec.request.gpus, spec.request.cpus or 0].append(no)
        priorities[spec.qos or spec.priority].append(no)
    bands: dict[SizeBand | None, list[int]] = defaultdict(list)
    for size, jobs in sizes.items():
        bands[size_band(*size)] += jobs
    return {
        **_largest_first("tenant", tenants),
        **_largest_first("queue", queues),
        **{Group("size", band): bands[band] for band in (*SIZE_BANDS, None) if band in bands},
        **_largest_first("priority", _by_priority(priorities)),
    }


def own_groups(submissions: list[Submission]) -> Groups:
    """The lanes and classes of a scenario."""
    lanes, classes = (defaultdict[Any, list[int]](list) for _ in range(2))
    for spec in submissions:
        lanes[spec.lane].append(spec.no)
        for name in spec.classes or (None,):
            classes[name].append(spec.no)
    return _largest_first("lane", lanes) | _largest_first("class", classes)


def _largest_first(dimension: str, jobs: dict[Any, list[int]]) -> Groups:
    names = sorted(jobs, key=lambda name: (-len(jobs[name]), str(name))) if jobs.keys() != {None} else []
    return {
        Group(dimension, f"{name:.12g}" if isinstance(name, float) else name): jobs[name] for name in names
    }


def _by_priority(jobs: dict[Any, list[int]]) -> dict[Any, list[int]]:
    """Classes keep their names. Many distinct numbers are split into thirds."""
    numbers = sorted(name for name in jobs if isinstance(name, int | float))
    thirds: dict[Any, list[int]] = defaultdict(list)
    for position, number in enumerate(numbers if len(numbers) > _MOST_PRIORITIES else ()):
        thirds[_THIRDS[3 * position // len(numbers)]] += jobs.pop(number)
    return jobs | thirds
