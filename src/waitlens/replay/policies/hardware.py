"""More, fewer or spare nodes."""

from collections import Counter
from dataclasses import replace
from math import inf

from waitlens.model.errors import UsageError
from waitlens.model.records import Node
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.model.wording import count
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.ceiling import Ceiling
from waitlens.replay.policies.parts.models import nodes_of_model
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Amount, Remark, remark
from waitlens.replay.world import World


class Pool(Policy):
    """A plain pool of a given size in place of the nodes."""

    keys = (
        Key("pool.gpus", "integer", None, "Replace the nodes with one pool of this many GPUs.", least=1),
        Key("pool.cpus", "integer", None, "Replace the nodes with one pool of this many CPUs.", least=1),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        bounds_a_job = rules["pool.cpus"] or any(spec.request.gpus for spec in world.submissions)
        return None if bounds_a_job else remark("no_gpu_job")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        present = [node for node in world.fleet.nodes if node.valid_until is None]
        gpus = rules["pool.gpus"] or sum(node.gpus for node in present)
        world.rebuild([Node(name="pool", gpus=gpus, cpus=rules["pool.cpus"], is_pool=True)])
        world.node_knowledge = NodeKnowledge.POOL


_MOST = 10_000


class AddNodes(Policy):
    """Add or remove nodes.

    Nodes that come or go are of the commonest kind. New ones are never down or reserved.
    """

    keys = (
        Key("add_nodes", "integer", 0, "Nodes to add, or if negative to remove.", least=-_MOST, most=_MOST),
        Key("model.*.add_nodes", "integer", 0, "add_nodes for this GPU model.", least=-_MOST, most=_MOST),
    )

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return remark("no_nodes_to_add", resource=world.unit) if world.node_knowledge == "pool" else None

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
    world.rebuild([*nodes, *added])
    size = Amount(like.gpus, "gpus") if like.gpus else Amount(like.cpus or 0, "cpus")
    world.assumptions.append(remark("nodes_added", nodes=Amount(number, "nodes"), like=like.name, size=size))


def _remove(world: World, names: list[str], number: int) -> None:
    gone = set(names[-number:])
    kept = [node for node in world.fleet.nodes if node.name not in gone]
    if number > len(names) or not kept:
        raise UsageError(
            f"Cannot remove {count(number, 'node')}: there are {len(names):,} such, and the cluster must keep one."
        )
    world.rebuild(kept)
    world.assumptions.append(remark("nodes_removed", names=tuple(sorted(gone))))


class FailureMargin(Ceiling[bool]):
    """Keep a share of the cluster spare against failures.

    Nodes that are down come out of the margin first, and a job that has to run again may use it.
    """

    keys = (Key("failure_margin", "number", 0, "The share of the cluster that is kept spare.", most=0.9),)

    def begin(self) -> None:
        super().begin()
        self._up, self._most = 0, 0.0

    def group(self, job: Job) -> bool:
        """Whether it has run before."""
        return job.starts > 0

    def left(self, group: bool) -> float:
        sim = self.sim
        if self._up != sim.up:
            installed = sim.room.size(sim.world.fleet.present(int(sim.now)))
            self._up, self._most = sim.up, installed - installed * self.rules["failure_margin"]
        return inf if group or self._most >= self.tally.size else self._most - sim.room.used

    def why(self, group: bool) -> Remark:
        return remark("failure_margin")
