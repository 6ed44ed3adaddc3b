"""The job waited for other jobs, as its owner asked."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import STATES, jobs
from waitlens.explain.language import N_, _
from waitlens.model.fixes import Fix

_BY_WHY = {
    "never_satisfied": N_("Held by a dependency on {jobs} that can never be met."),
    "singleton": N_("Held, as a singleton, until the end of its owner's {jobs} of the same name."),
    "same_task": N_("Held by its dependency on {jobs}, its counterpart in another array."),
    "parent_start": N_("Held by its dependency on the start of {jobs}."),
}


def _sentence(delay: Delay) -> str:
    if delay.why == "own_steps":
        return _("Held until its own earlier steps were done.")
    if delay.why == "members_missing":
        return _("Not queued without all the pods of its group.")
    if delay.why == "volume_missing":
        return _("Held for want of its volume claim {name}.").format(name=delay.rule)
    if parent := delay.ended_parent:
        pattern = (
            _("Held by a dependency that can never be met: job {job} has ended ({state}).")
            if delay.why == "never_satisfied"
            else _("Held by its dependency on job {job}, which has already ended ({state}).")
        )
        return pattern.format(job=parent.job_id, state=_(STATES[parent.state]))
    if not delay.blockers.count and delay.why != "never_satisfied":
        return _("Held by a dependency; the sources do not say on which job.")
    if "parents_inferred" in delay.assumes and delay.blockers.count:
        return _("Held by a dependency, probably on {jobs}.").format(jobs=jobs(delay.blockers))
    pattern = _(_BY_WHY.get(delay.why or "", N_("Held by its dependency on {jobs}.")))
    return pattern.format(jobs=jobs(delay.blockers))


def _advice(delay: Delay) -> Advice:
    fix = Fix("drop_dependency", tuple(job.job_id for job in delay.blockers.heaviest))
    if delay.why == "own_steps":
        yield Do("owner", _("Shorten the steps that come before its workers."), None, Fix("show_job"))
    elif delay.why == "members_missing":
        yield Do("owner", _("Make all the pods of the group together, or correct its count."))
    elif delay.why == "volume_missing":
        action = _("Create the volume claim {name}, or correct its name.").format(name=delay.rule)
        yield Do("owner", action, None, Fix("show_options"))
    elif delay.why == "never_satisfied":
        yield Do("owner", _("Drop the dependency, or cancel it and submit the jobs again."), None, fix)
    elif parent := delay.ended_parent:
        action = _(
            "If it needs job {job} to succeed, it will never start: drop the dependency, or submit both again."
        )
        yield Do("owner", action.format(job=parent.job_id), None, fix)
    else:
        yield Do("owner", _("Drop the dependency if it is not needed."), None, fix)
    yield from advising.not_competing(delay)


WORDS = CauseWords(
    title=N_("Dependency"),
    meaning=N_("other jobs had to end first"),
    whose=N_("It waited for a condition that its owner set."),
    link=N_("{job} depended on {jobs} for {took}"),
    remedy="`Upstream` says why the parent is late. If it cannot be met, drop it or submit both again",
    sentence=_sentence,
    advice=_advice,
    colour="#56b4e9",
    hatching="",
)
