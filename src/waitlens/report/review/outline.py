"""The order of a review's sections, in full and as a summary for the terminal."""

from collections.abc import Iterator
from functools import partial

from waitlens.explain.figures import moment, span
from waitlens.explain.findings import explained
from waitlens.explain.groups import in_sentence
from waitlens.explain.language import _, labelled, sentences, series, with_remark
from waitlens.explain.review import actions, compare
from waitlens.explain.review.rules import what_changed
from waitlens.report.blocks import Block, Bullets, Facts, Heading, Paragraph, Report
from waitlens.report.review import causes, cluster, findings, opening, options, rules, waits
from waitlens.report.review.cells import of_cluster
from waitlens.review.coverage import Subject
from waitlens.review.review import Review

_SUMMARY_ROWS, _SUMMARY_EPISODES = 6, 2


def full(review: Review, *, lanes: bool = True) -> Report:
    """A section with nothing to say is one line near the end."""
    sections = (
        opening.worst_times, waits.by_week, waits.by_group, causes.by_cause, cluster.over_time, findings.findings,
        options.plan, options.capacity, options.preemption_or_shares, partial(waits.worst_waits, lanes=lanes),
        waits.never_started, waits.approvals, cluster.idle, cluster.use_and_fairness, cluster.design, rules.in_force,
        rules.sharing, findings.contention, cluster.overheads, options.changes,
    )  # fmt: skip
    blocks, lines = [*opening.first_screen(review)], []
    for heading, *body in filter(None, ([*section(review)] for section in sections)):
        texts = [block.text for block in body if isinstance(block, Paragraph)]
        if isinstance(heading, Heading) and len(texts) == len(body):
            lines.append((heading.text, sentences(*texts)))
        else:
            blocks += [heading, *body]
    blocks += [Heading(_("In brief")), Facts(lines)] if lines else []
    return _report(review, [*blocks, *opening.coverage(review), *opening.definitions(review)])


def summary(review: Review) -> Report:
    episodes = opening.worst_times(review, _SUMMARY_EPISODES) if review.episodes else ()
    return _report(review, [*opening.first_screen(review), *episodes, *_briefly(review)])


def subtitle(about: Subject) -> str:
    whose = (("tenant", about.tenant), ("queue", about.queue))
    narrowed = (in_sentence(by, name) for by, name in whose if name)
    return series(*narrowed, with_remark(span(about.began, about.ended), about.zone))


def _report(review: Review, blocks: list[Block]) -> Report:
    title = series(of_cluster(_("Queue review"), review.cluster), review.period.quarter)
    return Report(title, subtitle(review.period), blocks)


def _briefly(review: Review) -> Iterator[Block]:
    by = next((by for by in ("tenant", "queue") if len(review.groups[by]) > 1), "size")
    yield Heading(_("Who waited"))
    yield from waits.briefly(by, review.groups[by], review.unit, _SUMMARY_ROWS)
    yield from causes.why_queued(review, _SUMMARY_ROWS)
    plan, decided = review.plan, [id(item.action) for item in review.headlines]
    others = [
        sentences(
            labelled(explained(each.findings[0]).title, actions.action(plan, each).change),
            actions.outcome(each.trial),
        )
        for each in plan.actions
        if each.findings and id(each) not in decided
    ]
    changes = [
        sentences(
            _("{when}, {what}.").format(when=moment(each.at), what=what_changed(each)),
            compare.summary(each.comparison),
        )
        for each in review.changes
        if each.comparison and options.is_told(each)
    ]
    for title, items in ((_("Other findings, in root-cause order"), others), (_("Changes"), changes)):
        if items:
            yield from (Heading(title), Bullets(items))
