"""The replays of one plan. They share a baseline, a budget of work, and a window that bounds their cost."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from waitlens.findings.finding import Changes
from waitlens.findings.scope import Scope
from waitlens.model.errors import WaitlensError
from waitlens.model.period import Period
from waitlens.replay.experiment import Experiment
from waitlens.replay.keys import spelled
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.results import Effect, Replayed
from waitlens.replay.runner import OverBudgetError, Runner
from waitlens.replay.tuning import first_choices
from waitlens.store.reads import replay as reads

Progress = Callable[[float, str], None]

MOST_JOBS: Final = 3_000
_MOST_POOL_JOBS: Final = 8_000  # without nodes to place them on, jobs are cheaper
_MOST_WORK: Final = 200_000_000  # about a minute of one core: a deep backlog makes each job many times dearer
_WORK_PER_JOB: Final = 30_000  # for all replays of a whole period
_MOST_CONFIRMED: Final = 150_000  # jobs
_FEW_JOBS: Final = 1_000  # they can afford more draws
_CAPACITY_RUNS: Final = 7
_SPENT: Final = remark("budget_spent")


@dataclass(frozen=True)
class Trial:
    """explain/replay/effects.py has the words for a `result` and for `why_not`."""

    changes: Changes
    result: Effect | None = None
    why_not: tuple[Remark, ...] = ()

    @property
    def out_of_time(self) -> bool:
        return _SPENT in self.why_not

    @property
    def helps(self) -> bool:
        return self.result is not None and self.result.helps

    @property
    def p90(self) -> float | None:
        return self.result.comparison.after.wait.p90 if self.result else None

    def meets(self, target: float) -> bool:
        """Not by leaving jobs out."""
        costs = self.result.comparison.costs if self.result else ()
        return self.p90 is not None and self.p90 <= target and {"unstarted", "unfinished"}.isdisjoint(costs)


class Trials:
    def __init__(self, scope: Scope, actions: int, progress: Progress | None) -> None:
        self._store, self._period, self._progress = scope.store, Period(scope.began, scope.ended), progress
        self._scope = scope
        self._done, self._shown, self._expected = 0, 0.0, actions + _CAPACITY_RUNS
        self._runner, self._is_spent = Runner(_MOST_WORK), False
        self.replayed: Replayed | None = None  # the latest; its baseline and fidelity are those of all

    @cached_property
    def window(self) -> tuple[int, int]:
        """The period, or the affordable run of its jobs whose mean wait is nearest to the period's."""
        has_nodes = self._scope.site.node_knowledge in ("nodes", "inferred")
        found = reads.typical_run_of_jobs(
            self._store, self._period, MOST_JOBS if has_nodes else _MOST_POOL_JOBS
        )
        return found.began, found.ended

    @cached_property
    def whole(self) -> "Trials":
        """Of the whole period, with one draw and a budget that grows with the jobs."""
        whole = Trials(self._scope, _CAPACITY_RUNS, self._advance)
        whole.window, whole._draws = (self._period.began, self._period.ended), 1
        whole._runner = Runner(max(_MOST_WORK, _WORK_PER_JOB * self._scope.overall.jobs))
        return whole

    @property
    def is_partial(self) -> bool:
        return self.window != (self._period.began, self._period.ended)

    @property
    def is_poor(self) -> bool:
        return self.replayed is not None and self.replayed.fidelity.is_poor

    @cached_property
    def _draws(self) -> int:
        return (
            5 if reads.submitted(self._store, self._period.began, self._period.ended).jobs <= _FEW_JOBS else 3
        )

    @cached_property
    def _experiment(self) -> Experiment:
        return Experiment(self._store, *self.window, draws=self._draws, runner=self._runner)

    def run(self, changes: Changes, label: str) -> Trial:
        """`label` is shown as progress."""
        if self._is_spent and changes:
            return Trial(changes, why_not=(_SPENT,))
        self._advance(0, label)
        try:
            replayed = self._experiment.report({label: changes}, lambda part: self._advance(part, label))
        except OverBudgetError:
            self._is_spent = True
            return Trial(changes, why_not=(_SPENT,))
        except WaitlensError as error:
            return Trial(changes, why_not=(remark("refused", error=str(error)),))
        finally:
            self._done += 1
        self.replayed, [tried] = replayed, replayed.scenarios
        if tried.lacks:
            return Trial(changes, why_not=tuple(tried.lacks))
        if changes and not tried.changes:
            return Trial(changes, why_not=(remark("already_so"),))
        return Trial(
            changes, Effect(tried.changes, tried.comparison, replayed.unit, self.is_partial, self.is_poor)
        )

    def best_setting(self) -> Changes:
        """Of those that `tune` begins with, the one that helps and leaves the shortest p90 wait."""
        tried = [self.run(dict(each), "settings") for each in first_choices(self._store, self._experiment)]
        best = min((trial for trial in tried if trial.helps), key=lambda trial: trial.p90 or 0, default=None)
        return best.changes if best else {}

    def tested(self, changes: Changes, label: str) -> Trial:
        """What helps a few days may not help the period, which therefore has the last word."""
        trial = self.run(changes, label)
        if not (trial.helps and self.is_partial and self._scope.overall.jobs <= _MOST_CONFIRMED):
            return trial
        again = self.whole.run(changes, label)
        return again if again.result else trial

    def command(self, changes: Changes, trial: Trial | None = None) -> str:
        """What repeats the trial."""
        if trial and trial.result and trial.result.is_partial != self.is_partial:
            return self.whole.command(changes)
        began, ended = (self._scope.time(at).isoformat() for at in self.window)
        words = [word for change in spelled(changes) for word in ("--set", change)]
        return shlex.join(
            ["waitlens", "replay", *words, "--from", began, "--to", ended, "--draws", str(self._draws)]
        )

    def _advance(self, part: float, label: str) -> None:
        if self._progress:
            self._shown = max(self._shown, min((self._done + part) / self._expected, 1))
            self._progress(self._shown, label)
