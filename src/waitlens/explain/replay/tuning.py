"""What `tune` found, in sentences and as its JSON document."""

from datetime import datetime
from typing import Any

from waitlens.explain.amounts import date_time, duration, listing, number
from waitlens.explain.language import N_, _, ngettext, sentences
from waitlens.explain.replay import summary
from waitlens.explain.replay.document import period_document
from waitlens.explain.replay.remarks import said
from waitlens.replay.keys import spelled
from waitlens.replay.results import Comparison
from waitlens.replay.tuning import Goal, Obstacle, Option, Tuned, figures, helps

_GOALS: dict[Goal, str] = {"mean": N_("mean wait"), "p90": N_("p90 wait"), "p99": N_("p99 wait")}
_OBSTACLES: dict[Obstacle, str] = {
    "too_few_jobs": N_(
        "There are too few jobs to search on some and confirm on others. Load a longer period."
    ),
    "no_settings": N_(
        "No source gives the scheduler's settings, so none can be changed. `waitlens status` has the command."
    ),
    "poor_baseline": N_(
        "The replay is too far from history to recommend a change. `waitlens replay` shows where."
    ),
}
STAGES = {
    "baseline": N_("Replaying today's rules"),
    "search": N_("Trying settings"),
    "confirm": N_("Confirming the best"),
}


def headline(tuned: Tuned) -> str:
    if tuned.obstacle:
        return _(_OBSTACLES[tuned.obstacle])
    if tuned.options:
        before, after = map(duration, figures(tuned.options[0].whole, tuned.goal))
        told = _("Option 1 would shorten the {goal} from {before} to {after}.")
        return told.format(goal=_(_GOALS[tuned.goal]), before=before, after=after)
    if tuned.untried:
        told = _(
            "No better setting was found, but the budget of work ran out with {untried} of {number} changes untried."
        )
        return told.format(untried=number(tuned.untried), number=number(tuned.tried + tuned.untried))
    told = ngettext(
        "Nothing beats today's rules: the {number} change tried does not shorten the {goal} reliably and at no cost.",
        "Nothing beats today's rules: none of the {number} changes tried shortens the {goal} reliably and at no cost.",
        tuned.tried,
    )
    return told.format(number=number(tuned.tried), goal=_(_GOALS[tuned.goal]))


def effect(compared: Comparison, goal: Goal) -> str:
    before, after = map(duration, figures(compared, goal))
    return _("The {goal} goes from {before} to {after}.").format(
        goal=_(_GOALS[goal]), before=before, after=after
    )


def unconfirmed(option: Option, goal: Goal, unit: str) -> str:
    """The test that it failed."""
    if helps(option.later, goal):
        told, compared = _("{changes}, on all jobs: {effect}"), option.whole
    else:
        told, compared = _("{changes}, on later jobs: {effect}"), option.later
    own = None if goal == "mean" else effect(compared, goal)
    return told.format(
        changes=listing(spelled(option.changes), 8), effect=sentences(own, summary.outcome(compared, unit))
    )


def method(tuned: Tuned) -> str | None:
    if not (tuned.baseline and tuned.searched and tuned.unseen):
        return None
    times, zone = (tuned.searched.began, tuned.searched.ended, tuned.unseen.began), tuned.baseline.zone
    began, ended, later = (date_time(datetime.fromtimestamp(at, zone)) for at in times)
    told = _(
        "Changes tried: {number}, on the jobs of {began} to {ended}. The best were checked on those from {later}."
    )
    return sentences(
        told.format(number=number(tuned.tried), began=began, ended=ended, later=later),
        _("The budget of work left out {number} more.").format(number=number(tuned.untried))
        if tuned.untried
        else None,
    )


def document(tuned: Tuned) -> dict[str, Any]:
    baseline = tuned.baseline
    return {
        "schema_version": 1,
        "goal": tuned.goal,
        "summary": headline(tuned),
        "obstacle": tuned.obstacle,
        "baseline": baseline
        and {
            "wait": baseline.baseline.wait._asdict(),
            "grade": baseline.fidelity.grade,
            "summary": summary.match_with_history(baseline.fidelity),
            "assumptions": list(map(said, baseline.assumptions)),
        },
        "searched": baseline and tuned.searched and period_document(tuned.searched, baseline.zone),
        "confirmed_on": baseline and tuned.unseen and period_document(tuned.unseen, baseline.zone),
        "tried": tuned.tried,
        "untried": tuned.untried,
        "options": [_option(each) for each in tuned.options],
        "unconfirmed": [_option(each) for each in tuned.unconfirmed],
    }


def _option(option: Option) -> dict[str, Any]:
    later = option.later
    return {
        "changes": dict(option.changes),
        "wait": option.whole.after.wait._asdict(),
        "unseen": {"baseline": later.before.wait._asdict(), "wait": later.after.wait._asdict()},
        "winners": list(map(summary.group_change, option.whole.winners)),
        "losers": list(map(summary.group_change, option.whole.losers)),
        "apply": "\n".join(option.apply),
        "undo": "\n".join(option.undo),
    }
