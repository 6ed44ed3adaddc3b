"""What to do about a delay, who can do it and how, and what would not help."""

from typing import NamedTuple

from waitlens.diagnosis.commands import command
from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import words
from waitlens.explain.causes.entry import Do, Futile
from waitlens.explain.diagnosis.beside import Told, outcome
from waitlens.explain.language import N_, _
from waitlens.model.fixes import Command

_BEST_REPLAYED = 2  # of the changes that helped, these many are advised whatever the cause suggests
WHO = {
    "owner": N_("its owner"),
    "team": N_("its team"),
    "platform": N_("platform team"),
    "approver": N_("the approver"),
}


class Step(NamedTuple):
    party: str  # a key of WHO
    action: str
    change: str | None
    replayed: str | None  # what a trusted replay made of it
    command: Command | None


class RuledOut(NamedTuple):
    action: str
    why: str
    tested: bool


class Advice(NamedTuple):
    do: list[Step]
    would_not_help: list[RuledOut]


def advice(delay: Delay | None, what_if: Told | None) -> Advice:
    """What follows from the evidence, less whatever a trusted replay disproves. What it confirms comes first."""
    if delay is None:
        return Advice([], [])
    items = list(words(delay.cause).advice(delay))
    tried = what_if if what_if and what_if["trusted"] else {"helps": [], "no_help": []}
    helped = {trial["change"]: trial for trial in reversed(tried["helps"])}
    failed = {trial["change"] for trial in tried["no_help"]} - set(helped)
    own = [item for item in items if isinstance(item, Do) and item.change not in failed]
    steps = [_step(delay, item, helped.get(item.change)) for item in own]
    steps += [
        Step(
            trial["who"], _("{change}.").format(change=trial["title"]), trial["change"], outcome(trial), None
        )
        for trial in tried["helps"][:_BEST_REPLAYED]
        if all(item.change != trial["change"] for item in own)
    ]
    order = [trial["change"] for trial in tried["helps"]]
    steps.sort(key=lambda step: order.index(step.change) if step.replayed else len(order))
    futile = [item for item in items if isinstance(item, Futile) and item.change not in helped]
    return Advice(steps, [RuledOut(item.action, item.why, item.change in failed) for item in futile])


def _step(delay: Delay, item: Do, trial: Told | None) -> Step:
    """A command that changes something is given only while that can still help, or where the change would last."""
    life, fix = delay.life, item.fix
    applies = fix and (
        delay.is_ongoing or fix.kind.startswith("show_") or (fix.kind == "raise_limit" and _stands(delay))
    )
    addressed = life if item.about is None else life.of(item.about)
    spelled = command(life.store, fix, addressed.name) if fix and applies else None
    return Step(
        item.party,
        item.action,
        item.change,
        _("A replay bears this out (below).") if trial else None,
        spelled,
    )


def _stands(delay: Delay) -> bool:
    """Its limit has not been changed since."""
    return not any(
        limit.name == delay.rule and (limit.valid_until or 0) >= delay.instant
        for limit in delay.life.site.limits
    )
