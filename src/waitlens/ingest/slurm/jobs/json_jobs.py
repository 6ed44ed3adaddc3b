"""Jobs as JSON, from v0.0.37 on: accounting's (`sacct --json`) and the controller's (`squeue --json`).

{"jobs": [{"job_id": 41, "time": {"submission": 1798217491, ...}, "tres": {"requested": [...]}}]}
"""

import re
from collections.abc import Iterator
from typing import Any

from waitlens.ingest import json_stream
from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.hostlist import NO_NODES
from waitlens.ingest.slurm.jobs.columns import Row
from waitlens.ingest.slurm.jobs.controller import as_of_now, job_id, sharing
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.slurm.jobs.options import spelled
from waitlens.ingest.slurm.json_values import tres_name, unwrapped
from waitlens.ingest.source import Source

_ACCOUNTING = re.compile(r'"allocation_nodes"\s*:|"time"\s*:\s*\{[^}]*"(?:submission|eligible)"')
_LIVE = re.compile(r'"(?:accrue_time|state_reason|tres_req_str)"\s*:')
_NO_JOBS = re.compile(r'"jobs"\s*:\s*\[\s*\]')

# Paths by column. Where versions differ, the first that has a value counts.
_ACCOUNTING_PATHS = {
    **{"jobidraw": "job_id", "jobname": "name", "user": "user association.user", "account": "account"},
    **{"cluster": "cluster", "partition": "partition", "qos": "qos", "priority": "priority"},
    **{"submit": "time.submission", "eligible": "time.eligible", "start": "time.start", "end": "time.end"},
    **{"elapsedraw": "time.elapsed", "timelimitraw": "time.limit", "reason": "state.reason"},
    **{"constraints": "constraints", "submitline": "submit_line", "reservation": "reservation.name"},
    **{"wckey": "wckey.wckey", "restarts": "restart_cnt", "endedby": "kill_request_user", "flags": "flags"},
    **{"reqcpus": "required.CPUs", "allocgres": "used_gres", "licenses": "licenses"},
    **{"exclusive": "exclusive", "segmentsize": "segment_size", "reqreservation": "reservation.requested"},
}
_LIVE_PATHS = {
    **{"jobidraw": "job_id", "jobname": "name", "user": "user_name", "uid": "user_id", "account": "account"},
    **{
        "cluster": "cluster",
        "partition": "partition",
        "qos": "qos",
        "priority": "priority",
        "wckey": "wckey",
    },
    **{"submit": "submit_time", "eligible": "eligible_time", "start": "start_time", "end": "end_time"},
    **{"seen": "last_sched_evaluation", "timelimitraw": "time_limit", "reason": "state_reason"},
    **{"constraints": "features", "reservation": "resv_name", "restarts": "restart_cnt"},
    **{"nnodes": "node_count", "ncpus": "cpus", "reqgres": "tres_per_node", "allocgres": "tres_per_node"},
    **{"reqtres": "tres_req_str", "licenses": "licenses_allocated licenses", "segmentsize": "segment_size"},
    "accruing": "accrue_time",
}


def _claims(source: Source) -> bool:
    head = source.head
    if not re.match(r"(?:\w+: .*\n)*\s*[\[{]", head):  # warnings may come first
        return False
    is_empty = _NO_JOBS.search(head) and re.search('"[Ss]lurm"', head)
    return bool(is_empty or _ACCOUNTING.search(head) or (_LIVE.search(head) and '"job_state"' in head))


def read(source: Source, facts: Facts) -> None:
    listing = Listing(source, facts, is_live=not _ACCOUNTING.search(source.head))
    listing.add_rows(_rows(source, facts))
    listing.finish()


def _rows(source: Source, facts: Facts) -> Iterator[tuple[int, Row]]:
    with source.open_text() as file:
        for found in json_stream.documents(file, "jobs"):
            if isinstance(found, json_stream.Broken):
                facts.reject(found.line, found.reason)
            elif _at(found.value, "time.submission"):
                yield found.line, _accounted(found.value)
            elif _at(found.value, "submit_time"):
                yield found.line, as_of_now(_live(found.value))
            elif _at(found.value, "jobs") != []:  # what held the list comes last, emptied
                facts.reject(found.line, "the job has no submission time; export it again, unedited")


