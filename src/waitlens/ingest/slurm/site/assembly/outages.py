"""One outage for each time that a node or partition was out, however many sources tell of it."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from waitlens.ingest.slurm.notes import is_of
from waitlens.model.records import Note, Outage

KINDS = ("node_event", "state_set", "states")
_AUTOMATIC = (None, "slurm")  # accounting names Slurm's own user when a drain takes effect later


@dataclass
class _Evidence:
    """About one node or partition."""

    outages: list[Outage] = field(default_factory=list)
    accounted: dict[int, Outage] = field(default_factory=dict)  # by start: a later export knows the end
    up: list[int] = field(default_factory=list)  # times at which it was in service
    responding: list[int] = field(default_factory=list)  # these end `down`, but not a drain


def outages(notes: Iterable[Note], cluster: str | None) -> Iterator[Outage]:
    evidence: dict[tuple[str, str], _Evidence] = defaultdict(_Evidence)
    for note in notes:
        body = json.loads(note.body)
        if note.kind == "states":
            seen_at = note.observed_at or 0
            for name, out in body["out"].items():
                outage = _outage(note, note.key, name, out, out.get("since") or seen_at)
                evidence[note.key, name].outages.append(outage)
            for name in body["up"]:
                evidence[note.key, name].up.append(seen_at)
        elif note.kind == "state_set":
            about = evidence[body["of"], note.key]
            if body["state"]:
                about.outages.append(_outage(note, body["of"], note.key, body, body["at"]))
            else:
                (about.responding if body.get("ends_only") else about.up).append(body["at"])
        elif is_of(body["cluster"], cluster):
            accounted = evidence["node", note.key].accounted
            if body["ended_at"] or body["began_at"] not in accounted:
                accounted[body["began_at"]] = _outage(note, "node", note.key, body, body["began_at"])
    for _, about in sorted(evidence.items()):
        yield from _joined(_closed(about))


def _outage(note: Note, of: str, name: str, said: dict[str, Any], began_at: int) -> Outage:
    return Outage(
        source_id=note.source_id,
        line=said.get("line", note.line),
        began_at=began_at,
        ended_at=said.get("ended_at"),
        node=name if of == "node" else None,
        queue=name if of == "queue" else None,
        state=said["state"],
        reason=said.get("reason"),
        actor=said.get("actor"),
    )


def _closed(about: _Evidence) -> Iterator[Outage]:
    """An outage with no end of its own lasts until the first sign of service."""
    # Accounting starts a new row when the reason or the kind of outage changes.
    ends = [
        row.ended_at
        for row in about.accounted.values()
        if row.ended_at and row.ended_at not in about.accounted
    ]
    in_service = sorted(about.up + ends)
    reachable = sorted(in_service + about.responding)
    for outage in (*about.outages, *about.accounted.values()):
        signs = reachable if outage.state == "down" else in_service
        # An outage that was undone within its second must not stay open for ever.
        index = bisect_left(signs, outage.began_at)
        yield outage if outage.ended_at or index == len(signs) else replace(outage, ended_at=signs[index])


def _joined(parts: Iterable[Outage]) -> list[Outage]:
    """The earliest start wins: accounting dates a busy node's drain from when its last job ended."""
    joined: list[Outage] = []
    for part in sorted(
        parts, key=lambda part: (part.began_at, part.state, part.reason or "", part.actor or "")
    ):
        last = joined[-1] if joined else None
        if last is None or (last.ended_at is not None and last.ended_at < part.began_at):
            joined.append(part)
            continue
        last.ended_at = (
            None if last.ended_at is None or part.ended_at is None else max(last.ended_at, part.ended_at)
        )
        last.reason = last.reason or part.reason
        if last.actor in _AUTOMATIC:
            last.actor = part.actor or last.actor
    return joined
