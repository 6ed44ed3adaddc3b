"""Who waited, and for how long."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from waitlens.explain.amounts import amount, listing, number
from waitlens.explain.diagnosis.summary import summary
from waitlens.explain.figures import DASH, figure, moment, percent, span, time, unit_name
from waitlens.explain.job_phrases import STATES
from waitlens.explain.language import N_, _, labelled, sentences, series
from waitlens.explain.review.episodes import command
from waitlens.explain.review.names import group_label, group_name, title_of
from waitlens.report.blocks import (
    Beside,
    Block,
    Bullets,
    Cell,
    Code,
    Heading,
    Paragraph,
    Table,
    Wide,
    numeric,
)
from waitlens.report.diagnosis.lanes import swimlanes
from waitlens.report.review.cells import cause_name, facts
from waitlens.review.coverage import ALL_BUT_COVERED
from waitlens.review.review import Review
from waitlens.review.trends import worst_week
from waitlens.review.waits import Group, Waits

_FATES = {
    "pending": N_("Still pending"),
    "impossible": N_("Fits no nodes"),
    "removed": N_("Ended by an operator or the system"),
    "gave_up": N_("The owner gave up"),
    "no_start_recorded": N_("Ran, but no source says when"),
}
_COUNTS: dict[str, Callable[[Waits], int]] = {
    N_("Jobs"): lambda group: group.jobs,
    N_("Never started"): lambda group: group.never_started - group.unrecorded,
    N_("No start on record"): lambda group: group.unrecorded,
}
_STATISTICS = ("median", "p90", "p99", "max")


def by_group(review: Review) -> Iterator[Block]:
    previous, earlier = review.previous, _("The store has no jobs of the period before.")
    if previous:
        partly = _("The store covers only {share} of it.").format(share=percent(previous.covered_share))
        earlier = _("Earlier values are of {period}.").format(
            period=previous.quarter or span(previous.began, previous.ended)
        )
        earlier = sentences(earlier, partly if previous.covered_share < ALL_BUT_COVERED else None)
    yield Heading(_("Waits by group"))
    yield Paragraph(
        sentences(_("Groups are in order of their total wait, except sizes and priorities."), earlier),
        "muted",
    )
    whole = _("In all") if review.period.tenant or review.period.queue else _("Whole cluster")
    yield group_table(
        whole, [Group(**vars(review.totals), name=_("All jobs"), previous=previous)], review.unit
    )
    named = [by for by, groups in review.groups.items() if any(group.name for group in groups)]
    yield from (group_table(title_of(by), review.groups[by], review.unit) for by in named)
    if unrecorded := [
        title_of(by) for by in review.groups if by not in named and (by, review.unit) != ("gpu_model", "cpus")
    ]:
        yield Paragraph(
            _("No job records these, so they have no table: {what}.").format(what=listing(unrecorded, 7)),
            "muted",
        )


def group_table(title: str, groups: Sequence[Group], unit: str, was: str = N_("was {value}")) -> Table:
    def cell(now: str, before: object) -> Cell:
        return Beside(now, _(was).format(value=before)) if before else now

    def row(group: Group) -> list[Cell]:
        before = group.previous
        counts = [cell(number(count(group)), before and number(count(before))) for count in counted.values()]
        if group.few is not None:
            return [group_name(group.name, unit), *counts, Wide(few(group), len(_STATISTICS))]
        earlier = before.wait if before and before.few is None else None
        waits = [
            cell(time(getattr(group.wait, key)), earlier and time(getattr(earlier, key)))
            for key in _STATISTICS
        ]
        return [group_name(group.name, unit), *counts, *waits]

    counted = {_(name): count for name, count in _COUNTS.items() if name == "Jobs" or any(map(count, groups))}
    return Table(
        [title, *numeric(*counted, _("Median"), "p90", "p99", _("Max"))],
        [*map(row, groups)],
        label_width=22,
    )


def briefly(by: str, groups: Sequence[Group], unit: str, most: int) -> Iterator[Block]:
    """For a terminal, where a small group's jobs would stretch the table."""
    large, small = (
        [group for group in groups if (group.few is None) == is_large] for is_large in (True, False)
    )
    if large:
        yield replace(
            group_table(title_of(by), [replace(group, previous=None) for group in large], unit), shown=most
        )
    if small := small[: max(most - len(large), 0)]:
        yield Bullets([labelled(group_name(group.name, unit), few(group)) for group in small])


