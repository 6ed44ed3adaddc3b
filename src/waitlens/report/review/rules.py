"""Rules, quotas and reservations."""

from collections.abc import Iterator

from waitlens.explain.amounts import listing, number
from waitlens.explain.causes import cause_label
from waitlens.explain.figures import DASH, figure, moment, percent, span, time, unit_name
from waitlens.explain.language import N_, _, ngettext, sentences, series, with_remark
from waitlens.explain.review import rules
from waitlens.explain.vocabulary import kind_name
from waitlens.report.blocks import Beside, Block, Bullets, Cell, Heading, Paragraph, Table, Wide, numeric
from waitlens.report.review.cells import bar, hours_title, to_collect
from waitlens.review.review import Review
from waitlens.review.rules import Rule
from waitlens.review.sharing import QuotaUse, Reclaim

_SCOPES = {"queue": N_("Queue {names}: {rule}"), "qos": N_("Priority class {names}: {rule}")}
_MOST_SENTENCES = 4


def in_force(review: Review) -> Iterator[Block]:
    found = review.rules
    yield Heading(_("Rules in force"))
    if every := found.in_force:
        delayed = sum(bool(rule.jobs) for rule in every)
        expired = listing([rule.name for rule in every if rule.expired_at])
        text = _(
            "Rules that delayed jobs: {some} of {all}. Where several held a job at once, each has that time."
        )
        late = expired and _("Still in force past their expiry: {names}.").format(names=expired)
        yield Paragraph(sentences(text.format(some=number(delayed), all=number(len(every))), late))
        columns = numeric(_("Jobs delayed"), _("Job-hours"), hours_title(review.unit), _("No room anyway"))
        yield Table([_("Rule"), _("What it says"), *columns], [*map(_rule, every)])
        if any(rule.would_wait_anyway for rule in every):
            yield Paragraph(
                _("No room anyway is the part of the delay that lifting every limit would not have saved."),
                "muted",
            )
    elif "limits" not in found.missing:
        is_unseen = "reservations" in found.missing
        yield Paragraph(
            _("No limit was in force.") if is_unseen else _("No limit or reservation was in force.")
        )
    if scheduling := rules.scheduling(found):
        yield Heading(_("How jobs are scheduled"), 3)
        yield Bullets(
            [
                _(_SCOPES.get(each.scope, "{names}: {rule}")).format(
                    names=listing(each.names, 6), rule=each.says
                )
                if each.names
                else each.says
                for each in scheduling
            ]
        )
    yield from to_collect(found.missing, _("Rules that no source lists are left out."))


def _rule(rule: Rule) -> list[Cell]:
    says, kind = rules.says(rule), rules.kind(rule)
    more = says[_MOST_SENTENCES:] and _("And {number} more.").format(
        number=number(len(says) - _MOST_SENTENCES)
    )
    named = (
        _("Named in waits for {causes}.").format(causes=listing([*map(cause_label, rule.causes)]))
        if rule.causes and not says
        else None
    )
    late = _("Meant to end on {date}.").format(date=moment(rule.expired_at)) if rule.expired_at else None
    delay: list[Cell] = [
        number(rule.jobs),
        figure(rule.job_hours),
        figure(rule.gpu_hours),
        percent(rule.would_wait_anyway),
    ]
    return [
        with_remark(rule.name, kind and kind_name(kind)),
        sentences(*says[:_MOST_SENTENCES], more or None, named, late),
        *(delay if rule.jobs else [Wide(_("delayed no job"), len(delay))]),
    ]


def sharing(review: Review) -> Iterator[Block]:
    unit, missing = unit_name(review.unit), [what for what in review.rules.missing if what != "settings"]
    used = _("{unit}-hours used").format(unit=unit)
    yield Heading(_("Guarantees, reservations and borrowing"))
    if review.quotas:
        sizes = numeric(
            _("{unit}s").format(unit=unit), _("Peak use"), _("Time full"), used, _("Of what was granted")
        )
        yield Table([_("Quota or guarantee"), *sizes], [*map(_quota, review.quotas)])
        if any(row.unplaced_gpu_hours for row in review.quotas):
            yield Paragraph(
                _("A job counts against a quota from its admission on, even while it has no nodes."), "muted"
            )
    elif "limits" not in missing and review.coverage.all_jobs:
        yield Paragraph(_("No shared {unit} quota or guarantee was in force.").format(unit=unit))
    if members := [row for row in review.quotas if row.cohort]:
        lent = [text.format(unit=unit) for text in (_("{unit}-hours borrowed"), _("{unit}-hours lent"))]
        yield Table(
            [_("Borrowing"), _("Cohort"), *numeric(*lent, _("Time to get it back"))],
            [
                [
                    row.name,
                    row.cohort or "",
                    figure(row.borrowed_gpu_hours),
                    figure(row.lent_gpu_hours),
                    _reclaim(row.reclaim),
                ]
                for row in members
            ],
        )
    if review.reservations:
        kept = numeric(
            _("Nodes"), _("{unit}-hours reserved").format(unit=unit), used, _("Of what was reserved")
        )
        rows: list[list[Cell]] = [
            [
                _("{name} (maintenance)").format(name=row.name) if row.maintenance else row.name,
                *(
                    span(row.began, row.ended),
                    number(row.nodes),
                    figure(row.reserved_gpu_hours),
                    figure(row.used_gpu_hours),
                ),
                bar(row.used_gpu_hours, row.reserved_gpu_hours),
            ]
            for row in review.reservations
        ]
        yield Table([_("Reservation"), _("When"), *kept], rows)
    elif "reservations" not in missing and "reservation" not in map(rules.kind, review.rules.in_force):
        yield Paragraph(_("The sources show no reservation."))
    yield from to_collect(missing, _("There may be others that no source lists."))


def _quota(row: QuotaUse) -> list[Cell]:
    about, used = (
        series(kind_name(row.kind), row.gpu_model, rules.holders(row.whose)),
        figure(row.used_gpu_hours),
    )
    unplaced = _("{hours} without nodes").format(hours=figure(row.unplaced_gpu_hours))
    return [
        *(with_remark(row.name, about), figure(row.gpus), figure(row.peak_gpus), percent(row.full_share)),
        Beside(used, unplaced) if row.unplaced_gpu_hours else used,
        bar(row.used_gpu_hours, row.granted_gpu_hours),
    ]


def _reclaim(waits: Reclaim | None) -> str:
    if not waits:
        return DASH
    text = ngettext("{most} ({number} job)", "median {median}, at most {most} ({number} jobs)", waits.jobs)
    return text.format(median=time(waits.median), most=time(waits.max), number=number(waits.jobs))
