"""What owners, approvers and operators could do otherwise."""

from collections.abc import Iterable

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.causes import words
from waitlens.explain.figures import percent
from waitlens.explain.findings.shapes import TIGHTER_LIMITS
from waitlens.explain.findings.words import Blanks, PatternWords, Told
from waitlens.explain.language import N_, _, ngettext, sentences, with_remark
from waitlens.findings.detectors.habits import (
    IdleAllocation,
    LooseTimeLimits,
    SlowApproval,
    SlowPreparation,
    SlowRelease,
)
from waitlens.findings.finding import Finding
from waitlens.store.reads.findings.habits import Loose, LooseTenant, Resubmitted, Stale, WaitedBeside

# What the time of preparation went to, and the change that answers it.
_PREPARING = {
    "image": (N_("pulling images"), N_("Pull the common images onto the nodes in advance.")),
    "data": (N_("mounting and fetching data"), N_("Stage data before the nodes are allocated.")),
    "permission": (N_("missing secrets and permissions"), N_("Check secrets and permissions at submission.")),
    "environment": (N_("prologs and node set-up"), N_("Shorten the prolog, or run its checks between jobs.")),
    "node_boot": (
        N_("starting nodes that were powered down"),
        N_("Keep some nodes powered up while they are idle."),
    ),
    "unknown": (
        N_("something that no source names"),
        N_("Find out what the nodes do before a job's process runs."),
    ),
}


def _tenants(rows: Iterable[LooseTenant | WaitedBeside]) -> str:
    return listing([with_remark(each.tenant, amount(each.jobs, "jobs")) for each in rows if each.tenant])


def loose_time_limits(found: LooseTimeLimits, say: Blanks) -> Told:
    def story(job: Loose) -> str:
        text = _(
            "Job {job} asked for {limit} and ran {run}, after waiting {time} beside free nodes that a "
            "shorter job might have had."
        )
        return say(text, job, limit=duration(job.time_limit), run=duration(job.run_seconds))

    use = found.use
    tenants = _tenants(found.tenants)
    summary = _(
        "{share} of the completed jobs used at most {most} of their time limit, and the median job used {used}."
    )
    return Told(
        summary.format(
            share=percent(use.loose / use.jobs), most=percent(found.used_share), used=percent(use.used)
        ),
        _(TIGHTER_LIMITS),
        None if found.affected.cost is None else story,
        [_("The tenants that left the most time unused are {tenants}.").format(tenants=tenants)]
        if tenants
        else [],
    )


def stale_pending(found: Finding[Stale], say: Blanks) -> Told:
    def story(job: Stale) -> str:
        if job.cause == "infeasible":
            return say(_("Job {job} has been pending for {time}, and fits on no nodes."), job)
        if job.cause in (None, "unknown"):
            return say(_("Job {job} has been pending for {time}."), job)
        return say(
            _("Job {job} has been pending for {time}, mostly because {why}."),
            job,
            why=_(words(job.cause).meaning),
        )

    hopeless = ngettext(
        "It can never start as submitted.", "At least one can never start as submitted.", found.affected.count
    )
    is_hopeless = any(job.cause == "infeasible" for job in found.affected.worst)
    return Told(
        sentences(
            say(_("At the export, {jobs} had been pending for {longest}.")), hopeless if is_hopeless else None
        ),
        _("Ask the owners whether the stale jobs are still wanted, and cancel those that are not."),
        story,
    )


def resubmission_churn(found: Finding[Resubmitted], say: Blanks) -> Told:
    summary = _(
        "{jobs} replaced one that the owner had cancelled while it waited, in bursts of up to {most}."
    )
    story = _(
        "Job {job} replaced {other}, which had queued for {time}. Its owner did so {times} times around then."
    )
    return Told(
        say(summary, most=number(found.affected.most)),
        _("Show owners why a job waits and when it should start, since submitting it again loses its place."),
        lambda job: say(story, job, other=job.other_job, times=number(job.times)),
    )


