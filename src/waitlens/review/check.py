"""Pending jobs that have queued for longer than their threshold."""

from collections import Counter
from datetime import datetime

from waitlens.model.causes import CAUSES
from waitlens.model.data import Data
from waitlens.model.settings import CheckSettings
from waitlens.store.open import Store
from waitlens.store.reads.review.pending import Listed, Pending
from waitlens.store.reads.selection import Selection
from waitlens.timeline.site import load_site


class Overdue(Pending):
    threshold_seconds: int
    alert_owner: str


class QueueNow(Data):
    name: str | None
    pending: int
    longest_seconds: int


class Check(Data):
    cluster: str
    as_of: datetime
    age_seconds: int
    stale: bool
    jobs_hidden: bool  # the newest list lacks other users' jobs
    pending: int
    not_seen_lately: int
    overdue: list[Overdue]
    queues: list[QueueNow]  # all, so that an emptied one reads zero and does not vanish from a dashboard
    unmatched_thresholds: list[str]  # a misspelt name would otherwise keep its alert quiet for ever


def check(store: Store, settings: CheckSettings, now: int) -> Check:
    """Waits are as the newest list of jobs had them: nothing says that a job is still pending since."""
    everything = Selection(store)
    listed, every = everything.one(Listed), everything.all(Pending)
    as_of = listed.as_of or store.as_of
    pending = [job for job in every if as_of - job.seen_at.timestamp() <= settings.stale_after]
    jobs = Counter(job.queue for job in pending)
    longest = {job.queue: job.queued_seconds for job in reversed(pending)}
    return Check(
        cluster=store.cluster,
        as_of=everything.time(as_of),
        age_seconds=max(0, now - as_of),
        stale=now - as_of > settings.stale_after,
        jobs_hidden=bool(load_site(store).setting("jobs_hidden")),
        pending=len(pending),
        not_seen_lately=len(every) - len(pending),
        overdue=[
            Overdue(**vars(job), threshold_seconds=most, alert_owner=_owner(job, settings))
            for job in pending
            if job.queued_seconds > (most := _threshold(job, settings))
        ],
        queues=[QueueNow(name, jobs[name], longest.get(name, 0)) for name in listed.queues],
        unmatched_thresholds=[
            *(f"check.queues.{name}" for name in sorted(settings.queues) if name not in listed.queues),
            *(
                f"check.job_types.{name}"
                for name in sorted(settings.job_types)
                if name not in listed.job_types
            ),
        ],
    )


def _threshold(job: Pending, settings: CheckSettings) -> int:
    """The shorter of its queue's and its type's."""
    own = (settings.queues.get(job.queue or ""), settings.job_types.get(job.job_type or ""))
    return min((seconds for seconds in own if seconds is not None), default=settings.max_wait)


def _owner(job: Pending, settings: CheckSettings) -> str:
    """Who should hear of it."""
    cause = job.cause or "unknown"
    return settings.owners.get(cause) or ("submitter" if CAUSES[cause].party == "owner" else "platform")
