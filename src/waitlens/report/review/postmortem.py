"""The post-mortem of a period, a queue or a tenant."""

from collections.abc import Iterator
from datetime import datetime

from waitlens.explain.amounts import amount, duration, listing
from waitlens.explain.figures import DASH, figure, moment, span, time, unit_name
from waitlens.explain.language import N_, _, sentences, with_remark
from waitlens.explain.review import episodes
from waitlens.explain.review.names import group_name, title_of
from waitlens.explain.vocabulary import sources
from waitlens.report import palette
from waitlens.report.blocks import Block, Cell, Heading, Paragraph, Plot, Report, Table, numeric
from waitlens.report.page import plot_text
from waitlens.report.review import causes, plots, waits
from waitlens.report.review.cells import bar, cause_name, facts, hours_title, of_cluster
from waitlens.report.review.outline import subtitle
from waitlens.review.postmortem import PostMortem

_SUMMARY_ROWS, _CHARTS = 5, 4


def report(found: PostMortem, *, in_full: bool) -> Report:
    blocks = [*_what_happened(found), *_who(found, in_full), *(_pictures(found) if in_full else ())]
    return Report(
        episodes.post_mortem(found),
        subtitle(found.scope),
        blocks,
        of_cluster(_("Post-mortem"), found.cluster),
    )


def _what_happened(found: PostMortem) -> Iterator[Block]:
    normal = found.reference
    changed = [episodes.trigger(each, found.unit).summary for each in found.triggers]
    unseen = _("No source covers: {what}.").format(what=sources(found.missing))
    calm = episodes.no_episode(found.over_time, found.knows_waits)
    recovered = [each.ended_at for each in found.episodes[:1] if each.recovered]
    beside = normal and _("{span}: {jobs}, with a median wait of {median} and a p90 of {p90}.").format(
        span=span(normal.began, normal.ended),
        jobs=amount(normal.jobs, "jobs"),
        median=time(normal.wait.median),
        p90=time(normal.wait.p90),
    )
    yield facts(
        *((_("Worst time"), text) for text in [*map(episodes.episode, found.episodes)] or [calm]),
        *(
            (_("Changed"), text)
            for text in changed
            or [sentences(_("The sources show no trigger."), unseen if found.missing else None)]
        ),
        *((_("Recovered"), moment(at)) for at in recovered),
        (_("Normal"), beside or _("The store has no other period like it.")),
    )
    yield from causes.why_queued(found)


def _who(found: PostMortem, in_full: bool) -> Iterator[Block]:
    several = [by for by, groups in found.groups.items() if groups[1:]]
    yield Heading(_("Who waited"))
    if in_full:
        yield from (
            waits.group_table(title_of(by), found.groups[by], found.unit, N_("normally {value}"))
            for by in several
        )
    elif several:
        yield from waits.briefly(several[0], found.groups[several[0]], found.unit, _SUMMARY_ROWS)
    longest = [
        with_remark(job.job, duration((job.waited_until - job.submitted_at).total_seconds()))
        for job in found.longest[:3]
    ]
    yield facts(
        (_("Longest"), listing(longest) or (_("No job queued.") if found.knows_waits else _("unknown")))
    )
    unit, shown = unit_name(found.unit), 12 if in_full else _SUMMARY_ROWS
    if found.holders:
        yield Heading(_("Who held the {unit}s").format(unit=unit))
        if any(row.name for row in found.usage):
            rows: list[list[Cell]] = [
                [group_name(row.name), figure(row.gpu_hours), bar(row.share)] for row in found.usage
            ]
            yield Table(
                [_("Tenant"), *numeric(hours_title(found.unit), _("Share of the cluster's use"))], rows, shown
            )
        yield Table(
            [
                _("Job"),
                _("Tenant"),
                *numeric(_("{unit}s").format(unit=unit), hours_title(found.unit)),
                _("Started"),
            ],
            [
                [
                    job.job,
                    job.tenant or DASH,
                    figure(job.size),
                    figure(job.gpu_hours),
                    moment(job.waited_until),
                ]
                for job in found.holders[:shown]
            ],
        )


def _pictures(found: PostMortem) -> Iterator[Block]:
    told = [episodes.trigger(each, found.unit) for each in found.triggers]
    marks = [(each.at, str(place), each.summary) for place, each in enumerate(told, 1)]
    first, last = found.over_time.at[0], found.over_time.at[-1]
    yield Heading(_("Over time"))
    if marks:
        yield Paragraph(_("Numbered lines mark the changes above, in their order."), "muted")
    yield from plots.charts(
        found.over_time, found.unit, [mark for mark in marks if first <= mark[0] <= last], last, _CHARTS
    )

    def box(lane: str, began: datetime, ended: datetime, cause: str) -> dict[str, object]:
        length = (ended - began).total_seconds()
        bars = {
            "type": "bar",
            "orientation": "h",
            "base": [plots.local(began)],
            "x": [1000 * length],
            "y": [plot_text(lane)],
        }
        name = _("running") if cause == "running" else cause_name(cause)
        look = {
            "name": name,
            "legendgroup": cause,
            "showlegend": cause not in named,
            "marker": palette.cause_marker(cause),
        }
        named.add(cause)
        return bars | look | {"hovertemplate": f"%{{y}}: {name}, {duration(length)}<extra></extra>"}

    named: set[str] = set()
    jobs = [
        *found.longest,
        *(job for job in found.holders if job.job not in [each.job for each in found.longest]),
    ]
    lanes = [(with_remark(job.job, amount(job.size, found.unit)), job) for job in jobs]
    boxes = [
        each
        for lane, job in lanes
        for each in (
            box(lane, job.submitted_at, job.waited_until, job.cause or "unknown") if job.cause else None,
            box(lane, job.waited_until, job.ran_until, "running"),
        )
        if each
    ]
    axes = {
        "xaxis": {"type": "date", "range": [plots.local(first), plots.local(last)]},
        "yaxis": {"autorange": "reversed", "type": "category"},
    }
    layout = (
        axes
        | plots.marked(marks)
        | {"height": 110 + 22 * len(jobs), "barmode": "overlay", "legend": {"y": 1.06}, "margin": {"t": 50}}
    )
    rows = [
        [
            lane,
            moment(job.submitted_at),
            moment(job.waited_until),
            moment(job.ran_until),
            cause_name(job.cause),
        ]
        for lane, job in lanes
    ]
    table = Table([_("Job"), _("Submitted"), _("Waited until"), _("Ran until"), _("Cause")], rows, len(rows))
    if jobs:
        yield Plot(
            _("The longest waits, and the largest holders"), {"data": boxes, "layout": layout}, table=table
        )
