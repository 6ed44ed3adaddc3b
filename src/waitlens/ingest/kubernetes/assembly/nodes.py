"""Nodes, and when they took no pods."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster, Version, cite
from waitlens.ingest.kubernetes.assembly.devices import Devices
from waitlens.ingest.kubernetes.assembly.jobs import PROMPT_SECONDS
from waitlens.ingest.kubernetes.objects import Config, Object
from waitlens.model import resources
from waitlens.model.records import Node, Outage

_MODEL_LABELS = (
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "kubernetes.azure.com/accelerator",
    "amd.com/gpu.product-name",
    "aliyun.accelerator/nvidia_name",
    "gpu.nvidia.com/class",
    "accelerator",
)
_RACK_LABELS = (
    "network.topology.nvidia.com/leaf",
    "topology.kubernetes.io/rack",
    "cloud.google.com/gce-topology-subblock",
    "topology.k8s.aws/network-node-layer-3",
    "rack",
)
_SWITCHES = {
    "NodeNotSchedulable": ("cordoned", True),
    "NodeSchedulable": ("cordoned", False),
    "cordoned": ("cordoned", True),
    "uncordoned": ("cordoned", False),
    "NodeNotReady": ("not-ready", True),
    "NodeReady": ("not-ready", False),
}


class _Switch(NamedTuple):
    at: int
    on: bool
    witness: Object
    actor: str | None = None


def model_label(labels: dict[str, str]) -> str | None:
    return next((label for label in _MODEL_LABELS if labels.get(label)), None)


def nodes(cluster: Cluster, devices: Devices, comparisons: set[str], began: int) -> Iterator[Node]:
    return cluster.dated("Node", partial(_node, devices, comparisons), lambda node: node.name, began)


def outages(cluster: Cluster) -> Iterator[Outage]:
    for history in cluster.histories("Node"):
        name, created = history[0].config.name, history[0].config.created
        yield from _unhealthy(cluster, history)
        for state, switches in _switches(cluster, history).items():
            since: _Switch | None = None
            # Of two witnesses of one second, the one that names a person goes first.
            for switch in sorted(switches, key=lambda one: (one.at, one.actor is None)):
                if switch.on:
                    since = since or switch
                elif since:
                    if switch.at > since.at:
                        yield _outage(name, created, state, since, switch.at)
                    since = None
            if since:
                yield _outage(name, created, state, since, None)


def _node(devices: Devices, comparisons: set[str], config: Config) -> list[Node]:
    size, labels, offer = config.spec["size"], config.spec["labels"], devices.offer(config)
    holding = (clause for clause in comparisons if clauses.meets([clause], labels))
    node = Node(
        name=config.name,
        gpus=offer.gpus,
        cpus=size.get("cpus"),
        memory_mb=int(size["memory_mb"]) if "memory_mb" in size else None,
        resources=resources.packed({name: int(amount) for name, amount in offer.resources.items()}),
        shares=offer.shares or None,
        accelerator=offer.accelerator,
        gpu_model=labels.get(model_label(labels)),
        features=sorted((*labels, *clauses.of_labels(labels), *holding)),
        taints=config.spec["taints"],
        rack=next((labels[label] for label in _RACK_LABELS if label in labels), None),
    )
    return [node]


def _switches(cluster: Cluster, history: list[Version]) -> dict[str, list[_Switch]]:
    name = history[0].config.name
    found: dict[str, list[_Switch]] = defaultdict(list)
    for action in cluster.actions_on("Node", "", name):
        if action.verb in _SWITCHES:
            state, on = _SWITCHES[action.verb]
            found[state].append(_Switch(action.at, on, action, action.actor))
    for notice in cluster.notices_of("Node", "", name):
        if notice.reason in _SWITCHES:
            state, on = _SWITCHES[notice.reason]
            found[state] += (_Switch(at, on, notice) for at in {notice.first, notice.last})
    first = history[0].config
    if first.created and (joined_at := first.spec.get("joined_at")):
        found["not-ready"] += _Switch(first.created, True, first), _Switch(joined_at, False, first)
    states = {*found, *(state for _, config in history for state in config.spec["states"])}
    # The newest version held until it was last seen, which overrules an Event whose counterpart is lost.
    for at, config in (*history, Version(max(history[-1].at, history[-1].config.seen), history[-1].config)):
        current = {} if config.gone else config.spec["states"]
        for state in sorted(states):
            found[state].append(_Switch(current.get(state) or at, state in current, config))
    return found


def _unhealthy(cluster: Cluster, history: list[Version]) -> Iterator[Outage]:
    """While a node could allocate fewer GPUs than it has."""
    for number, (at, config) in enumerate(history):
        if (out := config.spec.get("out")) and not config.gone:
            began = at if number else _last_use_of_all(cluster, config)
            ended = history[number + 1].at if number + 1 < len(history) else None
            if ended is None or began < ended:
                yield cite(Outage(node=config.name, began_at=began, ended_at=ended, gpus=out), config)


def _last_use_of_all(cluster: Cluster, node: Config) -> int:
    """Nothing dates a fault that was there from the first sighting. It came after more GPUs were last given out."""
    pods = [pod for pod in cluster.pods_on(node.name) if pod.shape.gpus]
    steps = [(pod.bound or 0, pod.shape.gpus) for pod in pods]
    steps += ((pod.released, -pod.shape.gpus) for pod in pods if pod.released)
    began, level = node.created or 0, 0
    for at, step in sorted(steps):
        level += step
        began = at if step > 0 and level > node.spec["size"]["gpus"] - node.spec["out"] else began
    return began


def _outage(node: str, created: int | None, state: str, since: _Switch, until: int | None) -> Outage:
    kind, reason = ("cordoned", None) if state == "cordoned" else ("down", state.replace("-", " "))
    if state in ("not-ready", "joining") and since.at - (created or 0) < PROMPT_SECONDS:
        kind, reason = "coming", None
    outage = Outage(
        node=node, began_at=since.at, ended_at=until, state=kind, reason=reason, actor=since.actor
    )
    return cite(outage, since.witness)
