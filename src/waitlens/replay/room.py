"""What is free on each node, indexed so that most questions take one look at a bit mask."""

from collections.abc import Iterable, Iterator

from waitlens.cluster.fit import NodeSet, fit, slots
from waitlens.cluster.nodes import in_force
from waitlens.cluster.resources import UNBOUNDED, Amounts
from waitlens.replay.shapes import TOP_LEVEL, Shape, Shapes, cpu_level
from waitlens.replay.world import Running

Placement = list[tuple[int, Amounts]]  # each member's node, and what it holds there


class Room:
    """A node's level is its free GPUs, or on a node without GPUs the logarithm of its free CPUs."""

    def __init__(self, shapes: Shapes) -> None:
        self._fleet = shapes.fleet
        self.capacity = shapes.fleet.capacity
        self.unit = shapes.unit
        self.free = list(self.capacity)
        self.bits = [1 << node for node in range(len(self.free))]
        self.at_least: list[NodeSet] = [shapes.fleet.everything] + [0] * (TOP_LEVEL + 1)  # by level
        self._levels = [0] * len(self.free)
        self.used = 0  # in the cluster's unit, as is the next
        self.stranded = 0  # free on nodes that are partly used
        self.shift([(node, (0, 0, 0)) for node in range(len(self.free))], 1)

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

    def place(
        self, shape: Shape, usable: NodeSet, tiers: Iterable[NodeSet] | None = None
    ) -> Placement | None:
        """Finds a placement exactly when `cluster.fit.fit` does. Nodes are tried tier by tier."""
        roomy = self.at_least[shape.level]
        usable &= roomy | shape.unindexed if shape.unindexed else roomy
        if not usable or (shape.node_count > 1 and usable.bit_count() < shape.node_count):
            return None
        if len(shape.gang) > 1:
            return fit([members._replace(nodes=members.nodes & usable) for members in shape.gang], self.free)
        missing, member, _, share_nodes = shape.gang[0]
        gpus, cpus, memory = member
        free, placement = self.free, []
        for tier in self.tiers(usable, shape.level) if tiers is None else _apart(tiers, usable):
            while tier:
                below = tier - 1
                node = (tier ^ below).bit_length() - 1
                room = free[node]
                if room[1] >= cpus and room[2] >= memory and room[0] >= gpus:
                    taken = min(missing, slots(room, member, True)) if share_nodes else 1
                    placement += [(node, member)] * taken
                    missing -= taken
                    if not missing:
                        return placement
                tier &= below
        return None

    def as_recorded(self, shape: Shape, running: Running) -> Placement:
        """Where the record has a job. If it names no node that is known, wherever the job fits."""
        placement = []
        for name, amounts in running.members:
            versions = self._fleet.named([name or ""])
            while versions.bit_count() > 1 and not in_force(
                self._fleet.nodes[_last(versions)], running.started_at
            ):
                versions ^= self.bits[_last(versions)]
            if versions:
                placement.append((_last(versions), amounts))
        return placement or self.place(shape, shape.nodes) or []

    def shift(self, placement: Placement, sign: int) -> NodeSet:
        """Take (-1) or give back (+1). Returns its nodes."""
        free, unit, levels = self.free, self.unit, self._levels
        used = stranded = nodes = 0
        moving = moved_from = moved_to = 0  # the nodes of a gang mostly change level alike
        for node, (gpus, cpus, memory) in placement:
            old, capacity = free[node], self.capacity[node]
            if sign > 0:
                new = free[node] = (old[0] + gpus, old[1] + cpus, old[2] + memory)
            else:
                new = free[node] = (old[0] - gpus, old[1] - cpus, old[2] - memory)
            before, after, whole = old[unit], new[unit], capacity[unit]
            used += before - after
            stranded += (after if after < whole else 0) - (before if before < whole else 0)

            level = new[0] if capacity[0] else cpu_level(max(new[1], 0))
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


def _last(nodes: NodeSet) -> int:
    return nodes.bit_length() - 1