def few(group: Waits) -> str:
    """A small group's jobs, which say more than their statistics."""
    jobs = (
        _("{wait} (job {job})").format(wait=time(job.wait_seconds), job=job.job) for job in group.few or ()
    )
    return _(", ").join(jobs) or (_("no start on record") if group.unrecorded else _("none started"))


def by_week(review: Review) -> Iterator[Block]:
    if review.weeks:
        worst = worst_week(review.weeks)
        text = _("{span}, with a mean wait of {time}")
        yield Heading(_("Week by week"))
        yield facts(
            (_("Worst week"), text.format(span=span(worst.began, worst.ended), time=time(worst.wait.mean))),
            (_("More"), Code(command(worst.began, worst.ended))),
        )
        weeks = [
            Group(
                week.jobs,
                week.started,
                week.never_started,
                week.unrecorded,
                week.wait,
                week.few,
                moment(week.began),
                None,
            )
            for week in review.weeks
        ]
        yield replace(group_table(_("Week from"), weeks, review.unit), shown=14)


def never_started(review: Review) -> Iterator[Block]:
    found = review.never_started
    yield Heading(_("Jobs with no start on record") if found.unrecorded else _("Jobs that never started"))
    if not found.fates:
        yield Paragraph(
            _("Each of these jobs started. An export of finished jobs alone would look the same.")
        )
        return
    yield Table(
        [_("What became of them"), *numeric(_("Jobs"), _("Median wait"), _("Longest wait"), _("Job-hours"))],
        [
            [
                _(_FATES[row.fate]),
                number(row.jobs),
                time(row.median_wait),
                time(row.max_wait),
                figure(row.job_hours),
            ]
            for row in found.fates
        ],
    )
    if found.resubmitted:
        yield Paragraph(
            _("Submitted again soon after being cancelled: {jobs}.").format(
                jobs=amount(found.resubmitted, "jobs")
            )
        )
    if unknown := found.canceller_unknown:
        yield Paragraph(
            _("For {jobs}, no source says who cancelled; the owner is presumed.").format(
                jobs=amount(unknown, "jobs")
            ),
            "muted",
        )
    if found.longest:
        sizes = _("{unit}s").format(unit=unit_name(review.unit))
        yield Table(
            [
                _("Longest of them"),
                _("Tenant"),
                _("Queue"),
                *numeric(sizes, _("Waited")),
                _("Cause"),
                _("Outcome"),
            ],
            [
                [
                    job.job,
                    job.tenant or DASH,
                    job.queue or DASH,
                    figure(job.gpus),
                    time(job.wait_seconds),
                    cause_name(job.cause),
                    _(_FATES[job.fate]),
                ]
                for job in found.longest
            ],
        )


def approvals(review: Review) -> Iterator[Block]:
    if review.approvals:
        yield Heading(_("Approvals"))
        yield Table(
            [
                _("Approver or check"),
                *numeric(_("Jobs"), _("Started later"), _("Median"), _("Max"), _("Job-hours")),
            ],
            [
                [
                    row.approver or _("not named"),
                    number(row.jobs),
                    number(row.started),
                    time(row.median_seconds),
                    time(row.max_seconds),
                    figure(row.job_hours),
                ]
                for row in review.approvals
            ],
        )


def worst_waits(review: Review, lanes: bool) -> Iterator[Block]:
    yield Heading(_("The worst waits"))
    if not review.worst_waits:
        too_short = _("No job queued for long enough to have a cause.")
        yield Paragraph(too_short if review.knows_waits else _("No wait is on record."))
    for wait in review.worst_waits:
        job, normal = wait.diagnosis.life.job, wait.diagnosis.reference
        beside = _("A normal job like it, {job}, waited {time}.")
        alike = _(
            "Not listed: {jobs} with the same tenant, queue and cause that queued at least half as long."
        )
        yield Heading(_("Job {job}, submitted {at}").format(job=job.job_id, at=moment(wait.submitted_at)), 3)
        yield Paragraph(
            sentences(
                summary(wait.diagnosis),
                normal and beside.format(job=normal.life.job.job_id, time=time(normal.life.job.wait_seconds)),
                alike.format(jobs=amount(wait.alike, "jobs")) if wait.alike else None,
            )
        )
        whose = (("tenant", job.tenant), ("queue", job.queue))
        named = [job.name, *(name and group_label(by, name, review.unit) for by, name in whose)]
        about = series(*named, _(STATES[job.state]))
        again = shlex.join(["waitlens", "diagnose", job.job_key if wait.is_id_reused else job.job_id])
        yield facts((_("Job"), about), (_("More"), Code(again)))
        if lanes:
            yield swimlanes(wait.diagnosis, compact=True)
