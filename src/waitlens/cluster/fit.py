"""The one notion of fit: every resource that a job asks for, per node, for the whole gang."""

from collections.abc import Iterator, Mapping, Sequence
from operator import ge
from typing import NamedTuple

from waitlens.cluster.resources import UNBOUNDED, Amounts, plus

NodeSet = int  # bit i stands for node i of the fleet


class Members(NamedTuple):
    """Equal members of a gang, and the nodes that they may use."""

    number: int
    shape: Amounts  # of each
    nodes: NodeSet
    share_nodes: bool = False


Gang = tuple[Members, ...]


class Caps(NamedTuple):
    """How many more members each domain may take. A node in none of them has no cap."""

    domain_of: Mapping[int, int]
    most: Sequence[int]


def indexes(nodes: NodeSet) -> Iterator[int]:
    return (index for index, bit in enumerate(bin(nodes)[:1:-1]) if bit == "1")


def nodes_of(gang: Gang) -> NodeSet:
    nodes = 0
    for members in gang:
        nodes |= members.nodes
    return nodes


def within(gang: Gang, nodes: NodeSet) -> Gang:
    return tuple(members._replace(nodes=members.nodes & nodes) for members in gang)


def slots(free: Amounts, shape: Amounts, share_nodes: bool = False) -> int:
    """How many members of this shape one node can take."""
    if not all(map(ge, free, shape)):
        return 0
    if not share_nodes:
        return 1
    return min((have // want for have, want in zip(free, shape, strict=True) if want), default=UNBOUNDED)


def fit(
    gang: Sequence[Members], free: Sequence[Amounts | None], caps: Sequence[Caps] = ()
) -> list[tuple[int, Amounts]] | None:
    """A node and a shape for every member, or None. A node whose entry is None takes nobody.

    Exact for equal members. Unequal ones go largest first, each onto the fullest node that has room.
    """
    left, allowed = list(free), [(cap.domain_of, list(cap.most)) for cap in caps]
    placement: list[tuple[int, Amounts]] = []
    for members in sorted(gang, key=lambda members: members.shape, reverse=True):
        shape, missing = members.shape, members.number
        rooms = (
            (room, index) for index in indexes(members.nodes) if (room := left[index]) and slots(room, shape)
        )
        for room, index in sorted(rooms):
            domains = [(most, domain_of[index]) for domain_of, most in allowed if index in domain_of]
            taken = min(missing, slots(room, shape, members.share_nodes), *(most[at] for most, at in domains))
            for most, at in domains:
                most[at] -= taken
            left[index] = plus(room, shape, -taken)
            placement += [(index, shape)] * taken
            if not (missing := missing - taken):
                break
        if missing:
            return None
    return placement
