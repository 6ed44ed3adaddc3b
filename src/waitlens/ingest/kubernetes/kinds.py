"""The kinds that bear on a wait, and the commands that export them."""

import re
from typing import NamedTuple

VOLCANO_JOB, KAI_QUEUE = "VolcanoJob", "KaiQueue"
UNKNOWN_KIND = "Unknown"  # stands for a kind that may bear on scheduling, and that is not read
# Several APIs have a Job, a Queue or a PodGroup.
_NAMESAKES = {
    ("batch.volcano.sh", "Job"): VOLCANO_JOB,
    ("scheduling.run.ai", "Queue"): KAI_QUEUE,
    ("scheduling.run.ai", "PodGroup"): "KaiPodGroup",
    ("scheduling.x-k8s.io", "PodGroup"): "CoschedulingPodGroup",
    ("scheduling.sigs.k8s.io", "PodGroup"): "CoschedulingPodGroup",
}


class Kind(NamedTuple):
    resource: str  # in full, since `jobs` and `queues` exist in several groups
    name: str
    everywhere: bool = True  # it is namespaced, and listed in all namespaces
    narrowed: bool = False  # the account may only list its own namespace

    @property
    def argv(self) -> list[str]:
        scope = ["--all-namespaces"] if self.everywhere else []
        return ["kubectl", "get", self.resource, *scope, "-o", "json", "--show-managed-fields"]

    @property
    def file_stem(self) -> str:
        return f"{self.resource}.own" if self.narrowed else self.resource


# Owners come before their pods, so that a job which is made meanwhile never seems to lack them.
KINDS = (
    Kind("nodes", "Node", everywhere=False),
    Kind("jobs.batch", "Job"),
    Kind("jobsets.jobset.x-k8s.io", "JobSet"),
    Kind("pytorchjobs.kubeflow.org", "PyTorchJob"),
    Kind("tfjobs.kubeflow.org", "TFJob"),
    Kind("mpijobs.kubeflow.org", "MPIJob"),
    Kind("trainjobs.trainer.kubeflow.org", "TrainJob"),
    Kind("rayjobs.ray.io", "RayJob"),
    Kind("rayclusters.ray.io", "RayCluster"),
    Kind("jobs.batch.volcano.sh", VOLCANO_JOB),
    Kind("podgroups.scheduling.volcano.sh", "PodGroup"),
    Kind("podgroups.scheduling.run.ai", "KaiPodGroup"),
    Kind("podgroups.scheduling.x-k8s.io", "CoschedulingPodGroup"),
    Kind("workloads.kueue.x-k8s.io", "Workload"),
    Kind("pods", "Pod"),
    Kind("events", "Event"),
    Kind("resourcequotas", "ResourceQuota"),
    Kind("priorityclasses", "PriorityClass", everywhere=False),
    Kind("clusterqueues.kueue.x-k8s.io", "ClusterQueue", everywhere=False),
    Kind("localqueues.kueue.x-k8s.io", "LocalQueue"),
    Kind("cohorts.kueue.x-k8s.io", "Cohort", everywhere=False),
    Kind("resourceflavors.kueue.x-k8s.io", "ResourceFlavor", everywhere=False),
    Kind("admissionchecks.kueue.x-k8s.io", "AdmissionCheck", everywhere=False),
    Kind("workloadpriorityclasses.kueue.x-k8s.io", "WorkloadPriorityClass", everywhere=False),
    Kind("topologies.kueue.x-k8s.io", "Topology", everywhere=False),
    Kind("queues.scheduling.volcano.sh", "Queue", everywhere=False),
    Kind("queues.scheduling.run.ai", KAI_QUEUE, everywhere=False),
    Kind("resourceclaims.resource.k8s.io", "ResourceClaim"),
    Kind("resourceclaimtemplates.resource.k8s.io", "ResourceClaimTemplate"),
    Kind("resourceslices.resource.k8s.io", "ResourceSlice", everywhere=False),
    Kind("deviceclasses.resource.k8s.io", "DeviceClass", everywhere=False),
    Kind("persistentvolumeclaims", "PersistentVolumeClaim"),
    Kind("persistentvolumes", "PersistentVolume", everywhere=False),
    Kind("nodepools.karpenter.sh", "NodePool", everywhere=False),
)
# Each scheduler's settings: the namespace and name of its ConfigMap, and the one key that is read.
CONFIG_MAPS = {
    "volcano": ("volcano-system", "volcano-scheduler-configmap", "volcano-scheduler.conf"),
    "kueue": ("kueue-system", "kueue-manager-config", "controller_manager_config.yaml"),
    "yunikorn": ("yunikorn", "yunikorn-configs", "queues.yaml"),
}

_WATCH = "waitlens collect kubernetes --watch"
_COMMANDS = {
    "jobs": "kubectl get jobs.batch,pods,events --all-namespaces -o json > jobs.json",
    "all_jobs": _WATCH,
    "nodes": "kubectl get nodes -o json > nodes.json",
    "settings": "waitlens collect kubernetes",
    "limits": "waitlens collect kubernetes",
    "limit_history": _WATCH,
    "outages": _WATCH,
    "actions": "waitlens ingest AUDIT_LOG  # the file that kube-apiserver's --audit-log-path names",
    "preparation": "kubectl get pods,events --all-namespaces -o json > pods.json",
    "startup": "kubectl logs --timestamps -n NAMESPACE POD > NAMESPACE_POD.log",
    "release": "kubectl get pods --all-namespaces -o json > pods.json",
}


def is_forbidden(complaint: str) -> bool:
    return "forbidden" in complaint.lower()


def kind_of(api_version: str, kind: str) -> str:
    """Its name in KINDS."""
    return _NAMESAKES.get((api_version.rpartition("/")[0], kind), kind)


def kind_in(file_name: str) -> str | None:
    """The kind that a file is named after. An empty List does not say what it lists."""
    stem = re.sub(r"(?:\.watch-\d+)?\.(?:json|ya?ml)$", "", file_name)
    return next((kind.name for kind in KINDS if kind.resource == stem), None)


def how_to_get(what: str, since: str) -> str | None:
    """The API keeps no past, so `since` changes nothing."""
    return _COMMANDS.get(what)
