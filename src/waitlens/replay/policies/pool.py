"""A plain pool of a given size in place of the nodes."""

from waitlens.cluster.nodes import Fleet
from waitlens.model.records import Node
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Pool(Policy):
    keys = (
        Key("pool.gpus", "integer", None, "Replace the nodes with one pool of this many GPUs.", least=1),
        Key("pool.cpus", "integer", None, "Replace the nodes with one pool of this many CPUs.", least=1),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        bounds_a_job = rules["pool.cpus"] or any(spec.request.gpus for spec in world.submissions)
        return None if bounds_a_job else "no job asks for a GPU (set pool.cpus instead)"

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        present = [node for node in world.fleet.nodes if node.valid_until is None]
        gpus = rules["pool.gpus"] or sum(node.gpus for node in present)
        world.fleet = Fleet([Node(name="pool", gpus=gpus, cpus=rules["pool.cpus"], is_pool=True)])
        world.node_knowledge = NodeKnowledge.POOL
