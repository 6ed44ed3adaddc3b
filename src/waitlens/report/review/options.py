"""What to do, in root-cause order, and what became of earlier changes."""

from collections.abc import Iterator
from datetime import datetime

from waitlens.explain.amounts import amount, duration
from waitlens.explain.figures import DASH, moment, span, time
from waitlens.explain.language import _, labelled, pgettext, sentences
from waitlens.explain.replay.effects import window_document
from waitlens.explain.replay.summary import match_with_history
from waitlens.explain.review import actions, compare
from waitlens.explain.review.rules import what_changed
from waitlens.model.units import DAY
from waitlens.report.blocks import Block, Bullets, Code, Facts, Heading, Paragraph, Table, numeric
from waitlens.report.review.cells import facts, to_collect
from waitlens.report.review.compare import measure_table
from waitlens.review.changes import Change
from waitlens.review.review import Review


def plan(review: Review) -> Iterator[Block]:
    found = review.plan
    yield Heading(_("Actions, in root-cause order"))
    if not found.actions:
        yield Paragraph(_("No finding calls for an action."))
        return
    order = _(
        "One change at a time: dead rules first, then shapes, preparation and release, priority, and hardware last."
    )
    noting = _("Note each under [[changes]] in waitlens.toml, and the next review judges it.")
    yield Paragraph(sentences(order, noting), "muted")
    if replayed := found.replayed:
        when = span(
            *(
                datetime.fromtimestamp(at, replayed.zone)
                for at in (replayed.period.began, replayed.period.ended)
            )
        )
        text = _("Replayed: {jobs}, {span}.").format(jobs=amount(replayed.jobs, "jobs"), span=when)
        fidelity = window_document(replayed, found.is_partial)["fidelity"]
        yield Paragraph(sentences(text, fidelity), "warning" if replayed.fidelity.is_poor else "note")
    if whole := found.confirmed:
        again = _("A change that helped there was replayed again on the whole period, and shows that result.")
        yield Paragraph(
            sentences(again, match_with_history(whole.fidelity)),
            "warning" if whole.fidelity.is_poor else "note",
        )
    told = [(actions.action(found, each), actions.outcome(each.trial)) for each in found.actions]
    if told[1:]:
        rows = [[f"{each.rank}. {each.change}", each.owner, outcome] for each, outcome in told]
        yield Table([_("Change"), pgettext("of an action", "Owner"), _("Effect")], rows, shown=len(rows))
    for each, _outcome in told:
        effect = each.effect or {}
        losers = _("; ").join(effect.get("losers", ())) or _("no group, beyond noise")
        yield Heading(f"{each.rank}. {each.change}", 3)
        yield facts(
            (_("Why"), each.why),
            (pgettext("of an action", "Owner"), each.owner),
            (_("Effect"), effect.get("summary", each.not_replayed)),
            (_("Who gains"), _("; ").join(effect.get("winners", ()))),
            (_("Who loses"), losers if effect.get("verdict", "same") != "same" else None),
            (
                _("Observe for"),
                _("at least {time}, until compare can tell").format(time=duration(each.observe_days * DAY)),
            ),
            (_("Way back"), each.rollback),
            (_("Replay it"), each.command and Code(each.command)),
        )


def capacity(review: Review) -> Iterator[Block]:
    yield Heading(_("Would more hardware help?"))
    if not (found := review.plan.capacity):
        if review.coverage.nodes == "none":
            yield from to_collect(["nodes"], _("Without the cluster's size, no purchase can be sized."))
        else:
            yield Paragraph(
                _("This needs replays of the whole cluster, whose nodes or single pool are known."), "note"
            )
        return
    yield Paragraph(actions.hardware_answer(found))
    if found.baseline is not None:
        yield Bullets([*actions.hardware_evidence(found)])
    if options := actions.hardware_options(found):
        yield Paragraph(_("Each option includes the cheaper fixes that helped."), "muted")
        meets = {True: _("yes"), False: _("no"), None: DASH}
        yield Table(
            [
                _("Option"),
                *numeric(_("p90 wait")),
                _("Within {time}?").format(time=time(found.target)),
                _("Note"),
            ],
            [[row.option, time(row.p90), meets[row.meets_target], row.note or ""] for row in options],
            shown=len(options),
        )


def preemption_or_shares(review: Review) -> Iterator[Block]:
    choice = review.plan.choice
    yield Heading(_("Preemption or shares?"))
    yield Paragraph(actions.choice_summary(choice))
    if choice.trials:
        yield Facts(
            [
                (_(actions.CHOICES[name].title), actions.outcome(trial))
                for name, trial in choice.trials.items()
            ]
        )
    rows = [[row.factor, _(actions.LEANS[row.leans]), row.evidence] for row in actions.factors(choice)]
    yield Table([_("Factor"), _("Points to"), _("Evidence, or what would give it")], rows)


def is_told(change: Change) -> bool:
    return bool(change.noted or (change.comparison and change.comparison.verdict != "too_few"))


def changes(review: Review) -> Iterator[Block]:
    yield Heading(_("Changes and their effect"))
    if not review.changes:
        yield Paragraph(
            _(
                "The logs show no change to rules or nodes. Note yours under [[changes]] in waitlens.toml, "
                "and the next review marks and judges them."
            )
        )
    if "limit_history" in review.coverage.lacking:
        yield from to_collect(["limit_history"], _("A change to a limit may have gone unseen."))
    unjudged = []
    for place, change in enumerate(review.changes, 1):
        when, found = f"{place}. {moment(change.at)}", change.comparison
        if not (found and is_told(change)):
            unjudged.append(
                [
                    when,
                    what_changed(change),
                    _("too few jobs around it") if found else _("not among the latest"),
                ]
            )
            continue
        is_judged = found.verdict != "too_few"
        yield Heading(labelled(when, what_changed(change)), 3)
        yield facts(
            (_("Why"), change.noted.why if change.noted else None),
            (pgettext("a source", "From"), _("the settings") if change.noted else _("the logs")),
            (
                _("Compared"),
                _("{time} before and after").format(time=time(change.window_seconds)) if is_judged else None,
            ),
            (_("Effect"), compare.summary(found)),
            (_("Also"), sentences(*compare.notes(found)) if is_judged else None),
            (_("Next"), compare.rollback(found)),
        )
        if is_judged:
            yield measure_table(found)
    if unjudged:
        yield Heading(_("Seen in the logs, and not judged"), 3)
        yield Table([_("When"), _("What"), _("Why not")], unjudged)
