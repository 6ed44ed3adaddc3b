"""How well the baseline matches history, overall and by group."""

from math import fsum
from typing import Any, Final

from waitlens.model.wording import count, duration, listing
from waitlens.replay.statistics import Groups

_SLACK_SECONDS: Final = 10  # added to both sides of a ratio, so that 1 s against 3 s is no failure
_GOOD, _FAIR = (
    1.35,
    2,
)  # the factor by which the mean wait may be off; a real scheduler repeats itself to 1.33
_GOOD_ERROR, _FAIR_ERROR = 0.75, 1.25  # error per job, over the mean wait
_LEAST_JOBS: Final = 10  # a smaller group is not named in the summary
_MOST_UNSTARTED: Final = 0.02


def fidelity(recorded: list[float | None], replayed: dict[int, float], groups: Groups) -> dict[str, Any]:
    """`recorded` is by `no`. Only the jobs in `groups` count."""
    ran = {no: wait for jobs in groups["size"].values() for no in jobs if (wait := recorded[no]) is not None}
    if not ran:
        summary = "The record has no start times, so the baseline cannot be checked against history."
        return {"grade": "unknown", "summary": summary, "ratio": None, "error_per_job": None, "groups": {}}
    overall = _match(list(ran), ran, replayed)
    by_group = {
        dimension: [
            {"name": name, **match}
            for name, jobs in named.items()
            if (match := _match(jobs, ran, replayed))["jobs"]
        ]
        for dimension, named in groups.items()
    }
    return {**overall, "summary": _summary(overall, by_group), "groups": by_group}


def _match(jobs: list[int], recorded: dict[int, float], replayed: dict[int, float]) -> dict[str, Any]:
    ran = list(filter(recorded.__contains__, jobs))
    both = list(filter(replayed.__contains__, ran))
    real, ours = list(map(recorded.__getitem__, both)), list(map(replayed.__getitem__, both))
    size = len(both) or 1
    real_mean, our_mean = fsum(real) / size, fsum(ours) / size
    error = fsum(abs(a - b) for a, b in zip(real, ours, strict=True)) / size
    unstarted = len(ran) - len(both)
    return {
        "grade": "poor" if unstarted > _MOST_UNSTARTED * len(ran) else _grade(real_mean, our_mean, error),
        "jobs": len(ran),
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


def _summary(overall: dict[str, Any], groups: dict[str, list[dict[str, Any]]]) -> str:
    how = {"good": "well", "fair": "roughly", "poor": "poorly"}[overall["grade"]]
    text = (
        f"The baseline matches history {how}: a mean wait of {duration(overall['baseline_mean'])} against "
        f"{duration(overall['recorded_mean'])} recorded, and {duration(overall['error_per_job'])} of error per job."
    )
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
