"""What backfill asks of a plan."""

from abc import ABC, abstractmethod
from math import inf

from waitlens.cluster.fit import NodeSet
from waitlens.replay.engine import Engine
from waitlens.replay.job import Job, Placement
from waitlens.replay.shapes import Shape


class Planner(ABC):
    """For one island: nodes that share no job with the rest of the cluster."""

    def __init__(self, sim: Engine, island: NodeSet) -> None:
        self.sim, self.room, self.island = sim, sim.room, island

        self.waiting: list[Job] = []  # in order
        self.arrived: list[Job] = []  # since the last cycle
        self.freed: NodeSet = 0  # since the last cycle
        self.last_booker: Job | None = None  # since every waiting job was last tried
        # In this cycle, by kind of shape: the shortest estimate with which whole nodes cannot be booked.
        self.hopeless: dict[int, float] = {}

        self._window = float(sim.rules["backfill_window"] or inf)
        self._resolution = float(sim.rules["backfill_resolution"])

    def is_overtaken_by(self, arrival: Job) -> bool:
        """One that goes ahead of a booking moves it, which may open nodes to anyone."""
        return self.last_booker is not None and arrival.rank < self.last_booker.rank

    def _slot(self, start: float, job: Job) -> tuple[float, float]:
        """The start rounds down and the end rounds up."""
        if start < self.sim.now:
            start = self.sim.now
        end = start + job.estimate
        if step := self._resolution:
            return start // step * step, -(-end // step) * step
        return start, end

    @abstractmethod
    def occupy(self, job: Job) -> None:
        """It holds its placement until `job.due`."""

    @abstractmethod
    def vacate(self, job: Job) -> None:
        """Its nodes are added to `freed`."""

    @abstractmethod
    def close(self) -> None:
        """End a cycle. The next plans from nothing."""

    @abstractmethod
    def roomy(self, shape: Shape) -> NodeSet:
        """The nodes that may have room now. The answer is the same for every shape of its kind."""

    @abstractmethod
    def closed_to(self, job: Job) -> NodeSet:
        """The nodes on which starting it now would delay the booking of a job ahead of it."""

    def rivals(self, job: Job, placement: Placement, ahead: list[Job]) -> int:
        """How many of these must book before it starts there. The others would book the same with it as without."""
        return len(ahead)

    @abstractmethod
    def book(self, job: Job, usable: NodeSet) -> NodeSet:
        """Book its earliest slot on these nodes. Returns the nodes booked, if any."""
