"""A plan over pools, whose nodes are not known."""

from bisect import bisect_left, bisect_right
from itertools import accumulate
from math import inf

from waitlens.cluster.fit import NodeSet, indexes
from waitlens.replay.engine import Engine
from waitlens.replay.job import Job
from waitlens.replay.plans.planner import Planner
from waitlens.replay.shapes import Shape

_WORK_OF_A_BOOKING = 20


class PoolPlanner(Planner):
    """Each pool has a profile: from each time on, how much is free."""

    def __init__(self, sim: Engine, island: NodeSet) -> None:
        super().__init__(sim, island)
        self._pools = list(indexes(island))
        self._dues: list[list[float]] = [[] for _ in self.room.free]
        self._sizes: list[list[int]] = [[] for _ in self.room.free]
        self._profiles: dict[int, tuple[list[float], list[int]]] = {}

    def occupy(self, job: Job) -> None:
        for pool, amounts in job.placement:
            at, size = bisect_right(self._dues[pool], job.due), amounts[self.room.unit]
            self._dues[pool].insert(at, job.due)
            self._sizes[pool].insert(at, size)
            if pool in self._profiles:
                self._take(pool, 0, job.due, size)

    def vacate(self, job: Job) -> None:
        for pool, amounts in job.placement:
            at = self._sizes[pool].index(amounts[self.room.unit], bisect_left(self._dues[pool], job.due))
            del self._dues[pool][at], self._sizes[pool][at]
            self.freed |= 1 << pool

    def close(self) -> None:
        self._profiles.clear()

    def roomy(self, shape: Shape) -> NodeSet:
        free, unit = self.room.free, self.room.unit
        return sum(1 << pool for pool in self._pools if free[pool][unit] >= shape.size) & shape.nodes

    def closed_to(self, job: Job) -> NodeSet:
        closed = 0
        for pool, (times, free) in self._profiles.items():
            if min(free[: bisect_left(times, self.sim.now + job.estimate)]) < job.shape.size:
                closed |= 1 << pool
        return closed

    def book(self, job: Job, usable: NodeSet) -> NodeSet:
        self.sim.work += _WORK_OF_A_BOOKING
        offers = [(self._earliest(pool, job), pool) for pool in indexes(usable & self.island)]
        start, pool = min(offers, default=(inf, 0))
        if start == inf or start > self.sim.now + self._window:
            return 0
        start, end = self._slot(start, job)
        self._take(pool, self._split(pool, start), end, job.shape.size)
        return 1 << pool

    def _earliest(self, pool: int, job: Job) -> float:
        if pool not in self._profiles:
            free = accumulate(self._sizes[pool], initial=self.room.free[pool][self.room.unit])
            self._profiles[pool] = [-inf, *self._dues[pool]], list(free)
        size, now, start, end = job.shape.size, self.sim.now, inf, inf
        for time, left in zip(*self._profiles[pool], strict=True):
            if time >= end:
                break
            if left < size:
                start = end = inf
            elif start == inf:
                start, end = time, max(time, now) + job.estimate
        return start

    def _split(self, pool: int, time: float) -> int:
        """The index of the profile's last entry at this time, which is added if there is none."""
        times, free = self._profiles[pool]
        at = bisect_right(times, time)
        if times[at - 1] == time:
            return at - 1
        times.insert(at, time)
        free.insert(at, free[at - 1])
        return at

    def _take(self, pool: int, first: int, until: float, size: int) -> None:
        self._split(pool, until)
        times, free = self._profiles[pool]
        last = bisect_left(times, until)
        free[first:last] = [left - size for left in free[first:last]]
