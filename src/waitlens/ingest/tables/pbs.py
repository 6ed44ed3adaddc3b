"""Accounting logs of OpenPBS, PBS Professional and Torque: `date time;type;job id;key=value ...`."""

import re
from collections import Counter
from datetime import datetime
from statistics import median_low
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.handover import add_attempt
from waitlens.ingest.tables.quantities import MEGABYTES, with_units
from waitlens.model.records import Attempt, Event

_RECORD = re.compile(r"\s*(\d\d)/(\d\d)/(\d{4}) (\d\d):(\d\d):(\d\d)(?:\.\d+)?;(\w);([^;]*);(.*)")
_PAIR = re.compile(r"""([\w.]+)=("[^"]*"|'[^']*'|\S*)""")
_OVER_ITS_TIME = {"-29", "-11"}  # the exit statuses of PBS and of Torque for it
_DELETED = {"271", "265"}  # 256 and the signal that qdel sends
_COUNTED = dict.fromkeys(("ncpus", "ppn", "procs"), "cpus") | dict.fromkeys(("ngpus", "gpus", "gpu"), "gpus")


def _claims(source: Source) -> bool:
    return any(map(_RECORD.match, source.head.split("\n", 5)[:5]))


def _written_at(record: re.Match[str]) -> datetime:
    month, day, year, hour, minute, second = map(int, record.groups()[:6])
    return datetime(year, month, day, hour, minute, second)


def _pairs(record: re.Match[str]) -> dict[str, str]:
    return {key: value.strip("\"'") for key, value in _PAIR.findall(record[9])}


def _read(source: Source, facts: Facts) -> None:
    log = _Log(source, facts)
    for line, text in source.lines():
        if not text.strip() or text.startswith("#"):
            facts.skipped += 1
        elif record := _RECORD.match(text):
            try:
                log.take(line, record)
            except (ValueError, KeyError, OverflowError):
                facts.reject(line, "The record lacks a time, or has a malformed number. Mend or remove it.")
        else:
            facts.reject(line, "A PBS record is `date time;type;job id;message`. Mend or remove the line.")
    log.finish()


