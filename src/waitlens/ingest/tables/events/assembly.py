"""Joins the events of every file and load into records."""

import json
from collections import defaultdict
from collections.abc import Iterator

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.tables.events.format import Happening
from waitlens.ingest.tables.events.listed import Listed
from waitlens.ingest.tables.events.lives import passes_of
from waitlens.ingest.tables.events.names_in_use import reconciled
from waitlens.ingest.tables.events.passes import Pass
from waitlens.ingest.tables.events.site import site_records
from waitlens.ingest.tables.handover import JOB_NOTE, SITE_NOTE
from waitlens.model.records import Attempt, Node, Record, Span
from waitlens.model.vocabulary import MANUAL_ACTIONS
from waitlens.model.wording import count, listing

# A platform that writes one event of a kind is taken to write them all.
_COVERAGE_OF = {
    "submitted": ("jobs",),
    "node": ("nodes",),
    "setting": ("settings",),
    "rule": ("limits", "limit_history"),
    "reservation": ("reservations",),
    "node_down": ("outages",),
    "process_started": ("preparation",),
    "first_step": ("startup",),
    "released": ("release",),
    **dict.fromkeys(MANUAL_ACTIONS, ("actions",)),
}
# The order of a job's events within one second, where they come from different files.
_LIFE = (
    *("submitted", "held", "approval_requested", "any other", "bound", "allocated", "prepared", "preparing"),
    *("process_started", "first_step", "preempted", "cancelled", "ended", "released", "requeued"),
)
_RANK = {kind: rank for rank, kind in enumerate(_LIFE)}


def assemble(archive: Archive, facts: Facts) -> None:
    site = list(_events(archive, SITE_NOTE))
    by_job: dict[str, list[Happening]] = defaultdict(list)
    for event in _events(archive, JOB_NOTE):
        by_job[event["job"]].append(event)
    for events in (site, *by_job.values()):
        for event in (event for event in events if "whose" not in event):  # a quota may be of nobody
            facts.provides.update(_COVERAGE_OF.get(event["event"], ()), event.get("covers", ()))

    submitted = [event for events in by_job.values() for event in events if event["event"] == "submitted"]
    records: list[Record] = list(site_records(list(reconciled(site, submitted, archive, facts))))
    if (nodes := [record for record in records if isinstance(record, Node)]) and not any(
        node.gpus for node in nodes
    ):
        _no_gpus(archive, facts)
    listed = Listed(archive, by_job)
    lives = {
        job: list(passes_of(_in_order(listed.joined(job, events)), records)) for job, events in by_job.items()
    }
    if strangers := sorted(job for job, passes in lives.items() if not passes):
        facts.remarks.append(
            f"{count(len(strangers), 'job')} had events but no `submitted` ({listing(strangers)}). "
            "Load the file that has it, to see how they waited."
        )
    logs = {event["source_id"] for events in by_job.values() for event in events}
    logs.update(event["source_id"] for event in site if event["event"] == "export")
    last_seen = max(
        (
            source.observed_at
            for source in archive.sources()
            if source.source_id in logs or source.format == "events"
        ),
        default=0,
    )
    for passes in lives.values():
        for one in passes:
            job = one.attempt
            if job.observed_at is None:
                job.observed_at = last_seen
            else:  # a table lists it
                records += _as_submitted(one)
                # What a table says of a job with several attempts is of the last, so the log must outrank it.
                job.observed_at += bool(job.requeued)
                job.released_at = job.released_at or (job.ended_at if job.requeued else None)
            records += [one.attempt, *one.holdings, *_gates(one, lives, last_seen), *one.spans]
    for record in records:
        facts.add(record)


def _no_gpus(archive: Archive, facts: Facts) -> None:
    """Where the nodes have none, a table that does not mention GPUs has left nothing unsaid."""
    jobs = archive.records(("source_id", "line", "job_id", "submitted_at"), having=["size_unknown"])
    # Without a state, a record corrects its attempt.
    facts.add_frame(
        Attempt, jobs.unique(["job_id", "submitted_at"], maintain_order=True).with_columns(gpus=0)
    )


def _as_submitted(one: Pass) -> list[Attempt]:
    """A table has the priority that a job ended with."""
    job, change = one.attempt, one.first_change
    if not change or change.get("old_priority") is None:
        return []
    whose = {name: getattr(job, name) for name in ("source_id", "line", "job_id", "uid", "submitted_at")}
    return [Attempt(**whose, state="pending", observed_at=job.submitted_at, priority=change["old_priority"])]


def _events(archive: Archive, kind: str) -> Iterator[Happening]:
    """Each once, although files overlap. Equal lines of one file are as many events: two members, say."""
    owner: dict[str, int] = {}
    for note in archive.notes(kind):
        event = json.loads(note.body)
        identity = json.dumps(event, sort_keys=True)
        is_first = identity not in owner
        is_twin = owner.setdefault(identity, note.source_id) == note.source_id and event["event"] == "bound"
        if is_first or is_twin or "time" not in event:
            yield event | {"source_id": note.source_id, "line": note.line, "observed_at": note.observed_at}


def _in_order(events: list[Happening]) -> list[Happening]:
    """By time. Within a second, a file's own order holds; between files, the order of a job's life."""
    sources: dict[int, set[int]] = defaultdict(set)
    for event in events:
        sources[event["time"]].add(event["source_id"])
    first = min(event["time"] for event in events)

    def place(event: Happening) -> tuple[int, int, int]:
        by_life = len(sources[event["time"]]) > 1 or event["time"] == first
        return event["time"], _RANK.get(event["event"], _RANK["any other"]) if by_life else 0, event["line"]

    return sorted(events, key=place)


def _gates(one: Pass, lives: dict[str, list[Pass]], last_seen: int) -> Iterator[Span]:
    """The wait for a begin time, then for the jobs that it depends on, unless `eligible` ended it sooner."""
    job = one.attempt
    if job.gate_cause:  # its row in a table has said it
        return
    over = next(
        time for time in (job.eligible_at, job.started_at, job.ended_at, last_seen + 1) if time is not None
    )
    ends = [_finished(lives[parent], over) for parent in job.depends_on or () if lives.get(parent)]
    parents_done = job.eligible_at if job.depends_on and job.eligible_at else max(ends, default=None)
    began = job.submitted_at
    for cause, until in (("begin_time", one.begin_at), ("dependency", parents_done)):
        if until is not None and (until := min(until, over)) > began:
            blockers = job.depends_on if cause == "dependency" else None
            yield Span(
                source_id=job.source_id,
                line=job.line,
                job_id=job.job_id,
                uid=job.uid,
                began_at=began,
                ended_at=until,
                cause=cause,
                blockers=blockers,
            )
            began = until


def _finished(parent: list[Pass], latest: int) -> int:
    earlier = [one.attempt for one in parent if one.attempt.submitted_at <= latest] or [parent[0].attempt]
    return earlier[-1].ended_at or latest
