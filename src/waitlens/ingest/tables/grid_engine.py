"""Grid Engine's accounting file: a line for each finished run, whose fields have places and no names.

gpu.q:gpu01:vision:ana:train:5401:sge:0:1741593600:1741593690:1741597290:0:0:3600:...:-l h_rt=14400,gpu=2 -pe smp 4:...
"""

import math
import re
from collections.abc import Iterator

from waitlens.ingest.facts import Doubt, Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.handover import add_attempt
from waitlens.ingest.tables.map_file import load_map
from waitlens.ingest.written_times import counted_epoch
from waitlens.model.records import Attempt
from waitlens.model.units import clock_seconds

_FIELDS = (
    *("queue", "host", "group", "owner", "name", "job", "account", "priority", "submitted", "started", "ended"),
    *("failed", "exit_status", *["usage"] * 18, "project", "department", "environment", "slots", "task"),
)  # fmt: skip
_RECORD = re.compile(r"(?:[^:]*:){5}\d+:[^:]*:-?\d+:\d+:\d+:\d+:\d+:-?\d+:(?:[^:]*:){26}")
# The request may hold colons, so it ends where the time in I/O, the parallel task and the peak memory follow.
_REQUEST = re.compile(r"(.*?):\d+\.\d+:([^:]*):[\d.]+(?::|$)")
_GPUS = re.compile(
    r"(?:-l |,)(?:n_?|num_?)?(?:gpus?|gpu_cards?|cuda)=(\d{1,6}(?:\.\d+)?)(?![\w.])", re.IGNORECASE
)
_ONE_HOST = re.compile(r"NONE|smp|openmp|omp|shared|sharedmem|thread\w*|serial", re.IGNORECASE)
_RERUN, _OVER_A_LIMIT = ("24", "25"), ("37", "44")
_KILLED = "137"
_MOST_ON_A_HOST = 16


def _claims(source: Source) -> bool:
    return any(map(_RECORD.match, source.first_lines(10)))


def _read(source: Source, facts: Facts) -> None:
    per = load_map(source.options.map_file)["grid_engine"].get("gpus_per") or _shown_per(source)
    last: dict[str | None, int] = {}  # when each job that may run again last ended
    unclear = False
    for line, job in _jobs(source, facts):
        try:
            attempt = _attempt(line, job, per)
        except (ValueError, OverflowError):
            facts.reject(line, "A time or a number of the record is malformed. Mend or remove the line.")
            continue
        if (ended := last.get(attempt.uid)) and ended <= (attempt.started_at or attempt.ended_at or 0):
            attempt.submitted_at = max(ended, attempt.submitted_at + 1)
        if attempt.state != "completed" and attempt.ended_at:
            last[attempt.uid] = attempt.ended_at
        unclear |= bool(attempt.size_unknown and attempt.gpus is None)
        facts.used += 1
        add_attempt(facts, attempt)
    if unclear:
        said = "It does not say whether a job's GPUs are for each of its slots, so those of parallel jobs are unknown."
        facts.doubts.append(Doubt(said, "grid_engine", {"gpus_per": None}))


def _jobs(source: Source, facts: Facts) -> Iterator[tuple[int, dict[str, str]]]:
    for line, text in source.lines():
        if len(text.strip()) <= 1 or text.startswith("#"):
            facts.skipped += 1
        elif not (record := _RECORD.match(text)) or not (rest := _REQUEST.match(text, record.end())):
            facts.reject(line, "It is not a whole accounting record. Mend or remove the line.")
        elif rest[2] != "NONE":
            facts.skipped += 1  # a task inside a parallel job
        else:
            yield line, dict(zip(_FIELDS, text.split(":"), strict=False), request=rest[1])


def _shown_per(source: Source) -> str | None:
    """A part of a GPU only makes sense for each slot, and no host has dozens."""
    for _, job in _jobs(source, Facts()):
        if (found := _GPUS.search(job["request"])) and job["slots"].isdecimal() and int(job["slots"]) > 1:
            if not float(found[1]).is_integer():
                return "slot"
            if (
                _ONE_HOST.fullmatch(job["environment"])
                and float(found[1]) * int(job["slots"]) > _MOST_ON_A_HOST
            ):
                return "job"
    return None


def _attempt(line: int, job: dict[str, str], per: str | None) -> Attempt:
    # Univa counts milliseconds, and its successors microseconds.
    submitted = counted_epoch(int(job["submitted"]))
    started, ended = (
        counted_epoch(int(job[name])) if int(job[name]) else None for name in ("started", "ended")
    )
    job_id = f"{job['job']}.{job['task']}" if job["task"].isdecimal() and int(job["task"]) else job["job"]
    slots, request = int(job["slots"]) or 1, job["request"]
    each = float(found[1]) if (found := _GPUS.search(request)) else 0
    is_known = bool(per or slots == 1 or not each)
    limit = re.search(r"\bh_rt=(\d+)(?:[:\xff\ufffd](\d+)[:\xff\ufffd](\d+))?", request)
    seconds = limit and int(clock_seconds([part for part in limit.groups() if part]))
    on_one_host = slots == 1 or bool(_ONE_HOST.fullmatch(job["environment"]))
    project = None if job["project"] == "NONE" else job["project"]
    return Attempt(
        line=line,
        job_id=job_id,
        uid=f"{job_id}@{submitted}",
        array_id=job["job"] if job_id != job["job"] else None,
        submitted_at=submitted,
        started_at=started,
        ended_at=ended or started,
        state=_state(job, bool(seconds and started and ended and ended - started >= seconds)),
        requeued=job["failed"] in _RERUN or None,
        name=job["name"],
        owner=job["owner"],
        tenant=project or job["group"],
        project=project,
        queue=job["queue"] or None,
        time_limit=seconds or None,
        nodes=1 if on_one_host else None,
        flexible=not on_one_host,
        # Of several hosts, only the first is recorded.
        node_names=[job["host"]] if on_one_host and started else None,
        cpus=slots,
        gpus=math.ceil(round(each * (slots if per == "slot" else 1), 2)) if is_known else None,
        size_unknown=not is_known or None,
    )


def _state(job: dict[str, str], used_its_time: bool) -> str:
    if job["failed"] in _RERUN:
        return "preempted"
    if job["failed"] == job["exit_status"] == "0":
        return "completed"
    return (
        "timeout"
        if used_its_time and (job["failed"] in _OVER_A_LIMIT or job["exit_status"] == _KILLED)
        else "failed"
    )


READER = Reader("grid-engine", "Grid Engine's accounting file", _claims, _read)
