"""Pods and pod templates, slimmed."""

from typing import Any

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.objects import Mark, Pod, Ref, Run, Shape
from waitlens.ingest.kubernetes.reading.values import (
    Json,
    amounts,
    dig,
    is_true,
    message,
    moment,
    text,
    whole,
)

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
NODE_STATE_TAINT = "node.kubernetes.io/"  # such taints are outages, so tolerating them says nothing
_EFFECTS = ("NoSchedule", "NoExecute")
_KUBEFLOW_KINDS = {
    "pytorchjob-controller": "PyTorchJob",
    "tfjob-controller": "TFJob",
    "mpi-operator": "MPIJob",
    "mpijob-controller": "MPIJob",
}
_NORMAL_WAITS = ("ContainerCreating", "PodInitializing")


def pod(raw: Json, common: dict[str, Any]) -> Pod:
    meta, spec, status = raw["metadata"], dig(raw, "spec"), dig(raw, "status")
    labels, annotations = dig(meta, "labels"), dig(meta, "annotations")
    found = Pod(
        **common,
        shape=shape(spec),
        root=root(labels, common["parent"]),
        group=text(
            annotations.get("scheduling.k8s.io/group-name")
            or annotations.get("scheduling.volcano.sh/group-name")
            or labels.get("scheduling.x-k8s.io/pod-group")
        ),
        queue=text(labels.get(QUEUE_LABEL)),
        node=text(spec.get("nodeName")),
        nominated=text(status.get("nominatedNodeName")),
    )
    if not found.shape.gates:
        found.ungated = found.version
    _read_conditions(found, status)
    _read_containers(found, spec, status)
    return found


def root(labels: Json, parent: Ref | None) -> Ref | None:
    """The job that labels name, for when the objects between it and the pod were not exported."""
    if name := text(labels.get("jobset.sigs.k8s.io/jobset-name")):
        return Ref("JobSet", name, text(labels.get("jobset.sigs.k8s.io/jobset-uid")))
    if name := text(labels.get("training.kubeflow.org/job-name")):
        kind = _KUBEFLOW_KINDS.get(labels.get("training.kubeflow.org/operator-name", ""))
        return Ref(kind, name) if kind else None
    if labels.get("ray.io/originated-from-crd") == "RayJob":
        return Ref("RayJob", text(labels["ray.io/originated-from-cr-name"]) or "")
    if parent and parent.kind == "ReplicaSet" and (suffix := text(labels.get("pod-template-hash"))):
        return Ref("Deployment", parent.name.removesuffix(f"-{suffix}"))
    if name := text(labels.get("kueue.x-k8s.io/pod-group-name")):
        return Ref("Workload", name)
    if parent is None and (name := text(labels.get("batch.kubernetes.io/job-name"))):
        return Ref("Job", name, text(labels.get("batch.kubernetes.io/controller-uid")))
    return None


def shape(spec: Json) -> Shape:
    wanted = _requests(spec)
    containers = spec.get("containers") or ()
    return Shape(
        gpus=round(wanted.get("gpus", 0)),
        cpus=round(wanted.get("cpus", 0), 3),
        memory_mb=round(wanted.get("memory_mb", 0)),
        requires=tuple(sorted(_requires(spec))),
        tolerates=tolerates(spec.get("tolerations") or ()),
        # Kueue's own gates stand for its admission, which the Workload dates.
        gates=tuple(
            name
            for gate in spec.get("schedulingGates") or ()
            if (name := text(gate["name"])) and not name.startswith("kueue.x-k8s.io/")
        ),
        priority=whole(spec.get("priority")),
        priority_class=text(spec.get("priorityClassName")),
        grace=whole(spec.get("terminationGracePeriodSeconds"), 30) or 0,
        limits_only="gpus" in wanted
        and not any("gpus" in amounts(dig(container, "resources", "requests")) for container in containers),
    )


def taint(key: object, value: object, effect: object) -> str:
    return f"{text(key)}{f'={text(value)}' if text(value) else ''}:{text(effect)}"


def tolerates(tolerations: Any) -> tuple[str, ...]:
    found = set()
    for toleration in tolerations:
        key, effect = text(toleration.get("key")), toleration.get("effect")
        if key and key.startswith(NODE_STATE_TAINT):
            continue
        if toleration.get("operator") == "Exists":
            found.add(key or "*")
        else:
            found.update(
                taint(key, toleration.get("value"), one) for one in ([effect] if effect else _EFFECTS)
            )
    return tuple(sorted(found))


