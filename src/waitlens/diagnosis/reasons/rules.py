"""Clauses for a job that its owner's conditions or the site's rules kept from competing."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.phrases import allowance, amount, clock, jobs
from waitlens.diagnosis.reasons.grammar import Clause, Tense, by_holders, named, quoted
from waitlens.model.stretch import RuleHit
from waitlens.model.wording import count, duration

_RELEASES = {"hold_released": "released", "approved": "approved"}
_CLOCK_SLACK = 2  # seconds by which a log and the accounting may differ


def _until_released(delay: Delay) -> str:
    ended = delay.stretches[-1].ended_at
    for event in delay.life.manual_actions:
        if event.kind in _RELEASES and event.actor and abs(event.happened_at - ended) <= _CLOCK_SLACK:
            return f" until {event.actor} {_RELEASES[event.kind]} it"
    return ""


def _user_hold(delay: Delay, tense: Tense) -> str:
    return f"it {tense.was} on its owner's hold{_until_released(delay)}"


def _begin_time(delay: Delay, tense: Tense) -> str:
    life, stretch = delay.life, delay.focus
    came = stretch is not life.stretches[-1]
    due = stretch.ended_at if came else life.attempts[-1].eligible_at
    return f"its owner asked for it not to start before {clock(life, due) if due else 'a later time'}"


def _dependency(delay: Delay, tense: Tense) -> str:
    depended = f"it {tense('depended', 'depends')} on"
    if not delay.blockers.count:
        return f"{depended} another job; the sources do not say which"
    if parent := delay.failed_parent:
        return f"{depended} job {parent.job_id}, which has already ended ({parent.state})"
    hedge = "another job, probably " if "parents_inferred" in delay.assumes else ""
    return f"{depended} {hedge}{jobs(delay.blockers)}"


def _approval(delay: Delay, tense: Tense) -> str:
    approval = f'the approval "{delay.rule}"' if delay.rule else "approval"
    return f"it {tense.was} held for {approval}{_until_released(delay)}"


def _limit(delay: Delay, tense: Tense) -> str:
    if hit := delay.rule_hit:
        no_room = delay.cause == "quota" and delay.share_with_room == 0
        return _broken(delay, hit, tense) + (f"; there {tense.was} no room for it anyway" if no_room else "")
    at_once = delay.life.attempts[-1].array_limit
    if at_once and delay.is_array_throttle:
        siblings = named(delay)
        went = tense("went first", f"{tense.be(siblings.count)} running")
        return f"its array may run {count(at_once, 'task')} at a time, and {jobs(siblings)} {went}"
    rule = ("a quota" if delay.cause == "quota" else "a rule") + (f" of {delay.rule}" if delay.rule else "")
    users = f", used by {jobs(delay.blockers)}" if delay.blockers.count else ""
    return f"it {tense.was} held back by {rule}{users}{quoted(delay.detail)}"


def _broken(delay: Delay, hit: RuleHit, tense: Tense) -> str:
    allows, users = allowance(hit), delay.blockers_then
    if hit.resource == "seconds":
        return f"its time limit {tense.was} {duration(hit.wanted)}, but {allows}"
    if hit.lent:
        return f"{allows}, but {_part(hit, hit.lent)} {tense.be(hit.lent)} lent to {jobs(users)}"
    if delay.asks_too_much or (hit.wanted > hit.limit and not hit.used):
        return f"it {tense('asked', 'asks')} for {amount(hit.wanted, hit.resource)}, but {allows}"
    if hit.resource == "jobs" and users.count:
        return f"{allows} at a time, and {jobs(users)} {tense.be(users.count)} running"
    return f"{allows}, and {_part(hit, hit.used)} {tense.be(hit.used)} in use{by_holders(delay)}"


def _part(hit: RuleHit, value: float) -> str:
    if hit.resource == "memory_mb":
        return amount(value, hit.resource)
    return f"all {value:,g}" if 1 < value == hit.limit else f"{value:,g}"


CLAUSES: dict[str, Clause] = {
    "user_hold": _user_hold,
    "begin_time": _begin_time,
    "dependency": _dependency,
    "approval": _approval,
    "quota": _limit,
    "license": _limit,
    "policy": _limit,
}
