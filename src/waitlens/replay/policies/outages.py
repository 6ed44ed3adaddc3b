"""Recorded downtime: nodes that were down, drained or not there yet, and stopped queues."""

from collections import Counter, deque
from math import inf

from waitlens.cluster.fit import indexes
from waitlens.model.records import Outage
from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World

_DOWN = remark("cluster_down")


class Outages(Policy):
    """A node that is out takes no new job. Those on it run on: the record has the ones that failed."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        dated = any(node.valid_from or node.valid_until for node in world.fleet.nodes)
        return dated or any(outage.node for outage in world.outages)

    def begin(self) -> None:
        self._reasons: Counter[int] = Counter()
        fleet = self.sim.world.fleet
        for index, node in enumerate(fleet.nodes):
            if node.valid_from is not None:
                self._take_out(index, -inf, node.valid_from)
            if node.valid_until is not None:
                self._take_out(index, node.valid_until, inf)
        for outage in self.sim.world.outages:
            for index in indexes(fleet.named([outage.node or ""])):
                self._take_out(index, outage.began_at, outage.ended_at or inf, outage.gpus)

    def _take_out(self, node: int, began: float, ended: float, gpus: int | None = None) -> None:
        if ended > max(began, self.sim.now):
            self.sim.at(began, self._change, node, gpus, 1)
            self.sim.at(ended, self._change, node, gpus, -1)

    def _change(self, node: int, gpus: int | None, step: int) -> None:
        if gpus is None:
            self._reasons[node] += step
            self.sim.up = self.sim.up & ~(1 << node) if self._reasons[node] else self.sim.up | 1 << node
        else:
            self.sim.room.shift_broken(node, gpus, -step)
        self.sim.stir()


class StoppedQueues(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(outage.queue and not outage.node for outage in world.outages)

    def begin(self) -> None:
        self._stops: Counter[tuple[str | None, bool]] = (
            Counter()
        )  # by queue, and whether a job has been granted
        for outage in self.sim.world.outages:
            if outage.queue and not outage.node:
                self.sim.at(outage.began_at, self._change, outage, 1)
                self.sim.at(outage.ended_at or inf, self._change, outage, -1)

    def _change(self, stop: Outage, step: int) -> None:
        for granted in {False, bool(stop.stops_admitted)}:
            self._stops[stop.queue, granted] += step
        self.sim.stir()

    def admit(self, job: Job) -> Remark | None:
        stopped = self._stops.get((job.spec.queue, job.granted))
        return remark("queue_stopped", queue=job.spec.queue or "") if stopped else None


class Downtime(Policy):
    """Nothing starts while the whole cluster is down, nor would it run into downtime that was planned."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(world.downtime)

    def begin(self) -> None:
        self._ahead = deque(self.sim.world.downtime)
        self._planned = deque(lull for lull in self._ahead if lull.was_planned)
        for lull in self._ahead:
            self.sim.at(lull.ended_at, self._end)

    def _end(self) -> None:
        if self._ahead.popleft().was_planned:
            self._planned.popleft()
        self.sim.stir()

    def admit(self, job: Job) -> Remark | None:
        now, planned = self.sim.now, self._planned
        runs_into = planned and now + job.estimate > planned[0].began_at and job.estimate < UNLIMITED
        return _DOWN if runs_into or (self._ahead and self._ahead[0].began_at <= now) else None
