"""What quotas, licences and policies say alike."""

from waitlens.diagnosis import history
from waitlens.diagnosis.delay import Delay
from waitlens.explain.amounts import duration, listing
from waitlens.explain.causes import advising
from waitlens.explain.causes.entry import Advice, Do, Futile
from waitlens.explain.job_phrases import jobs, record
from waitlens.explain.language import _, sentences
from waitlens.explain.limit_phrases import limit_blanks, limit_name, of_limit
from waitlens.model.fixes import Fix
from waitlens.model.stretch import RuleHit


def sentence(delay: Delay, unmeasured: str) -> str:
    """`unmeasured` is for a limit that only the scheduler's word tells of. It may have a blank `rule`."""
    if not (hit := delay.rule_hit):
        users = _("In use by {jobs}.").format(jobs=jobs(delay.in_the_way)) if delay.blockers.count else None
        return sentences(unmeasured.format(rule=delay.rule), users, record(delay))
    others = [limit_name(other) for other in delay.rule_hits if other is not hit]
    return sentences(
        _broken(delay, hit),
        _("Also held by {limits}.").format(limits=listing(others, 3)) if others else None,
        _("No room on its nodes either.") if delay.share_with_room == 0 else None,
    )


def _broken(delay: Delay, hit: RuleHit) -> str:
    if hit.counts_time and delay.time_limit is None:
        is_edited = delay.ended_with("edited")
        pattern = (
            _("Held by {limit} until its time limit was changed.") if is_edited else _("Held by {limit}.")
        )
    elif hit.resource == "seconds":
        pattern = _("Its time limit of {wanted} is over {limit}.")
    elif delay.asks_too_much:
        pattern = _("Its request for {wanted} is over {limit}.")
    elif hit.measure == "spent":
        pattern = _("Held by {limit}, with at least {used} spent, and {wanted} needed for its time limit.")
    elif hit.measure == "remaining":
        pattern = _(
            "Held by {limit} booked at once, with {used} booked by {jobs}, and {wanted} needed for its time limit."
        )
    elif hit.is_license:
        pattern = _("Short of licences: it needs {wanted} of {limit}, with {used} in use by {jobs}.")
    elif hit.lent:
        pattern = _("Held by {limit}, with {lent} of that lent to {jobs}.")
    elif hit.role != "own" and not hit.available:
        pattern = _("Held by {limit}, used up by {jobs}.")
    elif hit.role != "own":
        pattern = _("Held by {limit}, with {available} left to it and the rest in use by {jobs}.")
    elif not hit.used:
        pattern = _("Its request for {wanted} is over {limit}.")
    elif hit.resource == "jobs":
        pattern = _("Held by {limit} at a time, with {jobs} running.")
    elif hit.used == hit.limit:
        pattern = _("Held by {limit}, all in use by {jobs}.")
    else:
        pattern = _("Held by {limit}, with {used} in use by {jobs}.")
    return pattern.format(jobs=jobs(delay.blockers_then), **limit_blanks(hit))


def advice(delay: Delay) -> Advice:
    hit = delay.rule_hit
    if hit is None:
        action = _("Look up the limit that the scheduler named, and who uses it.")
        yield Do("platform", action, None, Fix("show_limits"))
    elif delay.asks_too_much:
        yield from _over_by_itself(delay, hit)
    elif hit.lent:
        yield Do("platform", _("Let {rule} reclaim what it lends, or cap its lending.").format(rule=hit.rule))
    else:
        yield from _shared(delay, hit)


def _over_by_itself(delay: Delay, hit: RuleHit) -> Advice:
    action = _("Ask for no more than {most}, or submit where the limit is higher.")
    fix = (
        Fix("set_time_limit", value=hit.limit, before=delay.time_limit) if hit.resource == "seconds" else None
    )
    yield Do("owner", action.format(most=of_limit(hit, hit.limit)), None, fix)
    if delay.is_ongoing:
        yield Futile(_("Waiting"), _("the request is over the limit even when nothing else runs"))


def _shared(delay: Delay, hit: RuleHit) -> Advice:
    if hit.measure == "remaining" and hit.wanted and delay.time_limit:
        action = _(
            "Ask for a time limit of {limit} or less, if that is enough: it fits what is left of the limit."
        )
        yield from advising.shorter(delay, delay.time_limit * hit.available / hit.wanted, action)
    if delay.blockers.count and hit.measure != "spent":
        action = _("Decide what goes first: this job, or {jobs}.").format(jobs=jobs(delay.blockers_then))
        job, users = delay.life.job, delay.blockers_then.heaviest
        is_own, is_teams = (
            {getattr(each, name) for each in users} == {getattr(job, name)} for name in ("owner", "tenant")
        )
        yield Do("owner" if is_own and job.owner else "team" if is_teams else "platform", action)
    yield from _raising(delay, hit)
    yield from advising.by_rank(delay)


def _raising(delay: Delay, hit: RuleHit) -> Advice:
    fitted, limits = delay.share_with_room, listing([limit_name(each) for each in delay.rule_hits], 3)
    # What was spent before the sources begin is not known.
    spare = 0 if hit.measure == "spent" else hit.available
    fix = Fix("raise_limit", value=hit.limit + hit.wanted - spare, limit=hit)
    if fitted:
        action = _("Add {rule} licences.") if hit.is_license else _("Raise {limits}.")
        room = (
            _("There was room for the job all along.")
            if delay.seconds_with_room == delay.seconds
            else _("There was room for the job for {room} of the {took}.")
        )
        times = {"room": duration(delay.seconds_with_room), "took": duration(delay.seconds)}
        yield Do(
            "platform",
            sentences(action.format(rule=hit.rule, limits=limits), room.format(**times)),
            "limit",
            fix,
        )
    elif fitted is None:
        action = _("Review {limits}. It is not known whether there was room for the job.")
        yield Do("platform", action.format(limits=limits), "limit", fix)
    elif delay.is_whole_wait and not delay.newcomers and not history.overtakers(delay.life):
        why = _("there was no room for the job anyway, and no later job started meanwhile")
        yield Futile(_("Raising {limits}").format(limits=limits), why, "limit")
