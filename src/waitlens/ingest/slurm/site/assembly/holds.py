"""Each hold from its order to its release, and whose it was."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.jobs.known import Named
from waitlens.model.records import Note, Span

_BY_REASON = {"JobHeldAdmin": "approval", "JobHeldUser": "user_hold"}
_COLUMNS = ("owner_uid", "reason", "eligible_at", "started_at", "ended_at")
_ROOT = "uid 0"


@dataclass
class _Hold:
    note: Note
    began_at: int
    held_by: str | None
    at_submission: bool
    ended_at: int | None = None
    released_by: str | None = None


def holds(archive: Archive) -> Iterator[Span]:
    actions: dict[str, dict[tuple[int, str], tuple[Note, str | None]]] = defaultdict(dict)
    for note in archive.notes("hold"):  # overlapping copies of the log repeat lines
        body = json.loads(note.body)
        actions[note.key].setdefault((body["at"], body["action"]), (note, body["actor"]))
    if not actions:
        return
    attempts = Named(archive, actions.keys(), _COLUMNS)
    for job, done in sorted(actions.items()):
        found = _paired(done)
        for hold in found:
            attempt = attempts.at(job, hold.began_at)
            if span := _span(job, hold, attempt, is_last=hold is found[-1]):
                yield span


def _paired(actions: dict[tuple[int, str], tuple[Note, str | None]]) -> list[_Hold]:
    found: list[_Hold] = []
    for (at, action), (note, actor) in sorted(
        actions.items(), key=lambda item: (item[0][0], item[1][0].line)
    ):
        open_hold = found[-1] if found and found[-1].ended_at is None else None
        if action != "hold_released":
            if open_hold and open_hold.held_by != actor and action == "held":
                open_hold.ended_at = at  # someone else took the hold over
            found.append(_Hold(note, at, actor, action == "submitted_held"))
        else:
            for hold in found:
                if hold.ended_at is None:
                    hold.ended_at, hold.released_by = at, actor
    return found


def _span(job: str, hold: _Hold, attempt: dict[str, Any], is_last: bool) -> Span | None:
    over_at = attempt.get("started_at") or attempt.get("ended_at")
    if over_at is not None and over_at < hold.began_at:
        return None  # holding a job that runs changes nothing
    # If the release is in no log that was loaded, the job became eligible at about that time.
    eligible_at = attempt.get("eligible_at") or 0
    ended_at = hold.ended_at or (eligible_at if eligible_at > hold.began_at else None)
    return Span(
        source_id=hold.note.source_id,
        line=hold.note.line,
        job_id=job,
        began_at=_began_at(hold, attempt),
        ended_at=ended_at,
        cause=_cause(hold, attempt.get("owner_uid"), attempt.get("reason") if is_last else None),
    )


def _began_at(hold: _Hold, attempt: dict[str, Any]) -> int:
    """The log's line may fall in the second after Submit."""
    submitted_at: int = attempt.get("submitted_at", hold.began_at)
    return submitted_at if hold.at_submission and hold.began_at - submitted_at <= 1 else hold.began_at


def _cause(hold: _Hold, owner_uid: str | None, reason: str | None) -> str:
    def is_admin(actor: str) -> bool:
        return actor != f"uid {owner_uid}" if owner_uid else actor == _ROOT

    if owner_uid and f"uid {owner_uid}" in (hold.held_by, hold.released_by):
        return "user_hold"  # an owner cannot lift an admin's hold
    if reason in _BY_REASON:
        return _BY_REASON[reason]
    actor = hold.held_by or hold.released_by
    return "approval" if actor and is_admin(actor) else "user_hold"
