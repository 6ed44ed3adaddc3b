"""What `tune` found, as blocks."""

import shlex
from collections.abc import Iterator

from waitlens.explain.amounts import listing
from waitlens.explain.language import _
from waitlens.explain.replay import summary, tuning
from waitlens.explain.replay.remarks import said
from waitlens.replay.keys import spelled
from waitlens.replay.tuning import Option, Tuned
from waitlens.report.blocks import Block, Bullets, Code, Facts, Heading, Paragraph, Report


def report(tuned: Tuned, cluster: str) -> Report:
    return Report(
        _("Tuning of {cluster}").format(cluster=cluster), tuning.method(tuned) or "", list(_blocks(tuned))
    )


def _blocks(tuned: Tuned) -> Iterator[Block]:
    yield Paragraph(tuning.headline(tuned), "lead")
    if not (baseline := tuned.baseline):
        return
    yield Paragraph(summary.match_with_history(baseline.fidelity), "note")
    for number, option in enumerate(tuned.options, 1):
        yield Heading(_("Option {number}").format(number=number))
        yield Facts(list(_facts(option, tuned)))
    if tuned.unconfirmed:
        yield Heading(_("These helped the jobs that were searched, and did not hold"))
        yield Bullets([tuning.unconfirmed(each, tuned.goal, baseline.unit) for each in tuned.unconfirmed])
    if baseline.assumptions and not tuned.obstacle:
        yield Heading(_("Assumptions"))
        yield Bullets(list(map(said, baseline.assumptions)))


def _facts(option: Option, tuned: Tuned) -> Iterator[tuple[str, str]]:
    yield _("All jobs"), tuning.effect(option.whole, tuned.goal)
    yield _("Later jobs"), tuning.effect(option.later, tuned.goal)
    for label, groups in ((_("Winners"), option.whole.winners), (_("Losers"), option.whole.losers)):
        yield label, listing(list(map(summary.group_change, groups))) or _("no group, beyond noise")
    for label, lines in ((_("Apply"), option.apply), (_("Undo"), option.undo)):
        yield from ((label, Code(line)) for line in lines)
    sets = (word for change in spelled(option.changes) for word in ("--set", change))
    yield _("Details"), Code(shlex.join(["waitlens", "replay", *sets]))
