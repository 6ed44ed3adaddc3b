"""What became of the period's jobs, beside their waits."""

from waitlens.diagnosis.diagnose import Diagnosis, diagnose
from waitlens.diagnosis.lookup import find_job
from waitlens.findings.scope import Scope, share
from waitlens.model.causes import SEGMENTS, WAIT_SEGMENTS
from waitlens.model.data import Data
from waitlens.store.reads.findings.contention import Level
from waitlens.store.reads.review.jobs import (
    Backfilled,
    Cancellations,
    Delay,
    Fate,
    LongWait,
    Preemptions,
    TimeLimits,
    Unstarted,
)


class NeverStarted(Cancellations):
    fates: list[Fate]
    longest: list[Unstarted]

    @property
    def unrecorded(self) -> int:
        return unrecorded(self.fates)


class TopPriority(Data):
    name: str
    jobs: int
    share: float
    levels: int


class Contention(Preemptions):
    top_priority: TopPriority | None  # None with only one level


class Overheads(Data):
    delays: list[Delay]
    time_limits: TimeLimits | None
    backfill_share: float | None
    missing: list[str]


class WorstWait(LongWait):
    diagnosis: Diagnosis

    @property
    def is_id_reused(self) -> bool:
        """Its id then means a newer job."""
        life = self.diagnosis.life
        return find_job(life.store, self.job_id).job_no != life.job_no


def unrecorded(fates: list[Fate]) -> int:
    """The jobs that ran, though no source says when."""
    return sum(each.jobs for each in fates if each.fate == "no_start_recorded")


def never_started(scope: Scope) -> NeverStarted:
    return NeverStarted(**vars(scope.one(Cancellations)), fates=scope.all(Fate), longest=scope.all(Unstarted))


def contention(scope: Scope) -> Contention:
    levels = scope.all(Level)
    jobs = sum(level.jobs for level in levels)
    top = (
        TopPriority(levels[0].name, levels[0].jobs, levels[0].jobs / jobs, len(levels))
        if levels[1:]
        else None
    )
    return Contention(**vars(scope.one(Preemptions)), top_priority=top)


def overheads(scope: Scope) -> Overheads:
    delays, limits = scope.all(Delay), scope.one(TimeLimits)
    missing: list[str] = [name for name in SEGMENTS[3:] if name not in [delay.segment for delay in delays]]
    return Overheads(delays, limits if limits.attempts else None, scope.one(Backfilled).share, missing)


def unexplained_share(scope: Scope) -> float | None:
    unknown = sum(
        row.seconds for row in scope.causes if row.cause == "unknown" and row.segment in WAIT_SEGMENTS
    )
    return share(unknown, scope.spent_on(*WAIT_SEGMENTS))


def worst_waits(scope: Scope) -> list[WorstWait]:
    settings = scope.settings
    return [
        WorstWait(**vars(wait), diagnosis=diagnose(scope.store, wait.job_key, settings))
        for wait in scope.all(
            LongWait, least=max(1, settings.min_cause_seconds), most=settings.review.worst_waits
        )
    ]
