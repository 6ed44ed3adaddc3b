"""What a job's priority is made of, and what put another job ahead of it."""

from collections.abc import Mapping
from typing import NamedTuple

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.job import Life
from waitlens.model.resources import unpacked
from waitlens.store.reads.waiting import attempt_at
from waitlens.timeline.eras import Eras


class Rank(NamedTuple):
    priority: float | None  # with what ageing is known of
    tier: float | None  # of its queue, which counts before priority
    factors: Mapping[str, float]  # points, as last seen. Empty where no source gives them.
    set_by_hand: bool


class Lead(NamedTuple):
    job: str
    factor: str  # a key of Rank.factors, or tier, by_hand, earlier, priority, or higher without points
    points: float | None = None


def rank(life: Life, at: int) -> Rank:
    site, attempt = life.site, attempt_at(life.waits, at)
    seen = [event for event in life.events if event.factors]
    nearest = min(seen, key=lambda event: abs(event.happened_at - at), default=None)
    priority = None if attempt.priority is None else Eras(site).at(at).ageing.priority(attempt.standing, at)
    tier = site.setting("tier", "queue", attempt.who.queue, at)
    by_hand = any(time <= at for time, _ in attempt.priority_edits)
    return Rank(priority, tier, unpacked(nearest.factors if nearest and not by_hand else None), by_hand)


def lead(delay: Delay) -> Lead | None:
    """Of the job ahead, or else of the heaviest that took what it waited for. None unless that ranked higher."""
    rivals = delay.in_the_way.heaviest if delay.cause == "priority" else delay.newcomers
    if not rivals or (delay.cause == "priority" and delay.rule):
        return None
    life, other = delay.life, delay.life.of(rivals[0].job_no)
    at = delay.instant if delay.cause == "priority" else rivals[0].since
    own, its, job = rank(life, at), rank(other, at), other.job.job_id
    if (its.tier or 0) != (own.tier or 0):
        return Lead(job, "tier") if (its.tier or 0) > (own.tier or 0) else None
    if its.priority is None or own.priority is None or its.priority < own.priority:
        return None
    is_in_points = not (life.site.has_own_ranks or life.has_fine_priority or other.has_fine_priority)
    if its.priority > own.priority and not is_in_points:
        return Lead(job, "higher")
    if (ahead_by := round(its.priority - own.priority)) == 0:
        return Lead(job, "earlier") if other.job.submitted_at <= life.job.submitted_at else None
    if its.set_by_hand or own.set_by_hand:
        return Lead(job, "by_hand", ahead_by)
    if own.factors and its.factors:
        gaps = {
            name: its.factors.get(name, 0) - own.factors.get(name, 0) for name in {*own.factors, *its.factors}
        }
    else:
        gaps = _from_settings(life, other, at)
    factor = max(sorted(gaps), key=gaps.__getitem__)
    return (
        Lead(job, factor, round(gaps[factor]))
        if 2 * gaps[factor] > ahead_by
        else Lead(job, "priority", ahead_by)
    )


def _from_settings(life: Life, other: Life, at: int) -> dict[str, float]:
    """The two factors that follow from a job's own record."""
    ageing = Eras(life.site).at(at).ageing
    age = [
        ageing.points(at - one.waits[-1].ready_at) * (one.waits[-1].ages is not False)
        for one in (other, life)
    ]
    return {"age": age[0] - age[1], "nice": (life.attempts[-1].nice or 0) - (other.attempts[-1].nice or 0)}
