"""Who waited, for how long and why."""

from collections.abc import Iterator

from waitlens.model.wording import count
from waitlens.report.blocks import Beside, Block, Cell, Heading, Paragraph, Table, Wide
from waitlens.report.review.words import (
    DASH,
    Data,
    either,
    name,
    number,
    percent,
    sentence,
    span,
    time,
)

_GROUPINGS = {
    "tenant": "tenant",
    "project": "project",
    "queue": "queue",
    "job_type": "job type",
    "size": "size",
    "gpu_model": "GPU model",
    "priority": "priority",
}
_COUNTS = {"jobs": ">Jobs", "never_started": ">Never started"}
_STATISTICS = ("median", "p90", "p99", "max")
_FATES = {
    "pending": "Never scheduled: still pending",
    "impossible": "Never scheduled: fits no nodes",
    "removed": "Never scheduled: ended by an operator or the system",
    "gave_up": "The owner gave up",
    "no_start_recorded": "Ran, but no source says when",
}


def by_group(review: Data) -> Iterator[Block]:
    previous = review["previous"]
    yield Heading("Waits by group")
    yield Paragraph(f"Named groups are in order of their total wait. {_about_previous(previous)}", "muted")
    everyone = {**review["totals"], "name": "All jobs", "previous": previous}
    yield group_table("Whole cluster", [everyone])
    unrecorded = []
    for by, title in _GROUPINGS.items():
        groups = review["groups"][by]
        if any(group["name"] not in ("(none)", "(any)") for group in groups):
            yield group_table(sentence(title), groups)
        elif by != "gpu_model" or review["unit"] == "GPU":
            unrecorded.append(title)
    if unrecorded:
        yield Paragraph(
            f"No job records its {either(unrecorded)}. An export that does would add a table.", "muted"
        )


def _about_previous(previous: Data | None) -> str:
    if not previous:
        return "No earlier jobs are in the store. With --quarter or --from, a review shows the period before too."
    covered = previous["covered_share"]
    partly = f" The store covers only {percent(covered)} of it." if covered < 0.95 else ""
    return f"Earlier values are of {previous['quarter'] or span(previous)}.{partly}"


def group_table(title: str, groups: list[Data]) -> Table:
    counted = _COUNTS if any(group["never_started"] for group in groups) else {"jobs": _COUNTS["jobs"]}
    columns = [title, *counted.values(), ">Median", ">p90", ">p99", ">Max"]
    return Table(columns, [_row(group, list(counted)) for group in groups], label_width=22)


def _row(group: Data, counted: list[str]) -> list[Cell]:
    before = group.get("previous")
    counts = [_was(f"{group[key]:,}", before and f"{before[key]:,}") for key in counted]
    if group.get("few") is not None:
        return [group["name"], *counts, Wide(few(group), len(_STATISTICS))]
    earlier = before["wait"] if before and before["started"] and before.get("few") is None else None
    waits = [_was(time(group["wait"][key]), earlier and time(earlier[key])) for key in _STATISTICS]
    return [group["name"], *counts, *waits]


def _was(now: str, before: object) -> Cell:
    return Beside(now, f"was {before}") if before else now


def few(group: Data) -> str:
    """A small group's jobs, which say more than their statistics."""
    return (
        ", ".join(f"{time(job['wait_seconds'])} (job {job['job']})" for job in group["few"]) or "none started"
    )


def never_started(review: Data) -> Iterator[Block]:
    found = review["never_started"]
    yield Heading("Jobs that never started")
    if not found["fates"]:
        yield Paragraph(
            "Every job in the sources started. An export of finished jobs alone would look the same."
        )
        return
    yield Table(
        ["What became of them", ">Jobs", ">Median wait", ">Longest wait", ">Job-hours"],
        [
            [
                _FATES[row["fate"]],
                f"{row['jobs']:,}",
                time(row["median_wait"]),
                time(row["max_wait"]),
                number(row["job_hours"]),
            ]
            for row in found["fates"]
        ],
    )
    if found["resubmitted"]:
        yield Paragraph(f"Submitted again soon after being cancelled: {count(found['resubmitted'], 'job')}.")
    if found["canceller_unknown"]:
        yield Paragraph(
            f"For {count(found['canceller_unknown'], 'job')}, no source says who cancelled; the owner is presumed.",
            "muted",
        )
    if found["longest"]:
        yield Table(
            ["Longest of them", "Tenant", "Queue", f">{review['unit']}s", ">Waited", "Cause", "Outcome"],
            [
                [
                    job["job"],
                    job["tenant"] or DASH,
                    job["queue"] or DASH,
                    number(job["gpus"]),
                    time(job["wait_seconds"]),
                    name(job["cause"]),
                    name(job["fate"]),
                ]
                for job in found["longest"]
            ],
        )