def idle_allocation(found: IdleAllocation, say: Blanks) -> Told:
    tenants = _tenants(found.waited)
    waited = _("While the listed jobs were idle, {others} waited for their nodes or their tenant's quota.")
    story = _("Job {job} held {size}, which were idle for {share} of the time.")
    return Told(
        say(_("{jobs} held GPUs that were measured to be idle for much of the time.")),
        _("End sessions whose GPUs stay idle, after a warning to their owner."),
        lambda job: say(story, job, share=percent(job.share)),
        [
            waited.format(others=amount(sum(each.jobs for each in found.waited), "jobs")),
            _("Those who waited most were of {tenants}.").format(tenants=tenants) if tenants else None,
        ],
    )


def slow_approval(found: SlowApproval, say: Blanks) -> Told:
    summary = _(
        "{jobs} waited {longest} for an approval, which was {share} of all queued time. {started} of them "
        "went on to start."
    )
    started = sum(each.started for each in found.approvers) / found.affected.count
    return Told(
        say(summary, share=percent(found.queued_share), started=percent(started)),
        _("Approve by rule what is nearly always granted, and set a deadline for the rest.")
        if started >= 0.9
        else _("Set a deadline for approvals."),
        lambda job: say(_("Job {job} waited {time} for its approval."), job),
    )


def slow_preparation(found: SlowPreparation, say: Blanks) -> Told:
    went_to, advice = map(_, _PREPARING[found.cause])
    story = _("Job {job} held {size} for {time} before its process ran, mostly for {what}.")
    return Told(
        say(
            _("{jobs} held {unit}s for {longest} before the process ran. The largest part went to {what}."),
            what=went_to,
        ),
        advice,
        lambda job: say(story, job, what=_(_PREPARING[job.cause][0])),
    )


def slow_release(found: SlowRelease, say: Blanks) -> Told:
    others = _("Other jobs waited {time} in all for what ended jobs still held.")
    return Told(
        say(_("{jobs} kept {unit}s for {longest} after ending.")),
        _("Bring the clean-up after a job under {time}.").format(time=duration(found.target_seconds)),
        lambda job: say(_("Job {job} kept {size} for {time} after it ended."), job),
        [others.format(time=duration(found.others_waited))] if found.others_waited else [],
    )


WORDS = (
    PatternWords(
        idle_allocation,
        N_("Allocated but idle"),
        "A job's GPUs were [measured](usage.md) to be idle for much of its run. With no samples, nothing is "
        "called idle.",
        N_("Roll back if owners lose work, or keep their GPUs busy only to keep them."),
        cost_is=N_("held and idle"),
        no_replay=N_("No source says when these jobs could have ended."),
    ),
    PatternWords(
        loose_time_limits,
        N_("Over-requested time limits"),
        "Many completed jobs used a small part of their time limit, and some stood beside free nodes for "
        "longer than they ran.",
        cost_is=N_("of waiting beside free nodes"),
    ),
    PatternWords(
        stale_pending,
        N_("Stale pending jobs"),
        "A job was still pending at the export, and is old or fits on no nodes.",
        N_("Stop if owners submit the cancelled jobs again unchanged."),
        cost_is=N_("of backlog that may not be real demand"),
        no_replay=N_("Only the owners know which jobs would go."),
    ),
    PatternWords(
        resubmission_churn,
        N_("Resubmission churn"),
        "One owner cancelled waiting jobs and submitted them again, several times within the window.",
        N_("Nothing to roll back. Try something else if resubmissions have not halved."),
        cost_is=N_("of waiting that was thrown away"),
        no_replay=N_("The replay takes owners' behaviour as recorded."),
    ),
    PatternWords(
        slow_approval,
        N_("Slow approvals"),
        "Waiting for approvals took a notable share of all queued time.",
        N_("Roll back if jobs start that an approver would have refused."),
        no_replay=N_("The replay takes approvals as recorded."),
    ),
    PatternWords(
        slow_preparation,
        N_("Slow preparation"),
        "Jobs held GPUs for long before their process ran.",
        cost_is=N_("held and idle"),
    ),
    PatternWords(
        slow_release,
        N_("Slow release"),
        "Jobs held GPUs for long after they ended.",
        N_("Roll back if jobs find memory or processes left over from the job before."),
        cost_is=N_("held and idle"),
    ),
)
