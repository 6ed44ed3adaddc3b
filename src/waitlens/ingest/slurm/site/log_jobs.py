"""What the controller logs of jobs: holds, edits, cancels, preemptions and failures."""

import json
from functools import partial
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.notes import note
from waitlens.ingest.slurm.site.log_lines import Line, LineRule
from waitlens.model.records import Event

# 5254_4(5271) is known to users as 5254_4, and the unstarted rest of an array, 5254_*, as 5254.
JOB = r"(?:JobI[dD]=|job_id |job )(?P<job>\d+(?:[_+]\d+)?)\S*"
_UID = r"uid[ =](?P<uid>\d+)"
_EDIT = r"update_job: (?P<said>(?:set(?:ting)?|clear(?:ed|ing)) (?P<name>[\w/]+)"
_EDIT += r"(?: from (?P<old>\d+))?(?: to .*|:.*)?)"
# By the log's name, the field of an Attempt.
_FIELDS = {
    **{"time_limit": "time_limit", "partition": "queue", "qos": "qos", "account": "tenant"},
    **{"min_nodes": "nodes", "reservation": "reservation"},
    **dict.fromkeys(("features", "req_nodes", "exc_nodes"), "requires"),
    **dict.fromkeys(("trespernode", "tresperjob", "trespertask"), "gpus"),
    **dict.fromkeys(("tres_per_node", "tres_per_job", "tres_per_task"), "gpus"),
    **{"min_cpus": "cpus", "min_memory_job": "memory_mb", "min_memory_cpu": "memory_mb"},
}
# Other values, such as a comment or a path, are the user's own text.
_SHOWN = {
    *_FIELDS,
    "dependency",
    "begin",
    "max_nodes",
    "num_tasks",
    "contiguous",
    "prefer",
    "shared",
}
_ONE_ACTION_SECONDS = 2  # the lines of one request are written within this time


