"""Follows a delay upstream: the job in the way may itself have been kept waiting."""

from waitlens.diagnosis.delay import Delay, longest_delay
from waitlens.model.causes import SEGMENTS

_LONGEST = 5
_BEHIND_A_WAITING_JOB = ("priority", "dependency")
_WHILE_HOLDING = ("preparation", "startup", "release")
_SHARE = 0.2  # of a delay that its blocker must have lost too, to be worth following


def chain(delay: Delay, min_seconds: int) -> list[Delay]:
    """From the job itself to the root."""
    links = [delay]
    while len(links) < _LONGEST and (upstream := _upstream(links[-1], min_seconds)):
        if any(link.life.job_no == upstream.life.job_no for link in links):
            break
        links.append(upstream)
    return links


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
