"""Overdue jobs, for a person and for Prometheus."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from waitlens.explain.amounts import amount, duration, number, waited
from waitlens.explain.causes import cause_label
from waitlens.explain.figures import DASH, moment
from waitlens.explain.language import _, ngettext, with_remark
from waitlens.report.blocks import Report, Table, numeric
from waitlens.report.review.cells import of_cluster
from waitlens.review.check import Check

_SHOWN = 30


def report(found: Check) -> Report:
    pending = ngettext("{number} pending job", "{number} pending jobs", found.pending).format(
        number=number(found.pending)
    )
    if found.overdue:
        title = _("Past their threshold: {number} of {pending}.")
    elif found.jobs_hidden:
        title = _("Cannot tell: other users' jobs are hidden from this account, which sees {pending}.")
    elif found.stale:
        title = _("Cannot tell: the newest list of jobs is from {age} ago, and had {pending}.")
    else:
        title = _("Past their threshold: none of {pending}.") if found.pending else _("No job is pending.")
    rows = [
        [
            job.job,
            " / ".join(filter(None, [job.tenant, job.owner])) or DASH,
            job.queue or DASH,
            waited(job.queued_seconds, job.wait_is_lower_bound),
            duration(job.threshold_seconds),
            with_remark(cause_label(job.cause), job.rule) if job.cause else DASH,
        ]
        for job in found.overdue
    ]
    columns = [_("Job"), _("Owner"), _("Queue"), *numeric(_("Queued"), _("Threshold")), _("Cause")]
    return Report(
        title.format(number=number(len(rows)), pending=pending, age=duration(found.age_seconds)),
        _("{queue}, as of {at}").format(
            queue=of_cluster(_("The queue"), found.cluster), at=moment(found.as_of)
        ),
        [Table(columns, rows, _SHOWN)] if rows else [],
    )


def warnings(found: Check) -> Iterator[str]:
    for key in found.unmatched_thresholds:
        yield _("{key} names nothing that any job in the store has used.").format(key=key)
    if found.not_seen_lately:
        yield _("Left out {jobs} that only older exports show as pending.").format(
            jobs=amount(found.not_seen_lately, "jobs")
        )
    if found.jobs_hidden:
        yield _("Other users' jobs cannot be seen. Collect as an account that may list all jobs.")
    if found.stale:
        yield _(
            "The store is stale: its newest list of jobs is {age} old. "
            "Run `waitlens collect` before `waitlens check`, or load a new export with --as-of."
        ).format(age=duration(found.age_seconds))


def prometheus(found: Check) -> str:
    """No label names a job or a person, so the number of series stays small."""
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    def gauge(name: str, about: str, labels: list[str], values: Mapping[Any, float]) -> None:
        metric = Gauge(f"waitlens_{name}", about, ["cluster", *labels], registry=registry)
        for key, value in values.items():
            metric.labels(found.cluster, *(each or "" for each in key)).set(value)

    registry, queues = CollectorRegistry(), {(queue.name,): queue for queue in found.queues}
    overdue = Counter(dict.fromkeys(queues, 0))
    overdue.update((job.queue,) for job in found.overdue)
    longest = {key: queue.longest_seconds for key, queue in queues.items()}
    by_cause = Counter((job.queue, job.tenant, job.cause, job.alert_owner) for job in found.overdue)
    gauge(
        "pending_jobs",
        "Jobs that are pending.",
        ["queue"],
        {key: queue.pending for key, queue in queues.items()},
    )
    gauge(
        "longest_queued_seconds", "The longest time for which a pending job has queued.", ["queue"], longest
    )
    gauge("overdue_jobs", "Pending jobs that are past their threshold.", ["queue"], overdue)
    gauge(
        "overdue_jobs_by_cause",
        "The same, by tenant, main cause and who should act.",
        ["queue", "tenant", "cause", "owner"],
        by_cause,
    )
    gauge(
        "store_timestamp_seconds",
        "When the store's newest list of jobs was taken.",
        [],
        {(): found.as_of.timestamp()},
    )
    gauge("store_stale", "1 if that list was older than check.stale_after.", [], {(): found.stale})
    gauge("jobs_hidden", "1 if that list lacks other users' jobs.", [], {(): found.jobs_hidden})
    return generate_latest(registry).decode()
