"""Nodes by GPU model."""

from waitlens.model.records import Node
from waitlens.replay.world import World, unknown_name


def models_of(node: Node) -> list[str]:
    """Its model's spellings, in lower case."""
    return node.gpu_model.lower().split("|") if node.gpu_model else []


def nodes_of_model(model: str, world: World) -> list[int]:
    """Their indexes in the fleet. UsageError refuses a model that no node has."""
    nodes = world.fleet.nodes
    if found := [index for index, node in enumerate(nodes) if model.lower() in models_of(node)]:
        return found
    raise unknown_name(model, "GPU model", {name for node in nodes for name in models_of(node)})
