"""From findings to a plan: one change each, in root-cause order, with what a replay says of it."""

from collections.abc import Sequence
from typing import Any, get_args

from waitlens.findings.actions.capacity import capacity
from waitlens.findings.actions.preemption_or_shares import preemption_or_shares
from waitlens.findings.actions.trials import Changes, Progress, Trial, Trials
from waitlens.findings.detectors import DETECTORS
from waitlens.findings.finding import Stage
from waitlens.findings.search import Row, of_period
from waitlens.model.settings import Settings
from waitlens.store.open import Store

_DETECTORS = {detector.pattern: detector for detector in DETECTORS}
_STAGES: tuple[str, ...] = get_args(Stage)
_MOST_REPLAYED = 8
_LEFT_OUT = "Replays were left out."


def plan(
    store: Store,
    findings: Sequence[Row],
    began: int,
    ended: int,
    settings: Settings,
    replays: bool,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """`findings` are those of `for_period`. docs/findings.md describes the result."""
    search = of_period(store, began, ended)
    proposals = _proposals(findings)
    wanted = [answered for answered in proposals if answered[0]["changes"]][:_MOST_REPLAYED]
    trials = Trials(search, len(wanted), progress)
    actions = []
    helpful: Changes = {}
    for answered in proposals:
        trial = (
            trials.run(answered[0]["changes"], answered[0]["title"])
            if replays and answered in wanted
            else None
        )
        actions.append(_action(answered, trial, trials, _why_untried(answered[0], replays)))
        if trial and trial.helps:
            helpful = trial.changes | helpful  # of two values for one key, the costlier finding's stands

    hardware = capacity(search, trials if replays else None, helpful, settings.review)
    if hardware and hardware.purchase:
        actions.append(hardware.purchase)
    actions.sort(key=lambda action: _STAGES.index(action["stage"]))
    return {
        "actions": [{"rank": rank, **action} for rank, action in enumerate(actions, 1)],
        "replay": trials.described(),
        "capacity": hardware and hardware.evidence,
        "preemption_or_shares": preemption_or_shares(search),
    }


def _proposals(findings: Sequence[Row]) -> list[list[Row]]:
    """Findings with the same advice are answered by one action."""
    by_advice: dict[str, list[Row]] = {}
    for finding in findings:
        by_advice.setdefault(finding["advice"], []).append(finding)
    return list(by_advice.values())


def _why_untried(finding: Row, replays: bool) -> str:
    if not finding["changes"]:
        return f"Not replayed. {_DETECTORS[finding['pattern']].no_replay}"
    return f"Not replayed. Only the {_MOST_REPLAYED} costliest findings are." if replays else _LEFT_OUT


def _action(answered: list[Row], trial: Trial | None, trials: Trials, why_untried: str) -> Row:
    finding, detector = answered[0], _DETECTORS[answered[0]["pattern"]]
    changes: Changes = finding["changes"]
    return {
        "stage": detector.stage,
        "patterns": [each["pattern"] for each in answered],
        "owner": detector.owner,
        "change": finding["advice"],
        "why": " ".join(each["summary"] for each in answered),
        "command": trials.command(changes) if changes else None,
        "effect": trial.effect if trial else None,
        "not_replayed": trial.refusal if trial else why_untried,
        "observe_days": detector.observe_days,
        "rollback": detector.rollback,
    }
