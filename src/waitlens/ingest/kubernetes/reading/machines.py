"""Nodes, and the devices and volumes that lie on them, slimmed to a `Config.spec` each."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from waitlens.ingest.kubernetes.reading import shapes
from waitlens.ingest.kubernetes.reading.values import (
    MALFORMED,
    Json,
    accelerator_in,
    amounts,
    dig,
    is_true,
    labels_of,
    moment,
    text,
    whole,
)

Spec = dict[str, Any]
HAMI_MEMORY = "nvidia.com/gpumem"
SHARED = "{} (shared)"  # what a node offers under the name of whole GPUs, and that is only a share of one
MIG_PROFILE = re.compile(r"(\d)g\.\d+gb")
_JOINING_SECONDS = 900  # a node that turns Ready this soon after it was made has not been Ready before
# An autoscaler's taints say what state a node is in, and are no choice of whom it serves.
_STATES = {
    **dict.fromkeys(("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"), "being-removed"),
    **dict.fromkeys(
        ("karpenter.sh/unregistered", "node.cloudprovider.kubernetes.io/uninitialized"), "joining"
    ),
}


def node(raw: Json) -> Spec:
    spec, status, labels = dig(raw, "spec"), dig(raw, "status"), labels_of(dig(raw, "metadata", "labels"))
    states: dict[str, int | None] = {}  # each that keeps pods away, with when it began where the node says
    taints, joined_at = [], None
    for taint in spec.get("taints") or ():
        if (key := taint["key"]).startswith(shapes.NODE_STATE_TAINT) or key in _STATES:
            states[_STATES.get(key) or key.removeprefix(shapes.NODE_STATE_TAINT)] = moment(
                taint.get("timeAdded")
            )
        elif taint.get("effect") != "PreferNoSchedule":
            taints.append(shapes.taint(taint))
    cordoned_at = states.pop("unschedulable", None)
    for condition in status.get("conditions") or ():
        if condition["type"] == "Ready":
            states = {name: at for name, at in states.items() if name not in ("not-ready", "unreachable")}
            at, created = (
                moment(condition.get("lastTransitionTime")),
                moment(raw["metadata"].get("creationTimestamp")),
            )
            if not is_true(condition.get("status")):
                states["not-ready"] = at
            elif at and created and 0 < at - created <= _JOINING_SECONDS:
                joined_at = at
    return {
        **_offer(raw, labels),
        "labels": labels,
        "taints": sorted(taints),
        "states": states | ({"cordoned": cordoned_at} if spec.get("unschedulable") is True else {}),
        "joined_at": joined_at,
    }


def mig_share(name: str, model: str = "") -> float | None:
    """How much of a GPU a slice is, if the name has its profile."""
    match = MIG_PROFILE.search(name)
    return match and int(match[1]) / (4 if re.search(r"A30\b|RTX", model) else 7)


def resource_slice(raw: Json) -> Spec:
    spec = dig(raw, "spec")
    devices = {}
    for device in spec.get("devices") or ():
        attributes = dig(device.get("basic") or device, "attributes")
        kind, profile = (text(dig(attributes, key).get("string")) for key in ("type", "profile"))
        devices[text(device["name"])] = f"mig-{profile}" if profile else kind
    return {"node": text(spec.get("nodeName")), "driver": text(spec["driver"]), "devices": devices}


def device_class(raw: Json) -> Spec:
    """What its expressions say where they have the usual form. They are not evaluated."""
    said = _expressions(dig(raw, "spec"))
    driver, kind = (re.search(rf"\.{key} *== *['\"]([^'\"]+)", said) for key in ("driver", "type"))
    return {
        "driver": driver and driver[1],
        "type": kind and kind[1],
        "resource": text(dig(raw, "spec").get("extendedResourceName")),
    }


def resource_claim(raw: Json) -> Spec:
    """Also of a template. Each request is a class, a MIG profile if it names one, and a count if that is known."""
    spec = dig(raw, "spec", "spec") or dig(raw, "spec")
    given = Counter(one.get("request") for one in dig(raw, "status", "allocation", "devices", "results"))
    requests = []
    for request in dig(spec, "devices", "requests"):
        asked = request.get("exactly") or (request.get("firstAvailable") or [request])[0]
        profile = MIG_PROFILE.search(_expressions(asked))
        is_all = asked.get("allocationMode") == "All"
        count = (given[request.get("name")] or None) if is_all else whole(asked.get("count"), 1)
        if not asked.get("adminAccess"):  # which takes a device from nobody
            requests.append([text(asked["deviceClassName"]) or "", profile and profile[0], count])
    return {"requests": requests}


def volume(raw: Json) -> Spec:
    requires = shapes.node_clauses(dig(raw, "spec", "nodeAffinity", "required"))
    return {"requires": requires} if requires else {}


def _expressions(holder: Json) -> str:
    return " ".join(text(dig(one, "cel").get("expression")) or "" for one in holder.get("selectors") or ())


def _offer(raw: Json, labels: dict[str, str]) -> Spec:
    """`devices` is how many physical ones there are, where it is known. `out` are unhealthy."""
    capacity = amounts(dig(raw, "status", "capacity"))
    size = {
        name: value
        for name, value in (amounts(dig(raw, "status", "allocatable")) or capacity).items()
        if value
    }
    # The capacity of a resource outlasts its plugin, as when the GPUs have been cut into slices.
    is_sliced = any(MIG_PROFILE.search(name) or name.endswith(".shared") for name in size)
    name = accelerator_in(size) or (None if is_sliced else accelerator_in(capacity))
    usable = size.pop(name or "", 0)
    gpus = max(usable, capacity.get(name or "", 0))
    devices = _physical(labels, size, gpus or size.get("nvidia.com/gpu.shared", 0))
    found: Spec = {"size": size, "accelerator": name, "devices": devices}
    if name and (cards := _hami_cards(dig(raw, "metadata", "annotations"))):
        size |= {"gpus": len(cards), HAMI_MEMORY: sum(memory for memory, _ in cards)}
        return found | {"devices": len(cards), "out": sum(not ok for _, ok in cards), "hami": True}
    if devices and gpus and gpus >= devices * 1.5:  # time slices or MIG slices, under the name of whole GPUs
        size[SHARED.format(name)] = usable
        return found | {"is_shared": True}
    size["gpus"] = gpus
    return found | {"out": round(gpus - usable)}


def _physical(labels: dict[str, str], size: dict[str, float], offered: float) -> float | None:
    def number(*keys: str) -> int:
        return next((int(labels[key]) for key in keys if re.fullmatch(r"[0-9]{1,9}", labels.get(key, ""))), 0)

    model = labels.get("nvidia.com/gpu.product", "")
    part = mig_share(f"{model} {labels.get('cloud.google.com/gke-gpu-partition-size')}", model)
    replicas = number("nvidia.com/gpu.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu")
    if offered and (part or replicas > 1):
        return offered * (part or 1) / max(replicas, 1)
    counted = number("nvidia.com/gpu.count") or size.get("aliyun.com/gpu-count")
    return counted or size.get("volcano.sh/vgpu-cores", 0) / 100 or None


def _hami_cards(annotations: Json) -> list[tuple[int, bool]]:
    """The memory of each, and whether it is healthy. Older releases write "ID,slots,memory,cores,type,numa,health:"."""
    said = annotations.get("hami.io/node-nvidia-register", "")
    with suppress(*MALFORMED):  # the node's own figures then stand
        if said.startswith("["):
            return [(whole(card["devmem"]) or 0, card.get("health") is True) for card in json.loads(said)]
        cards = (card.split(",") for card in said.split(":") if card)
        return [(whole(card[2]) or 0, card[6] == "true") for card in cards]
    return []
