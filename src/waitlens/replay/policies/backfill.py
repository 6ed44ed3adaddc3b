"""Backfill: a later job may start if that delays nobody who has a booking."""

from operator import attrgetter

from waitlens.cluster.fit import NodeSet, indexes
from waitlens.replay.job import Eviction, Job
from waitlens.replay.keys import Key
from waitlens.replay.plans.nodes import NodePlanner
from waitlens.replay.plans.planner import Planner
from waitlens.replay.plans.pools import PoolPlanner
from waitlens.replay.policy import Policy
from waitlens.replay.room import nodes_of
from waitlens.replay.shapes import islands

_RANK = attrgetter("rank")


class Backfill(Policy):
    """Bookings are made only when a job behind them could otherwise start, which gives the same starts."""

    def begin(self) -> None:
        sim = self.sim
        sim.head_blocks = True
        self._interval, self._depth = self.rules["backfill_interval"], self.rules["backfill_depth"]
        self._no_reserve = {qos for qos, given in self.rules.each("qos.*.no_reserve").items() if given}
        kind = PoolPlanner if sim.world.picture == "pool" else NodePlanner
        requests = {spec.request for spec in sim.world.submissions}
        self._planners = [
            kind(sim, nodes) for nodes in islands({sim.shapes[each].nodes for each in requests})
        ]
        self._planner_of = {node: planner for planner in self._planners for node in indexes(planner.island)}
        self._untried: dict[Job, None] = {}
        self._unsettled: NodeSet = 0
        self._is_due = False

    def is_protected(self, nodes: NodeSet, booked_for: NodeSet) -> bool:
        """Whether later jobs on these nodes book nothing. Jobs with bookings may use `booked_for`."""
        raise NotImplementedError

    def on_start(self, job: Job) -> None:
        if job.placement and (planner := self._planner_of.get(job.placement[0][0])):
            planner.occupy(job)

    def on_release(self, job: Job) -> None:
        if job.placement and (planner := self._planner_of.get(job.placement[0][0])):
            planner.vacate(job)
            planner.freed |= nodes_of(job.placement)

    def on_preempt(self, victim: Job, eviction: Eviction) -> None:
        self.on_release(victim)
        victim.due = min(victim.due, self.sim.now + eviction.grace + eviction.release)
        self.on_start(victim)

    def on_queue(self, job: Job) -> None:
        self._untried[job] = None

    def after_pass(self) -> None:
        sim = self.sim
        self._unsettled |= sim.unsettled
        if not self._interval:
            self._cycle()
        elif sim.queue and not self._is_due:
            self._is_due = True
            sim.at(sim.next_tick(self._interval), self._cycle)

    def _cycle(self) -> None:
        """A job that was tried before is tried again only where something has changed for it."""
        queue, untried = self.sim.queue[: self._depth], self._untried
        if len(queue) < len(self.sim.queue):
            new = [job for job in queue if untried.pop(job, True) is None]
        else:
            new, self._untried = sorted((job for job in untried if job.state == "waiting"), key=_RANK), {}
        unsettled, self._unsettled, self._is_due = self._unsettled, 0, False
        for planner in self._planners:
            island = planner.island
            arrived = [job for job in new if job.shape.nodes & island] if new else new
            freed, planner.freed = planner.freed, 0
            if freed or arrived or unsettled & island:
                jobs = (
                    queue if len(self._planners) == 1 else [job for job in queue if job.shape.nodes & island]
                )
                if jobs:
                    self._unbooked, self._booked_for = jobs[::-1], 0
                    afresh = planner.open(jobs[0])
                    changed = island if unsettled & island or (afresh and freed) else freed
                    self._fill_in(
                        planner, jobs if changed else arrived, changed, {job.shape.kind for job in arrived}
                    )
                    planner.close()

    def _fill_in(self, planner: Planner, jobs: list[Job], changed: NodeSet, new_kinds: set[int]) -> None:
        too_long: dict[int, float] = {}  # by kind of shape. Within a cycle, room only shrinks.
        for job in jobs:
            shape = job.shape
            if shape.kind in too_long and job.estimate >= too_long[shape.kind]:
                continue
            nodes = planner.roomy(shape)
            if nodes.bit_count() < shape.node_count or not (nodes & changed or shape.kind in new_kinds):
                too_long[shape.kind] = 0
                continue
            nodes ^= nodes & planner.closed_to(job)
            hopeful = nodes.bit_count() >= shape.node_count and (nodes & changed or shape.kind in new_kinds)
            if not (hopeful and self._try(planner, job, nodes)):
                too_long[shape.kind] = job.estimate

    def _try(self, planner: Planner, job: Job, nodes: NodeSet) -> bool:
        """Start it if it may. False if the bookings ahead of it leave too few nodes."""
        sim, unbooked, rank = self.sim, self._unbooked, job.rank
        if job.state != "waiting":
            return True
        if (
            unbooked
            and unbooked[-1].rank < rank
            and (not sim.room.place(job.shape, nodes) or sim.refusal(job))
        ):
            return True
        while unbooked and unbooked[-1].rank < rank:
            if self._book(planner, unbooked.pop()) & nodes:
                nodes ^= nodes & planner.closed_to(job)
                if nodes.bit_count() < job.shape.node_count:
                    return False
        if (placement := sim.place(job, nodes & sim.usable(job))) and not sim.refusal(job):
            sim.start(job, placement)
        return True

    def _book(self, planner: Planner, job: Job) -> NodeSet:
        if job.state != "waiting" or self.is_protected(job.shape.nodes, self._booked_for):
            return 0
        if job not in planner.kept and (job.spec.qos in self._no_reserve or self.sim.refusal(job)):
            return 0
        if nodes := planner.book(job):
            self._booked_for |= job.shape.nodes
            if self.is_protected(planner.island, self._booked_for):
                self._unbooked.clear()
        return nodes


class Easy(Backfill):
    """Only the first waiting job of each set of nodes has a booking."""

    chosen_by = ("backfill", "easy")
    keys = (
        Key("backfill_interval", "seconds", 0, "Time between backfill cycles; 0 runs one after every event."),
        Key("backfill_depth", "integer", None, "Jobs that a backfill cycle tries.", least=1),
        Key("backfill_window", "seconds", None, "A job that could only start later than this books nothing."),
        Key("backfill_resolution", "seconds", 0, "Bookings begin and end on multiples of this."),
        Key(
            "backfill_effort", "number", 2.5, "Fresh bookings per job started, beyond which plans are reused."
        ),
        Key("qos.*.no_reserve", "flag", False, "Its jobs book nothing.", names="qos"),
    )

    def is_protected(self, nodes: NodeSet, booked_for: NodeSet) -> bool:
        return nodes | booked_for == booked_for


class Conservative(Backfill):
    """Every waiting job books its earliest slot."""

    chosen_by = ("backfill", "conservative")

    def is_protected(self, nodes: NodeSet, booked_for: NodeSet) -> bool:
        return False
