"""Queues, quotas, classes and the schedulers' settings, slimmed to a `Config.spec` each."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from waitlens.ingest.json_stream import Broken
from waitlens.ingest.kubernetes.kinds import CONFIG_MAPS, KAI_QUEUE
from waitlens.ingest.kubernetes.reading import machines, shapes
from waitlens.ingest.kubernetes.reading.machines import Spec
from waitlens.ingest.kubernetes.reading.values import (
    Json,
    Unreadable,
    amount,
    amounts,
    dig,
    is_true,
    labels_of,
    moment,
    quantity,
    resource,
    text,
    whole,
)

# A device without "requests." before its name is accepted and never enforced.
_ENFORCED = re.compile(r"requests\.(?!storage$).*|cpu|memory|ephemeral-storage|hugepages-.*|(?:count/)?pods")
_KAI_UNITS = {"gpu": ("nvidia.com/gpu", 1), "cpu": ("cpus", 1e-3), "memory": ("memory_mb", 1e6 / 2**20)}


def _resource_quota(raw: Json) -> Spec:
    spec, classes, scopes = dig(raw, "spec"), [], list(dig(raw, "spec", "scopes"))
    for test in dig(spec, "scopeSelector", "matchExpressions"):
        if (
            test.get("scopeName") == "PriorityClass"
            and len(test.get("values") or ()) == 1
            and test["operator"] == "In"
        ):
            classes.append(text(test["values"][0]))
        else:
            scopes.append(test.get("scopeName"))
    hard = dig(spec, "hard")
    enforced = {
        re.sub(r"^requests\.|^count/", "", name): hard[name] for name in hard if _ENFORCED.fullmatch(name)
    }
    return {
        "hard": amounts(enforced),
        "other": sorted(
            text(name) or "" for name in hard if re.search(r"limits\.|/devices$|^count/jobs", name)
        ),
        "class": classes[0] if classes else None,
        "scopes": sorted(text(scope) or "" for scope in scopes if scope != "NotBestEffort"),
    }


def _cluster_queue(raw: Json) -> Spec:
    spec, preemption = dig(raw, "spec"), dig(raw, "spec", "preemption")
    checks = [check["name"] for check in dig(spec, "admissionChecksStrategy", "admissionChecks")]
    return {
        "cohort": text(spec.get("cohortName") or spec.get("cohort")),
        "quotas": _quotas(spec),
        "strict": spec.get("queueingStrategy") == "StrictFIFO",
        "reclaim": text(preemption.get("reclaimWithinCohort")) or "Never",
        "within": text(preemption.get("withinClusterQueue")) or "Never",
        "while_borrowing": text(dig(preemption, "borrowWithinCohort").get("policy")) or "Never",
        "checks": sorted(text(name) or "" for name in (*checks, *dig(spec, "admissionChecks"))),
        "weight": quantity(dig(spec, "fairSharing").get("weight", 1)),
        **_activity(raw),
    }


def _quotas(spec: Json) -> list[Spec]:
    def optional(kind: str, value: Any) -> float | None:
        return None if value is None else amount(kind, value)

    return [
        {
            "flavor": text(flavor["name"]),
            "resource": kind,
            "amount": amount(kind, quota.get("nominalQuota", 0)),
            "borrowing_limit": optional(kind, quota.get("borrowingLimit")),
            "lending_limit": optional(kind, quota.get("lendingLimit")),
        }
        for group in dig(spec, "resourceGroups")
        for flavor in dig(group, "flavors")
        for quota in dig(flavor, "resources")
        for kind in [resource(quota["name"])]
    ]


def _activity(raw: Json) -> Spec:
    """Whether a Kueue queue is stopped, and since when it has been so, or active."""
    policy = text(dig(raw, "spec").get("stopPolicy")) or "None"
    active = next((one for one in dig(raw, "status", "conditions") if one["type"] == "Active"), None)
    stopped = f"stopPolicy {policy}" if policy != "None" else None
    if active is None or (stopped and is_true(active.get("status"))):
        return {"stopped": stopped, "since": None}
    if not is_true(active.get("status")):
        stopped = stopped or text(active.get("reason")) or "inactive"
    return {"stopped": stopped, "since": moment(active.get("lastTransitionTime"))}


def _volcano_queue(raw: Json) -> Spec:
    spec, state = dig(raw, "spec"), text(dig(raw, "status").get("state"))
    return {
        "capability": amounts(dig(spec, "capability")),
        "guarantee": amounts(dig(spec, "guarantee", "resource")),
        "deserved": amounts(dig(spec, "deserved")),
        "weight": whole(spec.get("weight"), 1),
        "priority": whole(spec.get("priority")),
        "parent": text(spec.get("parent")),
        "reclaimable": spec.get("reclaimable") is not False,
        "stopped": state if state in ("Closed", "Closing") else None,
        "since": None,
    }


def _kai_queue(raw: Json) -> Spec:
    def bounds(key: str) -> dict[str, float]:
        given = {name: dig(raw, "spec", "resources", name).get(key, -1) for name in _KAI_UNITS}
        return {
            name: quantity(given[own]) * factor
            for own, (name, factor) in _KAI_UNITS.items()
            if float(given[own]) >= 0  # -1 is no bound
        }

    return {
        "capability": bounds("limit"),
        "quota": bounds("quota"),
        "parent": text(dig(raw, "spec").get("parentQueue")),
    }


def _config_map(raw: Json) -> Spec:
    """Only names and switches of the schedulers' own settings: any other ConfigMap may hold secrets."""
    said = {name: text(dig(raw, "data").get(key)) or "" for name, (_, _, key) in CONFIG_MAPS.items()}
    volcano, kueue = (re.sub(r"#.*", "", said[name]) for name in ("volcano", "kueue"))
    if actions := re.search(r"^actions:(.*)", volcano, re.MULTILINE):
        factor = re.search(r"overcommit-factor: *[\"']?(\d+(?:\.\d+)?)", volcano)
        return {
            "actions": re.findall(r"\w+", actions[1]),
            "plugins": re.findall(r"- name: *[\"']?([\w-]+)", volcano),
            "overcommit": float(factor[1]) if factor else None,
        }
    if said["yunikorn"]:
        return {"queues": dict(_yunikorn_queues(said["yunikorn"]))}
    features = re.findall(r"^(fairSharing|admissionFairSharing|waitForPodsReady):", kueue, re.MULTILINE)
    features += ["waitForPodsReady.blockAdmission"] * bool(re.search(r"blockAdmission: *true", kueue))
    return {"features": features} if features else {}


