"""The plain answer to the ladder's questions: try every node."""

from collections.abc import Sequence
from typing import NamedTuple

from waitlens.cluster.fit import Amounts, Members, NodeSet, fit, indexes

Gang = tuple[Members, ...]


class Trouble(NamedTuple):
    """What keeps a node, or a part of it, from being used."""

    unreleased: Amounts
    unavailable: bool
    absent: bool


# Free GPUs, CPUs and memory. Most nodes have no trouble at most times, which the sweep relies on.
NodeState = tuple[int, int, int, Trouble | None]


class Want(NamedTuple):
    """A waiting job's gang, on three sets of nodes."""

    open: Gang  # its nodes, less those reserved for others
    whole: Gang  # its nodes
    wide: Gang  # unreserved nodes of its queue, whatever their model, features or taints
    can_fragment: bool = True

    @property
    def unit(self) -> int:
        """The index in Amounts of what it is counted in: GPUs, or CPUs if it has none."""
        return 0 if any(members.shape[0] for members in self.whole) else 1

    @property
    def total(self) -> int:
        unit = self.unit
        return sum(members.number * members.shape[unit] for members in self.whole)


def nodes_of_gang(gang: Gang) -> NodeSet:
    nodes = 0
    for members in gang:
        nodes |= members.nodes
    return nodes


def free_now(state: NodeState) -> Amounts | None:
    trouble = state[3]
    return None if trouble and (trouble.unavailable or trouble.absent) else state[:3]


def free_once_released(state: NodeState) -> Amounts | None:
    return None if state[3] and state[3].unavailable else free_once_up(state)


def free_once_up(state: NodeState) -> Amounts | None:
    gpus, cpus, memory, trouble = state
    if trouble is None:
        return gpus, cpus, memory
    held = trouble.unreleased
    return None if trouble.absent else (gpus + held[0], cpus + held[1], memory + held[2])


def free_when_empty(state: NodeState, capacity: Amounts) -> Amounts | None:
    return None if state[3] and state[3].absent else capacity


class PlainRoom:
    def __init__(self, want: Want, states: Sequence[NodeState], capacity: Sequence[Amounts]) -> None:
        self.want, self.states, self.capacity = want, states, capacity

    def fits_when_empty(self) -> bool:
        return fit(self.want.whole, list(map(free_when_empty, self.states, self.capacity))) is not None

    def fits_now(self) -> bool:
        return fit(self.want.open, list(map(free_now, self.states))) is not None

    def fits_with_unreleased(self) -> bool:
        return fit(self.want.open, list(map(free_once_released, self.states))) is not None

    def fits_with_reserved(self) -> bool:
        return fit(self.want.whole, list(map(free_once_released, self.states))) is not None

    def fits_with_unavailable(self) -> bool:
        return fit(self.want.whole, list(map(free_once_up, self.states))) is not None

    def has_enough_free(self) -> bool:
        return self.want.can_fragment and self.free(nodes_of_gang(self.want.open)) >= self.want.total

    def fits_unconstrained(self) -> bool:
        return fit(self.want.wide, list(map(free_now, self.states))) is not None

    def free(self, nodes: NodeSet) -> int:
        unit = self.want.unit
        return sum(room[unit] for index in indexes(nodes) if (room := free_now(self.states[index])))
