"""Nodes, queues, quotas, classes and the schedulers' settings, slimmed to a `Config.spec` each."""

import re
from collections.abc import Callable
from typing import Any

from waitlens.ingest.kubernetes.reading import pods
from waitlens.ingest.kubernetes.reading.values import (
    Json,
    amount,
    amounts,
    dig,
    is_true,
    moment,
    quantity,
    resource,
    text,
    whole,
)

Spec = dict[str, Any]
_SETTINGS_FILES = ("volcano-scheduler.conf", "controller_manager_config.yaml")
_GPU_LIKE = re.compile(r"nvidia\.com/(?:mig-|gpu[.-]|[rg]tx|[a-z]{1,2}\d\d)[\w.-]*$", re.IGNORECASE)


def _node(raw: Json) -> Spec:
    spec, status = dig(raw, "spec"), dig(raw, "status")
    taints = [taint for taint in spec.get("taints") or () if taint.get("effect") != "PreferNoSchedule"]
    # Each state that keeps pods away, with the time that it began where the node says.
    states = {
        taint["key"].removeprefix(pods.NODE_STATE_TAINT): moment(taint.get("timeAdded"))
        for taint in taints
        if taint["key"].startswith(pods.NODE_STATE_TAINT)
    }
    cordoned_at = states.pop("unschedulable", None)
    for condition in status.get("conditions") or ():
        if condition["type"] == "Ready":
            states = {name: at for name, at in states.items() if name not in ("not-ready", "unreachable")}
            if not is_true(condition.get("status")):
                states["not-ready"] = moment(condition.get("lastTransitionTime"))
    offered = status.get("allocatable") or dig(status, "capacity")
    return {
        "size": amounts(offered),
        "uncounted": sorted(
            name
            for name, value in offered.items()
            if _GPU_LIKE.match(name) and not resource(name) and quantity(value)
        ),
        "labels": _labels(dig(raw, "metadata", "labels")),
        "taints": sorted(
            pods.taint(taint["key"], taint.get("value"), taint.get("effect"))
            for taint in taints
            if not taint["key"].startswith(pods.NODE_STATE_TAINT)
        ),
        "states": states | ({"cordoned": cordoned_at} if spec.get("unschedulable") is True else {}),
    }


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
    hard = {name.removeprefix("requests."): value for name, value in dig(spec, "hard").items()}
    return {
        "hard": amounts(hard),
        "other": sorted(
            text(name) or "" for name in hard if name in ("pods", "count/pods") or "limits." in name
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
        if (kind := resource(quota["name"]))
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


def _config_map(raw: Json) -> Spec:
    """Only names and switches of the two schedulers' own settings: any other ConfigMap may hold secrets."""
    data = dig(raw, "data")
    volcano, kueue = (re.sub(r"#.*", "", text(data.get(key)) or "") for key in _SETTINGS_FILES)
    if actions := re.search(r"^actions:(.*)", volcano, re.MULTILINE):
        factor = re.search(r"overcommit-factor: *[\"']?(\d+(?:\.\d+)?)", volcano)
        return {
            "actions": re.findall(r"\w+", actions[1]),
            "plugins": re.findall(r"- name: *[\"']?([\w-]+)", volcano),
            "overcommit": float(factor[1]) if factor else None,
        }
    features = re.findall(r"^(fairSharing|admissionFairSharing|waitForPodsReady):", kueue, re.MULTILINE)
    return {"features": features} if features else {}


def _labels(labels: Json) -> dict[str, str]:
    return {text(key) or "": text(value) or "" for key, value in labels.items()}


SPECS: dict[str, Callable[[Json], Spec]] = {
    "Node": _node,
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
        "labels": _labels(dig(raw, "spec", "nodeLabels")),
        "tolerates": list(pods.tolerates(dig(raw, "spec", "tolerations"))),
        "topology": text(dig(raw, "spec").get("topologyName")),
    },
    "AdmissionCheck": lambda raw: {"controller": text(dig(raw, "spec").get("controllerName"))},
    "Queue": _volcano_queue,
    "ConfigMap": _config_map,
}
