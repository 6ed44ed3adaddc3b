"""Backfill: a later job may start if that delays nobody who has a booking."""

from math import inf

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key
from waitlens.replay.plans.nodes import NodePlanner
from waitlens.replay.plans.pools import PoolPlanner
from waitlens.replay.policy import Policy


class Backfill(Policy):
    """Bookings are made only when a job behind them could otherwise start, which gives the same starts."""

    def begin(self) -> None:
        sim = self.sim
        sim.head_blocks = True
        self._interval, self._depth = self.rules["backfill_interval"], self.rules["backfill_depth"]
        self._no_reserve = {qos for qos, given in self.rules.each("qos.*.no_reserve").items() if given}
        self._planner = PoolPlanner(sim) if sim.world.picture == "pool" else NodePlanner(sim)
        self._set = False

    def books(self, job: Job, booked_for: NodeSet) -> bool:
        """`booked_for` is every node that some job with a booking may use."""
        raise NotImplementedError

    def on_start(self, job: Job) -> None:
        self._planner.occupy(job)

    def on_release(self, job: Job) -> None:
        self._planner.vacate(job)

    def on_preempt(self, victim: Job, eviction: Eviction) -> None:
        self._planner.vacate(victim)
        victim.due = min(victim.due, self.sim.now + eviction.grace + eviction.release)
        self._planner.occupy(victim)

    def after_pass(self) -> None:
        if not self._interval:
            self._cycle()
        elif not self._set and self.sim.queue:
            self._set = True
            self.sim.at(self.sim.next_tick(self._interval), self._cycle)

    def _cycle(self) -> None:
        self._set = False
        sim, planner = self.sim, self._planner
        self._ahead = sim.queue[: self._depth]
        self._booked, self._booked_for = 0, 0
        planner.open()
        too_long: dict[int, float] = {}  # by kind of shape. Within a cycle, room only shrinks.
        for position, job in enumerate(self._ahead):
            shape = job.shape
            if job.estimate >= too_long.get(shape.kind, inf):
                continue
            if not planner.has_room(shape):
                too_long[shape.kind] = 0
            elif (nodes := planner.open_to(job)).bit_count() < shape.node_count:
                too_long[shape.kind] = job.estimate
            else:
                self._try(job, position, nodes)
        planner.close()

    def _try(self, job: Job, position: int, nodes: NodeSet) -> None:
        sim, planner = self.sim, self._planner
        if not sim.room.place(job.shape, nodes) or sim.refusal(job):
            return
        while self._booked < position:
            ahead = self._ahead[self._booked]
            self._booked += 1
            if self.books(ahead, self._booked_for) and self._book(ahead) & nodes:
                nodes = planner.open_to(job)
                if nodes.bit_count() < job.shape.node_count:
                    return
        if placement := sim.place(job, nodes & sim.usable(job)):
            sim.start(job, placement)

    def _book(self, job: Job) -> NodeSet:
        sim = self.sim
        if job.state != "waiting" or job.spec.qos in self._no_reserve or sim.refusal(job):
            return 0
        if nodes := self._planner.book(job):
            self._booked_for |= job.shape.nodes
        return nodes


class Easy(Backfill):
    """Only the first waiting job of each set of nodes has a booking."""

    chosen_by = ("backfill", "easy")
    keys = (
        Key("backfill_interval", "seconds", 0, "Time between backfill cycles; 0 runs one after every event."),
        Key("backfill_depth", "integer", None, "Jobs that a backfill cycle tries.", least=1),
        Key("backfill_window", "seconds", None, "A job that could only start later than this books nothing."),
        Key("backfill_resolution", "seconds", 0, "Bookings begin and end on multiples of this."),
        Key("backfill_effort", "number", 8, "Fresh bookings per job started, beyond which plans are reused."),
        Key("qos.*.no_reserve", "flag", False, "Its jobs book nothing.", names="qos"),
    )

    def books(self, job: Job, booked_for: NodeSet) -> bool:
        return job.shape.nodes | booked_for != booked_for


class Conservative(Backfill):
    """Every waiting job books its earliest slot."""

    chosen_by = ("backfill", "conservative")

    def books(self, job: Job, booked_for: NodeSet) -> bool:
        return True
