"""Pods, slimmed."""

from typing import Any

from waitlens.ingest.kubernetes.objects import Mark, Pod, Ref, Run
from waitlens.ingest.kubernetes.reading import shapes
from waitlens.ingest.kubernetes.reading.values import (
    Json,
    dig,
    is_true,
    labels_of,
    message,
    moment,
    text,
    whole,
)

QUEUE_LABEL, POD_GROUP_LABEL = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/pod-group-name"
LEADER_SET, YUNIKORN = "leaderworkerset.sigs.k8s.io/", "yunikorn.apache.org/"
_APPLICATION_KEYS = (f"{YUNIKORN}app-id", "applicationId", "spark-app-selector")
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
        shape=shapes.shape(raw),
        labels=labels_of(labels),
        root=root(labels, common["parent"]),
        group=text(
            annotations.get("scheduling.k8s.io/group-name")
            or annotations.get("scheduling.volcano.sh/group-name")
            or annotations.get("pod-group-name")
            or labels.get("scheduling.x-k8s.io/pod-group")
            or labels.get("pod-group.scheduling.sigs.k8s.io")
        ),
        queue=text(labels.get(QUEUE_LABEL)),
        own_queue=text(labels.get("kai.scheduler/queue") or labels.get("runai/queue")),
        gang_size=whole(
            annotations.get(f"{LEADER_SET}size") or annotations.get("kueue.x-k8s.io/pod-group-total-count")
        ),
        node=text(spec.get("nodeName")),
        nominated=text(status.get("nominatedNodeName")),
    )
    if found.shape.scheduler == "yunikorn":
        _read_yunikorn(found, annotations)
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
    if name := text(labels.get(POD_GROUP_LABEL)):
        return Ref("Workload", name)
    if parent is None and (name := text(labels.get("batch.kubernetes.io/job-name"))):
        return Ref("Job", name, text(labels.get("batch.kubernetes.io/controller-uid")))
    return None


def application(labels: Json) -> str | None:
    """YuniKorn's name for the pods that it schedules together."""
    return next((text(labels[key]) for key in _APPLICATION_KEYS if key in labels), None)


def _read_yunikorn(found: Pod, annotations: Json) -> None:
    both = {**annotations, **found.labels}
    queue = text(both.get(f"{YUNIKORN}queue") or found.labels.get("queue"))
    found.own_queue = queue and f"root.{queue.lower().removeprefix('root.')}"
    found.is_placeholder = f"{YUNIKORN}placeholder" in both or found.labels.get("placeholder") == "true"
    if name := application(both):
        found.labels[_APPLICATION_KEYS[0]] = name
        if f"{YUNIKORN}task-group-name" in both and not (found.parent or found.root):
            found.root = Ref("Application", name)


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
        container.get("name")
        for container in spec.get("initContainers") or ()
        if shapes.is_sidecar(container)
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
