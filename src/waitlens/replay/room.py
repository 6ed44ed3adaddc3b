"""What is free on each node, indexed so that most questions take one look at a bit mask."""

from collections.abc import Iterable, Iterator
from operator import add, ge, sub

from waitlens.cluster.company import Company, Sharer
from waitlens.cluster.fit import NodeSet, slots, within
from waitlens.cluster.nodes import in_force
from waitlens.cluster.placement import fit_under
from waitlens.cluster.resources import BASIC, CPUS, GPUS, UNBOUNDED, Amounts, replaced
from waitlens.replay.job import Job, Placement
from waitlens.replay.shapes import TOP_LEVEL, Shape, Shapes, cpu_level
from waitlens.replay.world import Running
from waitlens.timeline.node_state import taken_by


class Room:
    """A node's level is its free GPUs, or on a node without GPUs the logarithm of its free CPUs.

    The index, and the sums that are written out for clusters with only the basic resources, are there for speed.
    A property test holds them equal to `fit_under` and `Fleet.left`.
    """

    def __init__(self, shapes: Shapes, *, by_owner: bool = False) -> None:
        """With `by_owner`, some job keeps its nodes to its owner."""
        self._fleet, self._by_owner = shapes.fleet, by_owner
        self._is_basic = shapes.fleet.layout.names == BASIC
        self._taken = [shapes.fleet.layout.nothing] * len(shapes.fleet.nodes)  # unless basic
        self._company = Company()
        self.capacity = shapes.fleet.capacity
        self.unit = shapes.unit
        self.free = list(self.capacity)
        self.bits = [1 << node for node in range(len(self.free))]
        self.at_least: list[NodeSet] = [shapes.fleet.everything] + [0] * (TOP_LEVEL + 1)  # by level
        self._levels = [0] * len(self.free)
        self.used = 0  # in the cluster's unit, as is the next
        self.stranded = 0  # free on nodes that are partly used
        self._shift(list(enumerate(self._taken)), 1)

    def size(self, nodes: NodeSet) -> int:
        """The capacity of these nodes in the cluster's unit, or 0 if no source gives it."""
        total = sum(
            size[self.unit] for size, bit in zip(self.capacity, self.bits, strict=True) if bit & nodes
        )
        return total if total < UNBOUNDED else 0

    def roomy(self, shape: Shape) -> NodeSet:
        """Every node that has room for a member now, and some that have not."""
        nodes = self.at_least[shape.level] & shape.nodes
        return nodes | shape.unindexed if shape.unindexed else nodes

    def tiers(self, nodes: NodeSet, level: int = 0) -> Iterator[NodeSet]:
        """These nodes in sets of equal level, the fullest first."""
        while nodes:
            level += 1
            emptier = nodes & self.at_least[level]
            if emptier != nodes:
                yield nodes ^ emptier
                nodes = emptier

    def barred(self, job: Job) -> NodeSet:
        """The nodes that are closed to it because of whose jobs are there."""
        return self._company.barred(Sharer(job.spec.owner, job.shape.by_owner)) if self._by_owner else 0

    def place(self, job: Job, usable: NodeSet, tiers: Iterable[NodeSet] | None = None) -> Placement | None:
        """Nodes are tried tier by tier, as far as its rules of placement allow."""
        shape = job.shape
        if self._by_owner:
            usable &= ~self.barred(job)
        roomy = self.at_least[shape.level]
        roomy = usable & (roomy | shape.unindexed if shape.unindexed else roomy)
        if not roomy or (shape.node_count > 1 and roomy.bit_count() < shape.node_count):
            return None
        if len(shape.gang) > 1:
            found = self._plainly(job, usable)
        elif (found := self._equal_members(shape, roomy, tiers)) and job.placings:
            # A rule about other jobs looks at every domain, so it cannot be asked about a few nodes alone.
            chosen = (
                0
                if any(each.rule.mark for each in job.placings)
                else sum({self.bits[node] for node, _ in found})
            )
            found = (chosen and self._plainly(job, chosen)) or self._plainly(job, usable)
        if found and not self._is_basic:
            return [(node, self._fleet.taken(node, member)) for node, member in found]
        return found

    def _plainly(self, job: Job, usable: NodeSet) -> Placement | None:
        gang = job.shape.gang
        if not any(each.rule.mark for each in job.placings):
            return fit_under(job.placings, within(gang, usable), self.free, self._company)
        # A domain whose nodes are down still counts in a spread.
        free = [room if bit & usable else None for room, bit in zip(self.free, self.bits, strict=True)]
        return fit_under(job.placings, within(gang, ~self.barred(job)), free, self._company)

    def _equal_members(
        self, shape: Shape, usable: NodeSet, tiers: Iterable[NodeSet] | None
    ) -> Placement | None:
        missing, member, _, share_nodes = shape.gang[0]
        gpus, cpus, memory = member[0], member[1], member[2]
        free, is_basic, placement = self.free, self._is_basic, []
        for tier in self.tiers(usable, shape.level) if tiers is None else _apart(tiers, usable):
            while tier:
                below = tier - 1
                node = (tier ^ below).bit_length() - 1
                room = free[node]
                if (
                    room[1] >= cpus
                    and room[2] >= memory
                    and room[0] >= gpus
                    and (is_basic or all(map(ge, room, member)))
                ):
                    taken = min(missing, slots(room, member, True)) if share_nodes else 1
                    placement += [(node, member)] * taken
                    missing -= taken
                    if not missing:
                        return placement
                tier &= below
        return None

    def as_recorded(self, job: Job, running: Running) -> Placement:
        """Where the record has a job. If it names no node that is known, wherever the job fits."""
        fleet, placement = self._fleet, []
        for name, held in running.members:
            if versions := fleet.versions(name or ""):
                node = next(
                    (each for each in versions if in_force(fleet.nodes[each], running.started_at)),
                    versions[0],
                )
                placement.append((node, taken_by(held, fleet, node)))
        return placement or self.place(job, job.shape.nodes) or []

    def shift(self, job: Job, sign: int) -> NodeSet:
        """Take (-1) or give back (+1) its placement. Returns its nodes."""
        if self._by_owner or job.shape.marks:
            sharer = Sharer(job.spec.owner, job.shape.by_owner) if self._by_owner else None
            for node, _ in job.placement:
                self._company.add(node, job.shape.marks, sharer, -sign)
        return self._shift(job.placement, sign)

    def shift_broken(self, node: int, gpus: int, sign: int) -> None:
        """Take away (-1) or give back (+1) GPUs that are out, which nobody uses."""
        used = self.used
        self._shift([(node, replaced(self._fleet.layout.nothing, GPUS, gpus))], sign)
        self.used = used

    def _shift(self, placement: Placement, sign: int) -> NodeSet:
        free, unit, levels, is_basic = self.free, self.unit, self._levels, self._is_basic
        used = stranded = nodes = 0
        moving = moved_from = moved_to = 0  # the nodes of a gang mostly change level alike
        for node, amounts in placement:
            old, capacity = free[node], self.capacity[node]
            new: Amounts
            if not is_basic:
                taken = self._taken[node] = tuple(map(sub if sign > 0 else add, self._taken[node], amounts))
                new = self._fleet.left(node, taken)
            elif sign > 0:
                new = (old[0] + amounts[0], old[1] + amounts[1], old[2] + amounts[2])
            else:
                new = (old[0] - amounts[0], old[1] - amounts[1], old[2] - amounts[2])
            free[node] = new
            before, after, whole = old[unit], new[unit], capacity[unit]
            used += before - after
            stranded += (after if after < whole else 0) - (before if before < whole else 0)

            level = new[GPUS] if capacity[GPUS] else cpu_level(max(new[CPUS], 0))
            if not 0 <= level <= TOP_LEVEL:  # the recorded state may overfill a node
                level = 0 if level < 0 else TOP_LEVEL
            if moving and levels[node] == moved_from and level == moved_to:
                moving |= self.bits[node]
            else:
                if moving:
                    self._move(moving, moved_from, moved_to)
                    nodes |= moving
                moving, moved_from, moved_to = self.bits[node], levels[node], level
            levels[node] = level
        self._move(moving, moved_from, moved_to)
        self.used += used
        self.stranded += stranded
        return nodes | moving if nodes else moving

    def _move(self, nodes: NodeSet, old: int, new: int) -> None:
        at_least = self.at_least
        while old < new:
            old += 1
            at_least[old] ^= nodes
        while old > new:
            at_least[old] ^= nodes
            old -= 1


def _apart(tiers: Iterable[NodeSet], nodes: NodeSet) -> Iterator[NodeSet]:
    """Each of these nodes in the first tier that has it."""
    for tier in tiers:
        yield tier & nodes
        nodes ^= tier & nodes
