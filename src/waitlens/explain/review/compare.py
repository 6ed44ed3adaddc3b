"""A comparison of two periods, in sentences."""

from collections.abc import Iterator

from waitlens.explain.amounts import listing, number
from waitlens.explain.figures import figure, percent, time
from waitlens.explain.language import N_, _, ngettext, sentences
from waitlens.explain.review.names import group_label
from waitlens.review.compare import Comparison, Measure, moved
from waitlens.review.coverage import WELL_COVERED
from waitlens.review.uncertainty import FEWEST_JOBS

# As a row's title, and within a sentence.
MEASURES = {
    "mean": (N_("Mean wait"), N_("the mean wait")),
    "median": (N_("Median wait"), N_("the median wait")),
    "p90": (N_("p90 wait"), N_("the p90 wait")),
    "p99": (N_("p99 wait"), N_("the p99 wait")),
    "starved": (N_("Starved"), N_("starvation")),
    "never_started": (N_("Never started"), N_("the share that never started")),
    "rerun": (N_("Rerun"), N_("the share of reruns")),
    "failed": (N_("Failed"), N_("the share that failed")),
    "timed_out": (N_("Timed out"), N_("the share that timed out")),
}
LOADS = {
    "jobs_per_hour": (N_("Jobs per hour"), N_("arrivals")),
    "gpus_demanded": (N_("{unit}-hours submitted per hour"), N_("the work submitted")),
    "mean_size": (N_("Mean {unit}s per job"), N_("job size")),
}


def summary(found: Comparison) -> str:
    fell, rose, suspect = map(_named, moved(found.measures))
    match found.verdict:
        case "too_few":
            text = _(
                "Too few jobs to judge: {before} started before and {after} after, and each side needs "
                "{fewest}, spread over its time."
            )
            return text.format(
                before=number(found.before.started), after=number(found.after.started), fewest=FEWEST_JOBS
            )
        case "mixed":
            return _("Not an improvement: {fell} fell, but {rose} rose.").format(fell=fell, rose=rose)
        case "worse":
            return _(
                "Worse: {rose} rose, by more than the load or this cluster's own variation explains."
            ).format(rose=rose)
        case "improved":
            return _("Improved: {fell} fell, with no worse tail, starvation or reruns.").format(fell=fell)
    if suspect and any(row.direction == "better" for row in found.measures):
        return _(
            "Not shown to be an improvement: {fell} fell, but {rose} rose, though perhaps by chance."
        ).format(fell=fell, rose=suspect)
    mean = found.measures[0]
    text = _(
        "The data cannot tell. The mean wait went from {before} to {after}, "
        "which the load and this cluster's own variation could explain."
    )
    watch = _("About {time} on each side would show a change of that size.").format(
        time=time(found.watch_seconds)
    )
    return sentences(
        text.format(before=time(mean.before), after=time(mean.after)), watch if found.watch_seconds else None
    )


def notes(found: Comparison) -> Iterator[str]:
    if hurt := _hurt(found):
        yield _("The p90 wait clearly rose for {groups}.").format(groups=hurt)
    loads = [
        (_("{what} rose by {share}") if row.after > row.before else _("{what} fell by {share}")).format(
            what=_(LOADS[row.measure][1]), share=percent(abs(row.after / row.before - 1))
        )
        for row in found.load
        if row.differs and row.before
    ]
    if loads:
        yield _("The load itself differed: {changes}. The verdict allows for that.").format(
            changes=listing(loads)
        )
    if (factor := found.measures[0].factor) and found.verdict == "unclear":
        yield _("Here the mean wait must change by a factor of {factor} to show.").format(
            factor=figure(factor)
        )
    if not found.other_periods and found.verdict != "too_few":
        yield _(
            "The store has too few other periods of this length, so the variation is that within these two, "
            "and may be more."
        )
    for side, label in ((found.before, _("before")), (found.after, _("after"))):
        if side.pending > 0.01 * side.jobs:
            text = _("{share} of the jobs {side} are still pending, so that side's waits will grow.")
            yield text.format(share=percent(side.pending / side.jobs), side=label)
        if side.covered_share < WELL_COVERED:
            yield _("The sources list every job for only {share} of the time {side}.").format(
                share=percent(side.covered_share), side=label
            )
    if found.before.began < found.after.ended and found.after.began < found.before.ended:
        yield _("The two periods overlap, so some jobs count on both sides.")
    if others := found.other_changes:
        yield ngettext(
            "{number} other change fell in the same time and may share the effect.",
            "{number} other changes fell in the same time and may share the effect.",
            others,
        ).format(number=number(others))


ROLLBACK = N_("Roll back if compare, or the next review, finds a measure or a group clearly worse.")


def rollback(found: Comparison) -> str:
    """The conditions are that a measure, or a group's p90 wait, clearly rose."""
    if found.verdict == "too_few":
        return _("Judge it again in the next review.")
    if rose := _named([row for row in (*found.measures, *found.endings) if row.direction == "worse"]):
        return _("Roll it back, unless another change explains it: {rose} clearly rose.").format(rose=rose)
    if hurt := _hurt(found):
        return _("Roll it back, unless this was intended: the p90 wait clearly rose for {groups}.").format(
            groups=hurt
        )
    checked = _("No measure and no group is clearly worse.")
    return sentences(_("Keep it.") if found.verdict == "improved" else _("Keep watching."), checked)


def _named(rows: list[Measure]) -> str:
    return listing([_(MEASURES[row.measure][1]) for row in rows], len(MEASURES))


def _hurt(found: Comparison) -> str:
    text = _("{group} ({before} to {after})")
    return listing(
        [
            text.format(
                group=group_label(by, row.name, found.unit), before=time(row.before), after=time(row.after)
            )
            for by, row in found.hurt
        ]
    )
