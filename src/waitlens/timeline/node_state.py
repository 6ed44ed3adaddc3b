"""What is free on a node, and what would be."""

from collections.abc import Sequence
from functools import cache, partial
from math import ceil
from operator import add
from typing import NamedTuple

from waitlens.cluster.nodes import Fleet, in_force, is_under_way
from waitlens.cluster.request import Request, shape_of
from waitlens.cluster.resources import GPUS, Amounts, plus, replaced
from waitlens.model.resources import packed, unpacked
from waitlens.store.reads.usage import Held, held_at
from waitlens.timeline.site import Site


class Unusable(NamedTuple):
    """What keeps a node, or a part of it, from being used."""

    once_released: Amounts  # would be free with what ended jobs still hold
    once_up: Amounts  # and with its GPUs that are out
    unavailable: bool
    absent: bool


# What is free. Most nodes are wholly usable at most times, which the sweep relies on.
NodeState = tuple[Amounts, Unusable | None]


def taken_by(held: Held, fleet: Fleet, index: int) -> Amounts:
    each = packed({name: ceil(amount / held.shared_by) for name, amount in unpacked(held.resources).items()})
    member = Request(
        gpus=held.gpus,
        cpus=held.cpus,
        memory_mb=held.memory_mb,
        resources=each,
        gpu_model=held.gpu_model,
        exclusive=held.exclusive and not fleet.nodes[index].is_pool,
        oversubscribe=held.oversubscribe,
    )
    return fleet.taken(index, shape_of(member, fleet, 1))


def state_of(
    fleet: Fleet,
    index: int,
    taken: Amounts,
    unreleased: Amounts,
    gpus_out: int,
    unavailable: bool,
    absent: bool,
) -> NodeState:
    """`unreleased` is the part of `taken` that ended jobs hold."""
    if not (gpus_out or unavailable or absent or any(unreleased)):
        return fleet.left(index, taken), None
    out, working = replaced(fleet.layout.nothing, GPUS, gpus_out), plus(taken, unreleased, -1)
    free, once_released, once_up = (
        fleet.left(index, each) for each in (plus(taken, out), plus(working, out), working)
    )
    return free, Unusable(once_released, once_up, unavailable, absent)


def free_now(state: NodeState) -> Amounts | None:
    free, unusable = state
    return None if unusable and (unusable.unavailable or unusable.absent) else free


def free_once_released(state: NodeState) -> Amounts | None:
    free, unusable = state
    return (
        free if not unusable else None if unusable.unavailable or unusable.absent else unusable.once_released
    )


def free_once_up(state: NodeState) -> Amounts | None:
    free, unusable = state
    return free if not unusable else None if unusable.absent else unusable.once_up


def free_when_empty(state: NodeState, capacity: Amounts) -> Amounts | None:
    return None if state[1] and state[1].absent else capacity


def states_at(site: Site, times: Sequence[int], without_job: int = -1) -> list[list[NodeState]]:
    """Every node's state at each of these ascending times. The sweep has the same for every change, in columns."""
    fleet = site.fleet
    if not times or not fleet.nodes:
        return [[] for _ in times]
    taken: dict[tuple[int, int, bool], Amounts] = {}
    nothing = fleet.layout.nothing
    takes = cache(lambda held, like, members: plus(nothing, taken_by(held, fleet, like), members))
    state = cache(partial(state_of, fleet))
    for at, name, has_ended, held, members in held_at(site.store, site.node_knowledge, times, without_job):
        for index in fleet.versions(name):
            more = takes(held, fleet.alike[index], members)
            for key in {(at, index, False), (at, index, has_ended)}:
                taken[key] = tuple(map(add, taken[key], more)) if key in taken else more
    outages = [each for each in site.outages if each.node and each.began_at <= times[-1]]

    def states(at: int) -> list[NodeState]:
        out = [each for each in outages if is_under_way(each, at)]
        down = {each.node for each in out if each.gpus is None}
        return [
            state(
                index,
                taken.get((at, index, False), nothing),
                taken.get((at, index, True), nothing),
                sum(each.gpus for each in out if each.gpus and each.node == node.name),
                node.name in down,
                not in_force(node, at),
            )
            for index, node in enumerate(fleet.nodes)
        ]

    return [states(at) for at in times]
