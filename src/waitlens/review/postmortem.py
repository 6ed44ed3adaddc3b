"""The post-mortem of a period, a queue or a tenant, beside a normal period."""

from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.units import DAY, WEEK
from waitlens.review.coverage import Subject, When, subject
from waitlens.review.episodes import Episode, episodes
from waitlens.review.state import State
from waitlens.review.trends import Trends, trends
from waitlens.review.triggers import triggers
from waitlens.review.waits import Group, Waits, groups, totals
from waitlens.store.reads.review.state import Held
from waitlens.store.reads.review.triggers import Holder, Life, Trigger
from waitlens.store.reads.selection import CauseTime

_CANDIDATES = 4  # on each side
_SHORT = 2 * DAY  # a longer period has triggers only in its episodes


class Normal(Waits, When):
    causes: list[CauseTime]


class PostMortem(Data):
    cluster: str
    unit: str
    scope: Subject
    totals: Waits
    causes: list[CauseTime]
    triggers: list[Trigger]
    episodes: list[Episode]
    groups: dict[str, list[Group]]  # `previous` is of the normal period
    longest: list[Life]
    usage: list[Held]
    holders: list[Holder]
    over_time: Trends
    missing: list[str]
    reference: Normal | None


def post_mortem(scope: Scope) -> PostMortem:
    scope.require_jobs()
    period, margin = Period(scope.began, scope.ended), max(WEEK, 2 * scope.seconds)
    around, normal = scope.during(Period(scope.began - margin, scope.ended + margin)), _normal(scope)
    worst = episodes(State(around), within=period)
    found = [
        trigger for episode in worst for trigger in episode.triggers if trigger.at.timestamp() < scope.ended
    ]
    if scope.seconds <= _SHORT and around.seconds >= 2 * scope.seconds:
        own = triggers(around, period)
        found = own + [each for each in found if type(each) not in map(type, own)]
    return PostMortem(
        scope.store.cluster,
        scope.size,
        subject(scope),
        totals(scope),
        scope.causes,
        sorted(found, key=lambda trigger: trigger.at),
        worst,
        {by: groups(scope, normal, by) for by in ("tenant", "queue", "size")},
        scope.all(Life),
        scope.all(Held, by="tenant"),
        scope.all(Holder, queue=scope.queue),
        trends(
            State(scope.during(Period(scope.began - scope.seconds // 2, scope.ended + scope.seconds // 2)))
        ),
        scope.missing("outages", "reservations", "limit_history"),
        _described(normal) if normal else None,
    )


def _normal(scope: Scope) -> Scope | None:
    """Of the same hours in other weeks, or else on other days, or else just around: that with the middle p90 wait."""
    for step in (WEEK, DAY, scope.seconds):
        step *= -(-scope.seconds // step)
        shifts = (side * n * step for n in range(1, _CANDIDATES + 1) for side in (-1, 1))
        others = (scope.during(Period(scope.began + shift, scope.ended + shift)) for shift in shifts)
        whole = [other for other in others if other.listed_share >= 0.9 and other.overall.p90 is not None]
        if len(whole) >= (2 if step > scope.seconds else 1):
            return sorted(whole, key=lambda other: other.overall.p90 or 0)[(len(whole) - 1) // 2]
    return None


def _described(scope: Scope) -> Normal:
    return Normal(
        scope.time(scope.began), scope.time(scope.ended), **vars(totals(scope)), causes=scope.causes
    )
