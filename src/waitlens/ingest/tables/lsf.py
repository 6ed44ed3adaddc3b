"""LSF's `lsb.acct`: one JOB_FINISH record for each job, whose fields have places and no names.

"JOB_FINISH" "10.1" 1773397000 5 500 0 16 1773396000 0 0 1773396090 "ana" "gpu" "rusage[ngpus_physical=4.00]" ...
"""

import re
from collections.abc import Iterator
from itertools import islice

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.handover import add_attempt
from waitlens.model.records import Attempt

_RECORD = re.compile(r'\s*"([A-Z_0-9]+)" "[\d.]+" \d+ ')
_FIELD = re.compile(r'"([^"]*(?:""[^"]*)*)"|(\S+)')
_GPUS = re.compile(r"ngpus(?:_physical|_excl_p|_excl_t|_shared)?=(\d+)(?:\.\d+)?(?:/(task|job))?")
_BEFORE_HOSTS = (
    *("type", "version", "time", "id", "user_id", "options", "slots", "submit", "begin", "deadline"),
    *("start", "user", "queue", "resources", "depends", "pre_exec", "from_host", "cwd"),
    *("in", "out", "err", "job_file"),
)
_AFTER_HOSTS = (
    *("status", "host_factor", "name", "command", *["usage"] * 19, "mail", "project", "exit_status"),
    *("max_slots", "shell", "time_event", "index", "max_memory", "max_swap", "in_spool", "command_spool"),
    *("reservation", "service_class", "exceptions", "placement", "exit_reason", "warning", "warning_time"),
    *("share_account", "licence_project", "application", "post_exec", "estimate", "job_group"),
    *("requeue_values", "options2", "resize_command", "resize_time", "long_reservation", "description"),
)
_DONE = "64"
_PREEMPTED, _REQUEUED = ("1",), ("10", "11")
_STATE_OF_EXIT = {
    **dict.fromkeys((*_PREEMPTED, *_REQUEUED), "preempted"),
    **dict.fromkeys(("5", "6"), "timeout"),
    **dict.fromkeys(("8", "9", "14", "15", "23"), "cancelled"),
}


def _claims(source: Source) -> bool:
    """lsb.events has records of the same shape, but none of this type."""
    found = map(_RECORD.match, source.first_lines(50))
    return any(record and record[1] == "JOB_FINISH" for record in found)


def _read(source: Source, facts: Facts) -> None:
    requeued: dict[str | None, Attempt] = {}
    for line, text in source.lines():
        record = _RECORD.match(text)
        if not text.strip() or text.startswith("#") or (record and record[1] != "JOB_FINISH"):
            facts.skipped += 1
            continue
        try:
            attempt = _attempt(
                line, (bare or quoted.replace('""', '"') for quoted, bare in _FIELD.findall(text))
            )
        except (ValueError, KeyError, StopIteration):
            facts.reject(line, "It is not a whole JOB_FINISH record. Mend or remove the line.")
            continue
        if (last := requeued.get(attempt.uid)) and last.ended_at and last.ended_at < (attempt.ended_at or 0):
            attempt.submitted_at = last.ended_at
        if attempt.requeued:
            requeued[attempt.uid] = attempt
        facts.used += 1
        add_attempt(facts, attempt)


def _counted(fields: Iterator[str], width: int = 1) -> list[str]:
    return list(islice(fields, int(next(fields)) * width))


def _attempt(line: int, fields: Iterator[str]) -> Attempt:
    job = dict(zip(_BEFORE_HOSTS, fields, strict=False))
    _counted(fields)  # the hosts that it asked for
    hosts = list(dict.fromkeys(host.rpartition("*")[2] for host in _counted(fields)))
    job |= dict(zip(_AFTER_HOSTS, fields, strict=False))
    time_limit, effective = _later_fields(fields)
    submitted, begin, deadline, started, ended = (
        int(job[name]) for name in ("submit", "begin", "deadline", "start", "time")
    )
    if not 0 < submitted <= max(started, submitted) <= ended < 2**32:
        raise ValueError
    index, reason = int(job["index"]), job.get("exit_reason")
    job_id = f"{job['id']}[{index}]" if index > 0 else job["id"]
    unfinished = "failed" if started else "cancelled"
    return Attempt(
        line=line,
        job_id=job_id,
        uid=f"{job_id}@{submitted}",
        array_id=job["id"] if index > 0 else None,
        submitted_at=submitted,
        eligible_at=begin if begin > submitted else None,
        gate_cause="begin_time" if begin > submitted else None,
        started_at=started or None,
        ended_at=ended,
        state="completed" if job["status"] == _DONE else _STATE_OF_EXIT.get(reason or "", unfinished),
        requeued=reason in _REQUEUED,
        name=job["name"] if job["name"] not in ("", job["command"]) else None,  # its default is the command
        owner=job["user"],
        tenant=job["project"] or None,
        project=job["project"] or None,
        queue=job["queue"],
        reservation=job.get("reservation") or None,
        depends_on=re.findall(r"(?<![\w.\[\"'-])\d+(?:\[\d+\])?(?=\s*(?:[),&|]|$))", job["depends"]) or None,
        deadline=deadline or None,
        time_limit=time_limit,
        nodes=len(hosts) or None,
        flexible=not hosts,
        node_names=hosts or None,
        cpus=int(job["slots"]),
        gpus=_gpus(f"{effective} {job['resources']}", len(hosts) or 1, int(job["slots"])),
    )


def _later_fields(fields: Iterator[str]) -> tuple[int | None, str]:
    """The run limit and the effective resource request, which older versions lack."""
    try:
        _counted(fields, 2)  # submission extensions
        _counted(fields, 6)  # usage on each host
        first, second, _memory, effective = islice(fields, 4)
        # The manual puts the limit after a word of option bits; files of version 9 have it before.
        return _limit(first, second), effective
    except (ValueError, StopIteration):
        return None, ""


def _limit(first: str, second: str) -> int | None:
    """Limits are whole minutes, which option bits seldom look like."""
    return next((seconds for seconds in (int(second), int(first)) if seconds > 0 and seconds % 60 == 0), None)


def _gpus(resources: str, hosts: int, slots: int) -> int:
    if not (found := _GPUS.search(resources)):
        return 0
    return int(found[1]) * {"task": slots, "job": 1}.get(found[2], hosts)


READER = Reader("lsf", "LSF's lsb.acct", _claims, _read)