def _yunikorn_queues(said: str) -> Iterator[tuple[str, dict[str, float]]]:
    """Each queue's full name, with its `max`."""
    from waitlens.ingest.kubernetes.reading import yaml_stream  # importing yaml is slow

    for document in yaml_stream.documents(iter([(1, said)])):
        if isinstance(document, Broken):
            raise Unreadable("its queues.yaml is not valid YAML")
        below = [("root", one) for each in dig(document.value, "partitions") for one in dig(each, "queues")]
        for parent, queue in below:  # grows as children are found
            name = f"{parent}.{text(queue['name'])}".lower().replace("root.root", "root", 1)
            most = dig(queue, "resources", "max")
            yield name, amounts({"cpu" if key == "vcore" else key: value for key, value in most.items()})
            below += ((name, child) for child in dig(queue, "queues"))


SPECS: dict[str, Callable[[Json], Spec]] = {
    "Node": machines.node,
    "ResourceSlice": machines.resource_slice,
    "DeviceClass": machines.device_class,
    "ResourceClaim": machines.resource_claim,
    "ResourceClaimTemplate": machines.resource_claim,
    "PersistentVolume": machines.volume,
    "PersistentVolumeClaim": lambda raw: {"volume": text(dig(raw, "spec").get("volumeName"))},
    "NodePool": lambda raw: {"limits": amounts(dig(raw, "spec", "limits"))},
    "ResourceQuota": _resource_quota,
    "PriorityClass": lambda raw: {
        "value": whole(raw.get("value"), 0),
        "default": raw.get("globalDefault") is True,
    },
    "WorkloadPriorityClass": lambda raw: {"value": whole(raw.get("value"), 0)},
    "ClusterQueue": _cluster_queue,
    "LocalQueue": lambda raw: {"cluster_queue": text(dig(raw, "spec").get("clusterQueue")), **_activity(raw)},
    "Cohort": lambda raw: {
        "cohort": text(dig(raw, "spec").get("parentName") or dig(raw, "spec").get("parent")),
        "quotas": _quotas(dig(raw, "spec")),
    },
    "ResourceFlavor": lambda raw: {
        "labels": labels_of(dig(raw, "spec", "nodeLabels")),
        "tolerates": list(shapes.tolerates(dig(raw, "spec", "tolerations"))),
        "taints": [
            shapes.taint(one)
            for one in dig(raw, "spec", "nodeTaints")
            if one.get("effect") != "PreferNoSchedule"
        ],
        "topology": text(dig(raw, "spec").get("topologyName")),
    },
    "AdmissionCheck": lambda raw: {"controller": text(dig(raw, "spec").get("controllerName"))},
    "Topology": lambda raw: {"levels": [text(one["nodeLabel"]) for one in dig(raw, "spec", "levels")]},
    "Queue": _volcano_queue,
    KAI_QUEUE: _kai_queue,
    "ConfigMap": _config_map,
}
