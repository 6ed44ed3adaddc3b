"""Overdue jobs, for a person and for Prometheus."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from waitlens.model.wording import count, duration
from waitlens.report.blocks import Report, Table
from waitlens.report.review.words import DASH, Data, moment, name, of_cluster

_SHOWN = 30

Sample = tuple[dict[str, str | None], float]


def report(found: Data) -> Report:
    overdue, pending = found["overdue"], count(found["pending"], "pending job")
    title = f"Past their threshold: {f'{len(overdue):,}' if overdue else 'none'} of {pending}."
    rows = [
        [
            job["job"],
            " / ".join(filter(None, [job["tenant"], job["owner"]])) or DASH,
            job["queue"] or DASH,
            ("at least " if job["wait_is_lower_bound"] else "") + duration(job["queued_seconds"]),
            duration(job["threshold_seconds"]),
            name(job["cause"]) + (f" ({job['rule']})" if job["rule"] else ""),
        ]
        for job in overdue
    ]
    table = Table(["Job", "Owner", "Queue", ">Queued", ">Threshold", "Cause"], rows, _SHOWN)
    if found["stale"] and not overdue:
        title = f"Cannot tell: the newest list of jobs is from {duration(found['age_seconds'])} ago, and had {pending}."
    return Report(
        title if found["pending"] or found["stale"] else "No job is pending.",
        f"The queue{of_cluster(found)}, as of {moment(found['as_of'])}",
        [table] if rows else [],
    )


def warnings(found: Data) -> list[str]:
    said = [
        f"{key} names nothing that any job in the store has used." for key in found["unmatched_thresholds"]
    ]
    if found["not_seen_lately"]:
        said.append(
            f"Left out {count(found['not_seen_lately'], 'job')} that only older exports show as pending."
        )
    if found["stale"]:
        said.append(
            f"The store is stale: its newest list of jobs is {duration(found['age_seconds'])} old. "
            "Run `waitlens collect` before `waitlens check`, or load a new export with --as-of."
        )
    return said


def prometheus(found: Data) -> str:
    """The text format. No label names a job or a person, so the number of series stays small."""
    overdue = Counter((job["queue"], job["tenant"], job["cause"]) for job in found["overdue"])
    by_queue = Counter(job["queue"] for job in found["overdue"])
    queues = [({"queue": queue["name"]}, queue) for queue in found["queues"]]
    gauges: dict[str, tuple[str, Iterable[Sample]]] = {
        "pending_jobs": ("Jobs that are pending.", [(labels, queue["pending"]) for labels, queue in queues]),
        "longest_queued_seconds": (
            "The longest time for which a pending job has queued.",
            [(labels, queue["longest_seconds"]) for labels, queue in queues],
        ),
        "overdue_jobs": (
            "Pending jobs that are past their threshold.",
            [(labels, by_queue[queue["name"]]) for labels, queue in queues],
        ),
        "overdue_jobs_by_cause": (
            "Pending jobs that are past their threshold, by tenant and main cause.",
            [
                (dict(zip(("queue", "tenant", "cause"), key, strict=True)), jobs)
                for key, jobs in overdue.items()
            ],
        ),
        "store_timestamp_seconds": (
            "When the store's newest list of jobs was taken.",
            [({}, int(datetime.fromisoformat(found["as_of"]).timestamp()))],
        ),
        "store_stale": ("1 if that list was older than check.stale_after.", [({}, int(found["stale"]))]),
    }
    lines = []
    for metric, (about, samples) in gauges.items():
        lines += [f"# HELP waitlens_{metric} {about}", f"# TYPE waitlens_{metric} gauge"]
        lines += [
            f"waitlens_{metric}{{{_labels({'cluster': found['cluster'], **labels})}}} {value}"
            for labels, value in samples
        ]
    return "\n".join(lines) + "\n"


def _labels(labels: dict[str, str | None]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    return ",".join(f'{key}="{(value or "").translate(escapes)}"' for key, value in labels.items())