def _at(job: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        job = job.get(key) if isinstance(job, dict) else None
    value = unwrapped(job)
    return None if isinstance(value, int) and value < 0 else value


def _text(job: Any, paths: str) -> str | None:
    found = next((value for path in paths.split() if (value := _at(job, path)) not in (None, "")), None)
    if found is None:
        return None
    return _whole(",".join(map(str, found)) if isinstance(found, list) else str(found))


def _whole(text: str) -> str:
    """JSON allows half a character."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _state(job: Any, path: str) -> str | None:
    """From v0.0.40 on, a state is listed with its flags."""
    words = (_text(job, path) or "").split(",")
    was_requeued = "REQUEUED" in words and path == "state.current"
    return "REQUEUED" if was_requeued else words[0]


def _tres(job: Any, path: str) -> str | None:
    entries = _at(job, path)
    amounts = (
        f"{tres_name(entry)}={amount}"
        for entry in (entries if isinstance(entries, list) else ())
        if (amount := _at(entry, "count")) is not None
    )
    return _whole(",".join(amounts)) or None


def _accounted(job: Any) -> Row:
    row = {column: _text(job, paths) for column, paths in _ACCOUNTING_PATHS.items()}
    tasks = _text(job, "array.task array.task_id")
    return row | {
        "jobid": job_id(
            row["jobidraw"],
            _at(job, "array.job_id"),
            tasks,
            _at(job, "het.job_id"),
            _at(job, "het.job_offset"),
        ),
        "state": _state(job, "state.current"),
        "start": row["start"] or "None",
        "reservation": None if row["reservation"] == "0" else row["reservation"],
        "suspended": f"0:{_at(job, 'time.suspended') or 0}",
        "nodelist": _text(job, "nodes"),
        "reqtres": _tres(job, "tres.requested"),
        "alloctres": _tres(job, "tres.allocated"),
        "options": spelled({"array": _throttle(job, "array.limits.max.running.tasks")}),
    }


def _throttle(job: Any, path: str) -> str | None:
    return f"%{tasks}" if (tasks := _at(job, path)) else None


def _live(job: Any) -> Row:
    row = {column: _text(job, paths) for column, paths in _LIVE_PATHS.items()}
    tasks, per_task = _text(job, "array_task_string array_task_id"), _text(job, "tres_per_task") or ""
    nodes, most_nodes, switches = _text(job, "nodes"), _at(job, "max_nodes"), _at(job, "required_switches")
    options = {
        "nodelist": _text(job, "required_nodes"),
        "exclude": _text(job, "excluded_nodes"),
        "dependency": _text(job, "dependency"),
        "nodes": most_nodes and f"{row['nnodes']}-{most_nodes}",
        "ntasks": (not nodes or per_task) and _text(job, "tasks"),
        "gpus": _text(job, "tres_per_job"),
        "gpus-per-task": "gres" in per_task and per_task,
        "array": _throttle(job, "array_max_tasks"),
        "exclusive": sharing(_text(job, "exclusive"), _text(job, "shared")),
        "mem": _at(job, "memory_per_node") == 0 and not _at(job, "memory_per_cpu") and "0",
        "threads-per-core": _at(job, "threads_per_core") == 1 and "1",
        "contiguous": _at(job, "contiguous") is True,
        "switches": switches and f"{switches}@0:{_at(job, 'maximum_switch_wait_time') or 0}",
        "prefer": _text(job, "prefer"),
        "nice": isinstance(job.get("nice"), int) and job["nice"],
    }
    is_unmodelled = (
        _text(job, "tres_per_socket burst_buffer network mcs_label")
        or "|" in (row["licenses"] or "")
        or _at(job, "minimum_tmp_disk_per_node")
    )
    described = _text(job, "state_description") or ""
    return row | {
        "jobid": job_id(
            row["jobidraw"],
            _at(job, "array_job_id"),
            tasks,
            _at(job, "het_job_id"),
            _at(job, "het_job_offset"),
        ),
        "state": _state(job, "job_state"),
        "nodelist": nodes or NO_NODES,
        "reason": described if "requeued held" in described else row["reason"],
        "alloctres": nodes and _text(job, "tres_alloc_str"),
        "complete": "yes" if "required_switches" in job and not is_unmodelled else None,
        "options": spelled(options),
    }


READER = Reader("slurm-jobs-json", "`sacct --json`, `squeue --json` and slurmrestd's jobs", _claims, read)
