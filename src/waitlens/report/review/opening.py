"""The first screen, and what the review rests on."""

from collections.abc import Iterator

from waitlens.explain.amounts import amount, number
from waitlens.explain.figures import moment, percent, span, time, unit_hours, unit_name
from waitlens.explain.language import N_, _, sentences, with_remark
from waitlens.explain.review import episodes, opening
from waitlens.explain.vocabulary import ASSUMPTIONS, COVERAGE
from waitlens.report.blocks import (
    Block,
    Bullets,
    Code,
    Commands,
    Decision,
    Decisions,
    Facts,
    Figures,
    Heading,
    Paragraph,
    Table,
    numeric,
)
from waitlens.report.review.cells import facts
from waitlens.review.coverage import ALL_BUT_COVERED, WELL_COVERED
from waitlens.review.review import Review

_NODES = {
    "nodes": N_("from a node list"),
    "inferred": N_("inferred from where jobs ran"),
    "pool": N_("only the size of the pool is known"),
    "none": N_("not known"),
}
_DEFINITIONS = (
    (
        N_("Jobs"),
        N_("Those first submitted in the period, each with all of its wait. An array task is a job."),
    ),
    (
        N_("Wait"),
        N_("From submission to allocation, over all attempts. Its statistics are of the jobs that started."),
    ),
    (N_("Queued"), N_("The wait without the owner's own holds, begin times and dependencies.")),
    ("p90, p99", N_("The wait that 90% or 99% of the started jobs stayed within.")),
    (N_("{unit}-hours of wait"), N_("Hours waited, times the {unit}s that the job asked for.")),
    (
        N_("Utilisation"),
        N_("{unit}s allocated to jobs, of all installed. It does not say how hard they worked."),
    ),
    (N_("Allocatable"), N_("The free {unit}s that the period's job shapes could take, node by node.")),
    (N_("Fragmentation rate"), N_("The share of the free {unit}s that was not allocatable.")),
    (
        N_("Draw"),
        N_("One run of a replay. Draws differ by chance, as real schedulers do, and give its range."),
    ),
    (N_("Lost work"), N_("What a preempted attempt ran since its last checkpoint.")),
)


def first_screen(review: Review) -> Iterator[Block]:
    yield Paragraph(opening.summary(review), "lead")
    yield Figures([*_key_figures(review)])
    yield from (Paragraph(text, "warning") for text in opening.cautions(review))
    yield Heading(_("Decisions"))
    if not review.headlines:
        yield Paragraph(
            _("No change has survived a replay, and no recorded fact calls for one.")
            if review.plan.replays
            else _("No recorded fact calls for a change. Replays, which might, were left out.")
        )
    yield Decisions([_decision(opening.headline(review, item), review.unit) for item in review.headlines])


def _key_figures(review: Review) -> Iterator[tuple[str, str, str]]:
    totals, previous = review.totals, review.previous
    unstarted = (
        _("{number} with no start on record")
        if review.never_started.unrecorded
        else _("{number} never started")
    )
    remark = (
        unstarted.format(number=number(totals.never_started)) if totals.never_started else _("all started")
    )
    yield _("Jobs"), number(totals.jobs), remark
    waits = (
        {"max": _("Longest wait")}
        if totals.few
        else {"median": _("Median wait"), "p90": _("p90 wait"), "p99": _("p99 wait")}
    )
    is_comparable = previous and previous.started and previous.covered_share >= WELL_COVERED
    for statistic, label in waits.items() if totals.started else ():
        was = (
            _("was {value}").format(value=time(getattr(previous.wait, statistic)))
            if previous and is_comparable
            else ""
        )
        yield label, time(getattr(totals.wait, statistic)), was
    if review.utilisation is not None:
        yield (
            _("Utilisation"),
            percent(review.utilisation),
            (
                _("of the {unit}s seen in use")
                if review.coverage.nodes == "inferred"
                else _("of installed {unit}s")
            ).format(unit=unit_name(review.unit)),
        )
    if review.unexplained_share is not None:
        yield _("Unexplained"), percent(review.unexplained_share), _("of all waiting")


def _decision(told: opening.HeadlineTold, unit: str) -> Decision:
    cost = told.gpu_hours and _("Cost: {hours} {of_what}.").format(
        hours=unit_hours(told.gpu_hours, unit), of_what=told.cost_is
    )
    footnote = sentences(_("Owner: {owner}.").format(owner=told.owner), cost or None)
    return Decision(told.title, told.summary, told.decision, told.effect, footnote)


def worst_times(review: Review, most: int | None = None) -> Iterator[Block]:
    yield Heading(_("The worst times"))
    if not review.episodes:
        yield Paragraph(episodes.no_episode(review.over_time, review.knows_waits))
    for each in review.episodes[:most]:
        found = [(_("Trigger"), episodes.trigger(trigger, review.unit).summary) for trigger in each.triggers]
        yield facts(
            (_("Episode"), episodes.episode(each)),
            *(found or [(_("Trigger"), _("The sources show none."))]),
            (_("More"), Code(episodes.command(each.began_at, each.ended_at))),
        )


def coverage(review: Review) -> Iterator[Block]:
    found = review.coverage
    several = _("{format} ({number} files)")
    read = [
        several.format(format=row.format, number=number(row.files)) if row.files > 1 else row.format
        for row in found.formats
    ]
    rejected, plain = sum(row.rejected for row in found.formats), found.jobs_without_gpus
    yield Heading(_("Coverage"))
    yield facts(
        (_("Data"), with_remark(span(found.began, found.ended), review.period.zone)),
        (_("Last submission"), moment(found.last_submission)),
        (_("Sources"), _(", ").join(read)),
        (_("Nodes"), _(_NODES[found.nodes])),
        (
            _("Without GPUs"),
            _("{jobs}, which add to job-hours only").format(jobs=amount(plain, "jobs")) if plain else None,
        ),
        (
            _("Unreadable rows"),
            _("{number}; see the view rejected_rows").format(number=number(rejected)) if rejected else None,
        ),
    )
    if partly := [
        [_(COVERAGE[each.what]), percent(each.share)]
        for each in found.sources
        if 0 < each.share < ALL_BUT_COVERED
    ]:
        yield Table([_("Known for only part of the period"), *numeric(_("Covered"))], partly)
    if found.lacking:
        yield Heading(_("Missing, and how to collect it"), 3)
        yield Commands([(_(COVERAGE[each.what]), each.commands) for each in found.sources if not each.share])
    if found.assumptions:
        yield Heading(_("Assumed for some of the waits"), 3)
        yield Bullets([_(ASSUMPTIONS[each.name]) for each in found.assumptions])


def definitions(review: Review) -> Iterator[Block]:
    unit = unit_name(review.unit)
    yield Heading(_("Definitions"))
    yield Facts([(_(term).format(unit=unit), _(meaning).format(unit=unit)) for term, meaning in _DEFINITIONS])
