"""Whose doing a delay was, who else had it, what ranked above the job, and what it lost."""

from itertools import groupby

from waitlens.diagnosis.commands import has_qos
from waitlens.diagnosis.crowd import Crowd
from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.losses import PartialGang, Preemptions
from waitlens.diagnosis.rank import Lead, Rank
from waitlens.diagnosis.reference import Divergence, Reference
from waitlens.diagnosis.responsibility import Grounds, Responsibility
from waitlens.explain.amounts import amount, duration, listing, number, waited
from waitlens.explain.causes import words
from waitlens.explain.diagnosis.names import points, segment_name
from waitlens.explain.figures import unit_hours
from waitlens.explain.job_phrases import clock, jobs, models, shape
from waitlens.explain.language import N_, _, ngettext, sentences, series, with_remark
from waitlens.model.causes import Party
from waitlens.store.reads.around import Overtaker

_PARTIES: dict[Party, str] = {
    "owner": N_("The owner's"),
    "platform": N_("The platform's"),
    "both": N_("Shared"),
    "unknown": N_("Not known"),
}
_GROUNDS: dict[Grounds, str] = {
    "over_limit": N_("The request is over a limit by itself."),
    "own_throttle": N_("The array sets its own pace."),
    "not_permitted": N_("It was submitted where it cannot run."),
    "mended_by_owner": N_("The rule let it go once its owner had changed the request."),
    "own_reservation": N_("It asked for a reservation that had not begun."),
    "long_time_limit": N_(
        "The reservation is the platform's; the time limit that runs into it is the owner's."
    ),
    "whole_nodes": N_("It asked for a whole node's worth, though a part was free."),
    "nice": N_("The order is the platform's; its owner lowered its priority."),
    "own_jobs": N_("The nodes are the platform's; the owner's other jobs held them."),
    "own_team": N_("The limit is the platform's; the job's own team used it up."),
    "deactivated": N_("Its owner, an administrator or its queue may each have deactivated it."),
    "daemons": N_("The request leaves no room for what the site runs on every node."),
    "flavor": N_("Its queue chose those nodes for it."),
    "unseen": N_("Something that the sources lack may have held it."),
}
_CROWDS = {
    "everyone": (N_("Everyone"), N_("{slow} of {others} around then lost {least} or more in {segment}.")),
    "queue": (
        N_("Its whole queue"),
        N_("{slow} of {others} in {queue} around then lost {least} or more in {segment}."),
    ),
    "tenant": (
        N_("Its whole team"),
        N_("{slow} of {others} of {tenant} around then lost {least} or more in {segment}."),
    ),
    "size": (
        N_("Jobs of its size"),
        N_("{slow} of {others} at least as large around then lost {least} or more in {segment}."),
    ),
    "few": (N_("Some others"), N_("This cause also slowed {same} of {others} around then.")),
    "only_this_job": (N_("Only this job"), N_("This cause slowed none of {others} around then.")),
    "alone": (N_("Nobody to compare"), N_("The sources show no other job around then that would tell.")),
}
_FACTORS = {
    "age": N_("age"),
    "fair_share": N_("fair share"),
    "size": N_("size"),
    "queue": N_("queue"),
    "qos": N_("QOS"),
    "tenant": N_("account"),
    "site": N_("site factor"),
    "nice": N_("nice"),
    "resources": N_("resources"),
}
_LEADS = {
    "tier": N_("Job {job} ranked higher by its queue's tier, which counts before priority."),
    "by_hand": N_("Job {job} ranked {points} higher, after a priority was set by hand."),
    "earlier": N_("Job {job} had the same priority, and came first."),
    "priority": N_("Job {job} ranked {points} higher."),
    "higher": N_("Job {job} had a higher priority."),
}
OVERTAKEN = {
    "held_by_rule": N_("while a rule held this one"),
    "higher_priority": N_("with a higher priority"),
    "priority_changed": N_("whose priority was changed by hand"),
    "backfilled": N_("backfilled"),
    "smaller": N_("smaller"),
    "other": N_("for no recorded reason"),
}


def whose(delay: Delay, found: Responsibility) -> tuple[str, str]:
    """A title, and why."""
    return _(_PARTIES[found.party]), _(_GROUNDS.get(found.grounds) or words(delay.cause).whose)


def who_else(delay: Delay, crowd: Crowd) -> tuple[str, str]:
    """A title, and why."""
    (title, pattern), others, job = _CROWDS[crowd.scope], crowd.others, delay.life.job
    group, usual = others.groups.get(crowd.scope, others.groups["everyone"]), others.usual_median_seconds
    why = _(pattern).format(
        slow=number(group["slow"]),
        others=ngettext("{number} other job", "{number} other jobs", group["jobs"]).format(
            number=number(group["jobs"])
        ),
        same=number(others.same_cause),
        least=duration(crowd.slow_seconds),
        segment=segment_name(delay.segment),
        queue=job.queue,
        tenant=job.tenant,
    )
    if usual is None or crowd.scope not in others.groups:
        return _(title), why
    return _(title), sentences(
        why,
        _("Before that, its queue's median was {usual}.").format(
            usual=waited(usual, others.usual_is_lower_bound)
        ),
    )


def link(delay: Delay) -> str:
    in_the_way = delay.blockers_then if delay.is_steady else delay.blockers
    return _(words(delay.cause).link).format(
        job=delay.life.job.job_id,
        took=duration(delay.seconds),
        jobs=jobs(delay.splitters if delay.cause == "fragmentation" else in_the_way),
        rule=delay.rule or _("the site"),
    )


def _qos(life: Life) -> str | None:
    pattern = _("QOS {qos}") if has_qos(life.site.store) else _("priority class {qos}")
    return life.job.qos and pattern.format(qos=life.job.qos)


