"""What a store covers, and what to fetch next."""

from collections import defaultdict
from collections.abc import Iterator

from waitlens.explain.amounts import amount, date_time, listing, number
from waitlens.explain.figures import span
from waitlens.explain.language import N_, _, sentences
from waitlens.explain.vocabulary import COVERAGE, sources
from waitlens.report.blocks import Block, Code, Heading, Paragraph, Report, Table
from waitlens.report.loaded import lines_table
from waitlens.review.status import Covered, Status

_COVERED = {"yes": N_("yes"), "partly": N_("partly"), "no": N_("no")}
_UNREAD = {
    "forbidden": N_("The last collection was not allowed to read: {names}."),
    "narrowed": N_("The last collection could read only its own namespace's: {names}."),
    "absent": N_("Not on this cluster: {names}."),
}
_MOST_GAPS = 3


def report(found: Status) -> Report:
    title = _("{cluster}, as of {at} ({zone})").format(
        cluster=found.cluster, at=date_time(found.as_of), zone=found.zone
    )
    coverage = Table(
        [_("Covered"), _("What")],
        [[_(_COVERED[row.covered]), _about(row)] for row in found.coverage],
        len(COVERAGE),
    )
    return Report(
        title, "", [*_jobs(found), Heading(_("Coverage")), coverage, *_sources(found), *_fetches(found)]
    )


def _jobs(found: Status) -> Iterator[Block]:
    jobs = found.jobs
    if not (jobs.first_submitted_at and jobs.last_submitted_at):
        yield Paragraph(_("No jobs are loaded yet."))
        return
    when = span(jobs.first_submitted_at, jobs.last_submitted_at)
    yield Paragraph(_("{jobs} submitted from {span}.").format(jobs=amount(jobs.count, "jobs"), span=when))
    now = _("{pending} pending, {running} running.").format(
        pending=number(jobs.pending), running=number(jobs.running)
    )
    known = (
        None
        if found.explained is None
        else _("{share} of waiting time has a known cause.").format(share=f"{found.explained:.1%}")
    )
    yield Paragraph(sentences(now, known))


def _about(row: Covered) -> str:
    text = _("{what}, except {gaps}") if row.covered == "partly" and row.gaps else "{what}"
    return text.format(
        what=_(COVERAGE[row.what]), gaps=listing([span(gap.began, gap.ended) for gap in row.gaps], _MOST_GAPS)
    )


def _sources(found: Status) -> Iterator[Block]:
    yield Heading(_("Sources"))
    yield lines_table([(row.format, row.files, row.used, row.skipped, row.rejected) for row in found.sources])
    if any(row.rejected for row in found.sources):
        yield Paragraph(_('To see why rows were rejected: waitlens sql "from rejected_rows"'))
    if lost := sum(row.lost_values for row in found.sources):
        yield Paragraph(
            _('Values that could not be read: {number}. See waitlens sql "from lost_values"').format(
                number=number(lost)
            )
        )
    for why, text in _UNREAD.items():
        if names := [name for name, each in found.unread.items() if each == why]:
            yield Paragraph(
                _(text).format(names=_(", ").join(names)), "muted" if why == "absent" else "warning"
            )
    if (unlisted := found.unlisted_jobs).count:
        examples = _(", ").join(unlisted.examples + ["..."] * (unlisted.count > len(unlisted.examples)))
        text = _("Logs mention {jobs} that no export lists ({examples}). Anything they held counts as free.")
        yield Paragraph(text.format(jobs=amount(unlisted.count, "jobs"), examples=examples))
        yield from (line for command in unlisted.commands for line in _lines(command))


def _fetches(found: Status) -> Iterator[Block]:
    purposes = defaultdict(list)
    for row in found.coverage:
        for command in row.commands:
            purposes[command].append(row.what)
    if purposes:
        yield Heading(_("Fetch what is missing, then `waitlens ingest` it"))
    for command, abouts in purposes.items():
        yield from (Paragraph(_("For {what}:").format(what=sources(abouts))), *_lines(command))


def _lines(command: str) -> list[Paragraph]:
    return [Paragraph(Code(f"  {line}"), "command") for line in command.splitlines()]
