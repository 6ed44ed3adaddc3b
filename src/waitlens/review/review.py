"""Puts the sections of a review together."""

from collections.abc import Callable

from waitlens.findings import find
from waitlens.findings.actions import Plan, plan
from waitlens.findings.finding import Found
from waitlens.findings.scope import Scope, share
from waitlens.model.data import Data
from waitlens.review import jobs, sharing
from waitlens.review.changes import Change, judged_changes
from waitlens.review.coverage import Coverage, Subject, When, coverage, subject
from waitlens.review.design import Design, design
from waitlens.review.episodes import Episode, episodes
from waitlens.review.headlines import Headline, headlines
from waitlens.review.idle import Idle, idle
from waitlens.review.rules import Rules, rules
from waitlens.review.state import State
from waitlens.review.trends import Trends, Week, trends, weeks
from waitlens.review.waits import GROUPINGS, Group, Waits, groups, totals
from waitlens.store.reads.findings.habits import Approvals
from waitlens.store.reads.findings.rules import ReservationUse
from waitlens.store.reads.review.jobs import SegmentTime
from waitlens.store.reads.selection import CauseTime


class Previous(Waits, When):
    quarter: str | None
    covered_share: float


class Review(Data):
    cluster: str
    period: Subject
    unit: str
    coverage: Coverage
    totals: Waits
    previous: Previous | None
    groups: dict[str, list[Group]]
    segments: list[SegmentTime]
    causes: list[CauseTime]
    unexplained_share: float | None
    never_started: jobs.NeverStarted
    approvals: list[Approvals]
    rules: Rules
    contention: jobs.Contention
    overheads: jobs.Overheads
    utilisation: float | None
    idle: Idle
    over_time: Trends
    weeks: list[Week]
    episodes: list[Episode]
    design: Design
    usage: dict[str, list[sharing.Usage]]
    fairness: list[sharing.Fairness]
    quotas: list[sharing.QuotaUse]
    reservations: list[ReservationUse]
    worst_waits: list[jobs.WorstWait]
    changes: list[Change]
    findings: list[Found]
    plan: Plan
    headlines: list[Headline]

    @property
    def knows_waits(self) -> bool:
        return self.never_started.unrecorded < self.totals.jobs


def review(scope: Scope, *, replays: bool, progress: Callable[[float, str], None]) -> Review:
    """`progress` is told the share that is done, and the pattern whose remedy is being replayed, if any."""
    scope.require_jobs()
    previous, state = scope.during(scope.period.previous(scope.store.zone)), State(scope)
    findings = find(scope)
    used = {by: sharing.usage(scope, by) for by in ("tenant", "project")}
    unstarted, unexplained = jobs.never_started(scope), jobs.unexplained_share(scope)
    planned = plan(scope, findings, replays, lambda part, doing: progress(0.1 + 0.8 * part, doing))
    return Review(
        cluster=scope.store.cluster,
        period=subject(scope),
        unit=scope.size,
        coverage=coverage(scope),
        totals=totals(scope),
        previous=_previous(previous),
        groups={by: groups(scope, previous if previous.overall.jobs else None, by) for by in GROUPINGS},
        segments=scope.all(SegmentTime),
        causes=scope.causes,
        unexplained_share=unexplained,
        never_started=unstarted,
        approvals=scope.all(Approvals) if scope.spent_on("approval") else [],
        rules=rules(scope),
        contention=jobs.contention(scope),
        overheads=jobs.overheads(scope),
        utilisation=share(scope.grid.hours(state.supply["busy"]), scope.grid.hours(state.supply["capacity"])),
        idle=idle(state),
        over_time=trends(state),
        weeks=weeks(scope),
        episodes=episodes(state),
        design=design(state),
        usage=used,
        fairness=sharing.fairness(scope, used["tenant"]),
        quotas=sharing.quota_use(scope),
        reservations=scope.all(ReservationUse),
        worst_waits=jobs.worst_waits(scope),
        changes=judged_changes(scope, previous),
        findings=findings,
        plan=planned,
        headlines=headlines(scope, planned, unstarted.unrecorded, unexplained),
    )


def _previous(scope: Scope) -> Previous | None:
    about = subject(scope)
    previous = Previous(
        about.began,
        about.ended,
        **vars(totals(scope)),
        quarter=about.quarter,
        covered_share=scope.listed_share,
    )
    return previous if previous.jobs else None
