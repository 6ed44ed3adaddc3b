"""What a review is about, what it rests on, and what it lacks."""

from datetime import datetime

from waitlens.diagnosis.commands import how_to_get
from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.vocabulary import COVERAGE
from waitlens.store.reads.review.jobs import Arrivals, Assumed
from waitlens.store.reads.review.status import Format

# Of a period: with less, its figures come with a caution; and with a little more, the gap is not worth a word.
WELL_COVERED, ALL_BUT_COVERED = 0.9, 0.95


class When(Data):
    began: datetime
    ended: datetime


class Subject(When):
    quarter: str | None
    zone: str
    tenant: str | None
    queue: str | None


class Listed(When):
    """When the sources list every job, and what share of the period that is."""

    share: float


class Source(Data):
    what: str
    share: float  # of the period
    commands: list[str]


class Coverage(When):
    all_jobs: Listed | None
    last_submission: datetime
    jobs_without_gpus: int | None
    nodes: str  # a NodeKnowledge
    formats: list[Format]
    sources: list[Source]
    assumptions: list[Assumed]

    @property
    def lacking(self) -> list[str]:
        return [source.what for source in self.sources if not source.share]


def subject(scope: Scope) -> Subject:
    period, zone = scope.period, str(scope.store.zone)
    return Subject(
        scope.time(period.began), scope.time(period.ended), period.quarter, zone, scope.tenant, scope.queue
    )


def coverage(scope: Scope) -> Coverage:
    arrivals, parts = scope.one(Arrivals), scope.covered("jobs")
    bounds = [scope.time(at) for part in parts for at in (part.began, part.ended)]
    shares = {what: scope.covered_share(what) for what in COVERAGE}
    return Coverage(
        scope.time(scope.began),
        scope.time(scope.ended),
        all_jobs=Listed(min(bounds), max(bounds), scope.listed_share) if parts else None,
        last_submission=arrivals.last,
        jobs_without_gpus=arrivals.without_gpus if scope.size == "gpus" else None,
        nodes=scope.site.node_knowledge,
        formats=scope.all(Format),
        sources=[
            Source(what, share, [] if share else how_to_get(scope.store, what, scope.began))
            for what, share in shares.items()
        ],
        assumptions=sorted(scope.all(Assumed), key=lambda each: each.name),
    )
