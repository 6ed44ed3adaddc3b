"""The replays of one plan. They share a baseline, and a window that bounds their cost."""

import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Final

from waitlens.findings.search import Row, Search
from waitlens.model.errors import WaitlensError
from waitlens.model.wording import count, duration
from waitlens.replay.experiment import Experiment
from waitlens.replay.policy_file import spelled

Changes = dict[str, Any]
Progress = Callable[[float, str], None]

MOST_JOBS: Final = 3_000
_MOST_POOL_JOBS: Final = 8_000  # without nodes to place them on, jobs are cheaper
# A deep backlog makes each job many times dearer, so the number of jobs alone is no bound.
_MOST_CPU_SECONDS: Final = 30
_MOST_BACKLOG: Final = 2_000  # beyond which a single draw can take minutes
_FEW_JOBS: Final = 1_000  # they can afford more draws
_CAPACITY_RUNS: Final = 7
_MOST_NAMED: Final = 4
_NOTABLE: Final = 0.1  # of the larger figure


@dataclass(frozen=True)
class Trial:
    changes: Changes
    scenario: Row | None = None  # of `replay --json`
    refusal: str | None = None  # why there is none
    remarks: tuple[str, ...] = ()  # what the mean wait does not show
    baseline_mean: float | None = None
    out_of_time: bool = False

    @property
    def helps(self) -> bool:
        scenario = self.scenario
        return scenario is not None and scenario["verdict"] == "better" and not scenario["no_longer_start"]

    @property
    def p90(self) -> float | None:
        return self.scenario["wait"]["p90"] if self.scenario else None

    def meets(self, target: float) -> bool:
        return self.p90 is not None and self.p90 <= target

    @property
    def effect(self) -> Row | None:
        if not (scenario := self.scenario):
            return None
        gain, verdict = scenario["gain_hours"], scenario["verdict"]
        brief = scenario["summary"]
        if "max_preparation" in scenario["changes"]:
            brief += " Preparation is not part of the wait, so the jobs' own quicker start comes on top."
        return {
            "summary": " ".join([brief, *self.remarks]),
            "brief": brief,
            "gain_hours": gain["value"],
            "low": gain["low"],
            "high": gain["high"],
            "noise": verdict in ("noise", "same"),
            "verdict": verdict,
            "mean_before": self.baseline_mean,
            "mean_after": scenario["wait"]["mean"],
            "winners": scenario["winners"][:_MOST_NAMED],
            "losers": scenario["losers"][:_MOST_NAMED],
        }


