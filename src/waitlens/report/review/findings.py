"""The detectors' findings, with their evidence."""

from collections.abc import Iterator

from waitlens.model.wording import count
from waitlens.report.blocks import Block, Bullets, Facts, Heading, Paragraph
from waitlens.report.review.words import Data, number, percent, some_jobs, to_collect

_MOST_LEVELS = 50
_OF_CONTENTION = ("starvation", "priority_inversion", "preemption_loop", "priority_inflation")


def contention(review: Data) -> Iterator[Block]:
    found = review["contention"]
    yield Heading("Starvation, priority and preemption")
    yield Paragraph(_preemptions(found, review["unit"]))
    yield Paragraph(_top_priority(found["top_priority"]))
    here = [finding for finding in review["findings"] if finding["pattern"] in _OF_CONTENTION]
    if review["coverage"]["nodes"] == "none":
        yield from to_collect(review, ["nodes"], "Starvation and priority inversion cannot be seen.")
    elif not here:
        yield Paragraph("The sources show no starvation, priority inversion or preemption loop.")
    for finding in here:
        yield from _finding(finding)


def others(review: Data) -> Iterator[Block]:
    rest = [finding for finding in review["findings"] if finding["pattern"] not in _OF_CONTENTION]
    if rest:
        yield Heading("Other findings")
    for finding in rest:
        yield from _finding(finding)


def _top_priority(top: Data | None) -> str:
    if not top:
        return "The sources do not tell jobs apart by priority."
    if top["levels"] > _MOST_LEVELS:
        return f"Priority is a score with {top['levels']:,} values, so there is no top level to crowd into."
    return (
        f"The highest of {top['levels']} priority levels, {top['name']}, "
        f"had {percent(top['share'])} of the jobs ({top['jobs']:,})."
    )


def _preemptions(found: Data, unit: str) -> str:
    if not found["preemptions"]:
        return "No source records a preemption."
    hit = f"{count(found['preemptions'], 'preemption')} hit {count(found['jobs_preempted'], 'job')}"
    again = (
        f", {found['jobs_preempted_again']:,} of them more than once" if found["jobs_preempted_again"] else ""
    )
    lost = f"{number(found['lost_gpu_hours'])} {unit}-hours of work were lost"
    if not found["checkpoints_known"]:
        lost = f"Up to {lost}: no source says when these jobs checkpoint"
    return f"{hit}{again}. {lost}."


def _finding(finding: Data) -> Iterator[Block]:
    yield Heading(finding["title"], 3)
    yield Paragraph(finding["summary"])
    if finding["evidence"]:
        yield Bullets(finding["evidence"])
    facts = {
        "Jobs": some_jobs(finding),
        "Advice": finding["advice"],
        "Owner": finding["owner"],
    }
    yield Facts([(label, text) for label, text in facts.items() if text])
