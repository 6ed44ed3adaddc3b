"""What a replay says of the actions that a review proposes."""

from collections.abc import Iterable, Iterator
from typing import Final

from waitlens.explain.amounts import duration
from waitlens.explain.figures import figure, unit_hours
from waitlens.explain.language import _, sentences
from waitlens.explain.replay import summary
from waitlens.explain.replay.document import Document, period_document
from waitlens.explain.replay.remarks import said
from waitlens.replay.remarks import Remark
from waitlens.replay.results import Effect, Replayed

_MOST_NAMED: Final = 4
_NOTABLE: Final = 0.1  # of the larger figure


def effect_document(effect: Effect) -> Document:
    compared = effect.comparison
    brief = [summary.outcome(compared, effect.unit)]
    before, after = compared.before.wait.p99, compared.after.wait.p99
    if abs(after - before) > _NOTABLE * max(before, after):
        brief.append(
            _("The p99 wait goes from {old} to {new}.").format(old=duration(before), new=duration(after))
        )
    if "max_preparation" in effect.changes:
        brief.append(_("Preparation is not part of the wait, so the jobs' own quicker start comes on top."))
    return {
        "summary": sentences(*brief, *_besides(effect)),
        "brief": sentences(*brief),
        **dict(zip(("gain_hours", "low", "high"), compared.gain_hours, strict=True)),
        "noise": compared.verdict in ("noise", "same"),
        "verdict": compared.verdict,
        "mean_before": compared.before.wait.mean,
        "mean_after": compared.after.wait.mean,
        "winners": list(map(summary.group_change, compared.winners[:_MOST_NAMED])),
        "losers": list(map(summary.group_change, compared.losers[:_MOST_NAMED])),
    }


def _besides(effect: Effect) -> Iterator[str]:
    """What the mean wait does not show."""
    compared, (gain, low, high) = effect.comparison, effect.comparison.gain_hours
    if compared.verdict == "better" and gain >= 2:
        if effect.is_partial:
            text = _("That saves {hours} job-hours of waiting in the replayed part of the period.")
        else:
            text = _("That saves {hours} job-hours of waiting.")
        yield text.format(hours=figure(gain))
    if compared.verdict == "noise" and low < 0 < high:
        more, less = figure(-low), figure(high)
        yield _("The draws range from {more} job-hours more of waiting to {less} less.").format(
            more=more, less=less
        )
    before, after = compared.before.lost_hours, compared.after.lost_hours
    if before - after > _NOTABLE * before and before >= 0.1:
        text = _("The work lost to preemption falls from {old} to {new}.")
        yield text.format(old=figure(before), new=unit_hours(after, effect.unit))
    if compared.verdict == "worse":
        yield _("Make this change only if the finding matters more than the mean wait.")
    if compared.verdict == "same" and effect.is_partial:
        yield _("The jobs that it would help may lie outside the replayed part of the period.")
    if effect.is_poor:
        yield _("The baseline matches history poorly, so this supports no decision.")


def not_replayed(why: Iterable[Remark]) -> str:
    return sentences(_("Not replayed."), *map(said, why))


def window_document(replayed: Replayed, is_partial: bool) -> Document:
    part = [_("Only this part of the period was replayed; its mean wait is typical.")] if is_partial else []
    return {
        **period_document(replayed.period, replayed.zone),
        "jobs": replayed.jobs,
        "fidelity": sentences(summary.match_with_history(replayed.fidelity), *part),
        "poor": replayed.fidelity.is_poor,
    }
