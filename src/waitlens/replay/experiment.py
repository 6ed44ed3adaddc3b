"""Replays a period under its recorded rules and under changed ones, and compares the two."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from waitlens.model.collector import no_collection
from waitlens.model.errors import WaitlensError
from waitlens.model.period import Period
from waitlens.replay.calibration import calibrate
from waitlens.replay.comparison import Comparer
from waitlens.replay.engine import Engine
from waitlens.replay.fidelity import fidelity
from waitlens.replay.history import pool_assumption, read_history
from waitlens.replay.outcome import Outcome
from waitlens.replay.policy_file import check_names, checked, idle_keys
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.results import JobResult, Replayed, Tried
from waitlens.replay.runner import OverBudgetError, Progress, Run, Runner, affordable_draws
from waitlens.replay.scenario import Scenario
from waitlens.replay.statistics import Groups, group, over_draws, own_groups
from waitlens.store.open import Store
from waitlens.store.reads import replay as reads

Asked = Mapping[str, object]  # keys of the policy file, and their values

_POOL_KEYS = ("pool.gpus", "pool.cpus")


class Experiment:
    """The jobs submitted in [began, ended), by default all. The baseline runs once, for any number of reports.

    Where no source gives the cluster's size, a pool in `facts` is the baseline's too. By default the baseline is
    calibrated where that brings it closer to history.
    """

    def __init__(
        self,
        store: Store,
        began: int | None = None,
        ended: int | None = None,
        *,
        draws: int | None = None,
        seed: int = 0,
        facts: Asked | None = None,
        runner: Runner | None = None,
        calibrated: bool | None = None,
    ) -> None:
        self._seed, self._runner = seed, runner or Runner()
        self.period, cut_short = _period(store, began, ended)
        with no_collection():
            self._history = history = read_history(store, self.period.began, self.period.ended)
        self.baseline_rules, self.not_modelled = history.rules, history.not_modelled
        world = history.world
        if not history.size_known:
            if size := checked({name: value for name, value in (facts or {}).items() if name in _POOL_KEYS}):
                self.baseline_rules |= size
            else:
                world.assumptions.insert(0, pool_assumption(history))
        if cut_short:
            world.assumptions.append(remark("later_jobs_left_out"))
        self._calibration = None
        if calibrated is not False:
            history.world, self.baseline_rules, self._calibration = calibrate(
                store, history, self.baseline_rules, self.period, self._runner, forced=bool(calibrated)
            )
        self._jobs = [spec for spec in world.submissions if spec.submitted_at >= self.period.began]
        self.draws = draws or affordable_draws(len(world.submissions))
        self._baseline: list[Outcome] = []
        self._latest: list[tuple[Scenario, list[Outcome]]] = []

    @cached_property
    def _unchanged(self) -> Scenario:
        return Scenario(self._history.world, self.baseline_rules)

    def report(self, scenarios: Mapping[str, Asked], progress: Progress | None = None) -> Replayed:
        """One scenario for each name. OverBudgetError says that the runner's budget is spent."""
        changes = {name: self.changes(asked) for name, asked in scenarios.items()}
        prepared = list(map(self._prepare, changes.values()))
        with no_collection():
            self._latest = list(zip(prepared, self._run(prepared, progress), strict=True))
            tried = [
                self._tried(*named, *run) for named, run in zip(changes.items(), self._latest, strict=True)
            ]
            return replace(self._common, scenarios=tried)

    def changes(self, asked: Asked) -> dict[str, Any]:
        """What differs from the baseline. UsageError refuses a wrong key, value or name."""
        rules, changes = self.baseline_rules, checked(asked)
        check_names(changes, rules, self._history.world)
        known = rules.values.keys() | rules.keys.keys()
        return {name: value for name, value in changes.items() if name not in known or rules[name] != value}

    def job_results(self) -> Iterator[JobResult]:
        """Of the last report. Without a scenario, the baseline stands for one."""
        unchanged, recorded = (self._unchanged, self._baseline), self._history.workload.recorded
        sides = [unchanged, *(self._latest or [unchanged])]
        waits = [over_draws([each.waits for each in outcomes]) for _, outcomes in sides]
        ends = [over_draws([each.ends for each in outcomes]) for _, outcomes in sides]
        preempted = [sum((each.preempted for each in outcomes), Counter[int]()) for _, outcomes in sides]
        lanes = [{spec.no: spec.lane for spec in side.world.submissions if spec.lane} for side, _ in sides]
        for spec in self._jobs:
            no = spec.no
            yield JobResult(
                spec.job_id,
                recorded[no],
                [each.get(no) for each in waits],
                [each[no] - spec.submitted_at if no in each else None for each in ends],
                [each[no] / self.draws for each in preempted],
                [each.get(no) for each in lanes],
            )

    def _prepare(self, changes: dict[str, Any]) -> Scenario:
        if not changes:
            return self._unchanged
        return Scenario(self._history.world, self.baseline_rules | changes, self._unchanged.shapes)

    def _run(self, scenarios: list[Scenario], progress: Progress | None) -> list[list[Outcome]]:
        fresh = [scenario for scenario in scenarios if scenario is not self._unchanged]
        if not self._baseline:
            fresh.insert(0, self._unchanged)
        runs = [
            Run(scenario, draw, _to_the_end, self._seed) for scenario in fresh for draw in range(self.draws)
        ]
        finished = [outcome for outcome in self._runner.run(runs, progress) if outcome]
        if len(finished) < len(runs):
            raise OverBudgetError("The replays need more work than their budget allows.")
        outcomes = {each: finished[at * self.draws : (at + 1) * self.draws] for at, each in enumerate(fresh)}
        self._baseline = outcomes.setdefault(self._unchanged, self._baseline)
        return [outcomes[scenario] for scenario in scenarios]

    @cached_property
    def _groups(self) -> Groups:
        return group(self._jobs)

    @cached_property
    def _comparer(self) -> Comparer:
        return Comparer(self._jobs, self._unchanged.world.unit, self._groups, self._baseline)

    @cached_property
    def _common(self) -> Replayed:
        world, recorded = self._unchanged.world, self._history.workload.recorded
        waits = over_draws([outcome.waits for outcome in self._baseline])
        return Replayed(
            period=self.period,
            zone=world.zone,
            jobs=len(self._jobs),
            draws=self.draws,
            seed=self._seed,
            unit=world.unit,
            starved_after=self._comparer.starved_after,
            assumptions=[*_assumptions(self._unchanged, self._baseline), *world.lacks],
            not_modelled=self.not_modelled,
            fidelity=fidelity(self._jobs, recorded, waits, self._groups, self._calibration),
            baseline=self._comparer.baseline,
            scenarios=[],
        )

    def _tried(
        self, name: str, changes: dict[str, Any], scenario: Scenario, outcomes: list[Outcome]
    ) -> Tried:
        world, began = scenario.world, self.period.began
        # Copies that scale the load have negative numbers.
        own = own_groups([spec for spec in world.submissions if spec.no >= 0 and spec.submitted_at >= began])
        comparison = self._comparer.compare(outcomes, own)
        lacks = [each for each in world.lacks if each not in self._unchanged.world.lacks]
        if comparison.verdict == "same" and not lacks:
            lacks = idle_keys(changes, [*scenario.policies, *self._unchanged.policies])
        assumed = [each for each in _assumptions(scenario, outcomes) if each not in self._common.assumptions]
        return Tried(name, changes, lacks, assumed, comparison)


def _to_the_end(sim: Engine) -> Outcome | None:
    outcome = sim.run()
    return None if sim.is_spent else outcome


def _assumptions(scenario: Scenario, outcomes: list[Outcome]) -> list[Remark]:
    remarks = {each for outcome in outcomes for each in outcome.remarks}
    return [*scenario.world.assumptions, *sorted(remarks, key=repr)]


def _period(store: Store, began: int | None, ended: int | None) -> tuple[Period, bool]:
    """From the first submission in it to the last, and whether later ones are left out."""
    found = reads.submitted(store, began, ended)
    if found.latest is None:
        raise WaitlensError(f"{store.path} has no jobs to replay. Load some with `waitlens ingest`.")
    if not found.jobs:
        raise WaitlensError(
            f"{store.path} has no job submitted in that period. `waitlens status` shows what it covers."
        )
    return Period(found.first, found.last + 1), found.last < found.latest
