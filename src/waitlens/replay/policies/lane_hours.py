"""The hours at which a lane's jobs start."""

from operator import attrgetter
from typing import NamedTuple

from waitlens.cluster.fit import NodeSet
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.windows import windows
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World


class OpeningHours(Policy):
    """A lane whose jobs start only at certain hours, such as batch work at night.

    A job that has started runs on after closing time.
    """

    keys = (Key("lane.*.hours", "text", None, "When its jobs may start, such as 20:00-06:00."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for lane, window in windows("lane.*.hours", rules, world.zone).items():
            world.assumptions.append(
                remark("lane_hours", lane=lane or "", hours=window.text, zone=str(world.zone))
            )

    def begin(self) -> None:
        self._windows = windows("lane.*.hours", self.rules, self.sim.world.zone)

    def admit(self, job: Job) -> Remark | None:
        window, now = self._windows.get(job.spec.lane), self.sim.now
        if window is None or window.is_open(now):
            return None
        self.sim.wake(window.around(now)[0])
        return remark("lane_closed", lane=job.spec.lane or "")


_CLOSED = remark("awaits_window")
_MISSED = "windows_missed"


class _Drain(NamedTuple):
    """These nodes take no other job that might still run then."""

    lane: str | None
    nodes: NodeSet
    opening: float


class DedicatedWindow(Policy):
    """A window in which one lane has the cluster to itself, for very large jobs.

    While one of its jobs waits, no other job starts on its nodes whose time limit reaches into the window.
    """

    keys = (Key("lane.*.dedicated", "text", None, "When its jobs, and no others, start, such as Sat-Sun."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for lane, window in windows("lane.*.dedicated", rules, world.zone).items():
            world.assumptions.append(
                remark("lane_window", lane=lane or "", hours=window.text, zone=str(world.zone))
            )

    def begin(self) -> None:
        self._windows = windows("lane.*.dedicated", self.rules, self.sim.world.zone)
        self._waiting: dict[Job, None] = {}
        self._drains: list[_Drain] | None = None  # as of this pass
        self._watched: set[tuple[str | None, float]] = set()
        self.sim.outcome.figures[_MISSED] = 0

    def on_queue(self, job: Job) -> None:
        if job.spec.lane in self._windows:
            self._waiting[job] = None

    def on_start(self, job: Job) -> None:
        if job in self._waiting:
            del self._waiting[job]
            self._drains = None
            self.sim.stir()

    on_done = on_start

    def before_pass(self) -> None:
        self._drains = None

    def admit(self, job: Job) -> Remark | None:
        if not (window := self._windows.get(job.spec.lane)):
            return None
        opening, closing = window.around(self.sim.now)
        self.sim.wake(opening)
        if (job.spec.lane, closing) not in self._watched:
            self._watched.add((job.spec.lane, closing))
            self.sim.at(closing, self._close, job.spec.lane, opening)
        return None if opening <= self.sim.now else _CLOSED

    def _close(self, lane: str | None, opening: float) -> None:
        left = (job for job in self._waiting if job.spec.lane == lane and job.state == "waiting")
        self.sim.outcome.figures[_MISSED] += any(job.ready_since <= opening for job in left)
        self.sim.stir()

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        if job.spec.lane in self._windows:
            return nodes
        if self._drains is None:
            self._drains = []  # a refusal may ask what is usable
            self._drains = [drain for each in self._waiting if (drain := self._drain(each))]
        for drain in self._drains:
            if drain.nodes & nodes and self.sim.now + job.estimate > drain.opening:
                nodes &= ~drain.nodes
                job.refusal = remark("into_window", lane=drain.lane or "")
        return nodes

    def _drain(self, job: Job) -> _Drain | None:
        """For the first window by whose end its nodes are due. A job that another rule holds keeps nobody out."""
        sim, nodes = self.sim, job.shape.nodes & self.sim.up
        if (
            job.state != "waiting"
            or nodes.bit_count() < job.shape.node_count
            or sim.refusal(job) not in (None, _CLOSED)
        ):
            return None
        ready_at, busy = sim.now, 0
        for other in sorted(sim.running, key=attrgetter("due"), reverse=True):
            busy |= other.nodes
            if (nodes & ~busy).bit_count() < job.shape.node_count:
                ready_at = max(ready_at, other.due)
                break
        return _Drain(job.spec.lane, nodes, self._windows[job.spec.lane].around(ready_at)[0])

    def spares(self, victim: Job, job: Job) -> bool:
        window = self._windows.get(victim.spec.lane)
        return window is not None and job.spec.lane != victim.spec.lane and window.is_open(self.sim.now)
