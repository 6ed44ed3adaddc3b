"""What backfill asks of a plan."""

from abc import ABC, abstractmethod
from math import inf
from typing import TYPE_CHECKING

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Job
from waitlens.replay.shapes import Shape

if TYPE_CHECKING:
    from waitlens.replay.engine import Engine


class Planner(ABC):
    def __init__(self, sim: "Engine") -> None:
        self.sim, self.room = sim, sim.room
        self._window = sim.rules["backfill_window"] or inf
        self._resolution = sim.rules["backfill_resolution"]

    def _slot(self, start: float, job: Job) -> tuple[float, float]:
        """The start rounds down and the end rounds up."""
        start = max(start, self.sim.now)
        end = start + job.estimate
        if step := self._resolution:
            return start // step * step, -(-end // step) * step
        return start, end

    @abstractmethod
    def occupy(self, job: Job) -> None:
        """It holds its placement until `job.due`."""

    @abstractmethod
    def vacate(self, job: Job) -> None: ...

    @abstractmethod
    def open(self) -> None:
        """A cycle begins."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def has_room(self, shape: Shape) -> bool:
        """False only if no shape of its kind fits now."""

    @abstractmethod
    def open_to(self, job: Job) -> NodeSet:
        """The nodes that may have room, and on which starting it now would delay no booking."""

    @abstractmethod
    def book(self, job: Job) -> NodeSet:
        """Book its earliest slot. Returns the nodes booked, if any."""
