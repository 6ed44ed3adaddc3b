"""From findings to a plan: one change each, in root-cause order, with what a replay says of it."""

from collections.abc import Hashable
from typing import get_args

from waitlens.findings.actions.capacity import Capacity, capacity
from waitlens.findings.actions.preemption_or_shares import Choice, preemption_or_shares
from waitlens.findings.actions.trials import Progress, Trial, Trials
from waitlens.findings.finding import Changes, Found, Stage
from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.replay.results import Replayed

MOST_REPLAYED = 8


class Action(Data):
    stage: Stage
    findings: list[Found]  # that it answers, the costliest first; none for a purchase or a choice
    command: str | None  # that replays it
    trial: Trial | None = None
    choice: str | None = None  # preemption or shares

    @property
    def was_replayed(self) -> bool:
        return bool(self.trial and self.trial.result)

    @property
    def is_proven(self) -> bool:
        return bool(self.trial and self.trial.helps)

    @property
    def gain_hours(self) -> float:
        return self.trial.result.comparison.gain_hours[0] if self.trial and self.trial.result else 0

    @property
    def cost(self) -> float:
        return max((each.detector.weight * (each.gpu_hours or 0) for each in self.findings), default=0)


class Plan(Data):
    actions: list[Action]
    replays: bool  # False: they were left out
    replayed: Replayed | None  # for the baseline and fidelity of all
    is_partial: bool
    confirmed: Replayed | None  # the whole period, where what helped a part was replayed again
    capacity: Capacity | None
    choice: Choice


def plan(scope: Scope, findings: list[Found], replays: bool, progress: Progress | None = None) -> Plan:
    """Findings that ask for the same change are answered by one action."""
    proposals: dict[Hashable, list[Found]] = {}
    for found in findings:
        proposals.setdefault(repr(found.finding.changes) if found.finding.changes else id(found), []).append(
            found
        )
    wanted = [each for each in proposals.values() if each[0].finding.changes][:MOST_REPLAYED]
    trials, actions = Trials(scope, len(wanted), progress), []
    helpful: Changes = {}
    for answered in proposals.values():
        detector, changes = answered[0].detector, answered[0].finding.changes
        trial = (
            trials.tested(changes, detector.pattern)
            if replays and any(answered is each for each in wanted)
            else None
        )
        actions.append(
            Action(detector.stage, answered, trials.command(changes, trial) if changes else None, trial)
        )
        if trial and trial.helps:
            helpful = changes | helpful  # of two values for one key, the costlier finding's stands

    # These two are about the whole cluster, which one tenant's or queue's jobs cannot speak for.
    tried = trials if replays and not scope.is_narrowed else None
    choice = preemption_or_shares(scope, tried)
    if name := choice.worthwhile:
        trial = choice.trials[name]
        if not trial.changes.keys() & helpful.keys():
            actions.append(Action("priority", [], trials.command(trial.changes, trial), trial, name))
            helpful |= trial.changes
    hardware = capacity(scope, tried, helpful, findings) if tried else None
    if hardware and hardware.order and not hardware.doubt:
        actions.append(Action("hardware", [], hardware.command, hardware.order.trial))
    actions.sort(key=lambda action: get_args(Stage).index(action.stage))
    confirmed = trials.whole.replayed if replays and trials.is_partial else None
    return Plan(actions, replays, trials.replayed, trials.is_partial, confirmed, hardware, choice)
