"""The kinds that bear on a wait, and the commands that export them."""

from typing import NamedTuple


class Kind(NamedTuple):
    resource: str  # in full, since `jobs` and `queues` exist in several groups
    namespaced: bool = True
    built_in: bool = False

    @property
    def argv(self) -> list[str]:
        return [
            "kubectl",
            "get",
            self.resource,
            *(["--all-namespaces"] if self.namespaced else []),
            "-o",
            "json",
        ]


# Owners come before their pods, so that a job which is made meanwhile never seems to lack them.
KINDS = (
    Kind("nodes", namespaced=False, built_in=True),
    Kind("jobs.batch", built_in=True),
    Kind("jobsets.jobset.x-k8s.io"),
    Kind("pytorchjobs.kubeflow.org"),
    Kind("tfjobs.kubeflow.org"),
    Kind("mpijobs.kubeflow.org"),
    Kind("trainjobs.trainer.kubeflow.org"),
    Kind("rayjobs.ray.io"),
    Kind("rayclusters.ray.io"),
    Kind("jobs.batch.volcano.sh"),
    Kind("podgroups.scheduling.volcano.sh"),
    Kind("workloads.kueue.x-k8s.io"),
    Kind("pods", built_in=True),
    Kind("events", built_in=True),
    Kind("resourcequotas", built_in=True),
    Kind("priorityclasses.scheduling.k8s.io", namespaced=False, built_in=True),
    Kind("clusterqueues.kueue.x-k8s.io", namespaced=False),
    Kind("localqueues.kueue.x-k8s.io"),
    Kind("cohorts.kueue.x-k8s.io", namespaced=False),
    Kind("resourceflavors.kueue.x-k8s.io", namespaced=False),
    Kind("admissionchecks.kueue.x-k8s.io", namespaced=False),
    Kind("workloadpriorityclasses.kueue.x-k8s.io", namespaced=False),
    Kind("queues.scheduling.volcano.sh", namespaced=False),
)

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


def how_to_get(what: str, since: str) -> str | None:
    """The API keeps no past, so `since` changes nothing."""
    return _COMMANDS.get(what)
