"""Lend out a reservation's nodes while its own jobs do not want them."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from math import inf

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.limits import Claimant
from waitlens.cluster.reservations import ReservedNodes
from waitlens.model.records import Reservation
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class LendReservations(Policy):
    """Maintenance is never lent."""

    keys = (
        Key("lend.reservations", "names", (), "The reservations to lend out; * and ? are wildcards."),
        Key("lend.max_time", "seconds", None, "Only jobs with at most this time limit may borrow."),
        Key("lend.reclaim", "flag", True, "A reservation's own jobs evict the borrowers."),
    )
    uses = (Evictor,)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        return (
            None
            if _lent(rules, world)
            else "lend.reservations names no reservation of nodes, maintenance aside"
        )

    def begin(self) -> None:
        world = self.sim.world
        self._fences = [ReservedNodes.around(each, world.fleet) for each in _lent(self.rules, world)]
        self._wanted: dict[str, set[Job]] = {fence.reservation.name: set() for fence in self._fences}
        self._longest = inf if self.rules["lend.max_time"] is None else self.rules["lend.max_time"]

    def _own(self, job: Job) -> Iterator[ReservedNodes]:
        who = Claimant(job.spec.tenant, job.spec.owner)
        return (fence for fence in self._fences if fence.admits(who, job.spec.reservation))

    def _in_force(self, fence: ReservedNodes) -> bool:
        return fence.reservation.began_at <= self.sim.now < (fence.reservation.ended_at or inf)

    def on_queue(self, job: Job) -> None:
        for fence in self._own(job):
            self._wanted[fence.reservation.name].add(job)

    def on_start(self, job: Job) -> None:
        for fence in self._own(job):
            self._wanted[fence.reservation.name].discard(job)
            self.sim.stir()

    on_done = on_start

    def lends(self, reservation: Reservation, job: Job) -> bool:
        wanted = self._wanted.get(reservation.name)
        return (
            wanted is not None and not (wanted or reservation.maintenance) and job.estimate <= self._longest
        )

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        """A job borrows only when no other node has room."""
        lent, own = 0, list(self._own(job))
        for fence in self._fences:
            if self._in_force(fence) and fence not in own:
                lent |= fence.nodes
        return [tier & ~lent for tier in tiers] + [tier & lent for tier in tiers]

    def victims(self, job: Job) -> Iterator[Job]:
        if any(self._own(job)):
            yield from (victim for victim in reversed(self.sim.running) if self.exposes(victim, job))

    def exposes(self, victim: Job, job: Job) -> bool:
        return self.rules["lend.reclaim"] and any(
            self._in_force(fence) and fence.nodes & victim.nodes and fence not in self._own(victim)
            for fence in self._own(job)
        )


def _lent(rules: Rules, world: World) -> list[Reservation]:
    return [
        each
        for each in world.reservations
        if each.nodes
        and not each.maintenance
        and any(each.name == name or fnmatchcase(each.name, name) for name in rules["lend.reservations"])
    ]
