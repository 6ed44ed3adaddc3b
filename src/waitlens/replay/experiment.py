"""Replays a period under its recorded rules and under changed ones, and compares the two."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from waitlens.model.errors import WaitlensError
from waitlens.replay.comparison import Comparer
from waitlens.replay.engine import Engine
from waitlens.replay.fidelity import fidelity
from waitlens.replay.history import pool_assumption, read_history
from waitlens.replay.outcome import Outcome
from waitlens.replay.policy_file import check_names, checked, idle_keys
from waitlens.replay.runs import Progress, affordable_draws, no_collection, run_all
from waitlens.replay.scenario import Scenario
from waitlens.replay.statistics import group, mean_waits
from waitlens.store.open import Store

Asked = Mapping[str, object]  # keys of the policy file, and their values

_POOL_KEYS = ("pool.gpus", "pool.cpus")


class Experiment:
    """The jobs submitted in [began, ended), by default all. The baseline runs once, for any number of reports.

    Where no source gives the cluster's size, a pool in `facts` is the baseline's too.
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
    ) -> None:
        self._zone, self._seed = store.zone, seed
        self.began, self.ended, cut_short = _period(store, began, ended)
        with no_collection():
            self._history = history = read_history(store, self.began, self.ended)
        self.baseline_rules, self.not_modelled = history.rules, history.not_modelled
        world = history.world
        if not history.size_known:
            if size := checked({name: value for name, value in (facts or {}).items() if name in _POOL_KEYS}):
                self.baseline_rules |= size
            else:
                world.assumptions.insert(0, pool_assumption(history))
        if cut_short:
            world.assumptions.append(
                "Jobs submitted after the period are left out, so its last waits are short."
            )
        self._jobs = [spec for spec in world.submissions if spec.submitted_at >= self.began]
        self.job_count = len(self._jobs)
        self.draws = draws or affordable_draws(len(world.submissions))
        self._baseline: list[Outcome] = []
        self._latest: list[list[Outcome]] = []

    @cached_property
    def _unchanged(self) -> Scenario:
        return Scenario(self._history.world, self.baseline_rules)

    def report(self, scenarios: Mapping[str, Asked], progress: Progress | None = None) -> dict[str, Any]:
        """The document of `replay --json`, with one scenario for each name."""
        changes = {name: self.changes(asked) for name, asked in scenarios.items()}
        prepared = {name: self._prepare(changed) for name, changed in changes.items()}
        with no_collection():
            self._latest = self._run(list(prepared.values()), progress)
            described = [
                self._describe(name, changes[name], scenario, outcomes)
                for (name, scenario), outcomes in zip(prepared.items(), self._latest, strict=True)
            ]
            return {**self._common, "scenarios": described}

    def changes(self, asked: Asked) -> dict[str, Any]:
        """What differs from the baseline. UsageError refuses a wrong key, value or name."""
        rules, changes = self.baseline_rules, checked(asked)
        check_names(changes, rules, self._history.world)
        known = rules.values.keys() | rules.keys.keys()
        return {name: value for name, value in changes.items() if name not in known or rules[name] != value}

    def job_waits(self) -> Iterator[tuple[str, list[float | None]]]:
        """For each job, the recorded wait, the baseline's, and that of each scenario of the last report."""
        recorded = self._history.workload.recorded
        replayed = [
            mean_waits(outcomes) for outcomes in (self._baseline, *(self._latest or [self._baseline]))
        ]
        for spec in self._jobs:
            yield spec.job_id, [recorded[spec.no], *(waits.get(spec.no) for waits in replayed)]

    def _prepare(self, changes: dict[str, Any]) -> Scenario:
        if not changes:
            return self._unchanged
        return Scenario(self._history.world, self.baseline_rules | changes, self._unchanged.shapes)

    def _run(self, scenarios: list[Scenario], progress: Progress | None) -> list[list[Outcome]]:
        fresh = [scenario for scenario in scenarios if scenario is not self._unchanged]
        if not self._baseline:
            fresh.insert(0, self._unchanged)
        tasks = [
            partial(_draw, scenario, self._seed, draw) for scenario in fresh for draw in range(self.draws)
        ]
        results = iter(run_all(tasks, len(self._history.world.submissions), progress))
        outcomes = {scenario: [next(results) for _ in range(self.draws)] for scenario in fresh}
        self._baseline = outcomes.setdefault(self._unchanged, self._baseline)
        return [outcomes[scenario] for scenario in scenarios]

    @cached_property
    def _groups(self) -> dict[str, dict[str, list[int]]]:
        return group(self._jobs)

    @cached_property
    def _comparer(self) -> Comparer:
        return Comparer(self._jobs, self._groups, self._baseline)

    @cached_property
    def _common(self) -> dict[str, Any]:
        return {
            "schema_version": 1,
            "period": {"from": self._iso(self.began), "to": self._iso(self.ended)},
            "jobs": self.job_count,
            "draws": self.draws,
            "seed": self._seed,
            "unit": "CPU" if self._unchanged.shapes.unit else "GPU",
            "starved_after": self._comparer.starved_after,
            "assumptions": [*_assumptions(self._unchanged, self._baseline), *self._unchanged.lacks],
            "not_modelled": self.not_modelled,
            "fidelity": fidelity(self._history.workload.recorded, mean_waits(self._baseline), self._groups),
            "baseline": self._comparer.baseline(),
        }

    def _describe(
        self, name: str, changes: dict[str, Any], scenario: Scenario, outcomes: list[Outcome]
    ) -> dict[str, Any]:
        shared = self._common["assumptions"]
        compared = self._comparer.scenario(outcomes)
        lacks = [each for each in scenario.lacks if each not in self._unchanged.lacks]
        if compared["verdict"] == "same" and not lacks:
            lacks = idle_keys(changes, [*scenario.policies, *self._unchanged.policies])
        return {
            "name": name,
            "changes": changes,
            "lacks": lacks,
            "assumptions": [each for each in _assumptions(scenario, outcomes) if each not in shared],
            **compared,
        }

    def _iso(self, time: int) -> str:
        return datetime.fromtimestamp(time, self._zone).isoformat()


def _draw(scenario: Scenario, seed: int, draw: int, progress: Progress | None) -> Outcome:
    return Engine(scenario, seed, draw).run(progress)


def _assumptions(scenario: Scenario, outcomes: list[Outcome]) -> list[str]:
    return [*scenario.world.assumptions, *sorted({each for outcome in outcomes for each in outcome.remarks})]


def _period(store: Store, began: int | None, ended: int | None) -> tuple[int, int, bool]:
    """From the first submission in it to the last, and whether later ones are left out."""
    [(first, last, latest)] = store.rows(
        """select min(submitted_at) filter (inside), max(submitted_at) filter (inside), max(submitted_at)
           from (select submitted_at, submitted_at >= coalesce($began, submitted_at)
                        and submitted_at < coalesce($ended, submitted_at + 1) as inside
                 from internal.jobs where cluster = $cluster)""",
        began=began,
        ended=ended,
    )
    if latest is None:
        raise WaitlensError(f"{store.path} has no jobs to replay. Load some with `waitlens ingest`.")
    if first is None:
        raise WaitlensError(
            f"{store.path} has no job submitted in that period. `waitlens status` shows what it covers."
        )
    return first, last + 1, last < latest
