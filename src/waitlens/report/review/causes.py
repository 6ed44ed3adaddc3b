"""Where the time went, by segment and by cause."""

from collections.abc import Iterator
from dataclasses import replace

from waitlens.explain.amounts import number
from waitlens.explain.causes import words
from waitlens.explain.diagnosis.names import segment_name
from waitlens.explain.figures import figure, unit_name
from waitlens.explain.language import N_, _
from waitlens.model.causes import QUEUED_SEGMENTS, WAIT_SEGMENTS
from waitlens.report.blocks import Block, Cell, Heading, Paragraph, Table, Wide, numeric
from waitlens.report.review import plots
from waitlens.report.review.cells import bar, cause_name, hours_title, to_collect
from waitlens.review.postmortem import PostMortem
from waitlens.review.review import Review

_PARTS = (
    (N_("Queued"), QUEUED_SEGMENTS),
    (N_("Self-imposed"), ("submission",)),
    (N_("After allocation"), ("preparation", "startup", "release")),
)
_SEGMENTS = {
    "submission": N_("submission: until its owner's own conditions are met"),
    "admission": N_("admission: until quotas and policies let it compete"),
    "matching": N_("matching: until its resources are allocated"),
    "preparation": N_("preparation: until its process runs"),
    "startup": N_("startup: until its first training step"),
    "release": N_("release: from its end until its resources are back"),
}


def by_cause(review: Review) -> Iterator[Block]:
    yield Heading(_("Where the time went"))
    if review.unexplained_share is None:
        yield Paragraph(_("The sources show no waiting in this period."))
    elif review.coverage.nodes == "none":
        yield from to_collect(["nodes"], _("Without nodes, what was free cannot be rebuilt."))
    if all(row.cause == "unknown" for row in review.causes):
        if review.causes and review.coverage.nodes != "none":
            yield Paragraph(_("No cause is known for any of the waiting."))
        return
    if len(queued := [row for row in review.causes if row.segment in QUEUED_SEGMENTS]) > 1:
        for measure, title in (("job_hours", _("Job-hours queued")), ("gpu_hours", _("{unit}-hours queued"))):
            hours = {
                row.cause: sum(getattr(each, measure) for each in queued if each.cause == row.cause)
                for row in queued
            }
            yield plots.by_cause(hours, title.format(unit=unit_name(review.unit)))
    tables = (_cause_table(review, _(title), segments) for title, segments in _PARTS)
    yield from (table for table in tables if table.rows)
    rows: list[list[Cell]] = [
        [_(_SEGMENTS[row.segment]), "", figure(row.job_hours), figure(row.gpu_hours), ""]
        if row.job_hours
        else [
            _(_SEGMENTS[row.segment]),
            "",
            Wide(_("no source covers it") if row.job_hours is None else _("none seen"), 2),
            "",
        ]
        for row in review.segments
    ]
    yield Table(
        [_("By segment"), *numeric("", _("Job-hours"), hours_title(review.unit), "")], rows, label_width=48
    )


def why_queued(found: Review | PostMortem, most: int | None = None) -> Iterator[Block]:
    if (table := _cause_table(found, _("Cause"), QUEUED_SEGMENTS, explained=False)).rows:
        yield from (Heading(_("Why jobs queued")), replace(table, shown=most or table.shown))


def _cause_table(
    found: Review | PostMortem, title: str, segments: tuple[str, ...], *, explained: bool = True
) -> Table:
    waited, is_wait = (
        sum(row.seconds for row in found.causes if row.segment in WAIT_SEGMENTS),
        segments[0] in WAIT_SEGMENTS,
    )
    label = _("{cause} ({segment}): {meaning}") if explained else "{cause}"
    rows: list[list[Cell]] = [
        [
            label.format(
                cause=cause_name(row.cause),
                segment=segment_name(row.segment),
                meaning=_(words(row.cause).meaning),
            ),
            *(number(row.jobs), figure(row.job_hours), figure(row.gpu_hours)),
            bar(row.seconds, waited) if is_wait else "",
        ]
        for row in found.causes
        if row.segment in segments
    ]
    columns = numeric(
        _("Jobs"), _("Job-hours"), hours_title(found.unit), _("Of all waiting") if is_wait else ""
    )
    return Table([title, *columns], rows, shown=len(rows), label_width=48)
