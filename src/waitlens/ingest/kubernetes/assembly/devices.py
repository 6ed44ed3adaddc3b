"""What each node offers and each pod takes, with a share of a device counted as a share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.objects import Config, Pod, Shape
from waitlens.ingest.kubernetes.reading.machines import HAMI_MEMORY, SHARED, Spec, mig_share
from waitlens.ingest.kubernetes.reading.shapes import GPU_MEMORY, GPU_PERCENT
from waitlens.ingest.kubernetes.reading.values import is_accelerator
from waitlens.model.resources import PODS

_NVIDIA = "nvidia.com/gpu"
_SHARE = re.compile(r".*/(?:mig-.*|.*\bshared\)?|v?gpu-?mem(?:ory)?|vgpu-number)|gpu-percent|gpu-memory")
_ACCELERATOR_DRIVER = re.compile(r"(?:^|\.)(?:gpu|npu|tpu|neuron|gaudi)\b[^/]*$")
_NO_ACCELERATOR = re.compile(r"rdma|hca|efa|nic|sriov|net|eni|ib|roce|fuse|kvm|tun|domain", re.IGNORECASE)
_LACKED = re.compile(r"Insufficient (\S+/[\w.-]*\w)")
_KEEPS_GPUS_FOR_SHARES = ("kai-resource-reservation", "runai-reservation")  # namespaces


class Offer(NamedTuple):
    gpus: int
    accelerator: str | None
    resources: dict[str, float]
    shares: list[str]  # of the resources, those that are cut from its `gpus`


class Size(NamedTuple):
    """Of one pod."""

    gpus: int = 0
    cpus: float = 0
    memory_mb: int = 0
    resources: tuple[tuple[str, float], ...] = ()
    accelerator: str | None = None  # what it is counted in
    share: float = 0  # the devices that its shares come to
    is_known: bool = True
    billed: tuple[str, float] | None = None  # its accelerators, as a quota counts them


class Devices:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._nodes = [node.spec for node in cluster.newest("Node")]
        self._renamed = {
            one.spec["driver"]: one.spec["resource"]
            for one in cluster.newest("DeviceClass")
            if one.spec["resource"]
        }
        self._published = self._slices()
        self._dynamic = {name for offered in self._published.values() for name in offered}
        # An accelerator that some node has beside another one is only a named resource.
        self._beside = {
            name
            for node in cluster.newest("Node")
            for name in (*node.spec["size"], *self._published.get(node.name, ()))
            if node.spec["size"].get("gpus") and _is_device(name)
        }
        self._claims_of: dict[str | None, list[Config]] = defaultdict(list)  # by pod
        for claim in cluster.newest("ResourceClaim"):
            self._claims_of[claim.parent and claim.parent.uid].append(claim)
        self._guests = set(_guests(cluster.pods))
        self._has_shared_nodes = any(spec.get("is_shared") for spec in self._nodes)
        self._has_fractions = any(
            name in (GPU_PERCENT, GPU_MEMORY) for pod in cluster.pods for name, _ in pod.shape.extras
        )
        self._full = set(_full_of_pods(cluster))
        self._lacked = _lacked(cluster) - {name for spec in self._nodes for name in spec["size"]}
        self._hosts: dict[object, Spec] = {}
        self._meets_full: dict[object, bool] = {}

    def offer(self, node: Config) -> Offer:
        spec = node.spec
        resources = dict.fromkeys(self._lacked, 0.0) | spec["size"]
        for basic in ("cpus", "memory_mb"):
            resources.pop(basic, None)
        gpus, name = round(resources.pop("gpus", 0)), spec.get("accelerator")
        for other, number in self._published.get(node.name, {}).items():
            if not gpus and self._is_whole(other):
                gpus, name = number, other
            else:
                resources.setdefault(other, number)
        if name in self._beside:
            resources[name], gpus = gpus, 0
        shares = [HAMI_MEMORY] if spec.get("hami") else []
        if self._has_fractions and gpus:
            resources[GPU_PERCENT] = 100 * gpus
            shares.append(GPU_PERCENT)
        return Offer(gpus, name if gpus else None, resources, shares)

    def size(self, shape: Shape, namespace: str, pod: Pod | None = None, is_waiting: bool = False) -> Size:
        """What it held, or what it was waiting for."""
        gpus, name, extras = shape.gpus, shape.accelerator, dict(shape.extras)
        billed, is_known = (name, float(gpus)) if name else None, True
        if namespace in _KEEPS_GPUS_FOR_SHARES:  # the pods that share those GPUs count instead
            gpus, billed = 0, None
        for other, number in self._claimed(shape, namespace, pod):
            if other is None or number is None:
                is_known = bool(gpus)  # then the claim is for something else, such as a network
            elif self._is_whole(other) and (other == name or not gpus):
                gpus, name = gpus + number, other
            else:
                extras[other] = extras.get(other, 0) + number
        if gpus and name in self._beside:
            extras[name or ""], gpus = gpus, 0
        shares = {}
        if self._has_shared_nodes or any("/" in each or _SHARE.fullmatch(each) for each in extras):
            host = self._host(shape, pod)
            gpus = _cut_up(gpus, name, extras, host)
            shares = {each: self._share(each, number, host) for each, number in extras.items()}
        unit = max(shares, key=lambda each: shares[each] or 0, default=None)
        if not gpus and any(shares.values()):
            name = unit
        elif not gpus:
            is_known &= None not in shares.values()
            name = next((each for each in extras if "/" in each and not _NO_ACCELERATOR.search(each)), None)
        if GPU_PERCENT in extras:
            billed = _NVIDIA, extras[GPU_PERCENT] / 100
        if self._full and self._competes_for_pods(shape, None if is_waiting else pod):
            extras[PODS] = 1
        share = (shares[unit] or 0) if unit and not gpus else 0
        return Size(
            gpus, shape.cpus, shape.memory_mb, tuple(sorted(extras.items())), name, share, is_known, billed
        )

    def _is_whole(self, name: str) -> bool:
        """Of what a DRA driver publishes."""
        return _is_device(name) and name in self._dynamic and name not in self._beside

    def _share(self, name: str, number: float, host: Spec) -> float | None:
        """How many devices this much of a resource comes to. None: it is a share, of a size that nothing tells."""
        labels = host.get("labels", {})
        if name == GPU_PERCENT:
            return number / 100
        if part := mig_share(name, labels.get("nvidia.com/gpu.product", "")):
            replicas = labels.get(f"{name.removesuffix('.shared')}.replicas", "")
            return number * part / (int(replicas) or 1 if replicas.isdecimal() else 1)
        if _SHARE.fullmatch(name):
            offered = host.get("size", {}).get(name)
            return number * host["devices"] / offered if offered and host.get("devices") else None
        return number if _is_device(name) else 0

    def _host(self, shape: Shape, pod: Pod | None) -> Spec:
        """The node that it was on, or else one that it could be on. Whole GPUs are the likelier."""
        if pod and pod.node and (spec := self._cluster.spec("Node", pod.node, at=pod.bound)):
            return spec
        wanted = tuple(name for name, _ in shape.extras if _SHARE.fullmatch(name) and "/" in name)
        if (key := (shape.requires, shape.accelerator, wanted)) not in self._hosts:
            suiting = [
                spec
                for spec in self._nodes
                if shape.accelerator in (None, spec.get("accelerator"))
                and (all(name in spec["size"] for name in wanted) if wanted else spec.get("accelerator"))
                and clauses.meets(shape.requires, spec["labels"])
            ]
            self._hosts[key] = min(suiting, key=lambda spec: "is_shared" in spec, default={})
        return self._hosts[key]

    def _competes_for_pods(self, shape: Shape, pod: Pod | None) -> bool:
        """The limit on pods is only counted on the nodes that ever reached it."""
        if pod and pod.node:
            return pod.node in self._full
        if (
            key := (shape.requires, shape.accelerator, shape.extras, bool(shape.claims))
        ) not in self._meets_full:
            self._meets_full[key] = any(
                shape.accelerator in (None, spec.get("accelerator"))
                and all(each in spec["size"] for each, _ in shape.extras if "/" in each)
                and (not shape.claims or name in self._published)
                and clauses.meets(shape.requires, spec["labels"])
                for name in self._full
                for spec in [self._cluster.spec("Node", name)]
            )
        return self._meets_full[key]

    def _slices(self) -> dict[str, Counter[str]]:
        """By node, what DRA drivers publish. A driver that starts again publishes the same under new names."""
        devices = {
            (one.spec["node"], one.spec["driver"], name): kind
            for one in sorted(self._cluster.newest("ResourceSlice"), key=lambda one: not one.gone)
            for name, kind in one.spec["devices"].items()
        }
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for (node, driver, _), kind in devices.items():
            if node:
                found[node][self._named(driver, kind)] += 1
        return found

    def _named(self, driver: str, kind: str | None) -> str:
        is_part = kind and kind.startswith("mig")
        return f"{driver}/{kind}" if is_part else self._renamed.get(driver, driver)

    def _claimed(
        self, shape: Shape, namespace: str, pod: Pod | None
    ) -> Iterator[tuple[str | None, int | None]]:
        """Each resource that its claims ask for, and how much. None where the export does not say."""
        if not shape.claims:
            return
        cluster, own = self._cluster, self._claims_of.get(pod.uid, []) if pod else []
        specs = [claim.spec for claim in own]
        for kind, name in shape.claims:
            if not (own and kind == "ResourceClaimTemplate") and (pod and pod.uid, name) not in self._guests:
                specs.append(cluster.spec(kind, name, namespace, at=pod.created if pod else None))
        for spec in specs:
            for name, profile, number in spec.get("requests", [(None, None, None)]):
                known = cluster.spec("DeviceClass", name)
                is_mig = profile or known.get("type") == "mig" or name == "mig.nvidia.com"
                driver = known.get("driver") or ("gpu.nvidia.com" if is_mig else name)
                is_vague = driver is None or (is_mig and not profile)
                yield None if is_vague else self._named(driver, profile and f"mig-{profile}"), number


def _is_device(name: str) -> bool:
    """A whole accelerator, by its resource or by its DRA driver."""
    return is_accelerator(name) or bool(_ACCELERATOR_DRIVER.search(name))


def _cut_up(gpus: int, name: str | None, extras: dict[str, float], host: Spec) -> int:
    """Turns `extras` into what the pod takes of such a node. Returns the whole GPUs that are left of its request."""
    size: dict[str, Any] = host.get("size", {})
    if GPU_MEMORY in extras and (each := host.get("labels", {}).get("nvidia.com/gpu.memory", "")).isdecimal():
        extras[GPU_PERCENT] = -(-100 * extras.pop(GPU_MEMORY) // (int(each) or 1))
    # A virtual GPU's memory is asked for each of them, and by default is all of a card's.
    for cards, memory in (
        (gpus if host.get("hami") else 0, HAMI_MEMORY),
        (extras.get("volcano.sh/vgpu-number", 0), "volcano.sh/vgpu-memory"),
    ):
        if cards and size.get(memory) and host.get("devices"):
            percent = extras.pop(f"{memory}-percentage", 100)
            if memory in extras or percent < 100 or memory != HAMI_MEMORY:
                extras[memory] = cards * extras.get(memory, percent * size[memory] // (100 * host["devices"]))
                return 0
    if gpus and host.get("is_shared") and name == host["accelerator"]:
        extras[SHARED.format(name)] = gpus
        return 0
    return gpus


def _guests(pods: list[Pod]) -> Iterator[tuple[str, str]]:
    """Each pod that names a ResourceClaim whose devices an older pod already stands for, with that name."""
    held_until: dict[tuple[str, str], float] = {}
    for pod in pods:
        for kind, name in pod.shape.claims:
            if kind == "ResourceClaim" and held_until.get((pod.namespace, name), 0) > (pod.created or 0):
                yield pod.uid, name
            elif kind == "ResourceClaim":
                held_until[pod.namespace, name] = pod.released or float("inf")


def _full_of_pods(cluster: Cluster) -> Iterator[str]:
    for node in cluster.newest("Node"):
        pods, most = cluster.pods_on(node.name), node.spec["size"].get(PODS)
        steps = sorted(
            step for pod in pods for step in ((pod.bound or 0, 1), (pod.released or float("inf"), -1))
        )
        # A gang that needs a few places is held up before the last one is taken.
        if most and max(accumulate(step for _, step in steps), default=0) >= 0.9 * most:
            yield node.name


def _lacked(cluster: Cluster) -> set[str]:
    """Resources that the scheduler itself counts. One that it never names may be some extender's business."""
    said = {mark.message for pod in cluster.pods for mark in pod.marks if mark.reason == "Unschedulable"}
    said |= {notice.message for notice in cluster.notices if notice.reason == "FailedScheduling"}
    return {name for message in said for name in _LACKED.findall(message) if not is_accelerator(name)}
