"""What the cluster's GPUs were doing, and who got them."""

from collections.abc import Iterator

from waitlens.explain.amounts import duration, either, number
from waitlens.explain.figures import DASH, figure, percent, span, time, unit_hours, unit_name
from waitlens.explain.language import N_, _, sentences
from waitlens.explain.review.names import group_name, title_of
from waitlens.report.blocks import Block, Cell, Code, Facts, Heading, Paragraph, Table, Wide, numeric
from waitlens.report.review import plots
from waitlens.report.review.cells import bar, hours_title, to_collect
from waitlens.review.coverage import WELL_COVERED
from waitlens.review.design import RUNS
from waitlens.review.review import Review
from waitlens.review.sharing import Fairness, Usage

_IDLE = {
    "booked": N_("Booked by backfill, or kept for a job ahead"),
    "limit": N_("A waiting job fitted, but a limit held it"),
    "scheduler_latency": N_("A waiting job fitted, and the scheduler had not looked yet"),
    "fragmented": N_("Fragmented: enough were free, in no usable combination"),
    "topology": N_("Enough were free, but not where a placement rule allows"),
    "constraint": N_("On nodes of a kind that the waiting jobs did not ask for"),
    "unexplained": N_("Free while jobs waited for no known reason"),
    "unreleased": N_("Unreleased: still held by jobs that had ended"),
    "reserved": N_("Reserved and unused"),
    "drained": N_("Drained or down"),
    "too_few": N_("Too few for the jobs that waited for them"),
    "out_of_reach": N_("On nodes that the waiting jobs could not use, such as another queue's"),
}
_TRENDS = {
    "utilisation": N_("utilisation"),
    "free": N_("what was free"),
    "fragmentation": N_("the fragmentation rate"),
    "backfill_share": N_("the backfill share"),
    "preparation": N_("preparation delay"),
    "startup": N_("start-up delay"),
    "release": N_("release delay"),
}
_STANDINGS = {
    "longer": N_("waits longer"),
    "shorter": N_("waits less"),
    "even": N_("even"),
    "too_few": N_("too few jobs"),
}
_DELAYS = {
    "preparation": N_("From allocation to a running process"),
    "startup": N_("From there to the first training step"),
    "release": N_("From the end until released"),
}


def over_time(review: Review) -> Iterator[Block]:
    trends, marks = review.over_time, _("Numbered lines mark the changes that are listed near the end.")
    step = _("Each point stands for {time}.").format(time=duration(trends.step_seconds))
    yield Heading(_("Over time"))
    yield Paragraph(sentences(step, marks if review.changes else None), "muted")
    yield from plots.over_time(review)
    if unknown := [_(what) for key, what in _TRENDS.items() if trends.series[key] is None]:
        yield Paragraph(_("The sources do not give {what}.").format(what=either(unknown)), "muted")


def idle(review: Review) -> Iterator[Block]:
    found, unit = review.idle, unit_name(review.unit)
    yield Heading(_("Idle {unit}s while jobs waited").format(unit=unit))
    if found.gpu_hours is None:
        yield from to_collect(found.missing, _("What was idle cannot be rebuilt."))
        return
    if known := [
        [_(_IDLE[row.reason]), figure(row.gpu_hours), bar(row.gpu_hours, found.gpu_hours)]
        for row in found.reasons
        if row.gpu_hours
    ]:
        text = _("{hours}, {share} of capacity, stood idle while queued jobs asked for at least as many.")
        share = percent(found.gpu_hours / (found.capacity_gpu_hours or 1))
        yield Paragraph(text.format(hours=unit_hours(found.gpu_hours, review.unit), share=share))
        yield Table([_("Reason"), *numeric(hours_title(review.unit), _("Share"))], known)
    elif not review.knows_waits:
        yield Paragraph(_("No wait is on record."))
    else:
        yield Paragraph(_("No {unit} stood idle while a job was queued for it.").format(unit=unit))
    if any(row.gpu_hours is None for row in found.reasons):
        yield from to_collect(
            found.missing, _("The sources cannot show every reason, so some may count under others.")
        )


def use_and_fairness(review: Review) -> Iterator[Block]:
    yield Heading(_("Use and fairness"))
    tables = [
        _usage(by, rows, review.unit) for by, rows in review.usage.items() if any(row.name for row in rows)
    ]
    yield from tables
    if tables and "limits" in review.rules.missing:
        yield from to_collect(["limits"], _("A tenant may have a quota that no source lists."))
    if len(review.fairness) < 2:
        yield Paragraph(_("A fairness audit needs the jobs of two tenants or more."))
        return
    yield Heading(_("Fairness audit"), 3)
    text = _(
        "Each tenant's mean queued time, beside that of other tenants' jobs of the same sizes. A gap may be "
        "intended, by priority or quota."
    )
    yield from (Paragraph(text, "muted"), _fairness(review.fairness))


def _usage(by: str, rows: list[Usage], unit: str) -> Table:
    columns = [title_of(by), *numeric(hours_title(unit), _("Share of all use"))]
    cells: list[list[Cell]] = [[group_name(row.name), figure(row.gpu_hours), bar(row.share)] for row in rows]
    if any(row.quota_gpu_hours for row in rows):
        columns += numeric(_("Quota in {unit}-hours").format(unit=unit_name(unit)), _("Of quota"))
        for line, row in zip(cells, rows, strict=True):
            quota = row.quota_gpu_hours
            line += (
                [Wide(_("no quota over all its jobs"), 2)]
                if quota is None
                else [figure(quota), bar(row.gpu_hours, quota)]
            )
    return Table(columns, cells)


