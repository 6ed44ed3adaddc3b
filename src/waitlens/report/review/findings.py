"""The detectors' findings, with their evidence."""

from collections.abc import Iterator

from waitlens.explain.amounts import amount, listing, number
from waitlens.explain.figures import percent, unit_hours
from waitlens.explain.findings import explained
from waitlens.explain.language import _, pgettext, sentences
from waitlens.findings.detectors.contention import MOST_LEVELS
from waitlens.report.blocks import Block, Bullets, Heading, Paragraph
from waitlens.report.review.cells import facts, to_collect
from waitlens.review.review import Review

_JOBS_NAMED = 5


def findings(review: Review) -> Iterator[Block]:
    yield Heading(_("Findings"))
    if review.coverage.nodes == "none":
        yield from to_collect(["nodes"], _("Starvation and priority inversion cannot be seen."))
    elif not review.findings:
        yield Paragraph(
            _("The sources show no starvation, priority inversion, preemption loop or other pattern.")
        )
    for told in map(explained, review.findings):
        yield Heading(told.title, 3)
        yield Paragraph(told.summary)
        if told.evidence:
            yield Bullets(told.evidence)
        yield facts(
            (_("Jobs"), listing(told.jobs[:_JOBS_NAMED], _JOBS_NAMED + 1, of=told.job_count)),
            (_("Advice"), told.advice),
            (pgettext("of an action", "Owner"), told.owner),
        )


def contention(review: Review) -> Iterator[Block]:
    found, top = review.contention, review.contention.top_priority
    said = [_("No source records a preemption.")]
    if found.preemptions:
        hit = _("Preemptions: {times}, of {jobs}; {again} of those were hit more than once.")
        lost = (
            _("{hours} of work were lost.")
            if found.checkpoints_known
            else _(
                "Up to {hours} of work were lost: a whole run counts where no source gives its checkpoints."
            )
        )
        said = [
            hit.format(
                times=number(found.preemptions),
                jobs=amount(found.jobs_preempted, "jobs"),
                again=number(found.jobs_preempted_again),
            ),
            lost.format(hours=unit_hours(found.lost_gpu_hours or 0, review.unit)),
        ]
    if top:
        text = (
            _("Priority is a score with {levels} values, so there is no top level to crowd into.")
            if top.levels > MOST_LEVELS
            else _("The highest of {levels} priority levels, {name}, had {share} of the jobs ({jobs}).")
        )
        said.append(
            text.format(
                levels=number(top.levels), name=top.name, share=percent(top.share), jobs=number(top.jobs)
            )
        )
    yield from (Heading(_("Preemption and priority")), Paragraph(sentences(*said)))