def _requests(spec: Json) -> dict[str, float]:
    """As the scheduler counts: containers and sidecars add up, and init containers run one at a time."""
    total, peaks = amounts(dig(spec, "overhead")), []
    for container in spec.get("initContainers") or ():
        if _is_sidecar(container):
            total = _sum(total, _asked(container))
        else:
            peaks.append(_sum(total, _asked(container)))
    for container in spec.get("containers") or ():
        total = _sum(total, _asked(container))
    for peak in (*peaks, amounts(dig(spec, "resources", "requests"))):
        total |= {name: max(value, total.get(name, 0)) for name, value in peak.items()}
    return total


def _asked(container: Json) -> dict[str, float]:
    return amounts({**dig(container, "resources", "limits"), **dig(container, "resources", "requests")})


def _sum(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return one | {name: value + one.get(name, 0) for name, value in other.items()}


def _is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def _requires(spec: Json) -> set[str]:
    selector = {text(key) or "": text(value) or "" for key, value in dig(spec, "nodeSelector").items()}
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    terms = [
        [
            clause
            for test in (*(term.get("matchExpressions") or ()), *(term.get("matchFields") or ()))
            for clause in _clauses(test)
        ]
        for term in required.get("nodeSelectorTerms") or ()
    ]
    return {*clauses.of_labels(selector), *clauses.any_of(terms)}


def _clauses(test: Json) -> list[str]:
    key = "node" if test["key"] == "metadata.name" else text(test["key"]) or ""
    pairs = [f"{key}={text(value) or ''}" for value in test.get("values") or ()]
    match test["operator"]:
        case "In":
            return ["|".join(pairs)]
        case "NotIn":
            return [f"!{pair}" for pair in pairs]
        case "DoesNotExist":
            return [f"!{key}"]
        case _:  # Exists; of Gt and Lt, only that the label is there
            return [key]


def _read_conditions(found: Pod, status: Json) -> None:
    for condition in status.get("conditions") or ():
        kind, on = condition["type"], is_true(condition.get("status"))
        if kind == "PodScheduled" and on:
            found.bound = moment(condition.get("lastTransitionTime"))
        elif kind == "PodScheduled" or (kind == "DisruptionTarget" and on):
            found.marks.append(mark(condition, found.version.at))
    if found.node and found.bound is None:  # it was created on its node
        found.bound = moment(status.get("startTime")) or found.created


def mark(condition: Json, seen: int, with_message: bool = True) -> Mark:
    return Mark(
        text(condition["type"]) or "",
        is_true(condition.get("status")),
        moment(condition.get("lastTransitionTime")) or seen,
        text(condition.get("reason")) or "",
        message(condition.get("message")) if with_message else "",
        seen,
    )


def _read_containers(found: Pod, spec: Json, status: Json) -> None:
    mains, inits = status.get("containerStatuses") or (), status.get("initContainerStatuses") or ()
    sidecars = {
        container.get("name") for container in spec.get("initContainers") or () if _is_sidecar(container)
    }
    for container in inits:
        if (began := _first_start(container)) and container.get("name") not in sidecars:
            found.inits.append(Run(text(container.get("name")) or "", began, _end(container)))
    for container in (*inits, *mains):
        reason = text(dig(container, "state", "waiting").get("reason"))
        if reason and reason not in _NORMAL_WAITS:
            said = message(container["state"]["waiting"].get("message"))
            found.marks.append(Mark("Waiting", True, found.bound or 0, reason, said, found.version.at))
    starts = [start for container in mains if (start := _first_start(container))]
    if starts and len(starts) == len(mains):
        found.process = max(starts)
        found.restarted = any((whole(container.get("restartCount")) or 0) > 1 for container in mains)
    phase = status.get("phase")
    found.ran = phase in ("Running", "Succeeded") and not mains
    if phase in ("Succeeded", "Failed"):
        late = status.get("reason") == "DeadlineExceeded"
        found.outcome = "completed" if phase == "Succeeded" else "timeout" if late else "failed"
        ends = [end for container in mains or inits if (end := _end(container))]
        found.finished = max(ends, default=found.version.at)


def _first_start(container: Json) -> int | None:
    states = (("lastState", "terminated"), ("state", "running"), ("state", "terminated"))
    return next((at for state in states if (at := moment(dig(container, *state).get("startedAt")))), None)


def _end(container: Json) -> int | None:
    return moment(dig(container, "state", "terminated").get("finishedAt"))
