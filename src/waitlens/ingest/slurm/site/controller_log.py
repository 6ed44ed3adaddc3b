"""slurmctld.log: submissions, manual actions, preemptions, drains and reservations."""

import re
from collections.abc import Callable
from math import inf
from typing import Any

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import hostlist
from waitlens.ingest.slurm.site.log_lines import count_used, dated_lines, is_log
from waitlens.ingest.slurm.site.node_states import outage_state
from waitlens.ingest.slurm.site.notes import note, words
from waitlens.ingest.slurm.site.times import moment
from waitlens.ingest.source import Source
from waitlens.model.records import Event

NAME = "slurmctld log"
_TELLING = re.compile(
    r"slurmctld version|_slurm_rpc_(?:submit|allocate|kill|update)|sched: Allocate |_job_complete: |update_node: "
)
_CLUSTER = re.compile(r"slurmctld version \S+ started on cluster ([\w.-]+)")
_SUBMITTED = r"_slurm_rpc_submit_batch_(?:het_|pack_)?job:? JobId=([0-9]+)(?: InitPrio=([0-9]+))?"
# 5254_4(5271) is known to users as 5254_4, and the unstarted rest of an array, 5254_*, as 5254.
_JOB = r"(?:JobI[dD]=|job_id |job )(?P<job>\d+(?:[_+]\d+)?)\S*"
_UID = r"uid[ =](?P<uid>\d+)"
# Other fields, such as a comment or a path, hold the user's own text.
_SHOWN_EDITS = {"time_limit", "partition", "account", "qos", "nice", "reservation", "features", "min_nodes"}
_ONE_ACTION_SECONDS = 2  # the lines of one request are written within this time


