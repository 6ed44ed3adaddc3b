"""A rule other than a shared quota held the job."""

from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import number
from waitlens.explain.causes import limits
from waitlens.explain.causes.entry import Advice, CauseWords, Do, Party
from waitlens.explain.job_phrases import jobs, record
from waitlens.explain.language import N_, _, ngettext, sentences
from waitlens.model.fixes import Fix

# For a key of causes.WHYS: the sentence, who can act, and how.
_BY_WHY: dict[str | None, tuple[str, Party, str]] = {
    "requeue_delay": (
        N_("Held by the pause that follows a requeue."),
        "platform",
        N_("Find out why it was requeued."),
    ),
    "queue_missing": (
        N_("Submitted to a queue that does not exist."),
        "owner",
        N_("Submit it to a queue that exists."),
    ),
    "not_permitted": (
        N_("Submitted to a queue that its account or QOS may not use."),
        "owner",
        N_("Submit it to a queue that it may use."),
    ),
    "members_refused": (
        N_("Its members refused as they were created."),
        "owner",
        N_("Change what the refusal names, and submit it again."),
    ),
    "others_not_ready": (
        N_("Held by {rule}, which admits nothing until every admitted job is ready, behind {jobs}."),
        "platform",
        N_("Find out what keeps {jobs} from being ready."),
    ),
    "quota_kept": (
        N_("Evicted, but yet to give back its quota."),
        "platform",
        N_("Find out what keeps its old members from ending."),
    ),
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
        return sentences(_("Held with all of the stopped queue {queue}.").format(queue=queue), record(delay))
    if delay.why in _BY_WHY:
        told = _(_BY_WHY[delay.why][0]).format(rule=delay.rule, jobs=jobs(delay.in_the_way))
        return sentences(told, record(delay))
    told = limits.sentence(delay, _("Held by a rule of {rule}.") if delay.rule else _("Held by a rule."))
    edit = None if delay.rule_hit else delay.ended_with("edited")
    return sentences(
        told, _("An edit by {actor} ended that.").format(actor=edit.actor) if edit and edit.actor else None
    )


def _advice(delay: Delay) -> Advice:
    if delay.is_array_throttle:
        tasks = delay.life.attempts[-1].array_limit
        fix = Fix("set_throttle", value=2 * tasks, before=tasks) if tasks else None
        yield Do("owner", _("Let more of the array's tasks run at once."), "limit", fix)
    elif delay.why in _BY_WHY:
        _told, party, action = _BY_WHY[delay.why]
        unready = delay.in_the_way.heaviest if delay.why == "others_not_ready" else []
        about = unready[0].job_no if unready else None
        yield Do(party, _(action).format(jobs=jobs(delay.in_the_way)), None, Fix("show_job"), about)
    elif queue := delay.stopped_queue:
        action = _("Start queue {rule} again, if the reason for stopping it is over.").format(rule=queue)
        stops = (outage.reason for outage in reversed(delay.life.site.outages) if outage.queue == queue)
        said = "\n".join(filter(None, (next(stops, None), delay.focus.detail)))
        yield Do("platform", action, "queue_open", Fix("start_queue", (queue,), before=said))
    elif not delay.rule_hit and delay.ended_with("edited"):
        yield Do("owner", _("Submit it as it was after the edit."))
    else:
        yield from limits.advice(delay)


WORDS = CauseWords(
    title=N_("Policy"),
    meaning=N_("a job count or another policy applied"),
    whose=N_("A rule of the site held it."),
    link=N_("{job} was held for {took} by a rule of {rule}"),
    remedy="Ask for no more than the rule allows, start the queue, or raise the count or the array's throttle",
    sentence=_sentence,
    advice=_advice,
    colour="#cc79a7",
    hatching="/",
)
