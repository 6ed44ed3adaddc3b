"""The order of a review's sections, in full and as a summary for the terminal."""

from collections.abc import Iterator
from dataclasses import replace

from waitlens.report.blocks import Block, Bullets, Heading, Report
from waitlens.report.review import causes, cluster, findings, opening, options, rules, waits, worst
from waitlens.report.review.words import Data, moment, of_cluster, span

SECTIONS = (
    opening.key_figures,
    opening.caution,
    opening.decisions,
    opening.coverage,
    waits.by_group,
    causes.by_cause,
    cluster.over_time,
    waits.never_started,
    cluster.idle,
    cluster.use_and_fairness,
    rules.in_force,
    rules.sharing,
    findings.contention,
    cluster.overheads,
    findings.others,
    worst.worst_waits,
    options.actions,
    options.capacity,
    options.preemption_or_shares,
    options.changes,
    opening.definitions,
)
_SUMMARY_ROWS = 6


def full(review: Data) -> Report:
    return _report(review, [block for section in SECTIONS for block in section(review)])


def summary(review: Data) -> Report:
    sections = (opening.key_figures, opening.caution, opening.decisions, _briefly)
    return _report(review, [block for section in sections for block in section(review)])


def _report(review: Data, blocks: list[Block]) -> Report:
    period = review["period"]
    title = f"Queue review{of_cluster(review)}" + (f", {period['quarter']}" if period["quarter"] else "")
    return Report(title, f"{span(period)} ({period['zone']})", blocks)


def _briefly(review: Data) -> Iterator[Block]:
    by = next((by for by in ("tenant", "queue") if len(review["groups"][by]) > 1), "size")
    yield Heading(f"Waits by {by}")
    large = [group | {"previous": None} for group in review["groups"][by] if group["few"] is None]
    small = [group for group in review["groups"][by] if group["few"] is not None]
    if large:
        yield replace(waits.group_table(by.capitalize(), large), shown=_SUMMARY_ROWS)
    if len(large) < _SUMMARY_ROWS and small:
        yield Bullets(
            [f"{group['name']}: {waits.few(group)}" for group in small[: _SUMMARY_ROWS - len(large)]]
        )
    queued = causes.cause_table(review, "Cause", causes.QUEUED, explained=False)
    if queued.rows:
        yield Heading("Why jobs queued")
        yield replace(queued, shown=_SUMMARY_ROWS)
    headlined = {headline["title"] for headline in review["headlines"]}
    lists = {
        "Other findings": [
            finding["title"] for finding in review["findings"] if finding["title"] not in headlined
        ],
        "Actions, in root-cause order": [
            f"{action['change']} Owner: {action['owner']}. {options.outcome(review, action)}"
            for action in review["actions"]
        ],
        "Changes": [
            f"{moment(change['at'])}, {change['what']}. {change['comparison']['summary']}"
            for change in review["changes"]
            if change["comparison"]
            and (change["source"] == "settings" or change["comparison"]["verdict"] != "too_few")
        ],
    }
    for title, items in lists.items():
        if items:
            yield from (Heading(title), Bullets(items))
