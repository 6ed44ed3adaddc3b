"""How large the cluster is, and how much of it each group of jobs holds, in the cluster's unit."""

from collections import Counter
from collections.abc import Hashable

from waitlens.cluster.fit import indexes
from waitlens.replay.engine import Engine
from waitlens.replay.job import Job


class Tally:
    def __init__(self, sim: Engine) -> None:
        self._sim = sim
        self.held: Counter[Hashable] = Counter()
        self._entries: dict[Job, tuple[Hashable, int]] = {}
        self._up, self._size = 0, 0
        self._draining: list[int] = []  # nodes that still had jobs when they went out

    @property
    def size(self) -> int:
        """Of the nodes that are up."""
        if self._up != (up := self._sim.up):
            room, out = self._sim.room, self._sim.world.fleet.everything & ~up
            self._up, self._size = up, room.size(up)
            self._draining = [node for node in indexes(out) if room.free[node] != room.capacity[node]]
        return self._size

    @property
    def free(self) -> int:
        """On the nodes that are up."""
        room = self._sim.room
        free = self.size - room.used
        for node in self._draining:
            free += room.capacity[node][room.unit] - room.free[node][room.unit]
        return free

    def add(self, job: Job, group: Hashable) -> None:
        self._entries[job] = group, job.shape.size
        self.held[group] += job.shape.size

    def shift(self, job: Job, sign: int) -> None:
        """Leave a job out of the count (-1) to see what that would change, or put it back (+1)."""
        group, size = self._entries[job]
        self.held[group] += sign * size

    def remove(self, job: Job) -> None:
        group, size = self._entries.pop(job, (None, 0))
        self.held[group] -= size
