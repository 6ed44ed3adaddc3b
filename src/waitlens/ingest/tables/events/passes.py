"""One attempt with its holdings and spans, built up event by event."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from waitlens.ingest.tables.events.format import REQUEST, Happening
from waitlens.model import placement, resources
from waitlens.model.records import Attempt, Holding, Span

REQUEST_FIELDS = REQUEST.split()


def origin(event: Happening) -> dict[str, Any]:
    return {"source_id": event["source_id"], "line": event["line"]}


def as_recorded(event: Happening, names: Iterable[str]) -> dict[str, Any]:
    """These of its fields, as a record holds them."""
    return {
        name: _PACKED[name](event[name]) if name in _PACKED else event[name]
        for name in names
        if name in event
    }


def packed_placement(rules: list[dict[str, Any]]) -> str | None:
    stated = ({name: value for name, value in rule.items() if value is not None} for rule in rules)
    return placement.packed(placement.Rule(**{"name": rule["kind"]} | rule) for rule in stated)


_PACKED: dict[str, Callable[[Any], str | None]] = {
    "resources": resources.packed,
    "placement": packed_placement,
    "parts": lambda parts: json.dumps(parts) if parts else None,
}


@dataclass
class Pass:
    """One attempt, as its events come in. Each kind of event that changes it has a method."""

    attempt: Attempt
    begin_at: int | None = None
    spans: list[Span] = field(default_factory=list)
    holdings: list[Holding] = field(default_factory=list)
    first_change: Happening | None = None  # of its priority
    _open: dict[str, Span] = field(default_factory=dict)  # by what closes it
    _released: dict[str, int] = field(default_factory=dict)  # by node
    _suspended_at: int | None = None
    _told_to_go: Happening | None = None

    def on_held(self, event: Happening) -> None:
        self._begin("hold", "user_hold", event)

    def on_hold_released(self, event: Happening) -> None:
        self._end("hold", event["time"])

    def on_eligible(self, event: Happening) -> None:
        self.attempt.eligible_at = event["time"]
        self._end("hold", event["time"])

    def on_approval_requested(self, event: Happening) -> None:
        self._begin(f"approval {event.get('rule')}", "approval", event)

    def on_approved(self, event: Happening) -> None:
        asked = [key for key in self._open if key.startswith("approval")]
        named = f"approval {event.get('rule')}"
        if not asked:  # it waited for this since whatever else last held it
            since = (span.ended_at for span in self.spans if span.firm and span.ended_at)
            began = max([self.attempt.eligible_at or self.attempt.submitted_at, *since])
            self._begin(named, "approval", event | {"time": began, "until": event["time"]})
        for key in [named] if named in asked and "rule" in event else asked:
            self._end(key, event["time"])

    def on_admitted(self, event: Happening) -> None:
        self.attempt.admitted_at, self.attempt.held_flavors = event["time"], event.get("flavors")
        for key in [key for key in self._open if key.startswith("approval")]:
            self._end(key, event["time"])

    def on_skipped(self, event: Happening) -> None:
        if self.attempt.started_at is None:
            self.attempt.reason, self.attempt.reason_cause = event.get("reason"), event.get("cause")
        if "cause" in event:
            self._begin("claim", event["cause"], event, firm=False)
        else:
            self._end("claim", event["time"])

    def on_blocked(self, event: Happening) -> None:
        self._begin("block", event["cause"], event)

    def on_unblocked(self, event: Happening) -> None:
        self._end("block", event["time"])

    def on_bound(self, event: Happening) -> None:
        """What it does not say is an even share of what the job got, or else asked for."""
        job, members = self.attempt, len(self.attempt.node_names or ()) or self.attempt.nodes or 1
        others = resources.unpacked(job.held_resources or job.resources)
        share = {
            "gpus": (job.held_gpus or job.gpus or 0) // members,
            "cpus": (job.held_cpus or job.cpus or 0) / members,
            "memory_mb": (job.held_memory_mb or job.memory_mb or 0) // members,
            "resources": {name: amount / members for name, amount in others.items()},
        }
        held = as_recorded(share | event, (*share, "node"))
        self.holdings.append(
            Holding(**origin(event), job_id=job.job_id, uid=job.uid, began_at=event["time"], **held)
        )

    def on_allocated(self, event: Happening) -> None:
        job = self.attempt
        if job.started_at is not None:
            return
        job.started_at, job.state = event["time"], "running"
        job.node_names = (
            event.get("node_names") or list(dict.fromkeys(held.node for held in self.holdings)) or None
        )
        job.held_gpus, job.held_cpus, job.held_memory_mb = map(event.get, ("gpus", "cpus", "memory_mb"))
        job.held_resources = resources.packed(event.get("resources", {}))
        job.held_gpu_model, job.backfilled = event.get("gpu_model"), event.get("backfilled")
        job.held_flavors = event.get("flavors", job.held_flavors)
        job.nodes = job.nodes or len(job.node_names or ()) or None
        if self.holdings:
            bound = {held.node for held in self.holdings}
            for node in (node for node in job.node_names or () if node not in bound):
                self.on_bound({**origin(event), "time": event["time"], "node": node})
        self._end_all(event["time"])

    def on_preparing(self, event: Happening) -> None:
        self._begin("preparation", event["cause"], event)

    def on_prepared(self, event: Happening) -> None:
        last = self._open.get("preparation")
        if not (last and last.cause == event["cause"]) and self.attempt.started_at is not None:
            # It began when whatever came before it was done.
            since = max([self.attempt.started_at, *(span.ended_at or span.began_at for span in self.spans)])
            self._begin("preparation", event["cause"], event | {"time": min(since, event["time"])})
        self._end("preparation", event["time"])

    def on_priority_changed(self, event: Happening) -> None:
        self.first_change = self.first_change or event

    def on_process_started(self, event: Happening) -> None:
        self.attempt.process_at = event["time"]
        self._end("preparation", event["time"])

    def on_first_step(self, event: Happening) -> None:
        self.attempt.first_step_at = self.attempt.first_step_at or event["time"]
        if "preparation" in self._open:
            self.on_process_started(event | {"time": self._open["preparation"].ended_at or event["time"]})

    def on_suspended(self, event: Happening) -> None:
        if self.attempt.state == "running":
            self.attempt.state, self._suspended_at = "suspended", event["time"]

    def on_resumed(self, event: Happening) -> None:
        if self._suspended_at is not None:
            job = self.attempt
            job.suspended_seconds = (job.suspended_seconds or 0) + event["time"] - self._suspended_at
            job.state, self._suspended_at = "running", None

    def on_edited(self, event: Happening) -> None:
        if self.attempt.started_at is None:
            self.attempt = replace(self.attempt, **request_in(event))

    def on_preempted(self, event: Happening) -> None:
        self.attempt.preempted_by, self._told_to_go = event.get("other_job"), event

    def on_cancelled(self, event: Happening) -> None:
        self.attempt.ended_by, self._told_to_go = event.get("actor"), event

    def on_ended(self, event: Happening) -> None:
        self.on_resumed(event)
        job = self.attempt
        usual = "cancelled" if job.started_at is None else "completed"
        job.state = event.get("state") or (self._told_to_go["event"] if self._told_to_go else usual)
        job.ended_at, job.reason = event["time"], event.get("reason", job.reason)
        job.preempted_by = event.get("other_job", job.preempted_by)
        # Any event may have an actor, but only a cancellation is somebody's doing.
        job.ended_by = (job.ended_by or event.get("actor")) if job.state == "cancelled" else None
        self._end_all(event["time"])

    def on_released(self, event: Happening) -> None:
        if "node" in event:
            self._released[event["node"]] = event["time"]
        else:
            self.attempt.released_at = event["time"]

    def evicted_at(self) -> int | None:
        """When it left for another job, if it did."""
        told = self._told_to_go
        return (self.attempt.ended_at or told["time"]) if told and told["event"] == "preempted" else None

    def end_for_requeue(self, event: Happening) -> None:
        if self.attempt.ended_at is None:
            told = self._told_to_go
            self.on_ended({"time": event["time"], "state": told["event"] if told else "failed"})
        self.attempt.requeued = True

    def settle(self) -> None:
        """Fill in what follows once there are no more events."""
        job = self.attempt
        if job.nodes is None:
            job.flexible = True  # it takes as few nodes as hold it
        if job.ended_at is None and self._told_to_go and self._told_to_go["event"] == "cancelled":
            self.on_ended(self._told_to_go)
        # A victim's grace time, and nodes that come back one by one, can only be told by holdings.
        warned_at = self._told_to_go["time"] if self._told_to_go and job.state == "preempted" else None
        if (self._released or warned_at) and not self.holdings:
            placed = {"source_id": job.source_id, "line": job.line, "time": job.started_at}
            for node in job.node_names or ():
                self.on_bound(placed | {"node": node})
        for held in self.holdings:
            held.released_at = self._released.get(held.node, job.released_at or job.ended_at)
            held.ended_at = min(filter(None, (warned_at, job.ended_at, held.released_at)), default=None)
        if self._released and job.ended_at is not None:
            job.released_at = max(job.released_at or job.ended_at, *self._released.values())

    def _begin(self, key: str, cause: str, event: Happening, firm: bool = True) -> None:
        said = (cause, event.get("rule"), event.get("blockers"), event.get("detail", event.get("reason")))
        last = self._open.get(key)
        if (
            last
            and last.ended_at is event.get("until") is None
            and said == (last.cause, last.rule, last.blockers, last.detail)
        ):
            return
        self._end(key, event["time"])
        span = Span(
            **origin(event),
            job_id=self.attempt.job_id,
            uid=self.attempt.uid,
            began_at=event["time"],
            ended_at=event.get("until"),
            cause=cause,
            firm=firm,
        )
        _, span.rule, span.blockers, span.detail = said
        self._open[key] = span
        self.spans.append(span)

    def _end(self, key: str, time: int) -> None:
        if span := self._open.pop(key, None):
            span.ended_at = min(span.ended_at or time, time)

    def _end_all(self, time: int) -> None:
        for key in list(self._open):
            self._end(key, time)


def request_in(event: Happening) -> dict[str, Any]:
    """Unequal members add up to the totals that it leaves out."""
    if parts := event.get("parts"):
        sizes, others = Counter[str](), Counter[str]()
        for part in parts:
            count = part["count"] or 0
            sizes.update(
                {name: count * (part.get(name) or 0) for name in ("gpus", "cpus", "memory_mb")}, nodes=count
            )
            others.update({name: count * amount for name, amount in (part.get("resources") or {}).items()})
        event = {**sizes, "resources": others} | event
    return as_recorded(event, REQUEST_FIELDS)
