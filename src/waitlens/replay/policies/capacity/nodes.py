"""Add or remove nodes."""

from collections import Counter
from dataclasses import replace

from waitlens.cluster.nodes import Fleet
from waitlens.model.errors import UsageError
from waitlens.model.records import Node
from waitlens.model.wording import count, listing
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.models import POOL_ONLY, nodes_of_model
from waitlens.replay.policy import Policy
from waitlens.replay.world import World

_MOST = 10_000


class AddNodes(Policy):
    """Nodes that come or go are of the commonest kind. New ones are never down or reserved."""

    keys = (
        Key("add_nodes", "integer", 0, "Nodes to add, or if negative to remove.", least=-_MOST, most=_MOST),
        Key("model.*.add_nodes", "integer", 0, "add_nodes for this GPU model.", least=-_MOST, most=_MOST),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        return (
            f"{POOL_ONLY} (set pool.{world.unit.lower()}s instead)"
            if world.node_knowledge == "pool"
            else None
        )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        for model, number in rules.each("model.*.add_nodes").items():
            _change(world, [world.fleet.nodes[index] for index in nodes_of_model(model, world)], number)
        nodes = list(world.fleet.nodes)
        _change(world, [node for node in nodes if node.gpus] or nodes, rules["add_nodes"])


def _kind(node: Node) -> tuple[object, ...]:
    return node.gpus, node.gpu_model, node.cpus, tuple(node.queues or ())


def _change(world: World, among: list[Node], number: int) -> None:
    current = [node for node in among if node.valid_until is None] or among
    kinds = Counter(map(_kind, current))
    current = sorted(current, key=lambda node: kinds[_kind(node)])
    if number > 0:
        _add(world, current[-1], number)
    elif number < 0:
        _remove(world, list(dict.fromkeys(node.name for node in current)), -number)


def _add(world: World, like: Node, number: int) -> None:
    nodes = world.fleet.nodes
    added = (
        replace(like, name=f"added-{len(nodes) + each}", valid_from=None, valid_until=None)
        for each in range(number)
    )
    world.fleet = Fleet([*nodes, *added])
    size = count(like.gpus, "GPU") if like.gpus else count(like.cpus or 0, "CPU")
    world.assumptions.append(
        f"The cluster has {count(number, 'more node')} like {like.name}, of {size} each."
    )


def _remove(world: World, names: list[str], number: int) -> None:
    gone = set(names[-number:])
    kept = [node for node in world.fleet.nodes if node.name not in gone]
    if number > len(names) or not kept:
        raise UsageError(
            f"Cannot remove {count(number, 'node')}: there are {len(names):,} such, and the cluster must keep one."
        )
    world.fleet = Fleet(kept)
    world.assumptions.append(f"The cluster is without {listing(sorted(gone))}.")
