"""The discrete-event engine: a clock, a queue and a main pass. Every other rule is a policy."""

from bisect import bisect_left, insort
from collections.abc import Callable
from math import inf
from operator import attrgetter
from random import Random
from typing import Any, Final, TypeVar

from waitlens.cluster.fit import MILLI, NodeSet
from waitlens.replay.clock import Clock
from waitlens.replay.job import Job
from waitlens.replay.outcome import Outcome
from waitlens.replay.policy import Policy
from waitlens.replay.room import Placement, Room
from waitlens.replay.scenario import Scenario
from waitlens.replay.world import Submission

P = TypeVar("P", bound=Policy)

_RANK: Final = attrgetter("rank")
_PATIENCE: Final = 400 * 86_400  # a run in which nothing arrives or runs for this long is over


class Engine(Clock):
    """One run. Draw 0 is exact; others move each submission by up to a second, and the timers' phase."""

    def __init__(self, scenario: Scenario, seed: int = 0, draw: int = 0) -> None:
        self.rules, self.world, self.shapes = scenario.rules, scenario.world, scenario.shapes
        self.random = Random(f"{seed}/{draw}")
        super().__init__(self.world.began, self.random.random() * 86_400 if draw else 0)
        self.room = Room(self.shapes)
        self.up: NodeSet = self.world.fleet.everything
        self.queue: list[Job] = []  # eligible and waiting, in order
        self.running: dict[Job, None] = {}  # in the order of their starts
        self.jobs: dict[int, Job] = {}  # submitted and not done, by `spec.no`
        self.changed: NodeSet = -1  # the nodes that the latest pass had reason to look at
        self.head_blocks: bool = self.rules["head_blocks"]
        self.outcome = Outcome(per_unit=MILLI if self.shapes.unit else 1)

        self._arrivals = scenario.arrivals(self.random if draw else None)
        self._unranked = self._full_pass_set = False
        self._refused: NodeSet = 0
        self._depth = self._usual_depth = self.rules["queue_depth"] or inf
        self._active_at = self.now

        self.policies = [kind(self) for kind in scenario.policies]
        self._tier, self._score, self._admit = map(self.hooks, ("tier", "score", "admit"))
        self._usable, self._prefer = map(self.hooks, ("usable", "prefer"))
        self._before_pass, self._after_pass = map(self.hooks, ("before_pass", "after_pass"))
        self._on_refused, self._on_blocked = map(self.hooks, ("on_refused", "on_blocked"))
        self._on_submit, self._on_queue, self._on_start = map(
            self.hooks, ("on_submit", "on_queue", "on_start")
        )
        self._on_end, self._on_release, self._on_done = map(self.hooks, ("on_end", "on_release", "on_done"))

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
        total, last_arrival = len(arrivals), arrivals[0][0] if arrivals else self.now
        while arrivals or (timers and self.jobs):
            now = arrivals[-1][0] if arrivals else inf
            if timers and timers[0][0] < now:
                now = timers[0][0]
            if ticks and self.queue and ticks[0][0] < now:
                now = ticks[0][0]
            if not (arrivals or self.running or now < self._active_at + _PATIENCE):
                break
            if now > self.now:
                if now <= last_arrival:
                    self.outcome.measure(self.room, now - self.now)
                self.now = now
            self._step()
            if until and until():
                break
            if progress and not len(arrivals) % 2048:
                progress(1 - len(arrivals) / total)
        self.outcome.close(self.jobs.values(), self.room.size(self.world.fleet.present(int(last_arrival))))
        return self.outcome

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

    # The queue

    def hold(self, job: Job, why: str) -> None:
        """Keep a job out of the queue until `lift` is called. A job that runs is left running."""
        job.holds += 1
        job.refusal = why
        if job.state == "waiting":
            job.state = "held"
            self._dequeue(job)
            self._stirred |= job.shape.nodes

    def lift(self, job: Job) -> None:
        job.holds -= 1
        if not job.holds and job.state == "held":
            job.state, job.refusal = "waiting", None
            self._stirred |= job.shape.nodes
            if not job.starts:
                job.eligible_at = (
                    self.now if self.now > self.world.began else _eligible_since(job.spec, self.now)
                )
            for hook in self._on_queue:
                hook(job)
            self._rank(job)
            queue = self.queue
            if queue and job.rank < queue[-1].rank:
                insort(queue, job, key=_RANK)
            else:
                queue.append(job)

    def _dequeue(self, job: Job) -> None:
        queue = self.queue
        del queue[-1 if queue[-1] is job else bisect_left(queue, job.rank, key=_RANK)]

    def rerank(self) -> None:
        """Tiers or scores have changed. The queue is sorted again before the next job is tried."""
        self._unranked = True

    def _rank(self, job: Job) -> None:
        tier = score = 0.0
        for hook in self._tier:
            tier -= hook(job)
        for hook in self._score:
            score -= hook(job)
        job.rank = (tier, score, job.queued_at, job.spec.no)

    def _sort(self) -> bool:
        """Whether the order changed."""
        self._unranked, before = False, self.queue[:]
        for job in before:
            self._rank(job)
        self.queue.sort(key=_RANK)
        return before != self.queue

    # The main pass

    def refusal(self, job: Job) -> str | None:
        for hook in self._admit:
            why: str | None = hook(job)
            if why:
                job.refusal = why
                self._refused |= job.shape.nodes
                return why
        job.refusal = None
        return None

    def usable(self, job: Job) -> NodeSet:
        nodes = job.shape.nodes & self.up
        for hook in self._usable:
            nodes = hook(job, nodes)
        return nodes

    def place(self, job: Job, usable: NodeSet) -> Placement | None:
        if not self._prefer:
            return self.room.place(job.shape, usable)
        usable &= self.room.roomy(job.shape)
        if usable.bit_count() < job.shape.node_count:
            return None
        tiers = list(self.room.tiers(usable))
        for hook in self._prefer:
            tiers = hook(job, tiers)
        return self.room.place(job.shape, usable, tiers)

    def _schedule(self) -> None:
        """Looks only where something changed, or where a job was refused: what holds it may lie anywhere."""
        self.changed = -1 if self._before_pass or self._usable else self._stirred | self._refused
        self._stirred = self._refused = 0
        for hook in self._before_pass:
            hook()
        if self._unranked:
            self._sort()
        while self._main_pass():
            self.changed = -1
        self._depth = self._usual_depth
        for hook in self._after_pass:
            hook()

    def _main_pass(self) -> bool:
        """Start what fits, in order. True if a start changed the order, so that it has to begin again."""
        queue, depth, position = self.queue, self._depth, 0
        open_nodes = self.up & self.shapes.around(self.changed)
        while open_nodes and position < len(queue):
            if position >= depth:
                self._set_full_pass()
                break
            job = queue[position]
            position += 1
            shape = job.shape
            if not shape.nodes & open_nodes:
                continue
            if self._admit and self.refusal(job):
                for hook in self._on_refused:
                    hook(job)
                continue
            usable = self.usable(job)
            if placement := self.place(job, usable & open_nodes):
                self.start(job, placement)
                position -= 1
                if self._unranked and self._sort():
                    return True
                continue
            for hook in self._on_blocked:
                hook(job, usable & open_nodes)
            # A job that waits for nodes which are down or reserved closes nothing.
            if self.head_blocks and usable.bit_count() >= shape.node_count:
                open_nodes &= ~(usable if job.spec.reservation else shape.home)
        return False

    def _set_full_pass(self) -> None:
        if not self._full_pass_set:
            self._full_pass_set = True
            self.at(self.next_tick(self.rules["main_interval"]), self._full_pass)

    def _full_pass(self) -> None:
        self._full_pass_set, self._depth = False, inf
        self.stir()

    # A job's life

    def _submit(self, arrived_at: float, spec: Submission) -> None:
        job = self.jobs[spec.no] = Job(spec, self.shapes[spec.request], arrived_at)
        self._active_at = self.now
        for hook in self._on_submit:
            hook(job)
        if spec.running:
            job.holds -= 1
            self._occupy(job, self.room.as_recorded(job.shape, spec.running), spec.running.started_at)
        elif not job.shape.nodes:
            job.refusal = "it would not fit on its nodes even if they were empty"
        elif spec.eligible_at > self.now:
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
        job.starts += 1
        job.waited += started_at - job.waiting_since
        self.outcome.waits[job.spec.no] = job.waited
        self.running[job] = None
        self.room.shift(placement, -1)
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
        self._stirred |= -1 if job.spec.running else job.shape.nodes
        for hook in self._on_release:
            hook(job)
        job.placement, job.eviction = [], None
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


def _eligible_since(spec: Submission, now: float) -> float:
    """A job that waits as the replay begins keeps its age."""
    return min(now, max(spec.submitted_at, spec.eligible_at))
