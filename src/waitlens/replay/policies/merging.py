"""Merge one recorded queue into another."""

from dataclasses import replace

from waitlens.model.errors import UsageError
from waitlens.model.records import Limit, Node
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import remark
from waitlens.replay.world import Submission, World, unknown_name


class MergeQueues(Policy):
    """The merged queue has the nodes of both, the sum of the quotas that both have, and the target's rules."""

    keys = (
        Key("queue.*.merge_into", "text", None, "The queue that takes its jobs and nodes.", names="queue"),
    )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        merges = {old: new for old, new in rules.each("queue.*.merge_into").items() if new is not None}
        known = world.names("queue").union(*(node.queues or () for node in world.fleet.nodes))
        for old, new in merges.items():
            if new not in known:
                raise unknown_name(new, "queue", known)
            if new in merges:
                raise UsageError(
                    f"Queue {old} cannot merge into {new}, which is merged away. Name one that stays."
                )
            _merge(world, old, new)
            world.assumptions.append(remark("queues_merged", old=old, new=new))


def _merge(world: World, old: str, new: str) -> None:
    def renamed(queues: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(new if queue == old else queue for queue in queues))

    def moved(spec: Submission) -> Submission:
        if spec.queue != old and old not in spec.request.queues:
            return spec
        request = spec.request._replace(queues=renamed(spec.request.queues))
        return spec._replace(queue=new if spec.queue == old else spec.queue, request=request)

    def opened(node: Node) -> Node:
        return replace(node, queues=[*node.queues, new]) if node.queues and old in node.queues else node

    world.rewrite(moved)
    world.rebuild([opened(node) for node in world.fleet.nodes])
    given = {
        _kind(limit): limit.amount for limit in world.limits if limit.queues == [old] and limit.per == "group"
    }
    world.limits = [
        replace(limit, amount=limit.amount + given.get(_kind(limit), 0)) if limit.queues == [new] else limit
        for limit in world.limits
        if limit.queues != [old]
    ]


def _kind(limit: Limit) -> tuple[object, ...]:
    return (
        limit.resource,
        limit.measure,
        limit.per,
        limit.flavor,
        limit.gpu_model,
        limit.qos,
        tuple(limit.tenants or ()),
    )
