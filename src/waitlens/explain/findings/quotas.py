"""Quotas that are too tight, lie idle, or live on borrowing."""

from math import ceil
from statistics import fmean

from waitlens.explain.amounts import listing, number
from waitlens.explain.figures import figure, percent
from waitlens.explain.findings.words import NAMED, Blanks, PatternWords, Told
from waitlens.explain.language import N_, _, ngettext
from waitlens.findings.detectors.quotas import (
    BorrowedQuota,
    BorrowingNotReturned,
    IdleQuota,
    Owed,
    TightQuota,
)


def borrowing_not_returned(found: BorrowingNotReturned, say: Blanks) -> Told:
    def story(job: Owed) -> str:
        text = _(
            "Job {job} waited {time} although {share} used {used} of its share of {amount}; {borrowers} had "
            "borrowed about {borrowed}."
        )
        amounts = {
            "amount": say.size(job.amount),
            "borrowed": say.size(ceil(round(sum(job.borrowed.values()), 2))),
        }
        return say(
            text, job, share=job.share, used=round(job.used), borrowers=listing([*job.borrowed]), **amounts
        )

    worst = found.affected.worst
    borrowers = listing([*dict.fromkeys(name for job in worst for name in job.borrowed)])
    return Told(
        say(
            _("{jobs} waited {longest} for quota that {borrowers} had borrowed and did not give back."),
            borrowers=borrowers,
        ),
        _("Let {share} reclaim its share from any borrower.").format(share=worst[0].share),
        story,
        [_("Queue {queue} may not reclaim.").format(queue=worst[0].queue)] if found.may_not_reclaim else [],
    )


def tight_quota(found: TightQuota, say: Blanks) -> Told:
    summary = ngettext(
        "The quota of {names} held {jobs} while there was room for them, for {share} of all queued time.",
        "The quotas of {names} together held {jobs} while there was room for them, for {share} of all queued time.",
        len(found.raises),
    )
    raises = [
        _("{name} from {old} to {new}").format(name=name, old=number(old), new=say.size(new))
        for name, (old, new) in found.raises.items()
    ]
    advice = ngettext("Raise the quota of {raises}.", "Raise these quotas together: {raises}.", len(raises))
    rest = _(
        "For the other {share} of the time that jobs were held so, lifting it is not known to have helped."
    )
    return Told(
        say(summary, names=listing([*found.raises]), share=percent(found.queued_share)),
        advice.format(raises=listing(raises, len(raises))),
        lambda job: say(_("Job {job} was held for {time} with room to start."), job),
        [rest.format(share=percent(1 - found.needless_share))] if found.needless_share < 1 else [],
    )


def idle_quota(found: IdleQuota, say: Blanks) -> Told:
    names, unused = [use.name for use in found.idle], say.size(sum(use.unused for use in found.idle))
    summary = (
        _(
            "{names} left {unused} of quota unused on average, while {jobs} of others waited for quota "
            "with room to run."
        )
        if all(job.had_room for job in found.affected.worst)
        else _("{names} left {unused} of quota unused on average, while {jobs} of others waited for quota.")
    )
    used = _("{name} used {mean} of its {quota} on average, and {most} in its busiest twelfth of the period.")
    return Told(
        say(summary, names=listing(names), unused=unused),
        _("Move half of the quota of {name} to those who wait for theirs.").format(name=names[0]),
        evidence=[
            used.format(
                name=use.name,
                mean=figure(fmean(use.used)),
                quota=say.size(use.amount),
                most=figure(max(use.used)),
            )
            for use in found.idle[:NAMED]
        ],
    )


def borrowed_quota(found: BorrowedQuota, say: Blanks) -> Told:
    names, borrowed = (
        [use.name for use in found.borrowers],
        say.size(sum(use.borrowed for use in found.borrowers)),
    )
    summary = _(
        "{names} ran on borrowed quota for most of the period, {borrowed} on average, which the lenders can take back."
    )
    used = _("{name} used {mean} on average, against a quota of {quota}.")
    return Told(
        summary.format(names=listing(names), borrowed=borrowed),
        say(
            _("Move {moved} of quota from {lender} to {name}."),
            moved=say.size(found.moved),
            lender=found.lender,
            name=names[0],
        ),
        evidence=[
            used.format(name=use.name, mean=figure(fmean(use.used)), quota=say.size(use.amount))
            for use in found.borrowers[:NAMED]
        ],
    )


WORDS = (
    PatternWords(
        borrowing_not_returned,
        N_("Borrowing not returned"),
        "A job within its own share (a cohort's quota, or its queue's part by weight) waited while others "
        "were over theirs.",
        N_("Roll back if the borrowers lose more hours of work than the lenders save in waiting."),
        no_replay=N_("The replay only reclaims for a queue that has a quota in a cohort."),
    ),
    PatternWords(
        tight_quota,
        N_("Quota holds jobs beside free GPUs"),
        "A quota, or several at once, held jobs while the nodes had room for them.",
    ),
    PatternWords(
        idle_quota,
        N_("Chronically idle quota"),
        "A quota was little used in most twelfths of the period, while others waited for theirs with room to run.",
        N_("Give it back if the giver's jobs start to wait for quota."),
        cost_is=N_("of others' waiting while this quota was unused"),
    ),
    PatternWords(
        borrowed_quota,
        N_("Chronically borrowed quota"),
        "A member of a cohort was over its quota in most twelfths of the period.",
        N_("Give it back if the lender's jobs start to wait for quota."),
        cost_is=N_("run on borrowed quota"),
    ),
)
