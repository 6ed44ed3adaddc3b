"""Pending jobs that have queued for longer than their threshold."""

from collections import Counter
from datetime import datetime
from typing import Any

from waitlens.model.settings import CheckSettings
from waitlens.store.open import Store

Data = dict[str, Any]

# Only the present attempt counts, and not the time that its owner held it back.
_PENDING = """
    with pending as (
        select j.job_id, j.tenant, j.owner, j.queue, j.job_type, j.gpus, attempt_no, waited_until,
            wait_is_lower_bound
        from internal.jobs j join internal.attempts a on a.job_no = j.job_no and a.attempt = j.attempts
        where j.cluster = $cluster and j.state = 'pending'
    ), causes as (
        select attempt_no, cause, rule, sum(seconds) as seconds
        from internal.cause_seconds semi join pending using (attempt_no)
        where segment in ('admission', 'matching') group by all
    ), verdicts as (
        select attempt_no, sum(seconds) as queued_seconds,
            arg_max((cause, rule), (of_cause, seconds, cause, rule)) as verdict
        from (select *, sum(seconds) over (partition by attempt_no, cause) as of_cause from causes) group by attempt_no
    )
    select job_id as job, tenant, owner, queue, job_type, gpus, waited_until, wait_is_lower_bound,
        coalesce(queued_seconds, 0) as queued_seconds, verdict[1] as cause, verdict[2] as rule
    from pending left join verdicts using (attempt_no) order by queued_seconds desc, length(job), job"""


def check(store: Store, settings: CheckSettings, now: int) -> Data:
    """Waits are as the newest list of jobs had them: nothing says that a job is still pending since."""
    # An export of a few chosen jobs says nothing of the others.
    [(newest,)] = store.rows("""select coalesce(
        (select max(ended_at) - 1 from internal.coverage where cluster = $cluster and what = 'jobs'),
        (select max(observed_at) from internal.jobs where cluster = $cluster))""")
    as_of = newest or store.as_of
    every = store.dicts(_PENDING)
    pending = [job for job in every if as_of - job.pop("waited_until") <= settings.stale_after]
    for job in pending:
        job["threshold_seconds"] = _threshold(job, settings)
    return {
        "schema_version": 1,
        "cluster": store.cluster,
        "as_of": datetime.fromtimestamp(as_of, store.zone).isoformat(),
        "age_seconds": max(0, now - as_of),
        "stale": now - as_of > settings.stale_after,
        "pending": len(pending),
        "not_seen_lately": len(every) - len(pending),
        "overdue": [job for job in pending if job["queued_seconds"] > job["threshold_seconds"]],
        "queues": _queues(store, pending),
        "unmatched_thresholds": _unmatched(store, settings),
    }


def _threshold(job: Data, settings: CheckSettings) -> int:
    """The shorter of its queue's and its type's."""
    own = (settings.queues.get(job["queue"]), settings.job_types.get(job["job_type"]))
    return min((seconds for seconds in own if seconds is not None), default=settings.max_wait)


def _queues(store: Store, pending: list[Data]) -> list[Data]:
    """Every queue, so that an emptied one reads zero and does not vanish from a dashboard."""
    jobs = Counter(job["queue"] for job in pending)
    longest = {job["queue"]: job["queued_seconds"] for job in reversed(pending)}
    return [
        {"name": name, "pending": jobs[name], "longest_seconds": longest.get(name, 0)}
        for name in _names(store, "queue")
    ]


def _unmatched(store: Store, settings: CheckSettings) -> list[str]:
    """A misspelt name would otherwise keep its alert quiet for ever."""
    return [
        f"check.{column}s.{name}"
        for column, thresholds in (("queue", settings.queues), ("job_type", settings.job_types))
        for name in sorted(thresholds.keys() - set(_names(store, column)))
    ]


def _names(store: Store, column: str) -> list[str | None]:
    query = f"select distinct {column} from internal.jobs where cluster = $cluster order by 1"
    return [name for (name,) in store.rows(query)]
