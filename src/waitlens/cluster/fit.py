"""The one notion of fit: GPUs, CPUs and memory per node, for the whole gang."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

Amounts = tuple[int, int, int]  # GPUs, thousandths of a CPU, megabytes
NodeSet = int  # bit i stands for node i of the fleet

MILLI: Final = 1000
UNBOUNDED: Final = 2**48  # a size that no source gives never stands in the way

# Why a node of the job's queue could not take one member. The first that applies counts.
VERDICTS: Final = {
    "model": "another GPU model",
    "selector": "ruled out by features or selectors",
    "taint": "a taint that it does not tolerate",
    "too_small": "too small even when empty",
    "unavailable": "drained, down or cordoned",
    "reserved": "reserved",
    "unreleased": "still held by an ended job",
    "gpus": "too few free GPUs",
    "cpus": "too few free CPUs",
    "memory": "too little free memory",
    "fits": "had room",
}


class Members(NamedTuple):
    """Equal members of a gang, and the nodes that they may use."""

    number: int
    shape: Amounts  # of each
    nodes: NodeSet
    share_nodes: bool = False


def indexes(nodes: NodeSet) -> Iterator[int]:
    return (index for index, bit in enumerate(bin(nodes)[:1:-1]) if bit == "1")


def slots(free: Amounts, shape: Amounts, share_nodes: bool = False) -> int:
    """How many members of this shape one node can take."""
    if free[0] < shape[0] or free[1] < shape[1] or free[2] < shape[2]:
        return 0
    if not share_nodes:
        return 1
    return min((have // want for have, want in zip(free, shape, strict=True) if want), default=UNBOUNDED)


def shortage(free: Amounts, shape: Amounts) -> str:
    """The key of VERDICTS for a node with this much free."""
    names = ("gpus", "cpus", "memory")
    return next((name for name, have, want in zip(names, free, shape, strict=True) if have < want), "fits")


def fit(gang: Sequence[Members], free: Sequence[Amounts | None]) -> list[tuple[int, Amounts]] | None:
    """A node and a shape for every member, or None. A node whose entry is None takes nobody.

    Exact for equal members. Unequal ones go largest first, each onto the fullest node that has room.
    """
    left = list(free)
    placement: list[tuple[int, Amounts]] = []
    for members in sorted(gang, key=lambda members: members.shape, reverse=True):
        shape, missing = members.shape, members.number
        rooms = ((room, index) for index in indexes(members.nodes) if (room := left[index]) is not None)
        for room, index in sorted(rooms):
            if taken := min(missing, slots(room, shape, members.share_nodes)):
                left[index] = (
                    room[0] - taken * shape[0],
                    room[1] - taken * shape[1],
                    room[2] - taken * shape[2],
                )
                placement += [(index, shape)] * taken
                missing -= taken
        if missing:
            return None
    return placement
