"""How well the baseline matches history, overall and by group."""

from array import array
from itertools import filterfalse
from math import fsum
from operator import sub
from typing import Any, Final

from waitlens.model.wording import count, duration, listing
from waitlens.replay.statistics import Groups, column, without

_SLACK_SECONDS: Final = 10  # added to both sides of a ratio, so that 1 s against 3 s is no failure
# The factor by which the mean wait may be off. A real scheduler repeats itself to 1.33.
_GOOD, _FAIR = 1.35, 2
_GOOD_ERROR, _FAIR_ERROR = 0.75, 1.25  # error per job, over the mean wait
_LEAST_JOBS: Final = 10  # a smaller group is not named in the summary
_MOST_UNSTARTED: Final = 0.02


def fidelity(recorded: list[float | None], replayed: dict[int, float], groups: Groups) -> dict[str, Any]:
    """`recorded` is by `no`. Only the jobs in `groups` count."""
    jobs = [no for members in groups["size"].values() for no in members]
    never_ran = {no for no in jobs if recorded[no] is None}
    if len(never_ran) == len(jobs):
        summary = "The record has no start times, so the baseline cannot be checked against history."
        return {"grade": "unknown", "summary": summary, "ratio": None, "error_per_job": None, "groups": {}}
    missed = set(filterfalse(replayed.__contains__, jobs))
    real, ours = array("d", (wait or 0 for wait in recorded)), column(replayed, len(recorded))

    def match(members: list[int]) -> dict[str, Any]:
        ran = without(members, never_ran)
        both = without(ran, missed)
        return _match(list(map(real.__getitem__, both)), list(map(ours.__getitem__, both)), len(ran))

    overall = match(jobs)
    by_group = {
        dimension: [
            {"name": name, **row} for name, members in named.items() if (row := match(members))["jobs"]
        ]
        for dimension, named in groups.items()
    }
    return {**overall, "summary": _summary(overall, by_group, len(never_ran - missed)), "groups": by_group}


def _match(real: list[float], ours: list[float], ran: int) -> dict[str, Any]:
    """The waits of the jobs that started on both sides, and how many really ran."""
    size = len(real) or 1
    real_mean, our_mean = fsum(real) / size, fsum(ours) / size
    error = fsum(map(abs, map(sub, real, ours))) / size
    unstarted = ran - len(real)
    return {
        "grade": "poor" if unstarted > _MOST_UNSTARTED * ran else _grade(real_mean, our_mean, error),
        "jobs": ran,
        "not_started": unstarted,
        "recorded_mean": round(real_mean, 1),
        "baseline_mean": round(our_mean, 1),
        "ratio": round(our_mean / real_mean, 2) if real_mean else None,
        "error_per_job": round(error, 1),
    }


def _grade(real: float, ours: float, error: float) -> str:
    real, ours = real + _SLACK_SECONDS, ours + _SLACK_SECONDS
    factor = max(real / ours, ours / real)
    if factor <= _GOOD and error <= _GOOD_ERROR * real:
        return "good"
    return "fair" if factor <= _FAIR and error <= _FAIR_ERROR * real else "poor"


def _summary(overall: dict[str, Any], groups: dict[str, list[dict[str, Any]]], only_replayed: int) -> str:
    how = {"good": "well", "fair": "roughly", "poor": "poorly"}[overall["grade"]]
    text = (
        f"The baseline matches history {how}: a mean wait of {duration(overall['baseline_mean'])} against "
        f"{duration(overall['recorded_mean'])} recorded, and {duration(overall['error_per_job'])} of error per job."
    )
    if only_replayed:
        text += f" That leaves out {count(only_replayed, 'job')} which only the replay starts."
    if overall["not_started"]:
        text += f" It never starts {count(overall['not_started'], 'job')} that really ran."
    if overall["grade"] == "poor":
        return text + " Take the direction of a result as a hint, and do not rely on its size."
    poor = [
        group_label(dimension, row["name"])
        for dimension, rows in groups.items()
        for row in rows
        if row["grade"] == "poor" and row["jobs"] >= _LEAST_JOBS
    ]
    return text + (f" It is poor for {listing(poor)}." if poor else "")


def group_label(dimension: str, name: str) -> str:
    return f"jobs of {name}" if dimension == "size" else f"{dimension} {name}"
