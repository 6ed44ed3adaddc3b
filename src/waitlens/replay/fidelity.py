"""How well the baseline matches history, overall and by group."""

from collections.abc import Mapping
from itertools import groupby
from math import fsum
from operator import sub
from typing import Final

from waitlens.replay.results import Calibration, Fidelity, Grade, Interval, Match
from waitlens.replay.statistics import Groups
from waitlens.replay.world import Submission

_SLACK_SECONDS: Final = 10  # added to both sides of a ratio, so that 1 s against 3 s is no failure
# The factor by which the mean wait may be off. A real scheduler repeats itself to 1.33.
_GOOD, _FAIR = 1.35, 2
_GOOD_ERROR, _FAIR_ERROR = 0.75, 1.25  # error per job, over the mean wait
_MOST_UNSTARTED: Final = 0.02
_INTERVALS: Final = 24


def fidelity(
    jobs: list[Submission],
    recorded: list[float | None],
    replayed: Mapping[int, float],
    groups: Groups,
    calibration: Calibration | None,
) -> Fidelity:
    """`recorded` is by `no`, and the jobs are in the order of their submission."""
    overall = match([spec.no for spec in jobs], recorded, replayed)
    if not overall.jobs:
        return Fidelity(None, {}, 0)
    first = int(jobs[0].submitted_at)
    step = int(jobs[-1].submitted_at - first) // _INTERVALS + 1
    intervals = groupby(jobs, lambda spec: first + int(spec.submitted_at - first) // step * step)
    over_time = (
        Interval(at, match([spec.no for spec in those], recorded, replayed)) for at, those in intervals
    )
    later = [spec.no for spec in jobs if spec.submitted_at > calibration.fitted_until] if calibration else []
    held_out = match(later, recorded, replayed)
    return Fidelity(
        overall,
        groups={
            group: found
            for group, members in groups.items()
            if (found := match(members, recorded, replayed)).jobs
        },
        only_replayed=sum(recorded[spec.no] is None and spec.no in replayed for spec in jobs),
        over_time=tuple(each for each in over_time if each.match.jobs),
        calibration=calibration,
        held_out=held_out if held_out.jobs else None,
    )


def match(jobs: list[int], recorded: list[float | None], replayed: Mapping[int, float]) -> Match:
    started = [no for no in jobs if recorded[no] is not None]
    both, ran = list(filter(replayed.__contains__, started)), len(started)
    real, ours = [recorded[no] or 0 for no in both], list(map(replayed.__getitem__, both))
    size = len(real) or 1
    real_mean, our_mean = fsum(real) / size, fsum(ours) / size
    error = fsum(map(abs, map(sub, real, ours))) / size
    unstarted = ran - len(real)
    return Match(
        grade="poor" if unstarted > _MOST_UNSTARTED * ran else _grade(real_mean, our_mean, error),
        jobs=ran,
        not_started=unstarted,
        recorded_mean=round(real_mean, 1),
        baseline_mean=round(our_mean, 1),
        ratio=round(our_mean / real_mean, 2) if real_mean else None,
        error_per_job=round(error, 1),
    )


def _grade(real: float, ours: float, error: float) -> Grade:
    real, ours = real + _SLACK_SECONDS, ours + _SLACK_SECONDS
    factor = max(real / ours, ours / real)
    if factor <= _GOOD and error <= _GOOD_ERROR * real:
        return "good"
    return "fair" if factor <= _FAIR and error <= _FAIR_ERROR * real else "poor"
