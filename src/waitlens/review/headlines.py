"""The decisions of the first screen. Each has survived a replay, or rests on a recorded fact that needs none."""

from typing import Literal

from waitlens.findings.actions import Action, Plan
from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.units import HOUR

_MOST = 3
_MUCH_UNKNOWN = 0.2
_MOSTLY_UNKNOWN = (
    0.5  # a replay then shows what would help the scheduler that it guessed, and not the real one
)
_WORTH_A_DECISION = 0.01  # of the GPU-hours queued, or of those used


class Headline(Data):
    about: Literal["unmeasured", "unexplained", "action", "hardware"]
    action: Action | None = None


def headlines(scope: Scope, plan: Plan, unrecorded: int, unexplained: float | None) -> list[Headline]:
    """First what the sources cannot tell, then what helped most in replay, the costliest facts, and a new regime."""
    queued = sum(row.gpu_hours for row in scope.queued)
    least = _WORTH_A_DECISION * min(queued, scope.overall.used / HOUR)
    unknown = unexplained or 0
    proven = sorted(
        (each for each in plan.actions if each.is_proven and unknown < _MOSTLY_UNKNOWN),
        key=lambda each: -each.gain_hours,
    )
    facts = [
        each
        for each in sorted(plan.actions, key=lambda each: -each.cost)
        if each.findings and each.findings[0].detector.is_fact and not each.was_replayed and each.cost > least
    ]
    found = [
        *([Headline("unmeasured")] if unrecorded >= _MUCH_UNKNOWN * scope.overall.jobs else []),
        *([Headline("unexplained")] if unknown >= _MUCH_UNKNOWN else []),
        *(
            Headline("action", action)
            for action in sorted((*proven, *facts), key=lambda each: bool(each.choice))
        ),
        *(
            [Headline("hardware")]
            if unknown < _MUCH_UNKNOWN
            and plan.capacity
            and plan.capacity.doubt in ("no_target", "peak", "alternative")
            else []
        ),
    ]
    return found[:_MOST]
