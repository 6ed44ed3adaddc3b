"""What a store covers, what it lacks, and how to fetch that."""

from datetime import datetime
from typing import Literal

from waitlens.diagnosis.commands import how_to_get
from waitlens.model.data import Data
from waitlens.model.vocabulary import COVERAGE
from waitlens.review.coverage import When
from waitlens.store.open import Store
from waitlens.store.reads.review.status import Explained, Format, Jobs, Unlisted
from waitlens.store.reads.selection import Selection
from waitlens.timeline import intervals
from waitlens.timeline.site import load_site


class Covered(Data):
    what: str
    covered: Literal["yes", "partly", "no"]
    gaps: list[When]
    commands: list[str]


class UnlistedJobs(Unlisted):
    commands: list[str]


class Status(Data):
    cluster: str
    zone: str
    as_of: datetime
    jobs: Jobs
    explained: float | None
    coverage: list[Covered]
    sources: list[Format]
    unread: dict[str, str]  # by kind of object, why the last collection lacks it
    unlisted_jobs: UnlistedJobs


def status(store: Store) -> Status:
    everything = Selection(store)
    jobs, unlisted = everything.one(Jobs), everything.one(Unlisted)
    first = int(jobs.first_submitted_at.timestamp()) if jobs.first_submitted_at else store.as_of
    fetch = (
        how_to_get(store, "jobs", int(unlisted.first_seen_at.timestamp())) if unlisted.first_seen_at else []
    )
    return Status(
        store.cluster,
        str(store.zone),
        everything.time(store.as_of),
        jobs,
        everything.one(Explained).share,
        [
            _covered(everything, what, first, has_holes=what == "all_jobs" and unlisted.count > 0)
            for what in COVERAGE
        ],
        everything.all(Format),
        load_site(store).setting("unread", at=store.as_of) or {},
        UnlistedJobs(**vars(unlisted), commands=fetch),
    )


def _covered(everything: Selection, what: str, first: int, has_holes: bool) -> Covered:
    """From the first submission to the store's newest source."""
    store, site, end = everything.store, load_site(everything.store), everything.store.as_of + 1
    # A gap is shown from the last second that is covered.
    uncovered = intervals.gaps(site.covered_between(what, first, end), first, end)
    gaps = [(max(since - 1, first), min(until, store.as_of)) for since, until in uncovered]
    gaps = [(since, until) for since, until in gaps if since < until]
    periods = [each for each in site.coverage if each.what == what]
    commands = how_to_get(store, what, gaps[0][0] if gaps else None) if gaps or not periods else []
    covered: Literal["yes", "partly", "no"] = (
        "no" if not periods else "partly" if gaps or has_holes else "yes"
    )
    return Covered(what, covered, [When(*map(everything.time, gap)) for gap in gaps], commands)
