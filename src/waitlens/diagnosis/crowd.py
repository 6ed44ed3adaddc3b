"""Was it only this job, or everyone who submitted around then?"""

from typing import NamedTuple

from waitlens.diagnosis.delay import Delay
from waitlens.store.reads.around import Others, others

_SLOW = 0.25  # another job is slow too if it lost this share of what the job lost
_FEW = 2  # fewer slow jobs than this say nothing about a group


class Crowd(NamedTuple):
    scope: str  # a key of `others.groups`, or few, only_this_job or alone
    began_at: int
    ended_at: int
    slow_seconds: int
    others: Others


def crowd(delay: Delay, min_seconds: int) -> Crowd:
    """Compares the job with those submitted during its delay, or in as long a time before it."""
    period = delay.stretches[0].began_at - delay.seconds, delay.stretches[-1].ended_at
    slow = max(min_seconds, round(_SLOW * delay.seconds))
    found = others(delay.life.store, delay.life.job, delay.segment, delay.cause, period, slow)
    return Crowd(_scope(found), *period, slow, found)


def _scope(found: Others) -> str:
    groups = found.groups
    elsewhere = {key: groups["everyone"][key] - groups["queue"][key] for key in ("jobs", "slow")}
    is_local = elsewhere["jobs"] >= _FEW and 2 * elsewhere["slow"] <= elsewhere["jobs"]
    for name, group in groups.items():
        is_slow = group["slow"] >= _FEW and 2 * group["slow"] > group["jobs"]
        if is_slow and not (name == "everyone" and is_local):
            return name
    if not groups["everyone"]["jobs"]:
        return "alone"
    return "few" if found.same_cause else "only_this_job"
