"""Actions, and the questions of hardware and of preemption or shares."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.figures import percent, unit_name
from waitlens.explain.findings import OWNERS, WORDS, explained
from waitlens.explain.language import N_, _, ngettext, sentences
from waitlens.explain.replay.effects import effect_document, not_replayed
from waitlens.explain.review.compare import ROLLBACK
from waitlens.findings.actions import MOST_REPLAYED, Action, Plan
from waitlens.findings.actions.capacity import NIGHT, Alternative, Answer, Capacity, Doubt
from waitlens.findings.actions.preemption_or_shares import Choice, Factor
from waitlens.findings.actions.purchases import Lot, Order
from waitlens.findings.actions.trials import Trial
from waitlens.replay.keys import spelled

_ANSWERS: dict[Answer, str] = {
    "unreplayed": N_("The data cannot tell."),
    "poor": N_("The data cannot tell. The replay matches history too poorly to size a purchase."),
    "met": N_("It is not needed. The p90 wait of {recorded} is within {target}."),
    "not_for_room": N_(
        "No. Only {room} of the explained queued time went to waiting for room, or behind jobs that did."
    ),
    "unsized": N_(
        "No purchase was sized. With a target wait, a review tries every model and a mix on the whole period."
    ),
    "baseline_meets": N_(
        "The data cannot tell. The period missed {target}, but the replay meets it with no change."
    ),
    "fixes_meet": N_("It is not needed. With the cheaper fixes, the replay's p90 wait is within {target}."),
    "incomplete": N_("The data cannot tell. Not every size could be replayed."),
    "no": N_("Not by itself. No addition that was tried brings the p90 wait within {target}."),
    "yes": N_("It takes {order} more to bring the p90 wait within {target}."),
}
_DOUBTS: dict[Doubt | None, str] = {
    None: N_("Yes."),
    "whole_nodes": N_("It would, but exclusive jobs keep many of today's GPUs unused."),
    "short": N_("It would, but {period} of history is too little to buy on."),
    "peak": N_("It would, but only for a peak."),
    "alternative": N_("It would, but an alternative meets the target too."),
    "no_target": N_("It would, but no target wait is set to buy against."),
    "incomplete": N_("It would, but not every alternative was replayed."),
}
SET_A_TARGET = N_("Set review.target_wait in waitlens.toml to the p90 wait that you want to offer.")
# A factor's name, and what would supply it.
_FACTORS: dict[Factor, tuple[str, str]] = {
    "interruptibility": (
        N_("interruptibility"),
        N_("Add a column interruptible or checkpoint_seconds to a job table."),
    ),
    "latency_needs": (
        N_("latency needs"),
        N_("Add a column deadline, or a job_type such as interactive or inference."),
    ),
    "team_structure": (N_("team structure"), N_("Export each job's account, or add a column tenant.")),
    "cluster_size": (N_("cluster size"), N_("Load a list of nodes.")),
    "job_mix": (N_("job mix"), N_("Load jobs that have run.")),
    "isolation": (
        N_("isolation"),
        N_("Ask the teams whether they need guarantees, and load any as guarantee_gpus."),
    ),
}


class ChoiceWords(NamedTuple):
    title: str
    change: str
    why: str


CHOICES = {
    "preemption": ChoiceWords(
        N_("Preemption by priority"),
        N_("Let jobs preempt those of lower priority."),
        N_("Preemption by priority shortens the replay's mean wait by a fifth or more."),
    ),
    "shares": ChoiceWords(
        N_("Fair shares"),
        N_("Let the tenant that holds least go first, if those who lose by it can wait."),
        N_("Fair shares between tenants shorten the replay's mean wait by a fifth or more."),
    ),
}
LEANS = {
    "preemption": N_("preemption"),
    "shares": N_("shares"),
    "neither": N_("neither"),
    None: N_("cannot tell"),
}


class ActionTold(NamedTuple):
    rank: int
    stage: str
    patterns: list[str]
    owner: str
    change: str
    why: str
    command: str | None
    effect: dict[str, Any] | None
    not_replayed: str | None
    observe_days: int
    rollback: str


def action(plan: Plan, own: Action) -> ActionTold:
    rank, trial = next(n for n, each in enumerate(plan.actions, 1) if each is own), own.trial
    effect = effect_document(trial.result) if trial and trial.result else None
    if own.choice:
        change, why = _(CHOICES[own.choice].change), _(CHOICES[own.choice].why)
        return ActionTold(
            rank, own.stage, [], _(OWNERS["admins"]), change, why, own.command, effect, None, 28, _(ROLLBACK)
        )
    if plan.capacity and plan.capacity.order and not own.findings:
        fixes = _(", ").join(spelled(plan.capacity.fixed.changes))
        why = (
            _(
                "The demand is sustained, and the cheaper fixes ({changes}) leave the p90 wait over {target}. "
                "The effect includes them."
            )
            if fixes
            else _("The demand is sustained, and no cheaper fix brings the p90 wait within {target}.")
        )
        return ActionTold(
            rank,
            own.stage,
            [],
            _(OWNERS["platform"]),
            _("Add {order}.").format(order=_order(plan.capacity.order, plan.capacity.unit)),
            why.format(changes=fixes, target=duration(plan.capacity.target or 0)),
            own.command,
            effect,
            None,
            90,
            _("Rent or borrow them first, and give them back if they are idle for over half of the time."),
        )
    told, detector = [*map(explained, own.findings)], own.findings[0].detector
    words = WORDS[detector.pattern]
    if trial:
        untried = None if effect else not_replayed(trial.why_not)
    elif not own.command:
        untried = sentences(_("Not replayed."), _(words.no_replay))
    else:
        over = _("Not replayed. Only the {number} costliest findings are.").format(number=MOST_REPLAYED)
        untried = over if plan.replays else _("Replays were left out.")
    return ActionTold(
        rank,
        own.stage,
        [each.pattern for each in told],
        told[0].owner,
        told[0].advice,
        sentences(*(each.summary for each in told)),
        own.command,
        effect,
        untried,
        detector.observe_days,
        _(words.rollback or ROLLBACK),
    )


def outcome(trial: Trial | None) -> str:
    """What a replay showed, in a few words."""
    if not (trial and trial.result):
        return _("Not replayed.")
    if trial.result.is_poor:
        return _("Not proven: the replay is poor.")
    compared = trial.result.comparison
    text = {
        "better": _("The replay's mean wait falls from {before} to {after}."),
        "mixed": _("The replay's mean wait falls from {before} to {after}, but at a cost in jobs or work."),
        "worse": _("The replay's mean wait rises from {before} to {after}."),
    }.get(compared.verdict, _("No clear change in the replay's mean wait."))
    is_of_part = trial.result.is_partial and compared.verdict not in ("noise", "same")
    return sentences(
        text.format(before=duration(compared.before.wait.mean), after=duration(compared.after.wait.mean)),
        _("That is for a part of the period.") if is_of_part else None,
    )


def replaying(label: str) -> str:
    return _("Replaying: {change}").format(change=_(WORDS[label].title) if label in WORDS else label)


def hardware_answer(found: Capacity) -> str:
    target = _("an assumed target of {time}") if found.is_assumed else _("the target of {time}")
    blanks = {
        "target": target.format(time=duration(found.target or 0)),
        "recorded": duration(found.recorded),
        "room": percent(found.room_share),
        "period": duration(found.seconds),
        "order": found.order and _order(found.order, found.unit),
    }
    said = [_DOUBTS[found.doubt]] * (found.answer == "yes") + [_ANSWERS[found.answer]]
    why_not = None if found.fixed.result else not_replayed(found.fixed.why_not)
    return sentences(*(_(each).format(**blanks) for each in said), why_not)


def hardware_evidence(found: Capacity) -> Iterator[str]:
    if found.baseline is not None and found.fixed.result and not found.fixed.result.is_partial:
        text = _("The p90 wait was {recorded} in the period, and is {baseline} in the replay.")
        fixed = _("The fixes that helped ({changes}) bring that to {time}.").format(
            changes=_(", ").join(spelled(found.fixed.changes)), time=duration(found.fixed.p90 or 0)
        )
        yield sentences(
            text.format(recorded=duration(found.recorded), baseline=duration(found.baseline)),
            fixed if found.fixed.changes else _("No cheaper fix lowered the mean wait there."),
        )
    if found.sustained is None:
        yield _(
            "The sources list every job for {time}, too short to tell sustained demand from a peak."
        ).format(time=duration(found.seconds))
    elif found.peak_share is None:
        yield _("No job's wait was mainly for room on the nodes.")
    else:
        text = (
            _("The demand is sustained: the busiest sixth of the period had {share} of the waiting for room.")
            if found.sustained
            else _(
                "The demand is a peak: the busiest sixth of the period had {share} of the waiting for room."
            )
        )
        yield text.format(share=percent(found.peak_share))
    if found.is_assumed:
        yield _(SET_A_TARGET)


class Option(NamedTuple):
    option: str
    p90: float | None
    meets_target: bool | None
    note: str | None


def hardware_options(found: Capacity) -> list[Option]:
    def option(name: str, trial: Trial, note: str | None = None) -> Option:
        if not trial.result:
            return Option(name, None, None, not_replayed(trial.why_not))
        left_out = trial.result.comparison.no_longer_start
        lost = _("{jobs} would no longer start.").format(jobs=amount(left_out, "jobs")) if left_out else None
        return Option(name, trial.p90, trial.meets(found.target or 0), sentences(note, lost) or None)

    def alternative(each: Alternative) -> Option:
        name, note = {
            "fixes": (_("The cheaper fixes alone") if each.trial.changes else _("Change nothing"), ""),
            "smaller": (_("Halve the largest 5% of jobs"), _("They then run twice as long.")),
            "off_peak": (
                _("Move the lowest priority off-peak"),
                _("{about} jobs start only at {night}, which counts as waiting."),
            ),
            "stale": (_("Drop stale jobs"), _("Jobs that waited long and never ran: {about}.")),
        }[each.name]
        return option(name, each.trial, note.format(about=each.about, night=NIGHT))

    added = (
        option(_("Add {order}").format(order=_order(each, found.unit)), each.trial) for each in found.orders
    )
    return [*map(alternative, found.alternatives), *added]


def _order(order: Order, unit: str) -> str:
    def lot(each: Lot) -> str:
        many, model = each.needed + each.spare, each.hardware.model
        of_model = ngettext("{number} {model} node", "{number} {model} nodes", many).format(
            number=number(many), model=model
        )
        return of_model if model else amount(many, unit if each.hardware.is_pool else "nodes")

    said, spare = listing([*map(lot, order.lots)], len(order.lots)), sum(each.spare for each in order.lots)
    return _("{nodes} ({spare} as failure margin)").format(nodes=said, spare=number(spare)) if spare else said


def choice_summary(choice: Choice) -> str:
    if choice.by_replay:
        first = {
            "preemption": _("In replay, preemption by priority shortens the mean wait at no cost in work."),
            "shares": _("In replay, fair shares between tenants shorten the mean wait."),
            "both": _("In replay, both preemption by priority and fair shares shorten the mean wait."),
        }[choice.answer]
    else:
        first = {
            "preemption": _("By rules of thumb, the workload points to preemption."),
            "shares": _("By rules of thumb, the workload points to shares."),
            "both": _("By rules of thumb, the workload points to both."),
            "undecided": _("The rules of thumb do not decide it."),
            "neither": _("In replay, neither is a clear gain, so choose by what the teams need."),
        }[choice.answer]
    sides = {
        "preemption": _("For preemption: {factors}."),
        "shares": _("For shares: {factors}."),
        None: _("The data cannot tell: {factors}."),
    }
    named = {
        lean: [_(_FACTORS[factor][0]) for factor, its in choice.leans.items() if its == lean]
        for lean in sides
    }
    return sentences(
        first,
        *(sides[lean].format(factors=listing(names, len(names))) for lean, names in named.items() if names),
    )


class FactorTold(NamedTuple):
    factor: str
    leans: str | None
    evidence: str


def factors(choice: Choice) -> list[FactorTold]:
    return [
        FactorTold(
            _(_FACTORS[factor][0]), lean, _evidence(choice, factor) if lean else _(_FACTORS[factor][1])
        )
        for factor, lean in choice.leans.items()
    ]


def _evidence(choice: Choice, factor: Factor) -> str:
    work, unit = choice.workload, unit_name(choice.unit)
    match factor:
        case "interruptibility" if work.interruptible is not None:
            text = _("{share} of the {unit}-hours went to jobs that checkpoint or may be interrupted.")
            return text.format(share=percent(work.interruptible), unit=unit)
        case "interruptibility":
            text = _("{share} of the {number} preempted jobs went on to complete.")
            return text.format(share=percent(work.completed), number=number(work.preempted))
        case "latency_needs":
            text = _(
                "{share} of the jobs have a deadline, or a type or queue named as interactive or serving."
            )
            return text.format(share=percent(work.urgent))
        case "team_structure":
            text = ngettext(
                "The {unit}-hours all went to one tenant.",
                "The {unit}-hours went to {number} tenants, {share} to the largest.",
                work.tenants,
            )
            return text.format(unit=unit, number=number(work.tenants), share=percent(work.largest_tenant))
        case "cluster_size":
            sizes = {
                "total": amount(choice.cluster_size, choice.unit),
                "large": amount(work.large_job or 0, choice.unit),
            }
            jobs = amount(choice.cluster_size // (work.large_job or 1), "jobs")
            return _("Its {total} hold {jobs} of {large}, a size that 99% of its jobs stay within.").format(
                jobs=jobs, **sizes
            )
        case "job_mix":
            text = _(
                "The average busy {unit} is held by a job that runs {time}. Shares take about as long to even out."
            )
            return text.format(unit=unit, time=duration(work.usual_run or 0))
        case "isolation":
            return _("Capacity is already set aside for {names}, which asks for guarantees.").format(
                names=listing(choice.set_aside)
            )
