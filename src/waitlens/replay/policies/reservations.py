"""Recorded reservations keep other jobs off their nodes, and their own jobs on them."""

from collections.abc import Iterator
from math import inf

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.limits import Claimant
from waitlens.cluster.reservations import ReservedNodes
from waitlens.replay.job import Job
from waitlens.replay.keys import Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Reservations(Policy):
    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(reservation.nodes for reservation in world.reservations)

    def begin(self) -> None:
        sim = self.sim
        fences = (
            ReservedNodes.around(reservation, sim.world.fleet) for reservation in sim.world.reservations
        )
        self._fences = [fence for fence in fences if fence.nodes]
        self._lends = sim.hooks("lends")
        self._names = {fence.reservation.name for fence in self._fences}
        for fence in self._fences:
            sim.wake(fence.reservation.began_at)
            sim.at(fence.reservation.ended_at or inf, self._forget, fence)

    def _forget(self, fence: ReservedNodes) -> None:
        self._fences.remove(fence)
        self.sim.stir()

    def admit(self, job: Job) -> str | None:
        if job.spec.reservation in self._names and not any(self._own(job)):
            return f"its reservation {job.spec.reservation} is not open"
        return None

    def _own(self, job: Job) -> Iterator[ReservedNodes]:
        for fence in self._fences:
            if fence.reservation.name == job.spec.reservation and fence.reservation.began_at <= self.sim.now:
                yield fence

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        spec = job.spec
        if spec.reservation in self._names:
            return nodes & next((fence.nodes for fence in self._own(job)), 0)
        for fence in self._fences:
            if fence.nodes & nodes:
                began, ended = fence.closed(int(job.estimate) if spec.time_limit else None)
                if began <= self.sim.now < ended and not fence.admits(
                    Claimant(spec.tenant, spec.owner), None
                ):
                    nodes &= ~self._withheld(fence, job)
        return nodes

    def _withheld(self, fence: ReservedNodes, job: Job) -> NodeSet:
        return 0 if any(lends(fence.reservation, job) for lends in self._lends) else fence.nodes
