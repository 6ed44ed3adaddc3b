"""One kind of job waits much longer than it used to."""

from waitlens.explain.amounts import duration
from waitlens.explain.findings.words import Blanks, PatternWords, Told
from waitlens.explain.language import N_, _, sentences
from waitlens.findings.detectors.trend import StructuralChange
from waitlens.store.reads.findings.trend import Shift


def structural_change(found: StructuralChange, say: Blanks) -> Told:
    def who(shift: Shift) -> str:
        by_size = _("jobs of {large} or more") if shift.name == "large" else _("jobs under {large}")
        named = {"queue": _("jobs of queue {name}"), "tenant": _("jobs of tenant {name}")}
        return named.get(shift.dimension, by_size).format(name=shift.name, large=say.size(found.large))

    def rise(shift: Shift) -> str:
        text = _(
            "The p90 queued time of {who} rose from {before} in the first half of the period to {after} in the second."
        )
        return text.format(who=who(shift), before=duration(shift.before), after=duration(shift.after))

    worst, *others = found.shifts
    use = _("On average {before} were in use in the first half, and {after} in the second.")
    rest = _("The mean queued time of all other jobs went from {before} to {after}.")
    return Told(
        sentences(
            rise(worst), use.format(before=say.size(found.busy_before), after=say.size(found.busy_after))
        ),
        _("Find what changed for {who} around {date}, with waitlens compare.").format(
            who=who(worst), date=found.middle.date()
        ),
        evidence=[
            rest.format(before=duration(worst.others_before), after=duration(worst.others_after)),
            *map(rise, others[:2]),
        ],
    )


WORDS = (
    PatternWords(
        structural_change,
        N_("Structural change"),
        "Large or small jobs, a queue or a tenant queued far longer in the period's second half, unlike the rest, "
        "and use of the cluster did not grow.",
        N_("Undo the change that you find, and see whether the wait returns to its old level."),
        cost_is=N_("of waiting above the first half's level"),
        no_replay=N_("There is no change to replay until its cause is found."),
    ),
)
