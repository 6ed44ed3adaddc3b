"""A scenario beside the baseline: who gains, who loses, and what it costs."""

from itertools import islice
from math import fsum
from typing import Any, Final

from waitlens.model.wording import count, duration
from waitlens.replay.fidelity import group_label
from waitlens.replay.outcome import Outcome
from waitlens.replay.statistics import (
    Column,
    Groups,
    Waits,
    column,
    gains,
    unstarted,
    verdict,
    waits_of,
    without,
)
from waitlens.replay.world import Submission

_MOST_NAMED: Final = 20
_LEAST_STARVED_SECONDS: Final = 60


class Comparer:
    """Waits are compared over the jobs that both sides start. The others are counted beside them."""

    def __init__(self, jobs: list[Submission], groups: Groups, baseline: list[Outcome]) -> None:
        self._jobs, self._groups, self._baseline = jobs, groups, baseline
        self._numbers = [spec.no for spec in jobs]
        self._unstarted = unstarted(self._numbers, baseline)
        self._started = without(self._numbers, self._unstarted)
        self._before = self._columns(baseline)
        self._waits = waits_of(self._started, self._before)
        self.starved_after = round(max(self._waits.figures["p99"], _LEAST_STARVED_SECONDS))

    def baseline(self) -> dict[str, Any]:
        return self._measures(self._started, self._waits, self._baseline, self._unstarted)

    def scenario(self, outcomes: list[Outcome]) -> dict[str, Any]:
        left_out = unstarted(self._numbers, outcomes)
        both = without(self._started, left_out)
        before = self._waits if len(both) == len(self._started) else waits_of(both, self._before)
        columns = self._columns(outcomes)
        after = waits_of(both, columns)
        hours = [seconds * len(both) / 3_600 for seconds in gains(before, after)]
        groups = {
            dimension: self._rows(named, columns, left_out) for dimension, named in self._groups.items()
        }
        stranded = len(self._started) - len(both)
        return {
            "summary": _summary(before, after, stranded),
            "verdict": verdict(before, after),
            "gain_hours": {
                "value": _mean(hours, 2),
                "low": round(min(hours), 2),
                "high": round(max(hours), 2),
            },
            "no_longer_start": stranded,
            "winners": _phrases(groups, "better"),
            "losers": _phrases(groups, "worse"),
            **self._measures(both, after, outcomes, left_out),
            "groups": groups,
        }

    def _columns(self, outcomes: list[Outcome]) -> list[Column]:
        return [column(outcome.waits, max(self._numbers, default=0) + 1) for outcome in outcomes]

    def _rows(
        self, named: dict[str, list[int]], columns: list[Column], left_out: set[int]
    ) -> list[dict[str, Any]]:
        rows = []
        for name, members in named.items():
            started = without(members, self._unstarted)
            jobs = without(started, left_out)
            before, after = waits_of(jobs, self._before), waits_of(jobs, columns)
            if started:
                row = {"name": name, "jobs": len(jobs), "no_longer_start": len(started) - len(jobs)}
                judged = verdict(before, after) if jobs else "worse"
                rows.append(row | {"baseline": before.figures, "scenario": after.figures, "verdict": judged})
        return rows

    def _measures(
        self, jobs: list[int], waits: Waits, outcomes: list[Outcome], never: set[int]
    ) -> dict[str, Any]:
        starved = [sum(outcome.waits[no] > self.starved_after for no in jobs) for outcome in outcomes]
        named = islice((spec for spec in self._jobs if spec.no in never), min(len(never), _MOST_NAMED))
        return {
            "wait": waits.figures,
            "mean_range": [round(min(waits.means), 1), round(max(waits.means), 1)],
            "utilisation": _mean([outcome.share(outcome.used) for outcome in outcomes], 4),
            "fragmentation": _mean([outcome.fragmentation for outcome in outcomes], 4),
            "preemptions": _mean([outcome.preemptions for outcome in outcomes], 1),
            "lost_hours": _mean([outcome.lost_hours for outcome in outcomes], 2),
            "starved": _mean(starved, 1),
            "figures": {
                label: _mean([outcome.figures[label] for outcome in outcomes], 2)
                for label in outcomes[0].figures
            },
            "never_started": len(never),
            "never": [{"job": spec.job_id, "reason": _why_never(spec.no, outcomes)} for spec in named],
        }


def _why_never(no: int, outcomes: list[Outcome]) -> str:
    return next((outcome.never[no] for outcome in outcomes if no in outcome.never), "the scenario drops it")


def _mean(values: list[Any], digits: int) -> float | None:
    return None if None in values else round(fsum(values) / len(values), digits)


def _summary(before: Waits, after: Waits, stranded: int) -> str:
    judged, saved = verdict(before, after), gains(before, after)
    old, new = duration(before.figures["mean"]), duration(after.figures["mean"])
    if judged == "same":
        text = f"No wait changes: the mean stays at {old}."
    elif judged == "noise":
        text = f"The mean wait goes from {old} to {new}, which is within noise."
    else:
        amounts = " to ".join(dict.fromkeys(map(duration, sorted(map(abs, (min(saved), max(saved)))))))
        spread = f"by {amounts} over {len(saved)} draws" if len(saved) > 1 else "one draw, so no range"
        text = f"The mean wait {'falls' if judged == 'better' else 'rises'} from {old} to {new} ({spread})."
    if stranded:
        text += f" That leaves out {count(stranded, 'job')} which would no longer start."
    return text


def _phrases(groups: dict[str, list[dict[str, Any]]], judged: str) -> list[str]:
    """The largest change in total wait first. A dimension with one group says nothing of who."""
    rows = [
        (dimension, row)
        for dimension, named in groups.items()
        for row in named
        if len(named) > 1 and (row["verdict"] == judged or (judged == "worse" and row["no_longer_start"]))
    ]
    rows.sort(key=lambda each: (-each[1]["no_longer_start"], -_moved(each[1])))
    return [
        f"{group_label(dimension, row['name'])} ({_change(row, judged)})"
        for dimension, row in rows[:_MOST_NAMED]
    ]


def _moved(row: dict[str, Any]) -> float:
    return float(abs(row["baseline"]["mean"] - row["scenario"]["mean"]) * row["jobs"])


def _change(row: dict[str, Any], judged: str) -> str:
    if judged == "worse" and row["no_longer_start"]:
        return f"{row['no_longer_start']:,} would no longer start"
    return f"mean from {duration(row['baseline']['mean'])} to {duration(row['scenario']['mean'])}"
