"""What the store knows about one job."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from waitlens.cluster.request import unit_of
from waitlens.model.causes import QUEUED_SEGMENTS, WAIT_SEGMENTS
from waitlens.model.fixes import JobName
from waitlens.model.resources import device_name, unpacked
from waitlens.model.stretch import Stretch
from waitlens.model.vocabulary import MANUAL_ACTIONS, NodeKnowledge
from waitlens.store.open import Store
from waitlens.store.reads import job as stored
from waitlens.store.reads import waiting
from waitlens.store.reads.job import Attempt, Event, Holding, Job
from waitlens.timeline.site import Site
from waitlens.timeline.stretches import stretches


class Typed(NamedTuple):
    """A request as its owner gave it, before the scheduler added to it."""

    nodes: int
    gpus: int
    cpus: float | None
    memory_mb: int | None  # 0: all of a node's
    most_nodes: int | None = None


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
        return stored.job(self.store, self.job_no)

    @cached_property
    def attempts(self) -> list[Attempt]:
        return stored.attempts(self.store, self.job_no)

    @cached_property
    def waits(self) -> list[waiting.WaitingAttempt]:
        """Its attempts as the timeline judged them."""
        return self.site.waits_of(self.job_no)

    @cached_property
    def events(self) -> list[Event]:
        return stored.events(self.store, self.job_no)

    @cached_property
    def holdings(self) -> list[Holding]:
        return stored.holdings(self.store, self.job_no)

    @cached_property
    def stretches(self) -> list[Stretch]:
        return stretches(self.site, self.job_no)

    @property
    def name(self) -> JobName:
        job, last = self.job, self.attempts[-1]
        return JobName(
            *(job.job_id, job.job_type, last.array_id, job.tenant, job.owner, job.state == "pending"),
            *(last.uid, tuple(last.member_ids or ()), last.accelerator),
        )

    @property
    def typed(self) -> Typed:
        job = self.job
        needed = Typed(job.nodes, job.gpus, job.cpus, job.memory_mb)
        return needed._replace(**json.loads(self.attempts[-1].as_typed or "{}"))

    @property
    def growth(self) -> list[str]:
        """Why it needs more than its owner typed, as keys of causes.GROWTH."""
        told = self.attempts[-1].grown_by or []
        if "all_memory" not in told and self._took_all_memory:
            told = [*told, "all_memory"]
        by_queue = self.waits[-1].request.exclusive and not {"exclusive", "exclusive_queue"} & set(told)
        is_own = by_queue and not self.site.setting("exclusive", "queue", self.job.queue)
        return [*told, "exclusive" if is_own else "exclusive_queue"] if by_queue else told

    @cached_property
    def _took_all_memory(self) -> bool:
        """A script hides that option, and leaves only the amount. Inferred nodes are as large as their largest job."""
        job, names = self.job, set(self.attempts[-1].node_names or ())
        if (
            not job.memory_mb
            or self.site.node_knowledge != NodeKnowledge.NODES
            or self.waits[-1].request.exclusive
        ):
            return False
        sizes = {node.memory_mb for node in self.site.fleet.nodes if node.name in names}
        return sizes == {job.memory_mb / (job.nodes or 1)}

    @cached_property
    def unit(self) -> str:
        """The resource that it is counted in: GPUs, one model or a share of them, another accelerator, or CPUs."""
        request, fleet = self.waits[-1].request, self.site.fleet
        name = fleet.layout.names[unit_of(request, fleet)]
        return device_name(request.accelerator) if name == "gpus" else name

    @property
    def size(self) -> float | None:
        """Of its unit, as its owner asked."""
        typed = self.typed
        others = unpacked(self.waits[-1].request.resources)
        return typed.cpus if self.unit == "cpus" else others.get(self.unit, typed.gpus)

    @property
    def manual_actions(self) -> list[Event]:
        return [event for event in self.events if event.kind in MANUAL_ACTIONS]

    @property
    def has_fine_priority(self) -> bool:
        """Its source counts in fractions of a point."""
        return bool((self.job.priority or 0) % 1)

    @property
    def preempted(self) -> list[Attempt]:
        logged = {event.attempt_no for event in self.events if event.kind == "preempted"}
        return [
            one
            for one in self.attempts
            if one.state == "preempted" or one.preempted_by or one.attempt_no in logged
        ]

    @property
    def others_are_hidden(self) -> bool:
        """Then a count of other jobs says nothing."""
        return bool(self.site.setting("jobs_hidden", at=self.attempts[-1].waited_until))

    @property
    def has_clock_fault(self) -> bool:
        return any(event.kind == "clock_fault" for event in self.events)

    @property
    def unseen_segments(self) -> list[str]:
        """Those after allocation that it reached, and that no source covers."""
        job = self.job
        reached = ("preparation", "startup", "release") if job.ended_at else ("preparation", "startup")
        return [segment for segment in reached if job.started_at and job.segments[segment] is None]

    @property
    def competing(self) -> list[Stretch]:
        """The stretches in which the job stood in line: its owner had let it go, its queue exists, and it could fit."""
        in_line = (stretch for stretch in self.stretches if stretch.segment in QUEUED_SEGMENTS)
        return [each for each in in_line if each.cause != "infeasible" and each.why != "queue_missing"]

    @property
    def ongoing(self) -> Stretch | None:
        """The delay that the job was still in when it was last seen."""
        last = self.stretches[-1] if self.stretches else None
        if last is None or last.cause is None:
            return None
        is_starting = self.job.state == "running" and not self.attempts[-1].first_step_at
        lasts = self.job.state == "pending" or (is_starting and last.segment not in WAIT_SEGMENTS)
        return last if lasts else None
