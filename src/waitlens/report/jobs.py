"""A list of jobs."""

from typing import Any

from rich.cells import cell_len

from waitlens.model.cells import printable
from waitlens.model.wording import count, duration
from waitlens.report.terminal import console, table

# What a narrow terminal goes without, in this order.
_DISPENSABLE = ("Submitted", "Owner", "Name", "Tenant", "Queue")
_LONGEST_NAME = 24


def show_jobs(document: dict[str, Any]) -> None:
    out, jobs = console(), document["jobs"]
    if not jobs:
        out.print(f"No job of {document['cluster']} matches.")
        return
    rows = [_cells(job) for job in jobs]
    widths = {name: max(len(name), *(cell_len(row[name]) for row in rows)) + 2 for name in rows[0]}
    for name in _DISPENSABLE:
        if not any(row[name] for row in rows):
            del widths[name]
    for name in _DISPENSABLE:
        if sum(widths.values()) - 2 > out.width:
            widths.pop(name, None)
    made = table(*widths, right=("GPUs", "Waited"))
    for row in rows:
        made.add_row(*(row[name] for name in widths))
    out.print(made)
    more = f"{len(jobs):,} of " if len(jobs) < document["matching"] else ""
    out.print(f"{more}{count(document['matching'], 'job')}. `waitlens diagnose JOB` says why one waited.")


def _cells(job: dict[str, Any]) -> dict[str, str]:
    name, at_least = job["name"] or "", "at least " if job["wait_is_lower_bound"] else ""
    cells = {
        "Job": job["id"],
        "Name": name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}...",
        "Tenant": job["tenant"],
        "Owner": job["owner"],
        "Queue": job["queue"],
        "GPUs": "unknown" if job["gpus"] is None else f"{job['gpus']:,}",
        "State": job["state"],
        "Submitted": job["submitted_at"][:16].replace("T", " "),
        "Waited": "unknown" if job["wait_seconds"] is None else at_least + duration(job["wait_seconds"]),
        "Cause": job["cause"],
    }
    return {column: printable(text or "") for column, text in cells.items()}