def priority(life: Life, rank: Rank) -> str:
    """ "2,340 (age 40, fair share 2,300), QOS normal"."""
    nice = life.attempts[-1].nice
    factors = sorted(rank.factors.items(), key=lambda pair: -abs(pair[1]))
    made_of = series(
        *(
            _("{factor} {points}").format(factor=_(_FACTORS.get(name, name)), points=number(part))
            for name, part in factors
        )
    )
    return series(
        points(life, rank.priority),
        rank.set_by_hand and _("set by hand"),
        _qos(life),
        rank.tier is not None and _("tier {tier}").format(tier=number(rank.tier)),
        nice and "nice" not in rank.factors and _("nice {nice}").format(nice=number(nice)),
        life.waits[-1].ages is False and _("not ageing, under a limit on accrual"),
        made_of and _("when last seen made of {factors}").format(factors=made_of),
    )


def lead(found: Lead) -> str:
    pattern = _(_LEADS.get(found.factor, N_("Job {job} ranked higher by {factor}: {points} points.")))
    return pattern.format(
        job=found.job, points=number(found.points or 0), factor=_(_FACTORS.get(found.factor, found.factor))
    )


def place_in_line(diagnosis: Diagnosis) -> str | None:
    """Nothing, for a job that stood alone."""
    life, places = diagnosis.life, diagnosis.places
    if life.ongoing and life.competing[-1:] == [life.ongoing] and places:
        if not (ahead := places[-1].submissions_ahead):
            return _("No job of its queue is ahead of it.")
        pattern = ngettext(
            "{number} job of its queue is ahead of it.", "{number} jobs of its queue are ahead of it.", ahead
        )
        once = _("An array counts once.") if ahead < places[-1].place - 1 else None
        return sentences(pattern.format(number=number(ahead)), once)
    if all(each.place == 1 for each in places):
        return (
            _("First in its queue whenever it was sampled.")
            if any(each.waiting > 1 for each in places)
            else None
        )
    first, last, worst = places[0], places[-1], max(places, key=lambda each: each.place)
    if len([place for place, _run in groupby(each.place for each in places)]) == 1:
        return _("In place {place} of its queue.").format(place=number(first.place))
    pattern = _("In place {first} at first and {last} at the end; at worst {worst} of {waiting}, at {time}.")
    figures = {"first": first.place, "last": last.place, "worst": worst.place, "waiting": worst.waiting}
    return pattern.format(
        time=clock(life, worst.at), **{name: number(value) for name, value in figures.items()}
    )


def overtaken(largest: list[Overtaker]) -> str:
    first, by_reason = largest[0], largest[0].by_reason
    if (total := sum(by_reason.values())) == 1:
        return _("Overtaken by job {job} ({why}).").format(job=first.job, why=_(OVERTAKEN[first.why]))
    reasons = (
        (_("all {why}") if count == total else _("{number} {why}")).format(number=number(count), why=_(why))
        for key, why in OVERTAKEN.items()
        if (count := by_reason.get(key))
    )
    pattern = _("Overtaken by {number} later jobs ({reasons}); the largest was {job}.")
    return pattern.format(number=number(total), reasons=series(*reasons), job=first.job)


def preempted(found: Preemptions) -> str:
    by, times = listing(list(dict.fromkeys(one.by for one in found.each if one.by))), len(found.each)
    told = (
        ngettext("Preempted once, by {jobs}.", "Preempted {number} times, by {jobs}.", times)
        if by
        else ngettext("Preempted once.", "Preempted {number} times.", times)
    )
    work = duration(found.lost_seconds)
    if found.lost_gpu_hours:
        work = with_remark(work, unit_hours(found.lost_gpu_hours, "gpus"))
    cost = (
        _("{work} of work was lost since its checkpoints.")
        if found.checkpoints_known
        else _("Up to {work} of work was lost, less what it had saved.")
    )
    return sentences(told.format(number=number(times), jobs=by), cost.format(work=work))


def idle_gang(gang: PartialGang) -> str:
    return ngettext(
        "{number} member held {gpus} idle for up to {time} while the rest waited: {cost}.",
        "{number} members held {gpus} idle for up to {time} while the rest waited: {cost}.",
        gang.members,
    ).format(
        number=number(gang.members),
        gpus=amount(gang.gpus, "gpus"),
        time=duration(gang.longest_seconds),
        cost=unit_hours(gang.idle_gpu_hours, "gpus"),
    )


def divergence(life: Life, found: Divergence) -> str:
    return _("They part at {time}, in {segment}, which took {own} against {other}.").format(
        time=clock(life, found.began_at),
        segment=segment_name(found.segment),
        own=duration(found.seconds),
        other=duration(found.reference_seconds),
    )


def differences(reference: Reference) -> str:
    """How the reference's request differs from the job's, apart from its priority."""
    job, model = reference.life.job, reference.life.attempts[-1].gpu_model
    differ = {one.field for one in reference.differences}
    phrases = {
        "nodes" if "nodes" in differ else "gpus": shape(reference.life),
        "queue": _("queue {queue}").format(queue=job.queue) if job.queue else _("no queue"),
        "qos": _qos(reference.life),
        "asked_model": _("GPU model {model}").format(model=models(model)) if model else _("any GPU model"),
        "time_limit": job.time_limit and _("a time limit of {limit}").format(limit=duration(job.time_limit)),
    }
    told = listing([phrase for field, phrase in phrases.items() if field in differ and phrase], 5)
    return sentences(
        _("That job had {differences}.").format(differences=told)
        if told
        else _("That job had the same shape and queue."),
        _("It was itself in this job's way.") if reference.was_in_the_way else None,
    )