class _Log:
    """Each attempt as its latest record in this file has it."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._zone, self._facts = source.options.zone, facts
        self._attempts: dict[tuple[str, int], Attempt] = {}
        self._latest: dict[str, Attempt] = {}
        self._deletions: list[tuple[int, str, int, str | None]] = []
        self._clock_errors: list[int] = []

    def take(self, line: int, record: re.Match[str]) -> None:
        kind, job_id, pairs = record[7], record[8].partition(".")[0], _pairs(record)
        written_at = int(_written_at(record).replace(tzinfo=self._zone).timestamp())
        if kind in "DA":
            self._deletions.append(
                (line, job_id, written_at, pairs.get("requestor", "").partition("@")[0] or None)
            )
            self._facts.used += 1
        elif kind not in "QSER" or job_id.endswith("[]") or (kind in "QR" and "ctime" not in pairs):
            self._facts.skipped += 1  # an array's parent holds nothing, and Torque's Q names only the queue
        else:
            self._add(_attempt(line, kind, job_id, pairs))
            if kind in "SE" and (time := pairs.get("start" if kind == "S" else "end")):
                self._clock_errors.append(int(time) - written_at)

    def _add(self, attempt: Attempt) -> None:
        last = self._latest.get(attempt.job_id)
        if last and last.uid == attempt.uid:
            is_rerun = last.started_at is not None and last.started_at != attempt.started_at
            attempt.submitted_at = last.submitted_at
            if is_rerun:
                last.ended_at = last.ended_at or attempt.started_at or last.started_at
                last.state, last.requeued = "preempted" if last.requeued else "failed", True
                attempt.submitted_at = max(last.ended_at or 0, last.submitted_at + 1)
        self._facts.used += 1
        self._latest[attempt.job_id] = self._attempts[attempt.job_id, attempt.submitted_at] = attempt

    def finish(self) -> None:
        # A deletion has only the server's wall clock, whose zone the other records reveal.
        correction = round(median_low(self._clock_errors or [0]) / 900) * 900
        for line, job_id, written_at, actor in self._deletions:
            time = written_at + correction
            self._facts.add(Event(line=line, happened_at=time, kind="cancelled", job_id=job_id, actor=actor))
            if (job := self._latest.get(job_id)) and job.state != "completed":
                job.state, job.ended_by = "cancelled" if actor else "failed", actor
                job.ended_at = job.ended_at or max(time, job.started_at or job.submitted_at)
        for attempt in self._attempts.values():
            add_attempt(self._facts, attempt)


def _attempt(line: int, kind: str, job_id: str, pairs: dict[str, str]) -> Attempt:
    submitted = int(pairs["ctime"] if "ctime" in pairs else pairs["qtime"])
    eligible, started, ended = (int(pairs.get(key) or 0) or None for key in ("etime", "start", "end"))
    if not 0 < submitted < 2**32 or (kind == "E" and ended is None) or (ended or submitted) < submitted:
        raise ValueError
    project = pairs.get("project")
    asked = {key.partition(".")[2]: value for key, value in pairs.items() if key.startswith("Resource_List.")}
    return Attempt(
        line=line,
        job_id=job_id,
        uid=f"{job_id}@{submitted}",
        array_id=job_id.partition("[")[0] if "[" in job_id else None,
        submitted_at=submitted,
        eligible_at=eligible,
        gate_cause="dependency" if "depend" in pairs else None,
        started_at=started,
        ended_at=ended,
        state=_state(kind, started, pairs.get("Exit_status", "0")),
        requeued=kind == "R",
        name=pairs.get("jobname"),
        owner=pairs.get("user"),
        tenant=pairs.get("account") or pairs.get("group"),
        project=None if project == "_pbs_project_default" else project,
        queue=pairs.get("queue"),
        node_names=list(dict.fromkeys(re.findall(r"(?:^|\+)([^/+]+)", pairs.get("exec_host", "")))) or None,
        **_request(asked),
    )


def _state(kind: str, started: int | None, status: str) -> str:
    if kind in "QSR":
        return {"Q": "pending", "S": "running", "R": "preempted"}[kind]
    if started is None or status in _DELETED:
        return "cancelled"
    return "timeout" if status in _OVER_ITS_TIME else "completed" if status == "0" else "failed"


def _request(asked: dict[str, str]) -> dict[str, Any]:
    """From `select=2:ncpus=8:ngpus=4+...`, or Torque's `nodes=2:ppn=8:gpus=4+...`, else the job's totals."""
    totals: Counter[str] = Counter()
    chunks = asked.get("select") or asked.get("nodes") or asked.get("nodect", "")
    for chunk in filter(None, chunks.split("+")):
        members, each = int(first) if (first := chunk.partition(":")[0]).isdecimal() else 1, _counts(chunk)
        totals["nodes"] += members
        totals["cpus"] += members * each.get("cpus", 0)
        totals["gpus"] += members * each.get("gpus", 0)
    whole = _counts(" ".join(f"{key}={value}" for key, value in asked.items() if "=" not in value))
    memory = with_units(asked.get("mem", ""), MEGABYTES)
    clock = reversed(re.findall(r"(?:^|:)(\d+)", asked.get("walltime", "")))
    seconds = sum(int(part) * size for part, size in zip(clock, (1, 60, 3600, 86_400), strict=False))
    return {
        "nodes": totals["nodes"] or None,
        "cpus": totals["cpus"] or whole.get("cpus") or totals["nodes"] or None,
        "gpus": totals["gpus"] or whole.get("gpus", 0),
        "memory_mb": round(memory) if memory else None,
        "time_limit": seconds or None,
        "exclusive": "excl" in asked.get("place", ""),
        "members_share_nodes": "select" in asked and "scatter" not in asked.get("place", ""),
    }


def _counts(text: str) -> dict[str, int]:
    return {
        _COUNTED[name]: int(count) for name, count in re.findall(r"(\w+)=(\d+)", text) if name in _COUNTED
    }


READER = Reader("pbs", "PBS and Torque accounting logs", _claims, _read)
