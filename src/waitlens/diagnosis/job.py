"""What the store knows about one job."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

from waitlens.diagnosis.place import places
from waitlens.model.causes import SEGMENTS, WAIT_SEGMENTS
from waitlens.model.stretch import Stretch
from waitlens.model.vocabulary import MANUAL_ACTIONS
from waitlens.store.open import Store
from waitlens.timeline.site import Site
from waitlens.timeline.stretches import stretches

_PLACES = 8

Row = TypeVar("Row", "Job", "Attempt", "Event")


@dataclass(frozen=True)
class Job:
    job_no: int
    job_key: str
    job_id: str
    name: str | None
    tenant: str | None
    owner: str | None
    queue: str | None
    qos: str | None
    priority: float | None
    gpus: int
    gpu_model: str | None
    nodes: int
    cpus: float | None
    memory_mb: int | None
    time_limit: int | None
    state: str
    reason: str | None
    ended_by: str | None
    submitted_at: int
    started_at: int | None
    ended_at: int | None
    submission_seconds: int | None
    admission_seconds: int | None
    matching_seconds: int | None
    preparation_seconds: int | None
    startup_seconds: int | None
    release_seconds: int | None
    wait_is_lower_bound: bool

    @property
    def segments(self) -> dict[str, int | None]:
        return {segment: getattr(self, f"{segment}_seconds") for segment in SEGMENTS}

    @property
    def wait_seconds(self) -> int:
        return sum(self.segments[segment] or 0 for segment in WAIT_SEGMENTS)


@dataclass(frozen=True)
class Attempt:
    attempt_no: int
    attempt: int
    state: str
    submitted_at: int
    eligible_at: int | None
    waited_until: int
    started_at: int | None
    first_step_at: int | None
    ran_until: int | None
    gpu_model: str | None  # as asked for
    array_limit: int | None
    members_share_nodes: bool | None
    flexible: bool | None
    requires: list[str] | None
    node_names: list[str] | None
    held_gpus: int | None
    preempted_by: str | None
    checkpoint_seconds: int | None


@dataclass(frozen=True)
class Event:
    attempt_no: int | None
    happened_at: int
    kind: str
    actor: str | None
    rule: str | None
    other_job: str | None
    value: float | None
    detail: str | None
    field: str | None
    source: str | None
    line: int | None


@dataclass
class Life:
    """A job with its attempts, stretches and events, each read when first needed."""

    site: Site
    job_no: int

    @property
    def store(self) -> Store:
        return self.site.store

    def of(self, job_no: int) -> "Life":
        """Another job of the same cluster."""
        return Life(self.site, job_no)

    @cached_property
    def job(self) -> Job:
        return self._read(Job, "internal.jobs", "job_no")[0]

    @cached_property
    def attempts(self) -> list[Attempt]:
        return self._read(Attempt, "internal.attempts", "attempt")

    @cached_property
    def events(self) -> list[Event]:
        named = "internal.events left join (select source_id, path as source from internal.sources) using (source_id)"
        return self._read(Event, named, "happened_at, line")

    @cached_property
    def stretches(self) -> list[Stretch]:
        return stretches(self.store, self.job_no)

    @property
    def manual_actions(self) -> list[Event]:
        return [event for event in self.events if event.kind in MANUAL_ACTIONS]

    @property
    def preempted(self) -> list[Attempt]:
        logged = {event.attempt_no for event in self.events if event.kind == "preempted"}
        return [
            one
            for one in self.attempts
            if one.state == "preempted" or one.preempted_by or one.attempt_no in logged
        ]

    @property
    def clock_faults(self) -> list[Event]:
        return [event for event in self.events if event.kind == "clock_fault"]

    @property
    def unseen_segments(self) -> list[str]:
        """Those after allocation that it reached, and that no source covers."""
        job = self.job
        reached = ("preparation", "startup", "release") if job.ended_at else ("preparation", "startup")
        return [segment for segment in reached if job.started_at and job.segments[segment] is None]

    @property
    def competing(self) -> list[Stretch]:
        """The stretches in which the job stood in line: its owner had let it go, and it could fit."""
        in_line = (stretch for stretch in self.stretches if stretch.segment in ("admission", "matching"))
        return [stretch for stretch in in_line if stretch.cause != "infeasible"]

    @cached_property
    def places(self) -> list[dict[str, Any]]:
        return places(self.site, self.job_no, self.competing, _PLACES)

    @property
    def ongoing(self) -> Stretch | None:
        """The delay that the job was still in when it was last seen."""
        last = self.stretches[-1] if self.stretches else None
        if last is None or last.cause is None:
            return None
        is_starting = self.job.state == "running" and not self.attempts[-1].first_step_at
        return (
            last
            if self.job.state == "pending" or (is_starting and last.segment not in WAIT_SEGMENTS)
            else None
        )

    def _read(self, kind: type[Row], table: str, order: str) -> list[Row]:
        columns = ", ".join(field.name for field in fields(kind))
        query = f"select {columns} from {table} where job_no = $job_no order by {order}"
        rows: list[tuple[Any, ...]] = self.store.rows(query, job_no=self.job_no)
        return [kind(*row) for row in rows]
