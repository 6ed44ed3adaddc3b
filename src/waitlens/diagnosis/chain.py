"""Follows a delay upstream: the job in the way may itself have been kept waiting."""

from typing import Any

from waitlens.diagnosis.delay import Delay, longest_delay
from waitlens.diagnosis.phrases import jobs
from waitlens.model.causes import SEGMENTS
from waitlens.model.wording import duration

_LONGEST = 5
_BEHIND_A_WAITING_JOB = ("priority", "dependency")
_WHILE_HOLDING = ("preparation", "startup", "release")
_SHARE = 0.2  # of a delay that its blocker must have lost too, to be worth following

# What a job did for a time; the blanks take its blockers and its rule.
_LINKS = {
    "user_hold": "was on its owner's hold",
    "begin_time": "waited for its begin time",
    "dependency": "depended on {jobs}",
    "approval": "waited for approval",
    "quota": "was over {rule}, used by {jobs}",
    "license": "waited for licences held by {jobs}",
    "topology": "waited for a domain held by {jobs}",
    "policy": "was held back by {rule}",
    "infeasible": "fitted on no node",
    "preemption": "waited for preempted {jobs} to leave",
    "priority": "stood behind {jobs}",
    "scheduler_latency": "waited for the scheduler",
    "unreleased": "waited for nodes that {jobs} had not given back",
    "reservation": "was kept out by {rule}",
    "node_unavailable": "waited for nodes out of service",
    "fragmentation": "waited for nodes split up by {jobs}",
    "constraint": "waited for particular nodes held by {jobs}",
    "capacity": "waited for resources held by {jobs}",
    "image": "held its resources while it waited for its image",
    "data": "held its resources while it waited for its data",
    "permission": "held its resources while it waited for a permission",
    "environment": "held its resources while its nodes were set up",
    "warmup": "held its resources before its first step",
    "cleanup": "held its resources in clean-up after it ended",
    "unknown": "was delayed for an unknown reason",
}


def chain(delay: Delay, min_seconds: int) -> list[dict[str, Any]]:
    """From the job itself to the root."""
    links = [delay]
    while len(links) < _LONGEST and (upstream := _upstream(links[-1], min_seconds)):
        if any(link.life.job_no == upstream.life.job_no for link in links):
            break
        links.append(upstream)
    return [_link(link) for link in links]


def _upstream(delay: Delay, min_seconds: int) -> Delay | None:
    """What the heaviest blocker lost meanwhile. A holder's own wait kept nobody out, so it is not counted."""
    if not delay.blockers.count:
        return None
    blocker = delay.life.of(delay.blockers.heaviest[0].job_no)
    began, ended = delay.stretches[0].began_at, delay.stretches[-1].ended_at
    telling = SEGMENTS if delay.cause in _BEHIND_A_WAITING_JOB else _WHILE_HOLDING
    least = max(min_seconds, round(_SHARE * delay.seconds))
    if sum(blocker.job.segments[segment] or 0 for segment in telling) < least:
        return None  # known without reading its stretches
    meanwhile = [
        stretch
        for stretch in blocker.stretches
        if stretch.began_at < ended and stretch.ended_at > began and stretch.segment in telling
    ]
    return longest_delay(blocker, meanwhile, least)


def _link(delay: Delay) -> dict[str, Any]:
    job = delay.life.job
    rule = (
        f"{'reservation' if delay.cause == 'reservation' else 'the limits of'} {delay.rule}"
        if delay.rule
        else "a rule"
    )
    did = _LINKS[delay.cause].format(
        jobs=jobs(delay.blockers_then if delay.is_steady else delay.blockers), rule=rule
    )
    return {
        "job": job.job_id,
        "tenant": job.tenant,
        "cause": delay.cause,
        "seconds": delay.seconds,
        "rule": delay.rule,
        "summary": f"{job.job_id} {did} ({duration(delay.seconds)})",
    }