class Trials:
    def __init__(self, search: Search, actions: int, progress: Progress | None) -> None:
        self._search, self._progress = search, progress
        self._done, self._expected = 0, actions + _CAPACITY_RUNS
        self._began = _cpu_seconds()
        self.report: Row | None = None  # the latest; its baseline and fidelity are those of all

    @cached_property
    def window(self) -> tuple[int, int]:
        """The period, or the affordable run of its jobs whose mean wait is nearest to the period's."""
        search = self._search
        most = MOST_JOBS if search.site.node_knowledge in ("nodes", "inferred") else _MOST_POOL_JOBS
        typical = search.row(f"""
            select count(*) as jobs, first(began order by distance, began) filter (whole) as began,
                first(ended order by distance, began) filter (whole) as ended
            from (
                select min(submitted_at) over run as began, submitted_at + 1 as ended,
                    count(*) over run = {most} as whole,
                    abs(avg(queued_seconds) over run - avg(queued_seconds) over ()) as distance
                from {search.jobs}
                window run as (order by submitted_at, job_id rows {most - 1} preceding))""")
        return (
            (typical["began"], typical["ended"]) if typical["jobs"] > most else (search.began, search.ended)
        )

    @property
    def is_partial(self) -> bool:
        return self.window != (self._search.began, self._search.ended)

    @property
    def is_poor(self) -> bool:
        return self.report is not None and self.report["fidelity"]["grade"] in ("poor", "unknown")

    @cached_property
    def _draws(self) -> int:
        jobs = self._search.row(f"select count(*) as jobs from {self._search.jobs}")["jobs"]
        return 5 if jobs <= _FEW_JOBS else 3

    @cached_property
    def _experiment(self) -> Experiment:
        return Experiment(self._search.store, *self.window, draws=self._draws)

    def run(self, changes: Changes, label: str) -> Trial:
        if why := self._too_dear():
            return Trial(changes, refusal=f"Not replayed. {why}", out_of_time=True)
        self._advance(0, label)
        try:
            self.report = self._experiment.report({label: changes}, lambda part: self._advance(part, label))
        except WaitlensError as error:
            return Trial(changes, refusal=f"Not replayed. {error}")
        finally:
            self._done += 1
        [scenario] = self.report["scenarios"]
        if scenario["lacks"]:
            return Trial(changes, refusal=f"Not replayed. {' '.join(scenario['lacks'])}")
        if changes and not scenario["changes"]:
            return Trial(changes, refusal="Not replayed. The replay's baseline already has this change.")
        remarks = tuple(self._remarks(scenario, self.report))
        return Trial(changes, scenario, None, remarks, self.report["baseline"]["wait"]["mean"])

    @cached_property
    def _backlog(self) -> int:
        """The jobs that wait as the window opens or closes, whichever are more."""
        waiting = (f"count(*) filter (submitted_at < {at:d} and waited_until > {at:d})" for at in self.window)
        query = (
            f"select greatest({', '.join(waiting)}) as jobs from internal.attempts where cluster = $cluster"
        )
        return int(self._search.row(query)["jobs"])

    def _too_dear(self) -> str | None:
        if self._backlog > _MOST_BACKLOG:
            return f"A backlog of {self._backlog:,} jobs takes too long for a review: use waitlens replay."
        if _cpu_seconds() - self._began > _MOST_CPU_SECONDS:
            return f"A review stops replaying after {_MOST_CPU_SECONDS} s of CPU time."
        return None

    def _remarks(self, scenario: Row, report: Row) -> Iterator[str]:
        baseline = report["baseline"]
        gain, low, high = (scenario["gain_hours"][key] for key in ("value", "low", "high"))
        if scenario["verdict"] == "better" and gain >= 1:
            where = " in the replayed part of the period" * self.is_partial
            yield f"That saves {count(round(gain), 'job-hour')} of waiting{where}."
        if scenario["verdict"] == "noise" and low < 0 < high:
            yield f"The draws range from {_job_hours(-low)} more of waiting to {_job_hours(high)} less."
        if _moved(before := baseline["wait"]["p99"], after := scenario["wait"]["p99"]):
            yield f"The p99 wait goes from {duration(before)} to {duration(after)}."
        if (
            _moved(before := baseline["lost_hours"], after := scenario["lost_hours"])
            and max(before, after) >= 0.1
        ):
            yield f"The replay's work lost to preemption goes from {before:,g} to {after:,g} {report['unit']}-hours."
        if scenario["verdict"] == "worse":
            yield "Make this change only if the finding matters more than the mean wait."
        if scenario["verdict"] == "same" and self.is_partial:
            yield "The jobs that it would help may lie outside the replayed part of the period."
        if self.is_poor:
            yield "The baseline matches history poorly, so this is only a hint."

    def command(self, changes: Changes) -> str:
        """What repeats the trial."""
        began, ended = map(self._iso, self.window)
        words = [word for change in spelled(changes) for word in ("--set", change)]
        return shlex.join(
            ["waitlens", "replay", *words, "--from", began, "--to", ended, "--draws", str(self._draws)]
        )

    def described(self) -> Row | None:
        if self.report is None:
            return None
        chosen = " Only this part of the period was replayed; its mean wait is typical." * self.is_partial
        return {
            **self.report["period"],
            "jobs": self.report["jobs"],
            "fidelity": self.report["fidelity"]["summary"] + chosen,
            "poor": self.is_poor,
        }

    def _advance(self, part: float, label: str) -> None:
        if self._progress:
            self._progress(min((self._done + part) / self._expected, 1), f"Replaying: {label}")

    def _iso(self, at: int) -> str:
        return datetime.fromtimestamp(at, self._search.store.zone).isoformat()


def _job_hours(hours: float) -> str:
    return count(round(hours, 2 if hours < 10 else None), "job-hour")


def _moved(before: float | None, after: float | None) -> bool:
    return before is not None and after is not None and abs(after - before) > _NOTABLE * max(before, after)


def _cpu_seconds() -> float:
    """Of this process and of its finished workers."""
    return sum(os.times()[:4])
