"""The post-mortem of a period, a queue or a tenant, beside a normal period."""

from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.period import Period
from waitlens.model.units import DAY, WEEK
from waitlens.review.coverage import Subject, When, subject
from waitlens.review.episodes import Episode, episodes
from waitlens.review.jobs import unrecorded
from waitlens.review.state import State
from waitlens.review.trends import Trends, trends
from waitlens.review.triggers import like_times, triggers
from waitlens.review.waits import Group, Waits, groups, totals
from waitlens.store.reads.review.jobs import Fate
from waitlens.store.reads.review.state import Held
from waitlens.store.reads.review.triggers import Holder, Life, Trigger
from waitlens.store.reads.selection import CauseTime

_SHORT = 2 * DAY  # a longer period has triggers only in its episodes
_QUARTER = 13 * WEEK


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
    unrecorded: int  # jobs that ran, though no source says when

    @property
    def knows_waits(self) -> bool:
        return self.unrecorded < self.totals.jobs


def post_mortem(scope: Scope) -> PostMortem:
    scope.require_jobs()
    period, margin = Period(scope.began, scope.ended), max(WEEK, 2 * scope.seconds)
    around, normal = scope.during(Period(scope.began - margin, scope.ended + margin)), _normal(scope)
    worst = episodes(State(around), within=period)
    # Where the weeks around it were bad too, only a review's longer view shows the episode.
    quarter = scope.during(Period(scope.began - _QUARTER, scope.ended + _QUARTER))
    if not worst and quarter.seconds > around.seconds:
        worst = episodes(State(quarter), within=period)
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
        unrecorded(scope.all(Fate)),
    )


def _normal(scope: Scope) -> Scope | None:
    """Of the like times, that with the middle p90 wait."""
    cycle, turns = like_times(scope, scope.during(scope.known))
    others = [scope.during(Period(scope.began + turn * cycle, scope.ended + turn * cycle)) for turn in turns]
    ranked = sorted(
        (other for other in others if other.overall.p90 is not None), key=lambda other: other.overall.p90 or 0
    )
    return ranked[(len(ranked) - 1) // 2] if ranked else None


def _described(scope: Scope) -> Normal:
    return Normal(
        scope.time(scope.began), scope.time(scope.ended), **vars(totals(scope)), causes=scope.causes
    )
