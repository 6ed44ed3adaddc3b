"""A plan over nodes: the gaps in which they are empty and not booked."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterator
from heapq import heappop, heappush
from itertools import chain
from math import inf
from operator import add
from typing import Final

from waitlens.cluster.fit import NodeSet, indexes, slots
from waitlens.cluster.resources import GPUS, Amounts
from waitlens.replay.engine import Engine
from waitlens.replay.job import Job, Placement
from waitlens.replay.plans.planner import Planner
from waitlens.replay.shapes import TOP_LEVEL, Shape

Gap = tuple[float, float, NodeSet]  # these nodes are empty from, until
Booking = tuple[
    float, NodeSet, float
]  # from when, which nodes, and a time before any of the gaps that it takes
Release = tuple[float, NodeSet, Amounts]  # when one node has this much free


_NO_BOOKING: Final = (inf, 0, inf)
_WORK_OF_A_BOOKING: Final = 12


class NodePlanner(Planner):
    """A booking takes whole nodes, even for a job of one GPU."""

    def __init__(self, sim: Engine, island: NodeSet) -> None:
        super().__init__(sim, island)
        # Of each node's jobs. Nodes elsewhere, on which only the record can put a job, never come empty.
        self._dues = [[-inf if bit & island else inf] for bit in self.room.bits]
        self._leaving: list[list[tuple[float, Amounts]]] = [[] for _ in self.room.bits]
        self._empty_times = [-inf]  # parallel to the next, as `_end_times` is to the two after it
        self._emptying: list[Gap] = [(-inf, inf, island)]
        self._end_times: list[float] = []
        self._ending: list[Job] = []
        self._ending_on: list[NodeSet] = []

        self._gaps: list[Gap] = []  # in order; empty until the plan's first booking
        self._fills: list[tuple[float, float, NodeSet, float]] = []  # what is still to be cut out of them
        self._unbooked = island
        self._releases: tuple[list[Release], Iterator[Release]] | None = None  # those found, and the rest
        self._bookings: list[tuple[float, NodeSet]] = []
        self._closed: dict[float, tuple[int, NodeSet]] = {}  # by estimate: so many bookings close these nodes
        # Within a cycle, gaps only shrink, so a search that failed rules out those that ask for more.
        self._too_many: dict[NodeSet, list[tuple[int, float]]] = {}  # so many of these nodes, for so long
        self._no_room: set[tuple[int, NodeSet]] = (
            set()
        )  # for this kind of shape beside others, on these nodes
        self._is_plain = not (sim.hooks("usable") or sim.hooks("admit"))

    # What runs

    def occupy(self, job: Job) -> None:
        due, self._releases = job.due, None
        emptied_at: dict[float, NodeSet] = {}  # until now, for the nodes that it will be the last to leave
        for node, amounts in job.placement:
            self._leaving[node].append((due, amounts))
            dues = self._dues[node]
            if due > (last := dues[-1]):
                bit = self.room.bits[node]
                emptied_at[last] = emptied_at[last] | bit if last in emptied_at else bit
                dues.append(due)
            else:
                insort(dues, due)
        if emptied_at:
            later = self._swap(emptied_at, due)
            if self._gaps:
                self._fills.append((-inf, due, later, -inf))
        at = bisect_right(self._end_times, due)
        self._end_times.insert(at, due)
        self._ending.insert(at, job)
        self._ending_on.insert(at, job.nodes)

    def vacate(self, job: Job) -> None:
        due, self._releases = job.due, None
        emptied_at: dict[float, NodeSet] = {}  # from now on, for the nodes that it was the last to leave
        for node, amounts in job.placement:
            self._leaving[node].remove((due, amounts))
            dues = self._dues[node]
            dues.remove(due)
            if due > (last := dues[-1]):
                bit = self.room.bits[node]
                emptied_at[last] = emptied_at[last] | bit if last in emptied_at else bit
        if emptied_at:
            self._swap(emptied_at, due)
        at = self._ending.index(job, bisect_left(self._end_times, due))
        self.freed |= self._ending_on.pop(at)
        del self._end_times[at], self._ending[at]

    def _swap(self, emptied_at: dict[float, NodeSet], due: float) -> NodeSet:
        """Move these nodes between their own times and `due`, in either direction."""
        moved = 0
        for time, nodes in emptied_at.items():
            self._toggle(time, nodes)
            moved = moved | nodes if moved else nodes
        self._toggle(due, moved)
        return moved

    def _toggle(self, time: float, nodes: NodeSet) -> None:
        """Add these nodes to those that are empty from that time, or remove them."""
        times, emptying = self._empty_times, self._emptying
        at = bisect_left(times, time)
        if at == len(times) or times[at] != time:
            times.insert(at, time)
            emptying.insert(at, (time, inf, nodes))
        elif left := emptying[at][2] ^ nodes:
            emptying[at] = (time, inf, left)
        else:
            del times[at], emptying[at]

    # A cycle

    def close(self) -> None:
        if self._gaps:
            self._bookings, self._closed, self._gaps = [], {}, []
            self._too_many, self._no_room, self.hopeless = {}, set(), {}

    def roomy(self, shape: Shape) -> NodeSet:
        return self.room.roomy(shape)

    def closed_to(self, job: Job) -> NodeSet:
        bookings, estimate = self._bookings, job.estimate
        if not bookings:
            return 0
        seen, closed = self._closed.get(estimate, (0, 0))
        if seen < len(bookings):
            end = self.sim.now + estimate
            for start, nodes in bookings[seen:]:
                if start < end:
                    closed |= nodes
            self._closed[estimate] = len(bookings), closed
        return closed

    def rivals(self, job: Job, placement: Placement, ahead: list[Job]) -> int:
        """A node that stays in use for as long as this job can only be booked by one that fits beside others."""
        if len(job.shape.gang) > 1 or job.placings or job.shape.marks:
            return len(ahead)
        until, rivals = min(self._slot(-inf, job)[1], self.sim.now + self._window), 0
        for node, _ in placement:
            if self._dues[node][-1] <= until:
                return len(ahead)
            room = self.room.free[node]
            for due, amounts in self._leaving[node]:
                if due <= until:
                    room = tuple(map(add, room, amounts))
            gpus = room[GPUS]
            for place in range(len(ahead), rivals, -1):
                shape = ahead[place - 1].shape
                if (
                    shape.shares_nodes
                    and (member := shape.gang[0].shape)[GPUS] <= gpus
                    and slots(room, member)
                ):
                    rivals = place
                    break
        return rivals

    def book(self, job: Job, usable: NodeSet) -> NodeSet:
        usable &= self.island
        if usable.bit_count() < job.shape.node_count:
            return 0
        if not self._gaps:
            self._gaps, self._fills, self._unbooked, self._releases = self._emptying[:], [], self.island, None
        while self._fills:
            self._fill(*self._fills.pop())
        start, nodes, since = self._under_rules(job, usable) if job.placings else self._earliest(job, usable)
        if not nodes:
            kind = job.shape.kind
            if (
                self._is_plain
                and not job.placings
                and (not job.shape.shares_nodes or (kind, usable) in self._no_room)
            ):
                self.hopeless[kind] = min(job.estimate, self.hopeless.get(kind, inf))
            return 0
        start, end = self._slot(start, job)
        self._fills.append((start, end, nodes, since))
        self._bookings.append((start, nodes))
        self._unbooked ^= self._unbooked & nodes
        return nodes

    def _earliest(self, job: Job, usable: NodeSet) -> Booking:
        booking, shape = self._among_empty(job, usable), job.shape
        if not shape.shares_nodes or (shape.kind, usable) in self._no_room:
            return booking
        shared, barred = usable & self._unbooked, self.room.barred(job)
        sooner, with_gpus = self._beside_others(
            shape, shared ^ (shared & barred) if barred else shared, booking[0]
        )
        if not (sooner or booking[1] or barred) and with_gpus.bit_count() < shape.node_count:
            self._no_room.add((shape.kind, usable))
        return sooner or booking

    def _under_rules(self, job: Job, usable: NodeSet) -> Booking:
        """Within one domain, if it needs that. Where only another rule holds it, nobody knows what to keep for it."""
        together = (each for each in job.placings if each.rule.kind == "together" and each.rule.most == 1)
        domains = max((each.domains.sets for each in together), key=len, default=[usable])
        offers = (self._earliest(job, usable & nodes) for nodes in domains if usable & nodes)
        best = min((offer for offer in offers if offer[1]), default=_NO_BOOKING)
        return best if best[0] > self.sim.now or self.room.place(job, best[1]) else _NO_BOOKING

    def _fill(self, start: float, end: float, nodes: NodeSet, since: float) -> None:
        """Cut a period out of these nodes' gaps."""
        gaps, touched = self._gaps, []
        for at in range(bisect_left(gaps, (since,)), len(gaps)):
            empty_from, until, those = gaps[at]
            if until > start and (cut := those & nodes):
                if empty_from >= end:
                    break
                touched.append((at, cut))
                if until >= end and not (nodes := nodes ^ cut):
                    break
        after: dict[float, NodeSet] = {}
        for at, cut in reversed(touched):  # from the last, so that the others keep their positions
            empty_from, until, those = gaps[at]
            left = [(empty_from, start, cut)] if start > empty_from and start > self.sim.now else []
            if those != cut:
                left.append((empty_from, until, those ^ cut))
            gaps[at : at + 1] = left
            if end < until:
                after[until] = after.get(until, 0) | cut
        for until, those in after.items():
            insort(gaps, (end, until, those))

    def _among_empty(self, job: Job, usable: NodeSet) -> Booking:
        """The first time at which enough nodes are empty for long enough."""
        now, length, wanted = self.sim.now, job.estimate, job.shape.node_count
        latest, failed = now + self._window, self._too_many.setdefault(usable, [])
        for too_many, too_long in failed:
            if wanted >= too_many and length >= too_long:
                return latest, 0, inf
        self.sim.work += _WORK_OF_A_BOOKING + (len(self._gaps) >> 2)
        earlier = newest = 0  # the nodes found before the time reached, and at it
        reached = -inf
        closing: list[tuple[float, NodeSet]] = []  # of those, the ones whose gap has an end
        for start, until, nodes in self._gaps:
            end = (start if start > now else now) + length
            if until < end or not (nodes := nodes & usable):
                continue
            if start > reached:
                found = earlier | newest
                if found.bit_count() >= wanted or start > latest:
                    break
                earlier, newest, reached = found, nodes, start
                while closing and closing[0][0] < end:
                    earlier ^= heappop(closing)[1]
            else:
                newest |= nodes
            if until < inf:
                heappush(closing, (until, nodes))
        if (earlier | newest).bit_count() < wanted:
            failed.append((wanted, length))
            return latest, 0, inf
        # Nodes that are empty sooner are left to backfill where they are not needed.
        newest = _first(newest, wanted)
        if missing := wanted - newest.bit_count():
            return reached, newest | _first(earlier, missing), -inf
        return reached, newest, reached

    def _beside_others(self, shape: Shape, usable: NodeSet, before: float) -> tuple[Booking | None, NodeSet]:
        """An earlier time, at which enough has come free on nodes that nobody has booked.

        Also the nodes on which other shapes of its kind might have room by then.
        """
        if usable.bit_count() < shape.node_count:
            return None, usable
        missing, member, _, share_nodes = shape.gang[0]
        chosen: dict[NodeSet, int] = {}  # members by node
        roomy, gpus = self.roomy(shape) & usable, min(member[GPUS], TOP_LEVEL)
        for node in indexes(roomy) if missing > 1 else ():
            if count := slots(self.room.free[node], member, share_nodes):
                missing, chosen[self.room.bits[node]] = missing - count, count
                if missing <= 0:
                    return self._on_unbooked(self.sim.now, chosen), roomy
        if not self._releases:
            found: list[Release] = []
            self._releases = found, self._find_releases(found)
        for due, bit, room in chain(*self._releases):
            if due >= before:
                break
            if room[GPUS] >= gpus and bit & usable:
                roomy |= bit
                if count := slots(room, member, share_nodes):
                    missing, chosen[bit] = missing - count + chosen.get(bit, 0), count
                    if missing <= 0:
                        return self._on_unbooked(due, chosen), roomy
        return None, roomy

    def _find_releases(self, found: list[Release]) -> Iterator[Release]:
        """In time order, on the nodes that nobody has booked so far. They serve until a job comes or goes."""
        bits, free, later = self.room.bits, self.room.free, dict[int, Amounts]()
        for other, nodes in zip(self._ending, self._ending_on, strict=True):
            if nodes & self._unbooked:
                for node, amounts in other.placement:
                    room = later[node] = tuple(map(add, later.get(node) or free[node], amounts))
                    found.append((other.due, bits[node], room))
                    yield found[-1]

    def _on_unbooked(self, start: float, bits: Collection[NodeSet]) -> Booking:
        return start, sum(bits), min([self._dues[bit.bit_length() - 1][-1] for bit in bits])


def _first(nodes: NodeSet, count: int) -> NodeSet:
    """The lowest-numbered of these nodes."""
    surplus = nodes.bit_count() - count
    if surplus <= count:
        for _ in range(surplus):
            nodes ^= 1 << nodes.bit_length() - 1
        return nodes
    rest = nodes
    for _ in range(count):
        rest &= rest - 1
    return nodes ^ rest
