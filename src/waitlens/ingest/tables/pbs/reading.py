"""A day's accounting log. A job that it tells whole is added at once; the records of any other become notes.

03/13/2026 18:01:00;S;7.head;user=ana queue=gpu ctime=1773396000 start=1773396060 Resource_List.select=2:ngpus=4
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.pbs.lives import NOTE, Entry, records_of
from waitlens.ingest.tables.pbs.request import request_of
from waitlens.model.records import Note

_RECORD = re.compile(r"\s*(\d\d)/(\d\d)/(\d{4}) (\d\d):(\d\d):(\d\d)(?:\.\d+)?;(\w);([^;]*);(.*)")
_PAIR = re.compile(r"""([\w.]+)=("[^"]*"|'[^']*'|\S*)""")
_KINDS = {
    **{"Q": "queued", "S": "started", "R": "rerun", "E": "ended", "D": "cancelled", "A": "aborted"},
    **{"M": "moved", "z": "suspended", "r": "resumed"},
}
_OWN_TIME = {"Q": "qtime", "S": "start", "R": "end", "E": "end"}
_RESERVATION = re.compile(r"[RSM]\d+")
_OVER_ITS_TIME = {"-29", "-11"}  # the exit statuses of PBS and of Torque for it
_DELETED = {"271", "265"}  # 256 and the signal that qdel sends
_ZONE_STEP, _WRITING, _FARTHEST_ZONE = 900, 120, 14 * 3600


def _claims(source: Source) -> bool:
    return any(map(_RECORD.match, source.first_lines(5)))


def _read(source: Source, facts: Facts) -> None:
    open_jobs: dict[str, list[Entry]] = defaultdict(list)
    for entry in _timed(source, _entries(source, facts)):
        facts.saw(entry["at"])
        facts.cover_from(entry.get("job", {}).get("submitted_at", entry["at"]))
        facts.provides.add("jobs")
        entries = open_jobs[entry["id"]]
        entries.append(entry)
        kinds = [each["kind"] for each in entries]
        # Torque may write an E for a run that is then repeated.
        if (kinds[0], kinds[-1]) == ("queued", "ended") and entry["is_last"] and kinds[-2] != "rerun":
            for record in records_of(open_jobs.pop(entry["id"])):
                facts.add(record)
    for job_id, entries in open_jobs.items():
        for entry in entries:
            facts.add(Note(line=entry.pop("line"), kind=NOTE, key=job_id, body=json.dumps(entry)))


def _entries(source: Source, facts: Facts) -> Iterator[tuple[datetime, int | None, Entry]]:
    """Each with the server's wall clock and, if the record has it, the same moment since the epoch."""
    for line, text in source.lines():
        if not (record := _RECORD.match(text)):
            if text.strip() and not text.startswith("#"):
                facts.reject(
                    line, "A PBS record is `date time;type;job id;message`. Mend or remove the line."
                )
            else:
                facts.skipped += 1
            continue
        letter, job_id = record[7], record[8].partition(".")[0]
        if letter not in _KINDS or job_id.endswith("[]") or _RESERVATION.fullmatch(job_id):
            facts.skipped += 1  # an array's parent holds nothing
            continue
        pairs = {key: value.strip("\"'") for key, value in _PAIR.findall(record[9])}
        try:
            month, day, year, hour, minute, second = map(int, record.groups()[:6])
            entry = {"line": line, "id": job_id, "kind": _KINDS[letter], **_said(letter, pairs)}
            yield datetime(year, month, day, hour, minute, second), _time(pairs, _OWN_TIME.get(letter)), entry
            facts.used += 1
        except (ValueError, OverflowError):
            facts.reject(line, "The record lacks a time, or has a malformed number. Mend or remove it.")


def _timed(source: Source, entries: Iterator[tuple[datetime, int | None, Entry]]) -> Iterator[Entry]:
    """A deletion has only the wall clock, whose zone the records around it reveal."""
    waiting: list[tuple[datetime, int | None, Entry]] = []
    offset = None
    for wall, epoch, entry in entries:
        waiting.append((wall, epoch, entry))
        if epoch and abs(ahead := wall.replace(tzinfo=UTC).timestamp() - epoch) <= _FARTHEST_ZONE + _WRITING:
            nearest = round(ahead / _ZONE_STEP) * _ZONE_STEP
            offset = nearest if abs(ahead - nearest) <= _WRITING else offset
        if offset is not None:
            yield from (
                each | {"at": int(at.replace(tzinfo=UTC).timestamp()) - offset} for at, _, each in waiting
            )
            waiting.clear()
    for wall, epoch, entry in waiting:
        yield entry | {"at": epoch or int(wall.replace(tzinfo=source.options.zone).timestamp())}


def _time(pairs: dict[str, str], key: str | None) -> int | None:
    if not 0 <= (time := int(pairs.get(key or "") or 0)) < 2**32:
        raise ValueError
    return time or None


def _said(letter: str, pairs: dict[str, str]) -> dict[str, Any]:
    submitted = _time(pairs, "ctime") or _time(pairs, "qtime")
    if letter not in _OWN_TIME or (letter in "QR" and not submitted):  # Torque's Q and R say next to nothing
        actor = pairs.get("requestor", "").partition("@")[0]
        return {"actor": actor or None, "queue": pairs.get("queue") or pairs.get("destination")}
    started, ended = _time(pairs, "start"), _time(pairs, "end")
    if not submitted or (letter == "E" and not ended) or (ended or submitted) < submitted:
        raise ValueError
    status, project = pairs.get("Exit_status", "0"), pairs.get("project")
    request, members = request_of(pairs)
    if any(isinstance(size, int) and size >= 2**40 for size in request.values()):
        raise OverflowError
    after = " ".join(re.findall(r"(?:^|,)after\w*(:[^,]*)", pairs.get("depend", "")))
    job = {
        "submitted_at": submitted,
        "eligible_at": _time(pairs, "etime"),
        "started_at": started,
        "ended_at": ended,
        "state": _outcome(started, status) if letter == "E" else "running" if started else "pending",
        "depends_on": re.findall(r"(?<!\\):(\d+(?:\[\d*\])?)", after) or None,
        "name": pairs.get("jobname"),
        "owner": pairs.get("user"),
        "tenant": pairs.get("account") or pairs.get("group"),
        "project": None if project == "_pbs_project_default" else project,
        "queue": pairs.get("queue"),
    }
    known = {name: value for name, value in (job | request).items() if value is not None}
    return {"job": known, "members": members, "is_last": not status.startswith("-") or status == "-29"}


def _outcome(started: int | None, status: str) -> str:
    if started is None or status in _DELETED:
        return "cancelled"
    return "timeout" if status in _OVER_ITS_TIME else "completed" if status == "0" else "failed"


READER = Reader("pbs", "PBS and Torque accounting logs", _claims, _read)
