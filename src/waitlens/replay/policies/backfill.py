"""Backfill: a later job may start if that delays nobody who has a booking."""

from collections import Counter
from math import inf
from operator import attrgetter
from typing import ClassVar

from waitlens.cluster.fit import NodeSet, indexes
from waitlens.replay.engine import Engine
from waitlens.replay.job import Eviction, Job, Placement
from waitlens.replay.keys import Key
from waitlens.replay.passes import ahead_of
from waitlens.replay.plans.nodes import NodePlanner
from waitlens.replay.plans.planner import Planner
from waitlens.replay.plans.pools import PoolPlanner
from waitlens.replay.policy import Policy
from waitlens.replay.shapes import islands

_DEPTHS = ("owner", "queue", "tenant")
_MOST_PUT_OFF = 1_000  # bookings, since each start looks through them again


class Backfill(Policy):
    """Bookings are made only when a job behind them could otherwise start, which gives the same starts."""

    sim: Engine
    books_for_all: ClassVar[bool]  # or only for the first job of each set of nodes

    def begin(self) -> None:
        sim = self.sim
        sim.head_blocks = True
        self._interval, self._depth = self.rules["backfill_interval"], self.rules["backfill_depth"]
        self._no_reserve = {qos for qos, given in self.rules.each("qos.*.no_reserve").items() if given}
        kind = PoolPlanner if sim.world.node_knowledge == "pool" else NodePlanner
        requests = set(map(attrgetter("request"), sim.world.submissions))
        edited = (spec for spec in sim.world.submissions if spec.earlier)
        requests.update(spec.changed(**differs).request for spec in edited for _, differs in spec.earlier)
        self._depths = {field: most for field in _DEPTHS if (most := self.rules[f"backfill_per_{field}"])}
        self._untried: set[Job] = set()  # in the latest cycle, for those depths
        self._planners: list[Planner] = [
            kind(sim, nodes) for nodes in islands({sim.shapes[each].nodes for each in requests})
        ]
        self._planner_of = {node: planner for planner in self._planners for node in indexes(planner.island)}
        self._arrived: dict[Job, None] = {}  # since the last cycle
        self._listed: dict[Job, Planner] = {}
        self._unsettled: NodeSet = 0
        self._is_due = False
        self._may_refuse, self._picks_nodes = bool(sim.hooks("admit")), bool(sim.hooks("prefer"))
        self._may_change = self.books_for_all and (self._may_refuse or bool(sim.hooks("usable")))

    # Each island's planner follows what runs there, and has its own part of the queue.

    def on_queue(self, job: Job) -> None:
        self._arrived[job] = None

    def on_start(self, job: Job) -> None:
        if is_new := job in self._arrived:
            del self._arrived[job]
        elif planner := self._listed.pop(job, None):
            _remove(planner.waiting, job)
        if job.placement and (planner := self._planner_of.get(job.placement[0][0])):
            planner.occupy(job)
            if is_new and planner.is_overtaken_by(job):
                self._unsettled |= planner.island

    def on_release(self, job: Job) -> None:
        if job.placement and (planner := self._planner_of.get(job.placement[0][0])):
            planner.vacate(job)

    def on_preempt(self, victim: Job, eviction: Eviction) -> None:
        self.on_release(victim)
        victim.due = min(victim.due, self.sim.now + eviction.grace + eviction.release)
        self.on_start(victim)

    def _list_arrivals(self, *, everyone: bool) -> None:
        if everyone:
            self.sim.work += len(self.sim.queue) >> 1
            self._listed.clear()
            for each in self._planners:
                each.waiting.clear()
        for job in self.sim.queue if everyone else self._arrived:
            if job.state == "waiting" and (planner := self._planner_of.get(job.shape.nodes.bit_length() - 1)):
                self._listed[job] = planner
                if everyone:
                    planner.waiting.append(job)
                else:
                    _insert(planner.waiting, job)
                    _insert(planner.arrived, job)
        self._arrived.clear()

    # A cycle

    def after_pass(self) -> None:
        self._unsettled |= self.sim.unsettled
        if not self._interval:
            self._cycle()
        elif self.sim.queue and not self._is_due:
            self._is_due = True
            self.sim.at(self.sim.next_tick(self._interval), self._cycle)

    def _cycle(self) -> None:
        """A job that was tried before is tried again only where something has changed for it."""
        queue, unsettled = self.sim.queue, self._unsettled
        self._unsettled, self._is_due = 0, False
        if self._arrived or unsettled == -1:
            self._list_arrivals(everyone=unsettled == -1)
        last = queue[self._depth - 1].rank if self._depth and len(queue) > self._depth else None
        if self._depths:
            before, (self._untried, last) = self._untried, self._beyond_depths()
            for job in before - self._untried:
                unsettled |= job.shape.nodes
        for planner in self._planners:
            if planner.freed or planner.arrived or unsettled & planner.island:
                self._visit(planner, last, unsettled=bool(unsettled & planner.island))

    def _beyond_depths(self) -> tuple[set[Job], tuple[float, ...] | None]:
        """The jobs that a cycle passes over, and the rank of its last. Those that a limit holds are not counted."""
        untried, counts, tried = set(), Counter[tuple[str, object]](), 0
        for job in self.sim.queue:
            self.sim.work += 2
            keys = [(field, getattr(job.spec, field)) for field in self._depths]
            if any(counts[key] >= self._depths[key[0]] for key in keys):
                untried.add(job)
            elif not self.sim.refusal(job):
                counts.update(keys)
                if (tried := tried + 1) == self._depth:
                    return untried, job.rank
        return untried, None

    def _visit(self, planner: Planner, last: tuple[float, ...] | None, *, unsettled: bool) -> None:
        freed, arrived = planner.freed, planner.arrived
        planner.freed, planner.arrived = 0, []
        if jobs := _up_to(planner.waiting, last):
            self._jobs, self._booked, self._booked_for, self._asked = jobs, 0, 0, 0
            self._claims: dict[Job, NodeSet] = {}
            if unsettled or freed or (arrived and planner.is_overtaken_by(arrived[0])):
                planner.last_booker = None
                self._fill_in(planner, jobs)
            else:
                self._fill_in(planner, _up_to(arrived, last))
            planner.close()

    def _fill_in(self, planner: Planner, jobs: list[Job]) -> None:
        too_long = [inf] * len(self.sim.shapes.kinds)  # within a cycle, room only shrinks
        self.sim.work += len(jobs) >> 5
        for job in jobs:
            if job.estimate >= too_long[job.shape.kind] or job.asks > job.allowance.left:
                continue
            shape = job.shape
            kind, nodes = shape.kind, planner.roomy(shape)
            if nodes.bit_count() < shape.node_count:
                too_long[kind] = 0.0
                continue
            if closed := nodes & planner.closed_to(job):
                nodes ^= closed
                if nodes.bit_count() < shape.node_count:
                    too_long[kind] = job.estimate
                    continue
            if not self._try(planner, job, nodes):
                too_long[kind] = job.estimate

    def _try(self, planner: Planner, job: Job, nodes: NodeSet) -> bool:
        """Start it if it may. False if the bookings ahead of it leave too few nodes."""
        sim, jobs = self.sim, self._jobs
        if job.state != "waiting" or job in self._untried:
            return True
        if self._booked < len(jobs) and jobs[self._booked].rank < job.rank:
            if not (placement := sim.room.place(job, nodes & sim.usable(job))) or sim.refusal(job):
                return True
            ahead = ahead_of(jobs, job.rank)
            while self._loses(planner, job, placement, ahead):
                nodes ^= nodes & planner.closed_to(job)
                if nodes.bit_count() < job.shape.node_count:
                    return False
                if not (placement := sim.room.place(job, nodes & sim.usable(job))):
                    return True
            if self._picks_nodes:
                placement = sim.place(job, nodes & ~planner.closed_to(job) & sim.usable(job))
            elif self._may_change:
                self._put_off(ahead)
        else:
            placement = sim.place(job, nodes & sim.usable(job))
        if placement and not (self._may_refuse and sim.refusal(job)):
            sim.start(job, placement)
            if self._untried:  # the next cycle reaches further
                sim.stir()
        return True

    def _loses(self, planner: Planner, job: Job, placement: Placement, ahead: int) -> bool:
        """Books for the jobs ahead of it, until one closes these nodes to it or none is left that could."""
        jobs, needed, wanted, hopeless = self._jobs, ahead, 0, planner.hopeless
        if self.books_for_all and not self._picks_nodes and ahead - self._booked <= _MOST_PUT_OFF:
            needed = self._booked + planner.rivals(job, placement, jobs[self._booked : ahead])
        for node, _ in placement:
            wanted |= 1 << node
        while self._booked < needed:
            other = jobs[self._booked]
            self._booked += 1
            if other.estimate >= hopeless.get(other.shape.kind, inf):
                continue
            if self._book(planner, other) & wanted and planner.closed_to(job) & wanted:
                return True
        return False

    def _put_off(self, ahead: int) -> None:
        """Those that have not booked yet will do so as they stand now, before a start uses up their limits."""
        for job in self._jobs[max(self._booked, self._asked) : ahead]:
            self._claims[job] = self._claim(job)
        self._asked = ahead

    def _claim(self, job: Job) -> NodeSet:
        """The nodes on which it may book."""
        if job.state != "waiting" or job.asks > job.allowance.left or job in self._untried:
            return 0
        if job.spec.qos in self._no_reserve or (self._may_refuse and self.sim.refusal(job)):
            return 0
        return self.sim.usable(job)

    def _book(self, planner: Planner, job: Job) -> NodeSet:
        if self._booked_for and job.shape.nodes | self._booked_for == self._booked_for:
            return 0
        usable = self._claims[job] if job in self._claims else self._claim(job)
        if nodes := usable and planner.book(job, usable):
            if not planner.last_booker or planner.last_booker.rank < job.rank:
                planner.last_booker = job
            if not self.books_for_all:
                self._booked_for |= job.shape.nodes
                if planner.island | self._booked_for == self._booked_for:
                    self._booked = len(self._jobs)
        return nodes


