"""What a pass asked for: its queue, rank, members and nodes."""

import json
from collections import Counter

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.assembly.jobs import Job
from waitlens.ingest.kubernetes.assembly.nodes import model_label
from waitlens.ingest.kubernetes.objects import Shape, earliest
from waitlens.model.records import Attempt

# Clusters taint GPU nodes with these keys, and an admission plugin adds the toleration to each pod.
_GPU_TAINTS = ("nvidia.com/gpu", "amd.com/gpu")


def _cluster_queue(cluster: Cluster, job: Job) -> str | None:
    if job.workload and job.workload.cluster_queue:
        return job.workload.cluster_queue
    return cluster.spec("LocalQueue", job.local_queue, job.namespace).get("cluster_queue")


class Requests:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        nodes = cluster.newest("Node")
        labels = {node.name: (model_label(node.spec["labels"]), node.spec["labels"]) for node in nodes}
        self._models = {name: every[label] for name, (label, every) in labels.items() if label}
        self._model_features = {f"{label}={every[label]}" for label, every in labels.values() if label}
        classes = cluster.newest("PriorityClass")
        self._default_class = next((one.name for one in classes if one.spec["default"]), None)

    def describe(self, episode: Episode, attempt: Attempt) -> None:
        job, members = episode.job, _members(episode)
        # A launcher may run anywhere: it is the workers' nodes that matter.
        workers = [shape for shape in members if shape.gpus] or list(members)
        attempt.queue = _cluster_queue(self._cluster, job) or job.volcano_queue
        attempt.qos, attempt.priority = self._rank(job, workers[0])
        attempt.time_limit = earliest(*(part.time_limit for part in (job.workload, job.owner) if part))
        _size(attempt, members)
        requires = set.intersection(*(set(shape.requires) for shape in workers))
        tolerates = set.intersection(*(set(shape.tolerates) for shape in workers))
        if all(pod.recalled for pod in episode.pods) and attempt.gpus:
            tolerates.update(_GPU_TAINTS)
        self._apply_flavors(episode, attempt, requires, tolerates)
        attempt.gpu_model = self._take_model(requires) if attempt.gpus else None
        attempt.requires, attempt.tolerates = sorted(requires), sorted(tolerates)
        held = {self._models.get(pod.node or "") for pod in episode.gang if pod.shape.gpus and pod.node}
        attempt.held_gpu_model = held.pop() if len(held) == 1 else None

    def _rank(self, job: Job, shape: Shape) -> tuple[str | None, int]:
        if job.workload and job.workload.priority is not None:
            return job.workload.priority_class or shape.priority_class, job.workload.priority
        named = next(
            (part.priority_class for part in (job.group, job.owner) if part and part.priority_class), None
        )
        name = named or shape.priority_class or self._default_class
        listed = self._cluster.spec("PriorityClass", name).get("value")
        values = (listed, shape.priority) if named else (shape.priority, listed)
        return name, next((value for value in values if value is not None), 0)

    def _apply_flavors(
        self, episode: Episode, attempt: Attempt, requires: set[str], tolerates: set[str]
    ) -> None:
        """Until Kueue has chosen a flavor, the job may use the nodes of any that suits it."""
        cluster, workload = self._cluster, episode.job.workload
        if workload is None:
            return
        granted = [
            (int(at), names) for at, names in workload.flavors.items() if int(at) <= episode.waited_until
        ]
        attempt.held_flavors = max(granted)[1] if granted and episode.reserved else None
        quotas = cluster.spec("ClusterQueue", attempt.queue, at=episode.began).get("quotas", [])
        own = next((role.shape.requires for role in workload.roles if role.shape.gpus), tuple(requires))
        flavors = {quota["flavor"]: cluster.spec("ResourceFlavor", quota["flavor"]) for quota in quotas}
        suiting = {
            name: spec for name, spec in flavors.items() if clauses.allows(own, spec.get("labels", {}))
        }
        attempt.flavors = list(suiting) if 0 < len(suiting) < len(flavors) else None
        if any(not pod.recalled and not pod.queue for pod in episode.pods) or episode.started:
            return  # Kueue has written its choice into the pods
        resource = "gpus" if attempt.gpus else "cpus"
        offered = [quota["flavor"] for quota in quotas if quota["resource"] == resource]
        chosen = [flavors[name] for name in offered if name in (attempt.held_flavors or suiting or flavors)]
        requires.update(clauses.any_of([clauses.of_labels(spec.get("labels", {})) for spec in chosen]))
        tolerates.update(taint for spec in chosen for taint in spec.get("tolerates", ()))

    def _take_model(self, requires: set[str]) -> str | None:
        """Moves a clause that only names GPU models out of `requires`."""
        for clause in sorted(requires):
            if self._model_features.issuperset(parts := clause.split("|")):
                requires.remove(clause)
                return "|".join(part.partition("=")[2] for part in parts)
        return None


def _members(episode: Episode) -> Counter[Shape]:
    """Pods are preferred to templates, since defaults and webhooks change them."""
    job, needed = episode.job, episode.needed
    if len(episode.gang) >= needed:
        return Counter(pod.shape for pod in episode.gang)
    members: Counter[Shape] = Counter()
    for replicas, shape in job.roles:
        members[shape] += min(replicas, needed - members.total())
    if members:
        return +members
    if episode.gang:
        return Counter({episode.gang[-1].shape: needed})
    total = (job.group and job.group.total) or Shape()
    number = needed if total.gpus % needed == 0 else 1  # a PodGroup does not say how its total is split
    return Counter({Shape(total.gpus // number, total.cpus / number, total.memory_mb // number): number})


def _size(attempt: Attempt, members: Counter[Shape]) -> None:
    sizes: Counter[tuple[int, float, int]] = Counter()
    for shape, number in members.items():
        sizes[shape.gpus, shape.cpus, shape.memory_mb] += number
    attempt.nodes, attempt.members_share_nodes = sizes.total(), True
    attempt.gpus = sum(size[0] * number for size, number in sizes.items())
    attempt.cpus = round(sum(size[1] * number for size, number in sizes.items()), 3)
    attempt.memory_mb = sum(size[2] * number for size, number in sizes.items())
    if len(sizes) > 1:
        attempt.parts = json.dumps(
            [
                {"count": number, "gpus": gpus, "cpus": cpus, "memory_mb": memory_mb}
                for (gpus, cpus, memory_mb), number in sorted(sizes.items())
            ]
        )
