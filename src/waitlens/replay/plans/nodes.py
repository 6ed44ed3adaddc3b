"""A plan over nodes: the gaps in which each is empty and not booked."""

from bisect import bisect_left, insort
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Final

from waitlens.cluster.fit import Amounts, NodeSet, indexes, slots
from waitlens.replay.job import Job
from waitlens.replay.plans.planner import Planner
from waitlens.replay.shapes import Shape

if TYPE_CHECKING:
    from waitlens.replay.engine import Engine

Gap = tuple[float, int, float]  # from when a node is empty, the node, and until when
Booking = tuple[float, NodeSet]
Slot = tuple[float, list[int]]  # a start, and nodes

_MOST_CREDIT: Final = 50_000  # bookings; a small replay never runs out
_PLANS_REUSED: Final = (
    "The queue was so deep that some backfill cycles reused an earlier plan. "
    "A higher backfill_effort plans afresh."
)


class NodePlanner(Planner):
    """A booking takes whole nodes, even for a job of one GPU."""

    def __init__(self, sim: "Engine") -> None:
        super().__init__(sim)
        nodes = range(len(self.room.free))
        self._dues: list[list[float]] = [[0] for _ in nodes]  # of the jobs on each node, in order
        self._emptying: list[Gap] = [(0, node, inf) for node in nodes]
        self._ending: list[tuple[float, int, Amounts]] = []  # of every member that is placed
        self._effort = sim.rules["backfill_effort"]
        self._credit: float = _MOST_CREDIT
        self._kept: dict[Job, Booking] = {}
        self._gaps: list[Gap] | None = None  # in order; None until the plan's first booking
        self._node_gaps: dict[int, list[Gap]] = {}
        self._taken: NodeSet = 0
        self._bookings: list[Booking] = []
        self._closed: dict[float, tuple[int, NodeSet]] = {}  # by estimate: bookings seen, and nodes closed

    def occupy(self, job: Job) -> None:
        due, emptying = job.due, self._emptying
        self._credit += self._effort
        for node, amounts in job.placement:
            dues = self._dues[node]
            if due > dues[-1]:
                if self._gaps is not None:
                    self._fill(self._gaps, node, -inf, due)
                del emptying[bisect_left(emptying, (dues[-1], node))]
                insort(emptying, (due, node, inf))
            insort(dues, due)
            insort(self._ending, (due, node, amounts))

    def vacate(self, job: Job) -> None:
        due, emptying, ending = job.due, self._emptying, self._ending
        for node, amounts in job.placement:
            dues = self._dues[node]
            if self._gaps is not None:
                self._gaps_on(node)  # as the plan knew them
            dues.remove(due)
            if due > dues[-1]:
                del emptying[bisect_left(emptying, (due, node))]
                insort(emptying, (dues[-1], node, inf))
            del ending[bisect_left(ending, (due, node, amounts))]

    def open(self) -> None:
        """Begin a cycle, with an empty plan unless planning has cost more than `backfill_effort` allows."""
        self._bookings, self._closed = [], {}
        if self._credit > 0:
            self._kept, self._gaps = {}, None
        else:
            self.sim.outcome.remarks.add(_PLANS_REUSED)

    def close(self) -> None:
        self._credit = min(self._credit, _MOST_CREDIT)
        if self._credit > 0:
            self._gaps = None

    def has_room(self, shape: Shape) -> bool:
        return self.room.roomy(shape).bit_count() >= shape.node_count

    def open_to(self, job: Job) -> NodeSet:
        seen, closed = self._closed.get(job.estimate, (0, 0))
        if seen < len(self._bookings):
            end = self.sim.now + job.estimate
            for start, nodes in islice(self._bookings, seen, None):
                if start < end:
                    closed |= nodes
            self._closed[job.estimate] = len(self._bookings), closed
        roomy = self.room.roomy(job.shape)
        return roomy ^ (roomy & closed)

    def book(self, job: Job) -> NodeSet:
        booking = self._kept.get(job)
        if booking is None:
            self._credit -= 1
            booking = self._kept[job] = self._book_afresh(job)
        if booking[1]:
            self._bookings.append(booking)
        return booking[1]

    def _book_afresh(self, job: Job) -> Booking:
        if self._gaps is None:
            self._gaps, self._node_gaps, self._taken = self._emptying[:], {}, 0
        gaps, usable = self._gaps, self.sim.usable(job)
        if usable.bit_count() < job.shape.node_count:
            return inf, 0
        start, chosen = self._among_empty(job, usable, gaps)
        if not job.shape.whole and (sooner := self._beside_others(job, usable & ~self._taken, start)):
            start, chosen = sooner
        if not chosen:
            return inf, 0
        (start, end), nodes = self._slot(start, job), 0
        for node in chosen:
            nodes |= self.room.bits[node]
            self._fill(gaps, node, start, end)
        self._taken |= nodes
        return start, nodes

    def _among_empty(self, job: Job, usable: NodeSet, gaps: list[Gap]) -> Slot:
        """The first time at which enough nodes are empty for long enough."""
        bits, now, length, wanted = self.room.bits, self.sim.now, job.estimate, job.shape.node_count
        latest = now + self._window
        chosen: list[Gap] = []
        first_to_close = inf
        for gap in gaps:
            start, node, until = gap
            if start > latest:
                break
            end = (start if start > now else now) + length
            if until < end or not bits[node] & usable:
                continue
            if first_to_close < end:
                chosen = [gap for gap in chosen if gap[2] >= end]
                first_to_close = min([gap[2] for gap in chosen], default=inf)
            chosen.append(gap)
            if until < first_to_close:
                first_to_close = until
            if len(chosen) >= wanted:
                latest = start  # others that empty at that very time leave the earlier ones to backfill
                if chosen[-wanted][0] == start:
                    break
        return latest, [gap[1] for gap in chosen[-wanted:]] if len(chosen) >= wanted else []

    def _beside_others(self, job: Job, usable: NodeSet, before: float) -> Slot | None:
        """An earlier time, at which enough has come free on nodes that nobody has booked."""
        if len(job.shape.gang) > 1 or usable.bit_count() < job.shape.node_count:
            return None
        missing, member, _, share_nodes = job.shape.gang[0]
        bits, free = self.room.bits, self.room.free
        chosen: dict[int, int] = {}  # members by node
        for node in indexes(self.room.roomy(job.shape) & usable) if missing > 1 else ():
            if count := slots(free[node], member, share_nodes):
                missing, chosen[node] = missing - count, count
                if missing <= 0:
                    return self.sim.now, list(chosen)
        later: dict[int, Amounts] = {}
        for due, node, amounts in self._ending:
            if due >= before:
                break
            if bits[node] & usable:
                old = later.get(node) or free[node]
                new = later[node] = (old[0] + amounts[0], old[1] + amounts[1], old[2] + amounts[2])
                if count := slots(new, member, share_nodes):
                    missing, chosen[node] = missing - count + chosen.get(node, 0), count
                    if missing <= 0:
                        return due, list(chosen)
        return None

    def _gaps_on(self, node: int) -> list[Gap]:
        if node not in self._node_gaps:
            self._node_gaps[node] = [(self._dues[node][-1], node, inf)]
        return self._node_gaps[node]

    def _fill(self, gaps: list[Gap], node: int, start: float, end: float) -> None:
        """Cut a period out of a node's gaps."""
        left = []
        for gap in self._gaps_on(node):
            empty_from, _, until = gap
            if until <= start or end <= empty_from:
                left.append(gap)
                continue
            del gaps[bisect_left(gaps, gap)]
            if start > empty_from and start > self.sim.now:
                left.append((empty_from, node, start))
                insort(gaps, left[-1])
            if end < until:
                left.append((end, node, until))
                insort(gaps, left[-1])
        self._node_gaps[node] = left
