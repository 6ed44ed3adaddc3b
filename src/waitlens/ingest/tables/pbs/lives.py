"""Joins the records of a job into its attempts. The server begins a new file each day, and jobs outlast that."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.tables.pbs.request import Member
from waitlens.model.records import Attempt, Event, Holding, Record

Entry = dict[
    str, Any
]  # what one record says: `id`, `kind`, `at`, and the attempt's fields in `job` if it has them

NOTE = "pbs_record"

_SAME_SUBMISSION = 120  # seconds between Torque's Q and the job's own time of creation


def assemble(archive: Archive, facts: Facts) -> None:
    by_job: dict[str, dict[str, Entry]] = defaultdict(dict)
    for note in archive.notes(NOTE):  # files may overlap
        by_job[note.key][note.body] = json.loads(note.body) | {"source_id": note.source_id, "line": note.line}
    if not by_job:
        return
    # A copy of a day's file that was taken before the day was over has the beginnings of jobs that the whole one has.
    whole = defaultdict(list)
    for job_id, began, ended in (
        archive.attempts(by_job).select("job_id", "submitted_at", "ended_at").iter_rows()
    ):
        whole[job_id].append((began - _SAME_SUBMISSION, ended or began))
    last_seen = max(source.observed_at for source in archive.sources() if source.format == "pbs")
    for job_id, entries in by_job.items():
        new = (each for each in entries.values() if not any(a <= each["at"] <= b for a, b in whole[job_id]))
        for record in records_of(sorted(new, key=lambda entry: entry["at"])):
            facts.add(replace(record, observed_at=last_seen) if isinstance(record, Attempt) else record)


@dataclass
class _Run:
    attempt: Attempt
    members: list[Member] | None = None
    pauses: list[int] = field(default_factory=list)  # when it was suspended and resumed, in turn


def records_of(entries: list[Entry]) -> Iterator[Record]:
    """Of one job id, from its entries in order."""
    runs: list[_Run] = []
    for entry in entries:
        kind, time = entry["kind"], entry["at"]
        origin = {"source_id": entry.get("source_id", 0), "line": entry["line"], "job_id": entry["id"]}
        if "job" in entry:
            _describe(runs, entry, origin)
        elif kind == "queued" and (not runs or runs[-1].attempt.ended_at):
            unseen = Attempt(
                **origin, submitted_at=time, state="pending", queue=entry["queue"], size_unknown=True
            )
            runs.append(_Run(unseen))
        elif kind != "queued":
            shown = "requeued" if kind == "rerun" else kind
            yield Event(**origin, happened_at=time, kind=shown, actor=entry["actor"], detail=entry["queue"])
        if runs:
            _change(runs, entry)
    for run in runs:
        job = run.attempt
        job.uid = job.uid or f"{job.job_id}@{job.submitted_at}"
        job.array_id = job.job_id.partition("[")[0] if "[" in job.job_id else None
        yield from _held(run, entries[-1]["at"])
        yield job


def _describe(runs: list[_Run], entry: Entry, origin: dict[str, Any]) -> None:
    """A record that repeats the whole job updates the attempt with its start, or else begins the next."""
    job = Attempt(**origin, **entry["job"], uid=f"{entry['id']}@{entry['job']['submitted_at']}")
    if runs and runs[-1].attempt.uid is None and runs[-1].attempt.ended_at is None:
        runs.pop()  # all that Torque's Q said
    own = [run for run in runs if run.attempt.uid == job.uid]
    run = next((run for run in own if run.attempt.started_at in (job.started_at, None)), None)
    if own and not run:
        _requeue(runs, "failed", own[-1].attempt.ended_at or job.started_at or entry["at"])
        run = runs[-1]
    if not run:
        runs.append(run := _Run(job))
    before = run.attempt
    job.submitted_at, job.ended_by = before.submitted_at, before.ended_by
    job.depends_on = job.depends_on or before.depends_on  # only Q has them
    job.gate_cause = "dependency" if job.depends_on else None
    if before.requeued or (job.ended_by and job.state != "completed"):
        job.state, job.requeued, job.ended_at = before.state, before.requeued, job.ended_at or before.ended_at
    elif job.state == "completed":
        job.ended_by = None
    run.attempt, run.members = job, entry["members"]


def _change(runs: list[_Run], entry: Entry) -> None:
    kind, time, run = entry["kind"], entry["at"], runs[-1]
    job = run.attempt
    if kind == "rerun" and job.state in ("running", "suspended"):
        _requeue(runs, "preempted", job.ended_at or time)
    elif kind in ("cancelled", "aborted", "moved") and job.ended_at is None:
        job.state = "failed" if kind == "aborted" else "cancelled"
        job.ended_at, job.ended_by = max(time, job.started_at or job.submitted_at), entry["actor"]
    elif (job.state, kind) in (("running", "suspended"), ("suspended", "resumed")):
        job.state = "suspended" if kind == "suspended" else "running"
        run.pauses.append(time)


def _requeue(runs: list[_Run], state: str, time: int) -> None:
    job = runs[-1].attempt
    waiting = replace(job, started_at=None, ended_at=None, node_names=None, depends_on=None, gate_cause=None)
    runs.append(_Run(replace(waiting, state="pending", submitted_at=max(time, job.submitted_at + 1))))
    job.state, job.ended_at, job.requeued = state, time, True


def _held(run: _Run, last_seen: int) -> Iterator[Holding]:
    """Only where an even spread over its whole run would be wrong. A suspended job gives its resources back."""
    job, names = run.attempt, run.attempt.node_names or []
    if job.started_at is None or not (run.members or run.pauses):
        return
    edges = [*run.pauses, job.ended_at or last_seen]
    job.suspended_seconds = sum(b - a for a, b in zip(edges[::2], edges[1::2], strict=False)) or None
    even = [
        (
            name,
            (job.gpus or 0) // len(names),
            int(job.cpus or 0) // len(names),
            (job.memory_mb or 0) // len(names),
        )
        for name in names
    ]
    whose = {name: getattr(job, name) for name in ("source_id", "line", "job_id", "uid")}
    for began, ended in zip(
        [job.started_at, *run.pauses[1::2]], [*run.pauses[::2], job.ended_at], strict=False
    ):
        for node, gpus, cpus, memory_mb in run.members or even:
            yield Holding(
                **whose,
                node=node,
                gpus=gpus,
                cpus=cpus,
                memory_mb=memory_mb,
                began_at=began,
                ended_at=ended,
                released_at=ended,
            )