def _fairness(rows: list[Fairness]) -> Table:
    """Without the columns of which nothing is known."""
    shares = numeric(_("Jobs"), _("Entitled to"), _("Share of use"), _("Share of queueing"), _("Interrupted"))
    titles = [_("Tenant"), *shares, *numeric(_("Mean queued"), _("Others' like jobs")), _("Standing")]
    cells = [
        [
            group_name(row.name), number(row.jobs),
            *map(percent, (row.entitled_share, row.used_share, row.queued_share)), figure(row.interrupted or None),
            *(DASH if row.standing == "too_few" else time(each) for each in (row.mean_queued, row.mean_of_others)),
            _(_STANDINGS[row.standing]),
        ]
        for row in rows
    ]  # fmt: skip
    header, *known = zip(
        *(column for column in zip(titles, *cells, strict=True) if set(column[1:]) != {DASH}), strict=True
    )
    return Table(header, known)


def overheads(review: Review) -> Iterator[Block]:
    found = review.overheads
    yield Heading(_("Start-up, release and time limits"))
    if found.delays:
        held = _("{unit}s held, not working").format(unit=unit_name(review.unit))
        rows: list[list[Cell]] = [[_(_DELAYS[row.segment]), number(row.attempts)] for row in found.delays]
        for line, row in zip(rows, found.delays, strict=True):
            line += (
                [*map(time, (row.median, row.p90, row.max)), figure(row.gpu_hours)]
                if row.max
                else [Wide(_("never a second or more"), 4)]
            )
        yield Table(
            [held, *numeric(_("Attempts"), _("Median"), "p90", _("Max"), hours_title(review.unit))], rows
        )
    yield from to_collect(
        found.missing, _("Some of the time that jobs held nodes without working is not known.")
    )
    accuracy = _("No finished job records a time limit, so their accuracy is not known.")
    if limits := found.time_limits:
        text = _(
            "Finished attempts used a median of {used} of their time limit; {little} used under a tenth, "
            "and {over} timed out."
        )
        accuracy = text.format(
            used=percent(limits.median_used),
            little=percent(limits.under_a_tenth),
            over=percent(limits.timed_out),
        )
    backfill = (
        _("The sources do not say which jobs were backfilled.")
        if found.backfill_share is None
        else _("Backfill made {share} of the starts.")
    )
    yield Paragraph(sentences(accuracy, backfill.format(share=percent(found.backfill_share))))


def _run_band(up_to: int | None) -> str:
    if up_to is None:
        return _("over {time}").format(time=duration(RUNS[-1]))
    if up_to == RUNS[0]:
        return _("up to {time}").format(time=duration(up_to))
    return _("{low} to {high}").format(low=duration(RUNS[RUNS.index(up_to) - 1]), high=duration(up_to))


def design(review: Review) -> Iterator[Block]:
    found, unit = review.design, unit_name(review.unit)
    yield Heading(_("Queue design"))
    if short := found.short_queue:
        text = _(
            "A short queue for runs of up to {time} would serve {jobs} of the jobs with {use} of the {unit}-hours, "
            "if their owners ask for no more time than that. It was not replayed."
        )
        yield Paragraph(
            text.format(
                time=duration(short.up_to),
                jobs=percent(short.job_share),
                use=percent(short.use_share),
                unit=unit,
            )
        )
        lane = f"--set lane.short.max_time={short.up_to} --set lane.short.level=1"
        yield Facts([(_("Replay it"), Code(f"waitlens replay {lane}"))])
    elif found.run_times:
        text = _(
            "Of the cut-offs tried for a short queue, {low} to {high}, none would serve a quarter of the jobs "
            "with a twentieth of the use."
        )
        yield Paragraph(text.format(low=duration(RUNS[0]), high=duration(RUNS[-1])))
    else:
        yield Paragraph(_("No job has both a start and an end on record, so no short queue is proposed."))
    if found.run_times[1:]:
        yield Table(
            [_("Run time"), *numeric(_("Jobs"), _("Share of jobs"), _("Share of use"), _("p90 wait"))],
            [
                [
                    _run_band(row.up_to),
                    number(row.jobs),
                    bar(row.job_share),
                    bar(row.use_share),
                    time(row.p90_wait),
                ]
                for row in found.run_times
            ],
        )
    load = numeric(_("Mean wait"), _("Mean jobs queued"), _("Mean {unit}s in use").format(unit=unit))
    listed = review.coverage.all_jobs
    if listed and listed.share < WELL_COVERED and (found.queues[1:] or found.pools[1:]):
        text = _("These means are of {span}, for which the sources list every job.")
        yield Paragraph(text.format(span=span(listed.began, listed.ended)), "muted")
    if found.queues[1:]:
        yield Table(
            [_("Queue"), *load],
            [
                [row.name, time(row.mean_wait), figure(row.backlog), figure(row.in_use)]
                for row in found.queues
            ],
        )
    if found.pools[1:]:
        yield Table(
            [_("GPU model"), *load, *numeric(_("Utilisation"))],
            [
                [
                    row.name,
                    time(row.mean_wait),
                    figure(row.backlog),
                    figure(row.in_use),
                    bar(row.in_use, row.installed),
                ]
                for row in found.pools
            ],
        )
    yield from plots.by_hour(found.hours)
    if found.quotas[1:]:
        text = _(
            "Quotas to start from, in {unit}s: what each tenant held for half of the time, and stayed "
            "within for 95% of it. "
            "They were not replayed: try one with --set quota.NAME.gpus=N."
        )
        yield Paragraph(text.format(unit=unit), "muted")
        yield Table(
            [_("Tenant"), *numeric(_("Guarantee"), _("Cap"))],
            [[row.name, number(row.guarantee), number(row.cap)] for row in found.quotas],
        )
