"""A comparison of two periods, as blocks."""

from collections.abc import Iterator

from waitlens.explain.amounts import amount
from waitlens.explain.figures import DASH, figure, span, time, unit_name
from waitlens.explain.language import _
from waitlens.explain.review import compare
from waitlens.explain.review.names import group_name, title_of
from waitlens.report.blocks import Block, Bullets, Facts, Heading, Paragraph, Report, Table, numeric
from waitlens.report.review.cells import of_cluster
from waitlens.review.compare import SHARES, Comparison, Measure


def report(found: Comparison, cluster: str) -> Report:
    subtitle = _("Jobs by the time of their first submission ({zone})").format(zone=found.before.began.tzinfo)
    return Report(of_cluster(_("Before and after: the queue"), cluster), subtitle, [*_blocks(found)])


def _blocks(found: Comparison) -> Iterator[Block]:
    sides = ((_("Before"), found.before), (_("After"), found.after))
    yield Facts(
        [
            (label, _(", ").join([span(side.began, side.ended), amount(side.jobs, "jobs")]))
            for label, side in sides
        ]
    )
    yield from (Heading(_("Verdict")), Paragraph(compare.summary(found), "lead"))
    yield Bullets([*compare.notes(found), *([compare.rollback(found)] if found.verdict != "too_few" else [])])
    yield from (Heading(_("All jobs")), measure_table(found))
    text = _(
        "Starved: queued for over {time}, started or not. A change is clear if its range leaves out both "
        "zero and what the load would do."
    )
    yield Paragraph(text.format(time=time(found.starved_after_seconds)), "muted")
    yield Heading(_("Load"))
    yield Table(
        [_("Load"), *numeric(_("Before"), _("After")), _("Differs")],
        [
            [
                _(compare.LOADS[row.measure][0]).format(unit=unit_name(found.unit)),
                figure(row.before),
                figure(row.after),
                _("yes") if row.differs else _("no"),
            ]
            for row in found.load
        ],
    )
    tables = [
        _table(title_of(by), [(group_name(row.name, found.unit), row) for row in rows])
        for by, rows in found.groups.items()
        if rows[1:]
    ]
    if tables:
        yield Heading(_("p90 wait by group"))
    yield from tables


def measure_table(found: Comparison) -> Table:
    return _table(
        _("Measure"),
        [(_(compare.MEASURES[row.measure][0]), row) for row in (*found.measures, *found.endings)],
    )


def _table(title: str, rows: list[tuple[str, Measure]]) -> Table:
    columns = [title, *numeric(_("Before"), _("After"), _("Range of change"), _("By load")), _("Verdict")]
    return Table(columns, [[label, *_cells(row)] for label, row in rows], shown=len(rows))


def _cells(row: Measure) -> list[str]:
    def show(value: float | None) -> str:
        return f"{value:.1%}" if value is not None and row.measure in SHARES else time(value)

    def signed(value: float | None) -> str:
        shown = show(abs(value or 0))
        return shown if shown == show(0) else ("-" if (value or 0) < 0 else "+") + shown

    sides = [show(row.before), show(row.after)]
    if row.direction is None or not (row.before or row.after):
        return [*sides, DASH, DASH, _("same") if row.direction else _("too few")]
    verdict = {"better": _("better"), "worse": _("worse"), "noise": _("unclear")}[row.direction]
    return [
        *sides,
        _("{low} to {high}").format(low=signed(row.low), high=signed(row.high)),
        signed(row.by_load),
        verdict,
    ]
