"""The first screen of a review: how the period went, and what to decide."""

from collections.abc import Iterator
from typing import NamedTuple

from waitlens.explain.amounts import amount, duration, either, listing
from waitlens.explain.figures import percent, span, time
from waitlens.explain.findings import OWNERS, explained
from waitlens.explain.language import N_, _, sentences
from waitlens.explain.review import actions
from waitlens.explain.review.episodes import main_cause
from waitlens.explain.review.names import group_label
from waitlens.review.coverage import WELL_COVERED
from waitlens.review.headlines import Headline
from waitlens.review.review import Review
from waitlens.review.waits import Waits

_MOST_NEEDED = {
    "nodes": N_("the list of nodes"),
    "limits": N_("limits"),
    "reservations": N_("reservations"),
    "outages": N_("downtime"),
}
_FEWEST_IN_A_TAIL, _LONG_TAIL = 20, 1.5  # jobs; times everyone's p90


class HeadlineTold(NamedTuple):
    title: str
    summary: str
    decision: str
    owner: str
    pattern: str | None = None
    gpu_hours: float | None = None
    cost_is: str | None = None
    effect: str | None = None


def summary(review: Review) -> str:
    totals, previous, target = review.totals, review.previous, review.plan.capacity
    if totals.few is not None:
        return sentences(_("Too few jobs started to say how the period went."), main_cause(review.causes))
    p90 = totals.wait.p90 or 0
    told = (
        _("The median wait was {median}, and a tenth of the started jobs waited over {p90}.")
        if _has_a_tail(totals)
        else _("The median wait was {median}, and nine in ten of the started jobs waited at most {p90}.")
    )
    said = [told.format(median=time(totals.wait.median), p90=time(p90))]
    if previous and previous.few is None and previous.covered_share >= WELL_COVERED:
        told = (
            _("In the period before, a tenth waited over {p90}.")
            if _has_a_tail(previous)
            else _("In the period before, nine in ten waited at most {p90}.")
        )
        said.append(told.format(p90=time(previous.wait.p90)))
    if target and target.target is not None and not target.is_assumed:
        text = (
            _("That meets the target of {time}.")
            if p90 <= target.target
            else _("That misses the target of {time}.")
        )
        said.insert(1, text.format(time=duration(target.target)))
    tails = [
        (group.wait.p90 or 0, group_label(by, group.name, review.unit))
        for by in ("size", "queue", "tenant")
        for group in review.groups[by]
        if group.name and group.started >= _FEWEST_IN_A_TAIL and (group.wait.p90 or 0) > _LONG_TAIL * p90
    ]
    worst = tails and _("It was worst for {group}, with a p90 wait of {time}.").format(
        group=max(tails)[1], time=time(max(tails)[0])
    )
    is_told_below = any(item.about == "unexplained" for item in review.headlines)
    return sentences(*said, worst or None, None if is_told_below else main_cause(review.causes))


def _has_a_tail(waits: Waits) -> bool:
    """Where many jobs waited just as long as the p90, far fewer than a tenth waited longer."""
    return waits.wait.p90 not in (waits.wait.median, waits.wait.p99)


def cautions(review: Review) -> Iterator[str]:
    """Without these sources a cause can be wrong, which the reader must know before deciding."""
    found = review.coverage
    if not (listed := found.all_jobs):
        yield _("The sources list only some of the cluster's jobs, so this review is of those alone.")
        return
    if listed.share < WELL_COVERED:
        text = _("The sources list every job for only {share} of this period, within {span}.")
        yield text.format(share=percent(listed.share), span=span(listed.began, listed.ended))
    unseen = [_(words) for what, words in _MOST_NEEDED.items() if what in found.lacking and what != "nodes"]
    unseen += [_("which nodes serve which jobs")] if found.nodes == "pool" else []
    if unseen and found.nodes != "none":
        text = _(
            "Read the causes with care: the sources lack a full record of {what}. Waits for those may count "
            "under other causes."
        )
        yield text.format(what=either(unseen))


def headline(review: Review, item: Headline) -> HeadlineTold:
    platform, hardware = _(OWNERS["platform"]), review.plan.capacity
    if item.action:
        told = actions.action(review.plan, item.action)
        effect = None
        if told.effect:
            loser = told.effect["losers"] and _("Loses most: {group}.").format(group=told.effect["losers"][0])
            effect = sentences(_("In replay: {result}").format(result=told.effect["brief"]), loser or None)
        if not item.action.findings:
            title = _(actions.CHOICES[item.action.choice].title) if item.action.choice else _("More hardware")
            return HeadlineTold(title, told.why, told.change, told.owner, effect=effect)
        first = explained(item.action.findings[0])
        return HeadlineTold(
            first.title,
            first.summary,
            told.change,
            told.owner,
            first.pattern,
            first.gpu_hours,
            first.cost_is,
            effect,
        )
    if item.about == "hardware" and hardware:
        decision = _(actions.SET_A_TARGET) if hardware.doubt == "no_target" else _("Buy nothing yet.")
        text = _(
            "{share} of the explained queued time went to waiting for room, or behind jobs that did."
        ).format(share=percent(hardware.room_share))
        return HeadlineTold(
            _("More hardware"),
            sentences(text, actions.hardware_answer(hardware)),
            decision,
            platform,
        )
    if item.about == "unmeasured":
        return HeadlineTold(
            _("No wait is known for {jobs}").format(jobs=amount(review.never_started.unrecorded, "jobs")),
            _("They ran, but no source says when they started, so the wait statistics leave them out."),
            _("Export the jobs again, with their start times."),
            platform,
        )
    needed = listing([_(words) for what, words in _MOST_NEEDED.items() if what in review.coverage.lacking])
    return HeadlineTold(
        _("No cause is known for {share} of all waiting").format(share=percent(review.unexplained_share)),
        _(
            "The sources say how long jobs waited, but too little about what was free and which rules applied."
        ),
        _("Collect {sources}, as Coverage shows, before deciding on quotas or purchases.").format(
            sources=needed
        )
        if needed
        else _(
            "Diagnose the worst waits, to find what the sources miss, before deciding on quotas or purchases."
        ),
        platform,
    )
