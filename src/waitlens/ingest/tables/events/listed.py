"""Events about a job that a table lists too. The table has its request and its main times, and the events the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl

from waitlens.ingest.reader import Archive
from waitlens.ingest.tables.events.format import Happening
from waitlens.model.records import Attempt

_SAME_SUBMISSION = 3600  # a log and a table may date it by different steps


class Listed:
    def __init__(self, archive: Archive, ids: Collection[str]) -> None:
        ours = [source.source_id for source in archive.sources()]
        rows = archive.attempts(ids).filter(pl.col("source_id").is_in(ours))
        newest = rows.sort(pl.col("ended_at").is_not_null(), maintain_order=True).unique(
            ["job_id", "uid", "submitted_at"], keep="last", maintain_order=True
        )
        filled = newest.sort("submitted_at", maintain_order=True).select(
            name for name in rows.columns if rows[name].count()
        )
        self._attempts: dict[str, list[Attempt]] = defaultdict(list)
        for row in filled.iter_rows(named=True):
            self._attempts[row["job_id"]].append(Attempt(**row))
        self._ranks = {job.qos: job.priority for jobs in self._attempts.values() for job in jobs if job.qos}

    def joined(self, job_id: str, events: list[Happening]) -> list[Happening]:
        """The events, with the table's own in place of those that tell the same."""
        if not (attempts := self._attempts.get(job_id, [])):
            return events
        last = attempts[-1]
        # Only the log knows of attempts for which the table has no row.
        runs = len({event["time"] for event in events if event["event"] == "allocated"})
        log_knows_more = runs > len(attempts) and any(e["event"] in ("requeued", "preempted") for e in events)

        def is_told(event: Happening) -> bool:
            match event["event"]:
                case "submitted":
                    return any(abs(event["time"] - job.submitted_at) <= _SAME_SUBMISSION for job in attempts)
                case "cancelled":
                    return last.ended_at is not None and all(job.state != "cancelled" for job in attempts)
                case "allocated" | "ended" | "requeued" if not log_knows_more:
                    told_until = last.ended_at or (last.started_at if event["event"] == "allocated" else None)
                    return told_until is not None or event["time"] <= last.submitted_at
            return False

        kept = [self._ranked(event) for event in events if not is_told(event)]
        if log_knows_more:
            # Its row describes the last attempt, so the first must be the newer word on itself.
            first = replace(attempts[0], first_step_at=None, process_at=None, released_at=None)
            ending = [event for event in _events_of(last, False) if event["event"] == "ended"]
            return [next(_events_of(first, False)), *kept, *ending]
        placed = next((event.get("node_names") for event in events if event["event"] == "allocated"), None)
        if len(attempts) == 1 and not last.node_names:
            attempts = [replace(last, node_names=placed)]
        uids = [job.uid for job in attempts]
        return [*kept, *(e for at, job in enumerate(attempts) for e in _events_of(job, job.uid in uids[:at]))]

    def _ranked(self, event: Happening) -> Happening:
        words = {"priority": event.get("qos", ""), "old_priority": event.get("old_qos", "")}
        ranks = {name: self._ranks[word] for name, word in words.items() if word in self._ranks}
        return event | ranks if event["event"] == "priority_changed" else event


def _events_of(job: Attempt, is_rerun: bool) -> Iterator[Happening]:
    origin = {"source_id": job.source_id, "line": job.line, "job": job.job_id}
    waiting = replace(job, state="pending", started_at=None, ended_at=None, requeued=None)
    yield origin | {
        "event": "requeued" if is_rerun else "submitted",
        "time": job.submitted_at,
        "listed": waiting,
    }
    if job.started_at is not None:
        held = {"node_names": job.node_names, "gpus": job.held_gpus, "cpus": job.held_cpus}
        yield origin | held | {"event": "allocated", "time": job.started_at}
    if job.ended_at is not None:
        yield origin | {"event": "ended", "time": job.ended_at, "state": job.state}
