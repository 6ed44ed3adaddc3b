"""No cause survives the record."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration, either
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import record
from waitlens.explain.language import N_, _, sentences
from waitlens.explain.vocabulary import ASSUMPTIONS
from waitlens.model.causes import WAIT_SEGMENTS

# By an assumption of the stretch, or else by its key of causes.WHYS.
_BECAUSE = {
    "jobs_hidden": N_("Other users' jobs are hidden from the export."),
    "outside_coverage": ASSUMPTIONS["outside_coverage"],
    "no_nodes": N_("Nothing says how large the cluster is."),
    "nodes_disagree": N_("It started although it fits on no known nodes, so the node list is wrong."),
    "request_unknown": N_("No source says how many GPUs it asked for."),
    "request_edited": N_("It was edited while it waited, and no source says what it asked for before."),
    "autoscaled": ASSUMPTIONS["autoscaled"],
    "other_scheduler": N_("A scheduler that waitlens does not know places it."),
    "objects_gone": N_("That is no longer knowable: what would tell was deleted or had expired."),
    "overwritten": N_("That is no longer knowable: the scheduler has overwritten what would tell."),
    "blockers_gone": N_("Whether jobs that have since been deleted were in its way is no longer knowable."),
    "gate_unexplained": N_("It was not eligible yet, and no source says why."),
    "would_have_fitted": N_("It seems to fit, with no job or rule that the sources show in its way."),
    "started_without_room": N_("It started although, as the sources have it, nothing came free."),
    "started_over_limit": N_("It started although, as the sources have it, it was still over a limit."),
    "not_behind_others": N_("It seems to fit, and the record shows that the jobs ahead did not hold it."),
}
_UNSEEN = {
    "limits": N_("a limit"),
    "reservations": N_("a reservation"),
    "outages": N_("a drained node"),
    "edit": N_("what it asked for before an edit"),
}


def unseen(delay: Delay) -> str | None:
    obstacles = [_(_UNSEEN[what]) for what in delay.unseen_obstacles]
    return (
        _("The sources cannot rule out {obstacles}.").format(obstacles=either(obstacles))
        if obstacles
        else None
    )


def _sentence(delay: Delay) -> str:
    keys = (*delay.focus.assumes, delay.why)
    because = next((_(words) for key, words in _BECAUSE.items() if key in keys), None)
    if delay.segment not in WAIT_SEGMENTS:
        told = _("Then {took} spent being prepared, for a reason that no source gives.")
        return sentences(told.format(took=duration(delay.seconds)), because, record(delay))
    return sentences(_("The cause is unknown."), because, record(delay), unseen(delay))


def _advice(delay: Delay) -> Advice:
    yield Do("platform", _("Settle the suspects before changing a quota or a priority."))


WORDS = CauseWords(
    title=N_("Unknown"),
    meaning=N_("the sources do not say"),
    whose=N_("The evidence blames nobody."),
    link=N_("{job} was delayed {took} for an unknown reason"),
    remedy="Run the command beside each suspect. Change nothing on this evidence",
    sentence=_sentence,
    advice=_advice,
    colour="#a9b0ba",
    hatching=".",
)
