"""Jobs that others pass, outrank or evict."""

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.figures import percent
from waitlens.explain.findings.words import Blanks, PatternWords, Told
from waitlens.explain.language import N_, _, ngettext, sentences, with_remark
from waitlens.findings.detectors.contention import (
    PreemptionLoop,
    PriorityInflation,
    PriorityInversion,
    Starvation,
)
from waitlens.store.reads.findings.contention import Inverted, Looping, Overtaken


def starvation(found: Starvation, say: Blanks) -> Told:
    def story(job: Overtaken) -> str:
        text = _(
            "Job {job} waited {wait} while {later} that came after it started on its nodes, "
            "and took {share} of the time that changed hands there."
        )
        return say(
            text,
            job,
            wait=duration(job.queued),
            later=amount(job.overtakers, "jobs"),
            share=percent(job.later_share),
        )

    unstarted = _("For {jobs}, that wait did not end in a start.").format(
        jobs=amount(found.unstarted, "jobs")
    )
    summary = say(_("{jobs} waited {longest} while later arrivals kept taking the nodes."))
    return Told(
        sentences(summary, unstarted if found.unstarted else None),
        _("Raise a job above the others once it has waited {time} (ageing).").format(
            time=duration(found.patience)
        ),
        story,
    )


def priority_inversion(found: PriorityInversion, say: Blanks) -> Told:
    def rank(qos: str | None, priority: float) -> str:
        word = found.words.get(priority, qos) if found.has_own_ranks else None
        return word or with_remark(number(priority), qos)

    def story(job: Inverted) -> str:
        text = ngettext(
            "Job {job} waited {time} at priority {rank}, while {holder} at priority {lower} held {held} of "
            "its nodes on average.",
            "Job {job} waited {time} at priority {rank}, while {number} lower jobs, such as {holder} at "
            "priority {lower}, "
            "held {held} of its nodes on average.",
            job.holders,
        )
        ranks = {"rank": rank(job.qos, job.priority), "lower": rank(job.holder_qos, job.holder_priority)}
        return say(text, job, number=number(job.holders), holder=job.holder, held=say.size(job.held), **ranks)

    high, low = found.affected.worst[0].qos, found.affected.worst[0].holder_qos
    by_class = _("Let jobs of class {high} preempt those of class {low}.").format(high=high, low=low)
    return Told(
        say(_("{jobs} of high priority waited {longest} for {unit}s that jobs of much lower priority held.")),
        by_class if high and low else _("Let high priorities preempt low ones."),
        story,
    )


def preemption_loop(found: PreemptionLoop, say: Blanks) -> Told:
    def story(job: Looping) -> str:
        text = (
            _("Job {job} was preempted {times} times, lost {time} of work and queued again for {queued}.")
            if job.checkpoints
            else _(
                "Job {job} was preempted {times} times, lost up to {time} of work and queued again for {queued}."
            )
        )
        return say(text, job, times=job.times, queued=duration(job.queued_again))

    is_known = all(job.checkpoints for job in found.affected.worst)
    return Told(
        say(_("Preemption hit {jobs} again and again, up to {times} times."), times=found.affected.most),
        _("Protect a job from preemption for its first {time}.").format(time=duration(found.safe_seconds)),
        story,
        []
        if is_known
        else [_("Where no source gives a checkpoint interval, a whole preempted run counts as lost.")],
    )


def priority_inflation(found: PriorityInflation, say: Blanks) -> Told:
    users = [
        _("{tenant} ({share} of its jobs)").format(tenant=each.tenant, share=percent(each.share))
        for each in found.users
    ]
    return Told(
        _(
            "{share} of the jobs were at the top priority, {level}: {before} in the first half of the period "
            "and {after} in the second."
        ).format(
            share=percent(found.share),
            level=found.level,
            before=percent(found.before),
            after=percent(found.after),
        ),
        _("Ration priority {level}, with a quota for each tenant.").format(level=found.level),
        evidence=[_("It is used most by {tenants}.").format(tenants=listing(users))] if users else [],
    )


WORDS = (
    PatternWords(
        starvation,
        N_("Starvation"),
        "Later jobs took most of the room that came free on its nodes, which would have been enough for it. "
        "Its wait was over a minute, and longer than theirs.",
    ),
    PatternWords(
        priority_inversion,
        N_("Priority inversion"),
        "A job of a high class waited for room that much lower classes held. "
        "A class is high if at most a tenth of the jobs rank far above it.",
        N_(
            "Roll back if preemption loses more hours of work than it saves in waiting, or a job is "
            "preempted three times."
        ),
    ),
    PatternWords(
        preemption_loop,
        N_("Preemption loop"),
        "A job was preempted that often, or once less and queued again for longer than it had run.",
        cost_is=N_("of lost work"),
    ),
    PatternWords(
        priority_inflation,
        N_("Priority inflation"),
        "Many jobs have the top of three or more priorities, or their share is growing.",
        N_("Roll back if work with a real deadline is refused the priority."),
        cost_is=N_("of waiting at the top priority"),
        no_replay=N_("No source says which of these jobs are really urgent."),
    ),
)
