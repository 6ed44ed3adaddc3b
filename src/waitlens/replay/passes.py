"""The queue, and the main pass over it."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from functools import partial, reduce
from math import inf
from operator import add, attrgetter
from typing import Any, Final

from waitlens.cluster.fit import NodeSet
from waitlens.replay.clock import Clock
from waitlens.replay.hooks import Standing
from waitlens.replay.job import NO_LIMIT, Job, Placement
from waitlens.replay.keys import Rules
from waitlens.replay.remarks import Remark
from waitlens.replay.room import Room
from waitlens.replay.shapes import Shapes
from waitlens.replay.world import Submission, World

_RANK: Final = attrgetter("rank")
_FRONT: Final = 512


def ahead_of(jobs: list[Job], rank: tuple[float, ...]) -> int:
    """How many of these, which are in order, rank higher. In a deep queue, most is decided near the front."""
    is_near = len(jobs) > _FRONT and rank <= jobs[_FRONT].rank
    return bisect_left(jobs, rank, 0, _FRONT if is_near else len(jobs), key=_RANK)


class Passes(Clock, ABC):
    """The half of the engine that decides who starts where."""

    __slots__ = (
        *("rules", "world", "shapes", "room", "up", "queue", "unsettled", "head_blocks", "work", "_marks"),
        *("_unranked", "_unreached", "_refused", "_depth", "_usual_depth", "_on_queue", "_tier", "_score"),
        *("_revise", "_admit", "_usable", "_prefer", "_before_pass", "_after_pass", "_on_refused"),
        *("_on_blocked", "_scores", "_tiers_changed", "_stale"),
    )

    def __init__(self, world: World, rules: Rules, shapes: Shapes, phase: float) -> None:
        super().__init__(world.began, phase)
        self.rules, self.world, self.shapes = rules, world, shapes
        self.work = 0  # done so far, in units of a fraction of a microsecond, and the same on any machine
        self.room = Room(shapes, by_owner=any(spec.request.exclusive_owner for spec in world.submissions))
        self.up: NodeSet = self.world.fleet.everything
        self.queue: list[Job] = []  # eligible and waiting, in order
        self.unsettled: NodeSet = -1  # where more than arrivals and releases led to the latest pass
        self.head_blocks: bool = self.rules["head_blocks"]
        self._marks = bytearray()  # of the queue's shapes, to leap over jobs whose nodes are closed
        self._unranked = self._tiers_changed = False
        self._stale: list[Job] | None = None  # whose scores have changed, where not everybody's have
        self._unreached: NodeSet = 0  # nodes still open when a pass came to its depth
        self._refused: NodeSet = 0
        self._depth = self._usual_depth = self.rules["queue_depth"] or inf

    @abstractmethod
    def hooks(self, name: str, overriding: str | None = None) -> list[Callable[..., Any]]: ...

    @abstractmethod
    def start(self, job: Job, placement: Placement) -> None: ...

    def _find_hooks(self) -> None:
        self._on_queue, self._tier, self._score = map(self.hooks, ("on_queue", "tier", "score"))
        self._revise, self._scores = self.hooks("revise"), self.hooks("scores", overriding="score")
        self._admit, self._usable, self._prefer = map(self.hooks, ("admit", "usable", "prefer"))
        self._before_pass, self._after_pass = map(self.hooks, ("before_pass", "after_pass"))
        self._on_refused, self._on_blocked = map(self.hooks, ("on_refused", "on_blocked"))

    # The queue

    def hold(self, job: Job, why: Remark) -> None:
        """Keep a job out of the queue until `lift` is called. A job that runs is left running."""
        job.holds += 1
        job.refusal = why
        if job.state == "waiting":
            job.state = "held"
            self._dequeue(job)
            self.stir()

    def lift(self, job: Job) -> None:
        job.holds -= 1
        if not job.holds and job.state == "held":
            job.state, job.refusal, job.allowance = "waiting", None, NO_LIMIT
            self._stirred |= job.shape.nodes or -1
            if not job.starts:
                job.eligible_at = (
                    self.now if self.now > self.world.began else _eligible_since(job.spec, self.now)
                )
            for hook in self._on_queue:
                hook(job)
            self._rank(job)
            queue = self.queue
            last = not queue or queue[-1].rank < job.rank
            position = len(queue) if last else ahead_of(queue, job.rank)
            queue.insert(position, job)
            self._marks.insert(position, job.shape.mark)

    def _dequeue(self, job: Job) -> None:
        queue = self.queue
        position = -1 if queue[-1] is job else 0 if queue[0] is job else ahead_of(queue, job.rank)
        del queue[position], self._marks[position]

    def rerank(self) -> None:
        """Tiers or scores have changed. The queue is sorted again before the next job is tried."""
        self._unranked = self._tiers_changed = True

    def rescore(self, jobs: list[Job] | None = None) -> None:
        """The same where no tier has changed, which costs less, and less again for only these jobs."""
        self._stale = None if self._unranked else jobs
        self._unranked = True

    def _rank(self, job: Job) -> None:
        tier = score = 0.0
        for hook in self._tier:
            tier -= hook(job)
        for hook in self._score:
            score -= hook(job)
        for hook in self._revise:
            revised = hook(job, (-tier, -score))
            tier, score = -revised[0], -revised[1]
        job.rank = (tier, score, job.queued_at, job.spec.no)

    def standing(self, job: Job) -> Standing:
        """The tier and score that any submitted job would have in the queue, before they are revised."""
        return sum([hook(job) for hook in self._tier]), sum([hook(job) for hook in self._score])

    def _sort(self) -> bool:
        """Whether the order changed."""
        self._unranked, before = False, self.queue[:]
        stale = before if self._tiers_changed or self._stale is None else self._stale
        self.work += 2 * len(stale) + (len(before) >> 3)
        if self._tiers_changed or self._revise:
            self._tiers_changed = False
            for job in stale:
                self._rank(job)
        else:
            scores = reduce(partial(map, add), [hook(stale) for hook in self._scores])
            for job, score in zip(stale, scores, strict=True):
                tier, _, queued_at, no = job.rank
                job.rank = (tier, -score, queued_at, no)
        self.queue.sort(key=_RANK)
        if changed := before != self.queue:
            self.unsettled = -1
            self._marks[:] = [job.shape.mark for job in self.queue]
        return changed

    # The main pass

    def refusal(self, job: Job) -> Remark | None:
        for hook in self._admit:
            why: Remark | None = hook(job)
            if why:
                job.refusal = why
                self._refused |= job.shape.nodes
                return why
        job.refusal, job.allowance = None, NO_LIMIT
        return None

    def reconsider(self, nodes: NodeSet) -> None:
        """The next pass tries the jobs on these nodes again, whatever came free."""
        self._refused |= nodes

    def usable(self, job: Job) -> NodeSet:
        nodes = job.shape.nodes & self.up
        for hook in self._usable:
            nodes = hook(job, nodes)
        return nodes

    def place(self, job: Job, usable: NodeSet) -> Placement | None:
        if not self._prefer:
            return self.room.place(job, usable)
        usable &= self.room.roomy(job.shape)
        if usable.bit_count() < job.shape.node_count:
            return None
        tiers = list(self.room.tiers(usable))
        for hook in self._prefer:
            tiers = hook(job, tiers)
        return self.room.place(job, usable, tiers)

    def _schedule(self) -> None:
        """Looks only where something changed, or where a job was refused: what holds it may lie anywhere."""
        anywhere = self._stirred == -1 or self._before_pass or self._usable
        self.unsettled = -1 if anywhere else self._refused
        changed = self._stirred | self.unsettled if self.unsettled else self._stirred
        self._stirred = self._refused = 0
        for hook in self._before_pass:
            self.work += len(self.queue) >> 3
            hook()
        if self._unranked:
            self._sort()
        while self._main_pass(changed):
            changed = -1
        self._depth = self._usual_depth
        for hook in self._after_pass:
            hook()

    def _main_pass(self, changed: NodeSet) -> bool:
        """Start what fits, in order. True if a start changed the order, so that it has to begin again."""
        queue, depth, position = self.queue, self._depth, 0
        open_nodes = self.up & self.shapes.around(changed)
        closed = b""
        while open_nodes and position < len(queue):
            if position >= depth:
                self._set_full_pass(open_nodes)
                break
            job = queue[position]
            position += 1
            self.work += 1
            if job.asks > job.allowance.left:
                continue
            shape = job.shape
            if not shape.nodes & open_nodes:
                if shape.mark:
                    closed += shape.mark.to_bytes()
                    position = len(queue) - len(self._marks[position:].lstrip(closed))
                continue
            if self._admit and self.refusal(job):
                for hook in self._on_refused:
                    hook(job)
                continue
            usable = self.usable(job) if self._usable else shape.nodes & self.up
            if placement := self.place(job, usable & open_nodes):
                self.start(job, placement)
                position -= 1
                if self._unranked and self._sort():
                    return True
                continue
            for hook in self._on_blocked:
                hook(job, usable & open_nodes)
            # A job that waits for nodes which are down or reserved closes nothing.
            if (self.head_blocks or job.keeps_room) and usable.bit_count() >= shape.node_count:
                open_nodes ^= open_nodes & (usable if job.spec.reservation else shape.home)
        return False

    def _set_full_pass(self, open_nodes: NodeSet) -> None:
        if not self._unreached:
            self.at(self.next_tick(self.rules["main_interval"]), self._full_pass)
        self._unreached |= open_nodes

    def _full_pass(self) -> None:
        self._stirred |= self._unreached
        self._unreached, self._depth = 0, inf


def _eligible_since(spec: Submission, now: float) -> float:
    """A job that waits as the replay begins keeps its age."""
    return min(now, max(spec.submitted_at, spec.eligible_at))
