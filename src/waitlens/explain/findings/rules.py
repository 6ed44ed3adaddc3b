"""Rules that no longer serve."""

from waitlens.explain.amounts import amount, duration, listing, number
from waitlens.explain.figures import moment, percent
from waitlens.explain.findings.words import NAMED, Blanks, PatternWords, Told
from waitlens.explain.language import N_, _, ngettext
from waitlens.findings.detectors.rules import (
    ExpiredException,
    IdleReservation,
    Overdue,
    RuleNeverHit,
    TwinQueues,
)
from waitlens.store.reads.findings.rules import KeptOut, QueueUse, ReservationUse


def idle_reservation(found: IdleReservation, say: Blanks) -> Told:
    def story(job: KeptOut) -> str:
        text = _("Job {job} waited {time} for reservation {name}, which was {share} idle.")
        return say(text, job, name=job.rule, share=percent(shares[job.rule]))

    def described(kept: ReservationUse) -> str:
        text = (
            _("Reservation {name} set {nodes} aside for {users}, and was {share} idle while others waited.")
            if kept.users
            else _("Reservation {name} set {nodes} aside, and was {share} idle while others waited.")
        )
        return text.format(
            name=kept.name,
            nodes=amount(kept.nodes, "nodes"),
            users=listing(kept.users),
            share=percent(kept.idle_share),
        )

    shares = {kept.name: kept.idle_share for kept in found.idle}
    summary = ngettext(
        "{jobs} waited {longest} for nodes that stood idle in reservation {names}.",
        "{jobs} waited {longest} for nodes that stood idle in reservations {names}.",
        len(shares),
    )
    advice = _("Lend reservation {name} to other jobs while it is idle, or shorten it.").format(
        name=found.idle[0].name
    )
    return Told(say(summary, names=listing([*shares])), advice, story, [*map(described, found.idle[:NAMED])])


def expired_exception(found: ExpiredException, say: Blanks) -> Told:
    def name(rule: Overdue) -> str:
        return (
            _("{key} of {name}").format(key=rule.key, name=rule.name)
            if rule.key and rule.name
            else rule.key or rule.name
        )

    names, count = listing([*map(name, found.overdue)]), len(found.overdue)
    summary = ngettext(
        "{number} exception stayed in force past its expiry: {names}.",
        "{number} exceptions stayed in force past their expiry: {names}.",
        count,
    )
    late = _("{name} was meant to end on {date}, and was in force {time} later.")
    return Told(
        summary.format(number=number(count), names=names),
        ngettext(
            "Remove or renew the exception {names}.", "Remove or renew the exceptions {names}.", count
        ).format(names=names),
        lambda job: say(
            _("Job {job} was held for {time} by {rule}, which was past its expiry."), job, rule=job.rule
        ),
        [
            late.format(name=name(rule), date=moment(rule.expired_at), time=duration(rule.seconds))
            for rule in found.overdue[:NAMED]
        ],
    )


def rule_never_hit(found: RuleNeverHit, say: Blanks) -> Told:
    summary = ngettext(
        "{unused} of {limits} limit held no job in {time}.",
        "{unused} of {limits} limits held no job in {time}.",
        found.limits,
    )
    advice = ngettext(
        "Remove the limit on {names}, unless kept as a safeguard.",
        "Remove the limits on {names}, unless kept as a safeguard.",
        len(found.unused),
    )
    return Told(
        summary.format(
            unused=number(len(found.unused)), limits=number(found.limits), time=duration(found.seconds)
        ),
        advice.format(names=listing(found.unused)),
        evidence=[_("Never hit: {names}.").format(names=listing(found.unused, 12))],
    )


def twin_queues(found: TwinQueues, say: Blanks) -> Told:
    def described(use: QueueUse) -> str:
        return _("{queue} ({jobs}, median queued time {time})").format(
            queue=use.queue, jobs=amount(use.jobs, "jobs"), time=duration(use.wait)
        )

    kept, *others = names = [use.queue for use in found.twins[0]]
    return Told(
        _("Queues {names} have the same nodes, limits and scheduling settings.").format(names=listing(names)),
        _("Merge {others} into queue {kept}.").format(others=listing(others), kept=kept),
        evidence=[
            *(
                _("Alike: {queues}.").format(queues=listing([*map(described, uses)]))
                for uses in found.twins[:NAMED]
            ),
            _("They may still differ in who may submit, or in the defaults that they give a request."),
        ],
    )


WORDS = (
    PatternWords(
        idle_reservation,
        N_("Idle reservation"),
        "Jobs waited for a reservation that stood mostly idle. Maintenance does not count.",
        N_("Roll back if a job of the reservation's own users has to wait for a borrower."),
        cost_is=N_("reserved and unused"),
    ),
    PatternWords(
        expired_exception,
        N_("Exceptions past their expiry"),
        "A limit or setting is still in force after its `expires_at`.",
        N_("Restore it, with a new expiry, if its owner shows that the reason for it still holds."),
        cost_is=N_("of waiting for an expired rule"),
        no_replay=N_("No source says what the rule was before the exception."),
    ),
    PatternWords(
        rule_never_hit,
        N_("Rules never hit"),
        "A shared limit held no job, alone or beside others. Limits on one job's size refuse jobs unseen, "
        "and are left out.",
        N_("Restore a limit if those whom it covered go past its old amount and others wait longer."),
        no_replay=N_("These limits held no job, so removing them changes no wait."),
    ),
    PatternWords(
        twin_queues,
        N_("Queues that look alike"),
        "Queues with a tenant in common have the same nodes, limits and settings, and no quota of their own.",
        N_("Restore the name as an alias if scripts that use it fail."),
        no_replay=N_(
            "The queues already compete for the same nodes, so merging them simplifies and changes no wait."
        ),
    ),
)
