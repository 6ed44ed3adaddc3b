"""The discrete-event engine: a clock, a queue and a main pass. Every other rule is a policy."""

from collections.abc import Callable, Sequence
from math import inf
from operator import attrgetter
from random import Random
from typing import Any, Final, Protocol, TypeVar

from waitlens.cluster.resources import MILLI
from waitlens.replay.hooks import Hooks
from waitlens.replay.job import UNLIMITED, Job, Placement
from waitlens.replay.keys import Rules
from waitlens.replay.outcome import Outcome
from waitlens.replay.passes import Passes
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.shapes import Shapes
from waitlens.replay.world import Submission, World

P = TypeVar("P", bound=Hooks)

NEVER_RELEASED: Final = remark("never_released")
_WORK_OF_A_STEP: Final = 20
_PATIENCE: Final = 400 * 86_400  # a run in which nothing arrives or runs for this long is over
_REPORT_EVERY: Final = 2_000  # arrivals


class Setup(Protocol):
    """What any number of runs share."""

    world: World
    rules: Rules
    shapes: Shapes

    @property
    def policies(self) -> "Sequence[Callable[[Engine], Hooks]]": ...


class Engine(Passes):
    """One run. Draw 0 is exact; others move each submission by up to a second, and the timers' phase."""

    __slots__ = (
        *("random", "running", "jobs", "outcome", "policies", "checks_requests", "_arrivals", "_active_at"),
        *("_on_submit", "_on_start", "_on_end", "_on_release", "_on_done", "budget", "progress"),
    )

    def __init__(self, scenario: Setup, seed: int = 0, draw: int = 0) -> None:
        self.random = Random(f"{seed}/{draw}")
        phase = self.random.random() * 86_400 if draw else 0
        super().__init__(scenario.world, scenario.rules, scenario.shapes, phase)
        self.running: dict[Job, None] = {}  # in the order of their starts
        self.jobs: dict[int, Job] = {}  # submitted and not done, by `spec.no`
        self.outcome = Outcome(
            is_pool=self.world.node_knowledge == "pool", per_unit=MILLI if self.shapes.unit else 1
        )
        self._arrivals = _arrivals(self.world, self.random if draw else None)
        self._active_at = self.now
        self.checks_requests = True  # a job that can never fit does not queue
        self.budget = inf  # of `work`, at which the run is cut short
        self.progress: Callable[[float], None] | None = None

        self.policies = [kind(self) for kind in scenario.policies]
        self._find_hooks()
        self._on_submit, self._on_start, self._on_end = map(self.hooks, ("on_submit", "on_start", "on_end"))
        self._on_release, self._on_done = map(self.hooks, ("on_release", "on_done"))

    # Policies

    def hooks(self, name: str, overriding: str | None = None) -> list[Callable[..., Any]]:
        """Of the policies that override it, or that other hook."""
        own = overriding or name
        return [
            getattr(each, name)
            for each in self.policies
            if getattr(type(each), own) is not getattr(Hooks, own)
        ]

    def policy(self, kind: type[P]) -> P:
        """One that is certain to be on, such as those that the caller `uses`."""
        return next(policy for policy in self.policies if isinstance(policy, kind))

    def has(self, kind: type[Hooks]) -> bool:
        return any(isinstance(policy, kind) for policy in self.policies)

    # Time

    @property
    def is_spent(self) -> bool:
        return self.work > self.budget

    def run(self, until: Callable[[], bool] | None = None) -> Outcome:
        """To the end, or `until` the caller has seen enough."""
        for policy in self.policies:
            policy.begin()
        arrivals, timers, ticks = self._arrivals, self._timers, self._ticks
        outcome, room, progress = self.outcome, self.room, self.progress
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
            if (until and until()) or self.work > self.budget:
                break
            if progress and now >= report_at:
                progress(1 - len(arrivals) / total)
                report_at = arrivals[-_REPORT_EVERY][0] if len(arrivals) > _REPORT_EVERY else inf
        outcome.close(self.jobs.values(), room.size(self.world.fleet.present(int(last_arrival))))
        return outcome

    def _step(self) -> None:
        """Everything of one instant: ends before arrivals, then one pass."""
        now, arrivals = self.now, self._arrivals
        self.work += _WORK_OF_A_STEP + (len(self.queue) >> 10)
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
        if spec.earlier:
            versions = [*(spec.changed(**differs) for _, differs in spec.earlier), spec]
            for (at, _), version in zip(spec.earlier, versions[1:], strict=True):
                self.at(at, self._edit, version)
            spec = versions[0]
        job = self.jobs[spec.no] = Job(spec, self.shapes[spec.request], arrived_at)
        self._active_at = self.now
        for hook in self._on_submit:
            hook(job)
        if spec.running:
            job.holds -= 1
            self._occupy(job, self.room.as_recorded(job, spec.running), spec.running.started_at)
        else:
            job.holds += self._is_hopeless(job)
            if spec.eligible_at > self.now:
                job.refusal = job.refusal or NEVER_RELEASED
                self.at(spec.eligible_at, self.lift, job)
            else:
                self.lift(job)
        if spec.withdrawn_at is not None:
            self.at(spec.withdrawn_at, self.withdraw, job, remark("cancelled"))

    def _is_hopeless(self, job: Job) -> bool:
        return self.checks_requests and not job.shape.nodes

    def _edit(self, spec: Submission) -> None:
        """Its owner changes a job that still waits."""
        if (job := self.jobs.get(spec.no)) and not job.starts:
            self.hold(job, NEVER_RELEASED)
            job.holds -= self._is_hopeless(job)
            job.spec, job.shape = spec, self.shapes[spec.request]
            job.placings, job.estimate = job.shape.placings, float(spec.time_limit or UNLIMITED)
            job.holds += self._is_hopeless(job)
            for hook in self.hooks("on_edit"):
                hook(job)
            since = job.eligible_at
            self.lift(job)
            job.eligible_at = since if job.rank else job.eligible_at
            self.rerank()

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
        job.nodes = self.room.shift(job, -1)
        if job.shape.marks:  # others may have to stand near it
            self.stir()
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
                self.outcome.ends[job.spec.no] = self.now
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
        self.room.shift(job, 1)
        self._stirred |= -1 if job.shape.marks else job.nodes if job.spec.running else job.shape.nodes
        for hook in self._on_release:
            hook(job)
        job.placement, job.nodes, job.eviction = [], 0, None
        if again_after is not None:
            job.state = "held"
            self.at(job.waiting_since + again_after, self.lift, job)

    def withdraw(self, job: Job, why: Remark) -> None:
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


def _arrivals(world: World, random: Random | None) -> list[tuple[float, Submission]]:
    """The latest first. Logs keep whole seconds, so a draw picks the fraction, keeping the order."""
    arrivals, time = [], -inf
    for spec in sorted(world.submissions, key=attrgetter("submitted_at")):
        moved = random.random() if random and spec.submitted_at >= world.began else 0.0
        if (moved_to := spec.submitted_at + moved) > time:
            time = moved_to
        arrivals.append((time, spec))
    arrivals.reverse()
    return arrivals