def _up_to(jobs: list[Job], last: tuple[float, ...] | None) -> list[Job]:
    if last is None or not jobs or jobs[-1].rank <= last:
        return jobs[:]
    within = ahead_of(jobs, last)
    return jobs[: within + (jobs[within].rank == last)]


def _insert(jobs: list[Job], job: Job) -> None:
    if jobs and job.rank < jobs[-1].rank:
        jobs.insert(ahead_of(jobs, job.rank), job)
    else:
        jobs.append(job)


def _remove(jobs: list[Job], job: Job) -> None:
    """Between a reranking and the next cycle they are out of order."""
    at = ahead_of(jobs, job.rank)
    del jobs[at if at < len(jobs) and jobs[at] is job else jobs.index(job)]


class Easy(Backfill):
    """Only the first waiting job of each set of nodes has a booking."""

    chosen_by = ("backfill", "easy")
    switch = "backfill"
    books_for_all = False
    keys = (
        Key("backfill_interval", "seconds", 0, "Time between backfill cycles; 0 runs one after every event."),
        Key("backfill_depth", "integer", None, "Jobs that a backfill cycle tries.", least=1),
        *(
            Key(
                f"backfill_per_{field}",
                "integer",
                None,
                f"Jobs that a cycle tries for each {field}.",
                least=1,
            )
            for field in _DEPTHS
        ),
        Key("backfill_window", "seconds", None, "A job that could only start later than this books nothing."),
        Key("backfill_resolution", "seconds", 0, "Bookings begin and end on multiples of this."),
        Key("qos.*.no_reserve", "flag", False, "Its jobs book nothing.", names="qos"),
    )


class Conservative(Backfill):
    """Every waiting job books its earliest slot."""

    chosen_by = ("backfill", "conservative")
    switch = Easy.switch
    keys = Easy.keys
    books_for_all = True
