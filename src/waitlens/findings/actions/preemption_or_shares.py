"""Preemption or shares? By replay where that can tell, else by six properties of the workload."""

import json
from collections import Counter
from typing import Literal

from waitlens.findings.actions.trials import Trial, Trials
from waitlens.findings.detectors.contention import preempting
from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.units import HOUR
from waitlens.store.reads.findings.choices import Workload

Lean = Literal["preemption", "shares", "neither"] | None  # None: the data cannot tell
Factor = Literal[
    "interruptibility", "latency_needs", "team_structure", "cluster_size", "job_mix", "isolation"
]

_QUICK_RUN, _LONG_RUN = 2 * HOUR, 12 * HOUR
_WORTH_A_NEW_REGIME = 0.8  # of the mean wait is left at most
_FEWEST_PREEMPTED = 10
_FEWEST_LARGE_JOBS = 4  # that must fit at once for the cluster to be divisible


class Choice(Data):
    workload: Workload
    unit: str
    cluster_size: float
    set_aside: list[str]  # guarantees and standing reservations
    leans: dict[Factor, Lean]
    trials: dict[str, Trial]  # of preemption and of shares

    @property
    def by_replay(self) -> list[str]:
        """Those that helped."""
        return [name for name, trial in self.trials.items() if trial.helps]

    @property
    def worthwhile(self) -> str | None:
        """The one that helped most, if by enough to change how the whole cluster is run."""
        left = {
            name: result.comparison.after.wait.mean / result.comparison.before.wait.mean
            for name, trial in self.trials.items()
            if (result := trial.result) and result.helps
        }
        return min(
            (name for name in left if left[name] <= _WORTH_A_NEW_REGIME), key=left.__getitem__, default=None
        )

    @property
    def answer(self) -> str:
        """preemption, shares, both, neither or undecided."""
        if helped := self.by_replay:
            return "both" if helped[1:] else helped[0]
        results = [trial.result for trial in self.trials.values()]
        if results[1:] and all(result and not result.is_poor for result in results):
            return "neither"
        votes = Counter(self.leans.values())
        if votes[None] > len(self.leans) / 2:
            return "undecided"
        if abs(votes["preemption"] - votes["shares"]) >= 2:
            return "preemption" if votes["preemption"] > votes["shares"] else "shares"
        return "both" if votes["preemption"] and votes["shares"] else "undecided"


def preemption_or_shares(scope: Scope, trials: Trials | None) -> Choice:
    site, work = scope.site, scope.one(Workload)
    total = scope.installed()
    kept = {
        each.name
        for each in site.settings
        if each.key == "guarantee_gpus" and each.valid_until is None and json.loads(each.value)
    }
    kept |= {
        each.name for each in site.reservations if each.tenants and not (each.maintenance or each.ended_at)
    }
    completed = work.completed if work.preempted >= _FEWEST_PREEMPTED else None
    leans: dict[Factor, Lean] = {
        "interruptibility": _lean(work.interruptible, 0.3, 0.3) or _lean(completed, 0.5, 0.5),
        "latency_needs": _lean(work.urgent or None, 0.05, 0),
        "team_structure": _lean(work.largest_tenant, 0.75, 0.75 if work.tenants > 2 else 0),
        "cluster_size": _lean(
            work.large_job / total if total and work.large_job else None, *[1.001 / _FEWEST_LARGE_JOBS] * 2
        ),
        "job_mix": _lean(work.usual_run, _LONG_RUN, _QUICK_RUN + 1),
        "isolation": "shares" if kept else None,
    }
    tried = {"preemption": preempting(scope, None, None)} | (
        {"shares": {"order": "shares"}} if work.tenants > 1 else {}
    )
    replayed = (
        {name: trials.tested(changes, name) for name, changes in tried.items()} if trials and total else {}
    )
    return Choice(work, scope.size, total, sorted(kept), leans, replayed)


def _lean(value: float | None, preemption_from: float, shares_below: float) -> Lean:
    if value is None:
        return None
    return "preemption" if value >= preemption_from else "shares" if value < shares_below else "neither"
