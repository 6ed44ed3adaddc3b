"""Small Kubernetes exports, written as the API writes them. Times are seconds after nine o'clock."""

import json
from datetime import UTC, datetime

NINE = int(datetime(2026, 3, 10, 9, tzinfo=UTC).timestamp())
GROUPS = {
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "PyTorchJob": "kubeflow.org/v1",
    "MPIJob": "kubeflow.org/v2beta1",
    "Workflow": "argoproj.io/v1alpha1",
    **dict.fromkeys(("RayJob", "RayCluster"), "ray.io/v1"),
    **dict.fromkeys(("Deployment", "ReplicaSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Queue", "PodGroup"), "scheduling.volcano.sh/v1beta1"),
    **dict.fromkeys(
        ("Workload", "ClusterQueue", "LocalQueue", "Cohort", "ResourceFlavor"), "kueue.x-k8s.io/v1beta2"
    ),
}
CLUSTER_WIDE = ("Node", "Queue", "ClusterQueue", "Cohort", "ResourceFlavor")


def at(seconds):
    return datetime.fromtimestamp(NINE + seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def ref(item):
    return {"kind": item["kind"], "name": item["metadata"]["name"], "uid": item["metadata"]["uid"]}


def thing(kind, name, spec=None, status=None, *, created=0, owner=None, **metadata):
    metadata = {"name": name, "uid": f"{kind}-{name}", "creationTimestamp": at(created), **metadata}
    if kind not in CLUSTER_WIDE:
        metadata.setdefault("namespace", "nlp")
    if owner:
        metadata["ownerReferences"] = [{**ref(owner), "controller": True}]
    version = GROUPS.get(kind, "v1")
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": metadata,
        "spec": spec or {},
        "status": status or {},
    }


def condition(kind, seconds, status="True", **more):
    return {"type": kind, "status": status, "lastTransitionTime": at(seconds), **more}


def template(gpus, **spec):
    limits = {"cpu": "1", **({"nvidia.com/gpu": str(gpus)} if gpus else {})}
    return {"spec": {"containers": [{"name": "main", "resources": {"limits": limits}}], **spec}}


def node(name, gpus=8, created=-3600, labels=None, ready=None, **spec):
    status = {"allocatable": {"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": str(gpus)}}
    status["conditions"] = [ready or condition("Ready", created)]
    return thing("Node", name, spec, status, created=created, labels=labels or {})


def pod(name, gpus=8, *, on=None, bound=None, ran=None, done=None, phase="Succeeded", spec=None, **more):
    """Bound at its creation and running at once, unless told otherwise."""
    spec, status = template(gpus, **spec or {})["spec"], {"phase": "Pending"}
    if on:
        bound = more.get("created", 0) if bound is None else bound
        spec["nodeName"] = on
        state = {"running": {"startedAt": at(bound if ran is None else ran)}}
        if done is not None:
            state = {"terminated": {**state["running"], "finishedAt": at(done)}}
        status = {
            "phase": "Running" if done is None else phase,
            "conditions": [condition("PodScheduled", bound)],
            "containerStatuses": [{"name": "main", "state": state}],
        }
    return thing("Pod", name, spec, status, **more)


def job(name, members=1, gpus=8, status=None, spec=None, **more):
    spec = {"parallelism": members, "template": template(gpus), **(spec or {})}
    return thing("Job", name, spec, status, **more)


def workload(name, *conditions, gpus=8, queue=None, owner=None, created=0, **status):
    spec = {"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": template(gpus)}]}
    if queue:
        status["admission"] = {
            "clusterQueue": queue,
            "podSetAssignments": [{"flavors": {"nvidia.com/gpu": "a100"}}],
        }
    return thing(
        "Workload", name, spec, {"conditions": list(conditions), **status}, owner=owner, created=created
    )


def cluster_queue(name, gpus, kind="ClusterQueue", quota=None, **spec):
    resources = [{"name": "nvidia.com/gpu", "nominalQuota": str(gpus), **(quota or {})}]
    return thing(
        kind, name, {"resourceGroups": [{"flavors": [{"name": "a100", "resources": resources}]}], **spec}
    )


def event(about, reason, first, message="", last=None):
    found = thing("Event", f"{about['metadata']['name']}.{reason}.{first}", created=first)
    subject = {**ref(about), "namespace": about["metadata"].get("namespace")}
    times = {"firstTimestamp": at(first), "lastTimestamp": at(first if last is None else last)}
    return {**found, "involvedObject": subject, "reason": reason, "message": message, **times}


def listed(*items):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def change(kind, item, seconds):
    return json.dumps({"observedAt": at(seconds), "type": kind, "object": item}) + "\n"
