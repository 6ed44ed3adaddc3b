"""How well the baseline matches history, overall and by group."""

from array import array
from collections.abc import Mapping
from math import fsum
from operator import sub
from typing import Final

from waitlens.replay.results import Fidelity, Grade, Match
from waitlens.replay.statistics import Groups, absent, column, without

_SLACK_SECONDS: Final = 10  # added to both sides of a ratio, so that 1 s against 3 s is no failure
# The factor by which the mean wait may be off. A real scheduler repeats itself to 1.33.
_GOOD, _FAIR = 1.35, 2
_GOOD_ERROR, _FAIR_ERROR = 0.75, 1.25  # error per job, over the mean wait
_MOST_UNSTARTED: Final = 0.02


def fidelity(
    jobs: list[int], recorded: list[float | None], replayed: Mapping[int, float], groups: Groups
) -> Fidelity:
    """`recorded` is by `no`."""
    never_ran = {no for no in jobs if recorded[no] is None}
    if len(never_ran) == len(jobs):
        return Fidelity(None, {}, 0)
    missed = absent(jobs, [replayed])
    real, ours = array("d", (wait or 0 for wait in recorded)), column(replayed, len(recorded))

    def match(members: list[int]) -> Match:
        ran = without(members, never_ran)
        both = without(ran, missed)
        return _match(list(map(real.__getitem__, both)), list(map(ours.__getitem__, both)), len(ran))

    by_group = {group: found for group, members in groups.items() if (found := match(members)).jobs}
    return Fidelity(match(jobs), by_group, len(never_ran - missed))


def _match(real: list[float], ours: list[float], ran: int) -> Match:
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
