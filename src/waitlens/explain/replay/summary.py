"""What a replay found, in sentences."""

from collections.abc import Iterator
from typing import Final

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.figures import figure, unit_hours
from waitlens.explain.groups import band_name, in_sentence
from waitlens.explain.language import N_, _, sentences, with_remark
from waitlens.explain.replay.remarks import said
from waitlens.model.bands import SizeBand
from waitlens.replay.remarks import Remark
from waitlens.replay.results import Comparison, Fidelity, Group, GroupChange, Replayed, Unmodelled

_LEAST_JOBS: Final = 10  # a smaller group is not named for its match with history
_MATCHES: Final = {
    "good": N_(
        "The baseline matches history well: a mean wait of {ours} against {real} recorded, "
        "and {error} of error per job."
    ),
    "fair": N_(
        "The baseline matches history roughly: a mean wait of {ours} against {real} recorded, "
        "and {error} of error per job."
    ),
    "poor": N_(
        "The baseline matches history poorly: a mean wait of {ours} against {real} recorded, "
        "and {error} of error per job."
    ),
}


def jobs(count: int) -> str:
    return amount(count, "jobs")


def group_name(group: Group) -> str:
    name = group.name
    if isinstance(name, SizeBand):
        return band_name(name)
    if name is None:
        return _("unknown size") if group.dimension == "size" else _("(none)")
    return said(name) if isinstance(name, Remark) else name


def group_label(group: Group) -> str:
    return in_sentence(group.dimension, group_name(group))


def unmodelled(each: Unmodelled) -> str:
    return with_remark(each.setting, listing(each.names))


def headline(replayed: Replayed) -> str:
    scenarios = replayed.scenarios
    if not scenarios:
        wait = duration(replayed.baseline.wait.mean)
        return _("Under the recorded rules the mean wait is {wait}.").format(wait=wait)
    if len(scenarios) == 1:
        return outcome(scenarios[0].comparison, replayed.unit)
    if replayed.fidelity.grade == "poor":
        return _("The baseline is too far from history to choose among these scenarios.")
    better = [each for each in scenarios if each.comparison.verdict == "better"]
    if best := min(better, key=lambda each: each.comparison.after.wait.mean, default=None):
        if any(each.comparison.verdict == "mixed" for each in scenarios):
            first = _("{name} gives the shortest mean wait that costs no jobs or work.")
        else:
            first = _("{name} gives the shortest mean wait.")
        return sentences(first.format(name=best.name), outcome(best.comparison, replayed.unit))
    if any(each.comparison.verdict == "mixed" for each in scenarios):
        text = _("None of the {number} scenarios shortens the mean wait without a cost in jobs or work.")
    else:
        text = _("None of the {number} scenarios shortens the mean wait beyond noise.")
    return text.format(number=len(scenarios))


def outcome(compared: Comparison, unit: str) -> str:
    return sentences(*_waits(compared), *_costs(compared, unit))


def _waits(compared: Comparison) -> Iterator[str]:
    saved, before, after = compared.saved, compared.before.wait.mean, compared.after.wait.mean
    means = {"old": duration(before), "new": duration(after)}
    if compared.verdict == "same":
        yield _("No wait changes: the mean stays at {old}.").format(**means)
    elif compared.verdict == "noise":
        if means["old"] == means["new"]:
            yield _("The mean wait stays at {old}.").format(**means)
        else:
            yield _("The mean wait goes from {old} to {new}, which is within noise.").format(**means)
        if compared.sooner or compared.later:
            yield _("It is shorter for {sooner} and longer for {later}.").format(
                sooner=jobs(compared.sooner), later=jobs(compared.later)
            )
    else:
        least, most = map(duration, sorted(map(abs, (min(saved), max(saved)))))
        if len(saved) == 1:
            spread = _("one draw, so no range")
        else:
            spread = (
                _("by {least} over {draws} draws")
                if least == most
                else _("by {least} to {most} over {draws} draws")
            )
        if compared.verdict == "worse":
            text = _("The mean wait rises from {old} to {new} ({spread}).")
        else:
            text = _("The mean wait falls from {old} to {new} ({spread}).")
        yield text.format(**means, spread=spread.format(least=least, most=most, draws=len(saved)))


def _costs(compared: Comparison, unit: str) -> Iterator[str]:
    before, after = compared.before, compared.after
    if "unstarted" in compared.costs:
        yield _("That leaves out {jobs} which would no longer start.").format(
            jobs=jobs(compared.no_longer_start)
        )
    if "unfinished" in compared.costs:
        yield _("{jobs} would start and never finish.").format(jobs=jobs(compared.no_longer_finish))
    if "lost_work" in compared.costs:
        yield _("The work lost to preemption rises from {old} to {new}.").format(
            old=figure(before.lost_hours), new=unit_hours(after.lost_hours, unit)
        )
    if "slower" in compared.costs and compared.verdict != "worse":
        yield _("Jobs take longer from submission to end: {new} on average, against {old}.").format(
            old=duration(before.completion or 0), new=duration(after.completion or 0)
        )


def group_change(row: GroupChange) -> str:
    """ "tenant nlp (mean from 4m to 1m)"."""
    if row.no_longer_start:
        text = _("{group} ({number} would no longer start)")
        return text.format(group=group_label(row.group), number=number(row.no_longer_start))
    return _("{group} (mean from {old} to {new})").format(
        group=group_label(row.group), old=duration(row.baseline.mean), new=duration(row.scenario.mean)
    )


def match_with_history(fidelity: Fidelity) -> str:
    if not (overall := fidelity.overall):
        return _("The record has no start times, so the baseline cannot be checked against history.")
    real, ours, error = map(duration, (overall.recorded_mean, overall.baseline_mean, overall.error_per_job))
    parts = [_(_MATCHES[overall.grade]).format(ours=ours, real=real, error=error)]
    if fidelity.only_replayed:
        text = _("That leaves out {jobs} which only the replay starts.")
        parts.append(text.format(jobs=jobs(fidelity.only_replayed)))
    if overall.not_started:
        parts.append(_("It never starts {jobs} that really ran.").format(jobs=jobs(overall.not_started)))
    poor = [
        group_label(group)
        for group, match in fidelity.groups.items()
        if match.grade == "poor" and match.jobs >= _LEAST_JOBS
    ]
    if later := fidelity.held_out:
        text = _(
            "It is calibrated. For the last {jobs}, which it was not fitted to, it gives {ours} against {real}."
        )
        means = {"ours": duration(later.baseline_mean), "real": duration(later.recorded_mean)}
        parts.append(text.format(jobs=jobs(later.jobs), **means))
    if fidelity.grade == "poor":
        parts.append(_("Base no decision on its results."))
    elif poor:
        parts.append(_("It is poor for {groups}.").format(groups=listing(poor)))
    return sentences(*parts)
