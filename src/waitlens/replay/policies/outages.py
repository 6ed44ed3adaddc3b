"""Recorded downtime: nodes that were down, drained or not there yet, and stopped queues."""

from collections import Counter
from math import inf

from waitlens.cluster.fit import indexes
from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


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
                self._take_out(index, outage.began_at, outage.ended_at or inf)

    def _take_out(self, node: int, began: float, ended: float) -> None:
        if ended > max(began, self.sim.now):
            self.sim.at(began, self._change, node, 1)
            self.sim.at(ended, self._change, node, -1)

    def _change(self, node: int, step: int) -> None:
        self._reasons[node] += step
        self.sim.up = self.sim.up & ~(1 << node) if self._reasons[node] else self.sim.up | 1 << node
        self.sim.stir()


class StoppedQueues(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(outage.queue and not outage.node for outage in world.outages)

    def begin(self) -> None:
        self._stops: Counter[str | None] = Counter()
        for outage in self.sim.world.outages:
            if outage.queue and not outage.node:
                self.sim.at(outage.began_at, self._change, outage.queue, 1)
                self.sim.at(outage.ended_at or inf, self._change, outage.queue, -1)

    def _change(self, queue: str, step: int) -> None:
        self._stops[queue] += step
        self.sim.stir()

    def admit(self, job: Job) -> str | None:
        stopped = self._stops.get(job.spec.queue) and not job.granted
        return f"its queue {job.spec.queue} is stopped" if stopped else None
