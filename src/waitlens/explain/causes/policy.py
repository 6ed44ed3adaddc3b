"""A rule other than a shared quota held the job."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import number
from waitlens.explain.causes import limits
from waitlens.explain.causes.entry import Advice, CauseWords, Do
from waitlens.explain.job_phrases import jobs, quoted
from waitlens.explain.language import N_, _, ngettext, sentences
from waitlens.model.fixes import Fix

_BY_WHY = {
    "requeue_delay": N_("Held by the pause that follows a requeue."),
    "queue_missing": N_("Held for want of its queue, which did not exist."),
    "members_refused": N_("Held because its pods were refused."),
    "quota_kept": N_("Evicted, and not queued again: it has not given back its quota of {rule}."),
    "not_permitted": N_("Held because its account or QOS may not use its queue."),
}


def _sentence(delay: Delay) -> str:
    if delay.is_array_throttle and (tasks := delay.life.attempts[-1].array_limit):
        pattern = ngettext(
            "Held by its array's throttle of {number} task at a time, behind {jobs}.",
            "Held by its array's throttle of {number} tasks at a time, behind {jobs}.",
            tasks,
        )
        return pattern.format(number=number(tasks), jobs=jobs(delay.in_the_way))
    if queue := delay.stopped_queue:
        return sentences(
            _("Held with all of the stopped queue {queue}.").format(queue=queue), quoted(delay.focus.detail)
        )
    if delay.why == "others_not_ready" and delay.blockers.count:
        pattern = _("Held by {rule}, which admits nothing until the pods of {jobs} are ready.")
        return pattern.format(rule=delay.rule, jobs=jobs(delay.blockers))
    unmeasured = N_("Held by a rule of {rule}.") if delay.rule else N_("Held by a rule.")
    told = limits.sentence(delay, _(_BY_WHY.get(delay.why or "", unmeasured)))
    edit = None if delay.rule_hit or delay.why else delay.ended_with("edited")
    return sentences(
        told, _("An edit by {actor} ended that.").format(actor=edit.actor) if edit and edit.actor else None
    )


def _advice(delay: Delay) -> Advice:
    if delay.is_array_throttle:
        tasks = delay.life.attempts[-1].array_limit
        fix = Fix("set_throttle", value=2 * tasks, before=tasks) if tasks else None
        yield Do("owner", _("Let more of the array's tasks run at once."), "limit", fix)
    elif delay.why == "requeue_delay":
        yield Do("platform", _("Find out why it was requeued."), None, Fix("show_job"))
    elif queue := delay.stopped_queue:
        action = _("Start queue {rule} again, if the reason for stopping it is over.").format(rule=queue)
        yield Do("platform", action, "queue_open", Fix("start_queue", (queue,)))
    elif delay.why == "others_not_ready":
        action = _("Find out why the admitted jobs are not ready, or turn off {rule}.")
        yield Do("platform", action.format(rule=delay.rule))
    elif delay.why == "quota_kept":
        yield Do("platform", _("Find out why its job does not stop."), None, Fix("show_job"))
    elif delay.why in ("queue_missing", "not_permitted"):
        yield Do("owner", _("Submit it to a queue that exists, and that it may use."), None, Fix("show_job"))
    elif not delay.rule_hit and delay.ended_with("edited"):
        yield Do("owner", _("Submit it as it was after the edit."))
    else:
        yield from limits.advice(delay)


WORDS = CauseWords(
    title=N_("Policy"),
    meaning=N_("a job count or another policy applied"),
    decision=N_("Confirm that the costliest policies are still wanted."),
    whose=N_("A rule of the site held it."),
    link=N_("{job} was held for {took} by a rule of {rule}"),
    remedy="Ask for no more than the rule allows, start the queue, or raise the count or the array's throttle",
    sentence=_sentence,
    advice=_advice,
    colour="#cc79a7",
    hatching="/",
)