class JobLines:
    """Remembers what a later line will complete."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._edits: dict[str, list[Event]] = {}  # by job, until the line that names who made them
        self._signals: dict[str, Event] = {}  # by job, in case a line says that it was refused
        self._evicted: set[str] = set()
        self._last_requeue = "", 0
        self.booted: list[tuple[str, int, int]] = []  # job, line and time

    def rules(self) -> tuple[LineRule, ...]:
        return (
            (
                "release hold on",
                rf"release hold on {JOB} by {_UID}",
                partial(self._action, kind="hold_released"),
            ),
            (" hold on ", rf" hold on {JOB} by {_UID}", partial(self._action, kind="held")),
            (
                "update_job",
                rf"update_job: (?:nice changed .*, )?set(?:ting)? priority to (?P<value>\d+) for {JOB}",
                self._priority_set,
            ),
            ("update_job", rf"{_EDIT} for {JOB}", self._field_set),
            ("update_job", rf"_slurm_rpc_update_job:? complete {JOB} {_UID}", self._update_done),
            ("REQUEST_KILL_JOB", rf"REQUEST_KILL_JOB {JOB} {_UID}", self._signalled),
            (
                "job_str_signal",
                rf"job_str_signal\(\).* {JOB} sig(?:nal)?[ =]\d+ returned",
                self._signal_refused,
            ),
            (
                "preempted ",
                rf"preempted {JOB} (?:has been|had to be) \w+(?:.* for JobId=(?P<other>\d+(?:[_+]\d+)?))?",
                self._preempted,
            ),
            (
                "failure of node",
                rf"requeue job {JOB} due to failure of node (?P<node>\S+)",
                self._node_failed,
            ),
            ("on failed node", rf"Killing {JOB} on failed node (?P<node>\S+)", self._node_failed),
            ("Requeuing ", rf"Requeuing {JOB}", self._requeued),
            ("failure on node", r"Prolog .*failure on node", self._launch_failed),
            ("launch failure", rf"[Pp]rolog launch failure, {JOB}", self._launch_failed),
            ("node power up", rf"Resetting {JOB} start time for node power up", self._powered_up),
            (
                "_slurm_rpc_suspend",
                r"suspend\((?P<verb>suspend|resume)\) for (?:JobId=)?(?P<job>\d+(?:_\d+)?) usec",
                self._paused,
            ),
            ("cleanup_completing", rf"{JOB} (?P<said>completion process took \d+ seconds)", self._cleaned_up),
        )

    def finish(self, before: float) -> None:
        """Give up waiting for the lines that would complete what was logged well before this time."""
        before -= _ONE_ACTION_SECONDS
        for job in [job for job, event in self._signals.items() if event.happened_at < before]:
            self._save_signal(job)
        for job in [job for job, events in self._edits.items() if events[-1].happened_at < before]:
            self._save_edits(job, None)

    def _edit(self, job: str, event: Event) -> None:
        if job in self._edits and self._edits[job][-1].happened_at < event.happened_at - _ONE_ACTION_SECONDS:
            self._save_edits(job, None)
        self._edits.setdefault(job, []).append(event)

    def _save_edits(self, job: str, actor: str | None) -> None:
        for event in self._edits.pop(job):
            event.actor = event.actor or actor
            said = {"at": event.happened_at, "actor": event.actor}
            self._facts.add(event)
            if event.kind in ("held", "hold_released"):
                note(self._facts, "hold", job, event.line, **said, action=event.kind)
            elif event.field and not event.before:
                note(self._facts, "edit", job, event.line, **said, field=event.field, words=event.detail)

    def _action(self, line: Line, job: str, uid: str, kind: str) -> None:
        self._edit(job, _event(line, kind, job, uid))

    def _priority_set(self, line: Line, job: str, value: str) -> None:
        if int(value):
            self._edit(job, _event(line, "priority_changed", job, value=float(value)))
        elif not any(event.kind == "held" for event in self._edits.get(job, ())):
            self._edit(job, _event(line, "held", job))

    def _field_set(self, line: Line, job: str, said: str, name: str, old: str | None) -> None:
        field = _FIELDS.get(name.lower())
        detail = said if name.lower() in _SHOWN else " ".join(said.split()[:2])
        before = json.dumps(int(old)) if field and old else None
        self._edit(job, _event(line, "edited", job, field=field, before=before, detail=detail))

    def _update_done(self, line: Line, job: str, uid: str) -> None:
        # An update of a whole array logs each task, and then the array once.
        jobs = [key for key in self._edits if key == job or key.startswith((f"{job}_", f"{job}+"))]
        for key in jobs:
            self._save_edits(key, f"uid {uid}")
        if not jobs:
            self._facts.add(_event(line, "edited", job, uid))

    def _signalled(self, line: Line, job: str, uid: str) -> None:
        if job in self._signals:
            self._save_signal(job)
        self._signals[job] = _event(line, "signalled", job, uid)

    def _save_signal(self, job: str) -> None:
        """The line is the same for a cancel and for any other signal. Only the job's end tells."""
        event = self._signals.pop(job)
        note(self._facts, "signal", job, event.line, at=event.happened_at, actor=event.actor)

    def _signal_refused(self, line: Line, job: str) -> None:
        if job in self._signals and self._signals[job].happened_at >= line.at - _ONE_ACTION_SECONDS:
            del self._signals[job]

    def _preempted(self, line: Line, job: str, other: str | None) -> None:
        self._evicted.add(job)
        self._facts.add(_event(line, "preempted", job, other_job=other))

    def _node_failed(self, line: Line, job: str, node: str) -> None:
        self._evicted.add(job)
        self._facts.add(_event(line, "node_failed", job, node=node))

    def _requeued(self, line: Line, job: str) -> None:
        self._last_requeue = job, line.at
        if job in self._evicted:  # the scheduler's doing, and already told
            self._evicted.remove(job)
        else:
            self._facts.add(_event(line, "requeued", job))

    def _launch_failed(self, line: Line, job: str | None = None) -> None:
        requeued, at = self._last_requeue
        if job or at >= line.at - _ONE_ACTION_SECONDS:
            note(self._facts, "launch_failed", job or requeued, line.number, at=line.at)

    def _powered_up(self, line: Line, job: str) -> None:
        self.booted.append((job, line.number, line.at))

    def _paused(self, line: Line, verb: str, job: str) -> None:
        self._facts.add(_event(line, "suspended" if verb == "suspend" else "resumed", job))

    def _cleaned_up(self, line: Line, job: str, said: str) -> None:
        self._facts.add(_event(line, "released", job, detail=said))


def _event(line: Line, kind: str, job: str, uid: str | None = None, **more: Any) -> Event:
    return Event(
        line=line.number, happened_at=line.at, kind=kind, job_id=job, actor=uid and f"uid {uid}", **more
    )
