"""Waits over draws and groups, and whether a difference is more than noise."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import filterfalse, repeat
from math import fsum
from typing import Any, Final, NamedTuple

from waitlens.replay.outcome import Outcome
from waitlens.replay.world import Submission

Groups = dict[str, dict[str, list[int]]]  # by dimension and name, the `no` of its jobs
Column = Sequence[float]  # waits by `no`, packed, since picking a million out of a dict is slow

_MOST_PRIORITIES: Final = 8
_SIZES: Final = (
    (0, "no"),
    (1, "1"),
    (4, "2-4"),
    (8, "5-8"),
    (32, "9-32"),
    (128, "33-128"),
    (1024, "129-1024"),
)
# A difference in a mean wait below both of these is noise even where every draw agrees.
_LEAST_SECONDS: Final = 1
_LEAST_SHARE: Final = 0.02
_LEAST_SHARE_OF_ONE_DRAW: Final = 0.1


class Waits(NamedTuple):
    """Of one set of jobs. Each figure is the mean over the draws."""

    figures: dict[str, float]
    means: list[float]  # of each draw


def quantile(ordered: Sequence[float], share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    return ordered[below] + (ordered[min(below + 1, len(ordered) - 1)] - ordered[below]) * (position - below)


def describe(unordered: Iterable[float]) -> dict[str, float]:
    waits = sorted(unordered) or [0]
    quantiles = {
        name: quantile(waits, share) for name, share in (("median", 0.5), ("p90", 0.9), ("p99", 0.99))
    }
    return {"mean": fsum(waits) / len(waits), **quantiles, "max": waits[-1]}


def column(waits: dict[int, float], size: int) -> Column:
    return array("d", map(waits.get, range(size), repeat(0.0)))


def waits_of(jobs: list[int], columns: list[Column]) -> Waits:
    """One column for each draw, in all of which every job must have started."""
    draws = [describe(map(each.__getitem__, jobs)) for each in columns]
    figures = {name: round(fsum(draw[name] for draw in draws) / len(draws), 1) for name in draws[0]}
    return Waits(figures, [draw["mean"] for draw in draws])


def mean_waits(outcomes: list[Outcome]) -> dict[int, float]:
    """Each job's wait, over the draws that started it."""
    if len(outcomes) == 1:
        return outcomes[0].waits
    seen = defaultdict(list)
    for outcome in outcomes:
        for no, wait in outcome.waits.items():
            seen[no].append(wait)
    return {no: fsum(waits) / len(waits) for no, waits in seen.items()}


def unstarted(jobs: list[int], outcomes: list[Outcome]) -> set[int]:
    """Those that some draw does not start."""
    return {no for outcome in outcomes for no in filterfalse(outcome.waits.__contains__, jobs)}


def without(jobs: list[int], left_out: set[int]) -> list[int]:
    return list(filterfalse(left_out.__contains__, jobs)) if left_out else jobs


def gains(baseline: Waits, scenario: Waits) -> list[float]:
    """Seconds of mean wait saved in each draw. A draw has the same seed on both sides."""
    return [before - after for before, after in zip(baseline.means, scenario.means, strict=True)]


def verdict(baseline: Waits, scenario: Waits) -> str:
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
        or abs(mean) < max(_LEAST_SECONDS, share * baseline.figures["mean"])
    ):
        return "noise"
    return "better" if mean > 0 else "worse"


def group(submissions: list[Submission]) -> Groups:
    by: dict[str, dict[Any, list[int]]] = {
        name: defaultdict(list) for name in ("tenant", "queue", "size", "priority")
    }
    tenants, queues, sizes, priorities = by.values()
    has_gpus = any(spec.request.gpus for spec in submissions)
    for spec in submissions:
        no = spec.no
        tenants[spec.tenant].append(no)
        queues[spec.queue].append(no)
        sizes[spec.request.gpus if has_gpus else spec.request.cpus or 0].append(no)
        priorities[spec.qos or spec.priority].append(no)
    return {
        "tenant": _largest_first(tenants),
        "queue": _largest_first(queues),
        "size": _by_size(sizes, "GPU" if has_gpus else "CPU"),
        "priority": _by_priority(priorities),
    }


def _largest_first(jobs: dict[Any, list[int]]) -> dict[str, list[int]]:
    if jobs.keys() == {None}:
        return {}
    names = sorted(jobs, key=lambda name: (-len(jobs[name]), str(name)))
    return {
        "(none)" if name is None else f"{name:g}" if isinstance(name, float) else name: jobs[name]
        for name in names
    }


def _by_size(jobs: dict[float, list[int]], unit: str) -> dict[str, list[int]]:
    bands: dict[str, list[int]] = defaultdict(list)
    for size in sorted(jobs):
        band = next((name for most, name in _SIZES if size <= most), f"over {_SIZES[-1][0]}")
        bands[f"{band} {unit}{'s' * (band != '1')}"] += jobs[size]
    return dict(bands)


def _by_priority(jobs: dict[Any, list[int]]) -> dict[str, list[int]]:
    """Classes keep their names. Many distinct numbers are split into thirds."""
    numbers = sorted(name for name in jobs if isinstance(name, int | float))
    if len(numbers) > _MOST_PRIORITIES:
        thirds: dict[Any, list[int]] = defaultdict(list)
        for position, number in enumerate(numbers):
            thirds[("lowest third", "middle third", "highest third")[3 * position // len(numbers)]] += (
                jobs.pop(number)
            )
        jobs = jobs | thirds
    return _largest_first(jobs)