class _Log:
    """Reads one line at a time, and remembers what a later line will complete."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self.source, self.facts = source, facts
        self.line = self.at = 0
        self.edits: dict[str, list[Event]] = {}  # by job, until the line that names who made them
        self.cancels: dict[str, Event] = {}  # by job, in case a line says that it was refused
        self.evicted: set[str] = set()
        self.reasons: dict[str, str] = {}

    def read(self, line: int, at: int, text: str) -> None:
        self.line, self.at = line, at
        for hint, pattern, handle in _RULES:
            if hint in text and (match := pattern.search(text)):
                try:
                    handle(self, **match.groupdict())
                    count_used(self.facts)
                except ValueError as error:
                    self.facts.skipped -= 1
                    self.facts.reject(line, f"{error}. Copy the log again")
                return

    def finish(self, before: float) -> None:
        """Give up waiting for the lines that would complete what was logged before this time."""
        for job in [job for job, event in self.cancels.items() if event.happened_at < before]:
            self.facts.add(self.cancels.pop(job))
        for job in [job for job, events in self.edits.items() if events[-1].happened_at < before]:
            self._save_edits(job, None)

    def _event(self, kind: str, job: str, uid: str | None = None, **more: Any) -> Event:
        actor = f"uid {uid}" if uid else None
        return Event(line=self.line, happened_at=self.at, kind=kind, job_id=job, actor=actor, **more)

    def _edit(self, event: Event, job: str) -> None:
        if job in self.edits and self.edits[job][-1].happened_at < self.at - _ONE_ACTION_SECONDS:
            self._save_edits(job, None)
        self.edits.setdefault(job, []).append(event)

    def _save_edits(self, job: str, actor: str | None) -> None:
        for event in self.edits.pop(job):
            event.actor = event.actor or actor
            self.facts.add(event)
            if event.kind in ("held", "hold_released"):
                said = {"at": event.happened_at, "actor": event.actor, "action": event.kind}
                note(self.facts, "hold", job, event.line, **said)

    def held(self, job: str, uid: str) -> None:
        self._edit(self._event("held", job, uid), job)

    def released(self, job: str, uid: str) -> None:
        self._edit(self._event("hold_released", job, uid), job)

    def priority_set(self, job: str, value: str) -> None:
        if int(value):
            self._edit(self._event("priority_changed", job, value=float(value)), job)
        elif not any(event.kind == "held" for event in self.edits.get(job, ())):
            self._edit(self._event("held", job), job)

    def field_set(self, job: str, name: str, value: str) -> None:
        detail = f"{name} set to {value}" if name.lower() in _SHOWN_EDITS else f"{name} changed"
        self._edit(self._event("edited", job, detail=detail), job)

    def update_done(self, job: str, uid: str) -> None:
        # An update of a whole array logs each task, and then the array once.
        jobs = [key for key in self.edits if key == job or key.startswith((f"{job}_", f"{job}+"))]
        for key in jobs:
            self._save_edits(key, f"uid {uid}")
        if not jobs:
            self.facts.add(self._event("edited", job, uid))

    def cancelled(self, job: str, uid: str) -> None:
        if job in self.cancels:
            self.facts.add(self.cancels[job])
        self.cancels[job] = self._event("cancelled", job, uid)

    def cancel_refused(self, job: str) -> None:
        if job in self.cancels and self.cancels[job].happened_at >= self.at - _ONE_ACTION_SECONDS:
            del self.cancels[job]

    def preempted(self, job: str, other: str | None) -> None:
        self.evicted.add(job)
        self.facts.add(self._event("preempted", job, other_job=other))

    def node_failed(self, job: str, node: str) -> None:
        self.evicted.add(job)
        self.facts.add(self._event("node_failed", job, node=node))

    def requeued(self, job: str) -> None:
        if job in self.evicted:  # the scheduler's doing, and already told
            self.evicted.remove(job)
        else:
            self.facts.add(self._event("requeued", job))

    def cleaned_up(self, job: str, seconds: str) -> None:
        self.facts.add(self._event("released", job, detail=f"completing took {seconds} seconds"))

    def reason_set(self, node: str, reason: str) -> None:
        self.reasons[node] = reason

    def node_set(self, nodes: str, state: str, reason: str | None = None) -> None:
        for node in hostlist.expand(nodes):
            found = outage_state(state)
            if found or state.upper().startswith(("IDLE", "ALLOC", "MIXED", "RESUME", "COMPLETING")):
                why = self.reasons.pop(node, None) or reason
                note(self.facts, "state_set", node, self.line, of="node", at=self.at, state=found, reason=why)

    def node_returned(self, node: str) -> None:
        note(self.facts, "state_set", node, self.line, of="node", at=self.at, state=None, ends_only="down")

    def partition_set(self, name: str, state: str) -> None:
        word = {"0": "INACTIVE", "1": "DOWN"}.get(state)  # 2 is DRAIN, which still starts jobs, and 3 is UP
        said = {"state": "stopped" if word else None, "reason": word and f"State={word}"}
        note(self.facts, "state_set", name, self.line, of="queue", at=self.at, **said)

    def reserved(self, verb: str, name: str, rest: str) -> None:
        fields = dict(re.findall(r"(\w+)=(\S*)", rest))
        began_at = moment(fields.get("start", ""), self.source)
        if began_at is None:
            raise ValueError("the reservation has no start time")
        said = {
            "began_at": began_at,
            "ended_at": moment(fields.get("end", ""), self.source),
            "nodes": hostlist.expand(fields.get("nodes", "")),
            "tenants": words(fields.get("accounts", "")),
            "owners": words(fields.get("users", "")),
        }
        note(self.facts, "reservation", name, self.line, origin="log", verb=verb, at=self.at, **said)

    def unreserved(self, name: str) -> None:
        note(self.facts, "reservation", name, self.line, origin="log", verb="Deleted", at=self.at)


# A cheap hint that a line is worth a closer look, its pattern, and what to do with the groups.
_PATTERNS: tuple[tuple[str, str, Callable[..., None]], ...] = (
    ("release hold on", rf"release hold on {_JOB} by {_UID}", _Log.released),
    (" hold on ", rf" hold on {_JOB} by {_UID}", _Log.held),
    ("update_job", rf"update_job: set(?:ting)? priority to (?P<value>\d+) for {_JOB}", _Log.priority_set),
    ("update_job", rf"update_job: set(?:ting)? (?P<name>\w+) to (?P<value>.*) for {_JOB}", _Log.field_set),
    ("update_job", rf"_slurm_rpc_update_job:? complete {_JOB} {_UID}", _Log.update_done),
    ("REQUEST_KILL_JOB", rf"REQUEST_KILL_JOB {_JOB} {_UID}", _Log.cancelled),
    ("job_str_signal", rf"job_str_signal\(\).* {_JOB} sig(?:nal)?[ =]\d+ returned", _Log.cancel_refused),
    (
        "preempted ",
        rf"preempted {_JOB} has been (?:\w+)(?:.* for JobId=(?P<other>\d+(?:[_+]\d+)?))?",
        _Log.preempted,
    ),
    ("failure of node", rf"requeue job {_JOB} due to failure of node (?P<node>\S+)", _Log.node_failed),
    ("Requeuing ", rf"Requeuing {_JOB}", _Log.requeued),
    ("cleanup_completing", rf"{_JOB} completion process took (?P<seconds>\d+)", _Log.cleaned_up),
    ("reason set to", r"node (?P<node>\S+) reason set to: (?P<reason>.*)", _Log.reason_set),
    ("state set to", r"node (?P<nodes>\S+) state set to (?P<state>\S+)", _Log.node_set),
    (
        "Setting node ",
        r"Setting node (?P<nodes>\S+) state to (?P<state>\w+)(?: with reason: ?(?P<reason>.*))?",
        _Log.node_set,
    ),
    (
        "setting DOWN",
        r"Nodes? (?P<nodes>\S+) (?P<reason>not responding), setting (?P<state>DOWN)",
        _Log.node_set,
    ),
    ("returned to service", r"[Nn]ode (?P<node>\S+) returned to service", _Log.node_returned),
    ("setting state_up", r"state_up to (?P<state>\d) for partition (?P<name>\S+)", _Log.partition_set),
    ("ted reservation=", r"(?P<verb>Created|Updated) reservation=(?P<name>\S+)(?P<rest>.*)", _Log.reserved),
    ("delete_reservation", r"delete_reservation:? complete for (?P<name>\S+)", _Log.unreserved),
)
_RULES = tuple((hint, re.compile(pattern), handle) for hint, pattern, handle in _PATTERNS)


def _read(source: Source, facts: Facts) -> None:
    log = _Log(source, facts)
    for frame in dated_lines(source, facts, ["_slurm_rpc_submit_batch_", *(hint for hint, _, _ in _RULES)]):
        frame = frame.with_columns(pl.col("text").str.extract_groups(_SUBMITTED).struct.field("1", "2"))
        _add_submissions(frame.drop_nulls("1").rename({"1": "job_id", "2": "priority"}), facts)
        for line, at, text in frame.filter(pl.col("1").is_null()).select("line", "at", "text").iter_rows():
            log.read(line, at, text.rstrip())
        log.finish(before=log.at - _ONE_ACTION_SECONDS)
    log.finish(before=inf)
    facts.provides.add("actions")
    if started := _CLUSTER.search(source.head):
        facts.cluster = started[1]


def _add_submissions(frame: pl.DataFrame, facts: Facts) -> None:
    count_used(facts, frame.height)
    frame = frame.select("line", "job_id", happened_at="at", value=pl.col("priority").cast(pl.Float64))
    facts.add_frame(Event, frame.with_columns(kind=pl.lit("submitted")))
    for line, job, at, _ in frame.filter(pl.col("value") == 0).iter_rows():
        facts.add(Event(line=line, happened_at=at, kind="held", job_id=job, detail="submitted held"))
        note(facts, "hold", job, line, at=at, actor=None, action="submitted_held")


READERS = (
    Reader(
        NAME,
        "submissions, manual actions, preemptions, drains and reservations",
        lambda source: is_log(source, "slurmctld", _TELLING),
        _read,
    ),
)
