"""What the log's edits changed a job from, and which of its signals were cancels."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.jobs.known import Named
from waitlens.model.records import Event, Note

_FIELDS = ("queue", "qos", "tenant", "time_limit", "nodes", "gpus", "requires", "reservation")
_AT_ONCE = 5  # seconds from a cancel to the job's End
_EXPORT_SLACK = 300  # seconds by which a list of jobs may be older than its date


def edits(archive: Archive) -> Iterator[Event]:
    """The log has only the new value. The old one is in an earlier edit, an earlier listing or the submit line."""
    by_job: dict[str, dict[tuple[int, str], tuple[Note, dict[str, Any]]]] = defaultdict(dict)
    for note in archive.notes("edit"):  # overlapping copies of the log repeat lines
        body = json.loads(note.body)
        by_job[note.key].setdefault((body["at"], body["words"]), (note, body))
    if not by_job:
        return
    shown = _shown(archive, set(by_job))
    for job, made in sorted(by_job.items()):
        values = shown[job]
        for note, edit in sorted(made.values(), key=lambda pair: (pair[1]["at"], pair[0].line)):
            at, field = edit["at"], edit["field"]
            earlier = [(when, value) for when, name, value in values if name == field and when < at]
            before = max(earlier, key=lambda pair: pair[0])[1] if earlier else None
            values.append((at, field, after := _new_value(field, edit["words"])))
            if before is not None and before != after:
                yield Event(
                    source_id=note.source_id,
                    line=note.line,
                    happened_at=at,
                    kind="edited",
                    job_id=job,
                    actor=edit["actor"],
                    field=field,
                    before=json.dumps(before),
                    detail=edit["words"],
                )


def _shown(archive: Archive, jobs: set[str]) -> dict[str, list[tuple[int, str, Any]]]:
    """By job: when a field had which value."""
    found: dict[str, list[tuple[int, str, Any]]] = defaultdict(list)
    for note in archive.notes("typed"):
        if (job := note.key.partition("_[")[0]) in jobs:
            typed = json.loads(note.body)
            typed["queue"] = typed["queue"] and typed["queue"].partition(",")[0]
            found[job] += [(typed["at"] - 1, name, typed[name]) for name in _FIELDS if typed.get(name)]
    listed = archive.records(("job_id", "state", "observed_at", *_FIELDS), ids=jobs)
    for row in listed.filter(pl.col("state") == "pending").iter_rows(named=True):
        found[row["job_id"]] += [
            (row["observed_at"], name, row[name]) for name in _FIELDS if row[name] is not None
        ]
    return found


def _new_value(field: str, words: str) -> str | int | None:
    value = words.partition(" to ")[2]
    if field == "time_limit":
        return int(value) * 60 if value.isdecimal() else None
    return value.partition(",")[0] if field in ("queue", "qos", "tenant", "reservation") else None


def signals(archive: Archive) -> Iterator[Event]:
    notes = [(note, json.loads(note.body)) for note in archive.notes("signal")]
    if not notes:
        return
    attempts = Named(archive, {note.key for note, _ in notes}, ("started_at", "observed_at"))
    for note, signal in notes:
        at, job = signal["at"], attempts.at(note.key, signal["at"])
        is_running = (job.get("started_at") or at + 1) <= at
        went_on = is_running and (job["ended_at"] or job["observed_at"] - _EXPORT_SLACK) > at + _AT_ONCE
        yield Event(
            source_id=note.source_id,
            line=note.line,
            happened_at=at,
            kind="signalled" if went_on else "cancelled",
            job_id=note.key,
            actor=signal["actor"],
        )
