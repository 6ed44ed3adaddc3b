"""Reservations, and lending them out."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from math import inf

from waitlens.cluster.fit import NodeSet
from waitlens.cluster.nodes import is_under_way
from waitlens.cluster.reservations import ReservedNodes
from waitlens.model.records import Reservation
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World


class Reservations(Policy):
    """Recorded reservations keep other jobs off their nodes, and their own jobs on them."""

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return any(reservation.nodes for reservation in world.reservations)

    def begin(self) -> None:
        sim = self.sim
        found = (ReservedNodes.around(reservation, sim.world.fleet) for reservation in sim.world.reservations)
        self._reserved = sorted(
            (kept for kept in found if kept.nodes), key=lambda kept: kept.reservation.began_at
        )
        self._lends = sim.hooks("lends")
        self._names = {each.reservation.name for each in self._reserved if not each.reservation.flexible}
        for kept in self._reserved:
            sim.wake(kept.reservation.began_at)
            sim.at(kept.reservation.ended_at or inf, self._forget, kept)

    def _forget(self, kept: ReservedNodes) -> None:
        self._reserved.remove(kept)
        self.sim.stir()

    def admit(self, job: Job) -> Remark | None:
        if job.spec.reservation in self._names and not any(self._own(job)):
            return remark("reservation_closed", name=job.spec.reservation or "")
        return None

    def _own(self, job: Job) -> Iterator[ReservedNodes]:
        for kept in self._reserved:
            if kept.reservation.name == job.spec.reservation and kept.reservation.began_at <= self.sim.now:
                yield kept

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        spec = job.spec
        if spec.reservation in self._names:
            return nodes & next((kept.nodes for kept in self._own(job)), 0)
        for kept in self._reserved:
            if kept.reservation.began_at > self.sim.now + job.estimate:
                break
            if kept.nodes & nodes:
                began, ended = kept.closed(int(job.estimate) if spec.time_limit else None)
                if began <= self.sim.now < ended and not kept.admits(spec.who, spec.reservation):
                    nodes &= ~self._withheld(kept, job)
        return nodes

    def _withheld(self, kept: ReservedNodes, job: Job) -> NodeSet:
        return 0 if any(lends(kept.reservation, job) for lends in self._lends) else kept.nodes


class LendReservations(Policy):
    """Lend out a reservation's nodes while its own jobs do not want them.

    Maintenance is never lent.
    """

    keys = (
        Key("lend.reservations", "names", (), "The reservations to lend out; * and ? are wildcards."),
        Key("lend.max_time", "seconds", None, "Only jobs with at most this time limit may borrow."),
        Key("lend.reclaim", "flag", True, "A reservation's own jobs evict the borrowers."),
    )
    uses = (Evictor,)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if _lent(rules, world) else remark("nothing_to_lend")

    def begin(self) -> None:
        world = self.sim.world
        self._reserved = [ReservedNodes.around(each, world.fleet) for each in _lent(self.rules, world)]
        self._wanted: dict[str, set[Job]] = {kept.reservation.name: set() for kept in self._reserved}
        self._longest = inf if self.rules["lend.max_time"] is None else self.rules["lend.max_time"]

    def _own(self, job: Job) -> Iterator[ReservedNodes]:
        who = job.spec.who
        return (kept for kept in self._reserved if kept.admits(who, job.spec.reservation))

    def _in_force(self, kept: ReservedNodes) -> bool:
        return is_under_way(kept.reservation, self.sim.now)

    def on_queue(self, job: Job) -> None:
        for kept in self._own(job):
            self._wanted[kept.reservation.name].add(job)

    def on_start(self, job: Job) -> None:
        for kept in self._own(job):
            self._wanted[kept.reservation.name].discard(job)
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
        for kept in self._reserved:
            if self._in_force(kept) and kept not in own:
                lent |= kept.nodes
        return [tier & ~lent for tier in tiers] + [tier & lent for tier in tiers]

    def victims(self, job: Job) -> Iterator[Job]:
        if any(self._own(job)):
            yield from (victim for victim in reversed(self.sim.running) if self.exposes(victim, job))

    def exposes(self, victim: Job, job: Job) -> bool:
        return self.rules["lend.reclaim"] and any(
            self._in_force(kept) and kept.nodes & victim.nodes and kept not in self._own(victim)
            for kept in self._own(job)
        )


def _lent(rules: Rules, world: World) -> list[Reservation]:
    return [
        each
        for each in world.reservations
        if each.nodes
        and not each.maintenance
        and any(each.name == name or fnmatchcase(each.name, name) for name in rules["lend.reservations"])
    ]
