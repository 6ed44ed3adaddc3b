"""The discrete-event engine: a clock, a queue and a main pass. Every other rule is a policy."""

from collections.abc import Callable
from math import inf
from random import Random
from typing import Any, Final, TypeVar

from waitlens.cluster.resources import MILLI
from waitlens.replay.job import Job
from waitlens.replay.outcome import Outcome
from waitlens.replay.passes import Passes
from waitlens.replay.policy import Policy
from waitlens.replay.room import Placement
from waitlens.replay.scenario import Scenario
from waitlens.replay.world import Submission

P = TypeVar("P", bound=Policy)

_PATIENCE: Final = 400 * 86_400  # a run in which nothing arrives or runs for this long is over
_REPORT_EVERY: Final = 2_000  # arrivals


class Engine(Passes):
    """One run. Draw 0 is exact; others move each submission by up to a second, and the timers' phase."""

    __slots__ = (
        *("random", "running", "jobs", "outcome", "policies", "checks_requests", "_arrivals", "_active_at"),
        *("_on_submit", "_on_start", "_on_end", "_on_release", "_on_done"),
    )

    def __init__(self, scenario: Scenario, seed: int = 0, draw: int = 0) -> None:
        self.random = Random(f"{seed}/{draw}")
        super().__init__(scenario, self.random.random() * 86_400 if draw else 0)
        self.running: dict[Job, None] = {}  # in the order of their starts
        self.jobs: dict[int, Job] = {}  # submitted and not done, by `spec.no`
        self.outcome = Outcome(
            is_pool=self.world.node_knowledge == "pool", per_unit=MILLI if self.shapes.unit else 1
        )
        self._arrivals = scenario.arrivals(self.random if draw else None)
        self._active_at = self.now
        self.checks_requests = True  # a job that can never fit does not queue

        self.policies = [kind(self) for kind in scenario.policies]
        self._find_hooks()
        self._on_submit, self._on_start, self._on_end = map(self.hooks, ("on_submit", "on_start", "on_end"))
        self._on_release, self._on_done = map(self.hooks, ("on_release", "on_done"))

    # Policies

    def hooks(self, name: str) -> list[Callable[..., Any]]:
        overriding = (
            each for each in self.policies if getattr(type(each), name) is not getattr(Policy, name)
        )
        return [getattr(policy, name) for policy in overriding]

    def policy(self, kind: type[P]) -> P:
        """One that is certain to be on, such as those that the caller `uses`."""
        return next(policy for policy in self.policies if isinstance(policy, kind))

    def has(self, kind: type[Policy]) -> bool:
        return any(isinstance(policy, kind) for policy in self.policies)

    # Time

    def run(
        self, progress: Callable[[float], None] | None = None, until: Callable[[], bool] | None = None
    ) -> Outcome:
        """To the end, or `until` the caller has seen enough."""
        for policy in self.policies:
            policy.begin()
        arrivals, timers, ticks = self._arrivals, self._timers, self._ticks
        outcome, room = self.outcome, self.room
        total, last_arrival = len(arrivals), arrivals[0][0] if arrivals else self.now
        report_at = self.now
        while arrivals or (timers and self.jobs):
            now = arrivals[-1][0] if arrivals else inf
            if timers and timers[0] < now:
                now = timers[0]
            if ticks and self.queue and ticks[0][0] < now:
                now = ticks[0][0]
            if not (arrivals or self.running or now < self._active_at + _PATIENCE):
                break
            if now > self.now:
                if now <= last_arrival:
                    outcome.used += room.used * (seconds := now - self.now)
                    outcome.stranded += room.stranded * seconds
                    outcome.seconds += seconds
                self.now = now
            self._step()
            if until and until():
                break
            if progress and now >= report_at:
                progress(1 - len(arrivals) / total)
                report_at = arrivals[-_REPORT_EVERY][0] if len(arrivals) > _REPORT_EVERY else inf
        outcome.close(self.jobs.values(), room.size(self.world.fleet.present(int(last_arrival))))
        return outcome

    def _step(self) -> None:
        """Everything of one instant: ends before arrivals, then one pass."""
        now, arrivals = self.now, self._arrivals
        self._ring()
        while arrivals and arrivals[-1][0] <= now:
            self._submit(*arrivals.pop())
        if self.queue:
            if self._unranked and self._sort():
                self.stir()
            if self._stirred:
                self._schedule()
                if self._stirred or self._unranked:
                    self.at(now, self.stir)

    # A job's life

    def _submit(self, arrived_at: float, spec: Submission) -> None:
        job = self.jobs[spec.no] = Job(spec, self.shapes[spec.request], arrived_at)
        self._active_at = self.now
        for hook in self._on_submit:
            hook(job)
        if spec.running:
            job.holds -= 1
            self._occupy(job, self.room.as_recorded(job.shape, spec.running), spec.running.started_at)
        elif job.shape.nodes or not self.checks_requests:
            if spec.eligible_at > self.now:
                job.refusal = job.refusal or "it was never released to run"
                self.at(spec.eligible_at, self.lift, job)
            else:
                self.lift(job)
        if spec.withdrawn_at is not None:
            self.at(spec.withdrawn_at, self.withdraw, job, "its owner cancelled it")

    def start(self, job: Job, placement: Placement) -> None:
        self._dequeue(job)
        self._occupy(job, placement, self.now)

    def _occupy(self, job: Job, placement: Placement, started_at: float) -> None:
        job.state, job.placement, job.started_at = "running", placement, started_at
        job.due = started_at + job.estimate
        job.starts, job.speed = job.starts + 1, 1.0
        job.waited += started_at - job.waiting_since
        self.outcome.waits[job.spec.no] = job.waited
        self.running[job] = None
        job.nodes = self.room.shift(placement, -1)
        for hook in self._on_start:
            hook(job)
        self.at(started_at + job.work / job.speed, self._finish, job, job.starts)

    def _finish(self, job: Job, start: int) -> None:
        if job.state == "running" and job.starts == start:
            job.eviction = None  # it finished within its grace time
            if job.reruns:
                (delay, job.work), job.reruns = job.reruns[0], job.reruns[1:]
                job.queued_at = self.now
                self.stop(job, job.spec.release, again_after=delay)
            else:
                self.stop(job, job.spec.release)

    def stop(self, job: Job, release: float, again_after: float | None = None) -> None:
        """End a run. With `again_after`, the job queues again once that has passed and its nodes are back."""
        job.state, job.granted, job.waiting_since = "releasing", False, self.now
        self._active_at = self.now
        self._stirred |= job.shape.nodes or -1
        del self.running[job]
        for hook in self._on_end:
            hook(job)
        if again_after is None:
            self._retire(job)
        else:
            job.holds += 1
            job.eligible_at = max(job.eligible_at, job.queued_at + again_after)
        if release:
            self.at(self.now + release, self._release, job, again_after)
        else:
            self._release(job, again_after)

    def _release(self, job: Job, again_after: float | None) -> None:
        self.room.shift(job.placement, 1)
        self._stirred |= job.nodes if job.spec.running else job.shape.nodes
        for hook in self._on_release:
            hook(job)
        job.placement, job.nodes, job.eviction = [], 0, None
        if again_after is not None:
            job.state = "held"
            self.at(job.waiting_since + again_after, self.lift, job)

    def withdraw(self, job: Job, why: str) -> None:
        """Take away a job that is not running. If it never ran, the report gives this reason."""
        if job.state in ("held", "waiting"):
            if not job.starts:
                self.outcome.never[job.spec.no] = why
            self.hold(job, why)
            self._retire(job)

    def _retire(self, job: Job) -> None:
        job.state = "done"
        del self.jobs[job.spec.no]
        for hook in self._on_done:
            hook(job)
