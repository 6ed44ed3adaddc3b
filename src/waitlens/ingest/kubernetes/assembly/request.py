"""What a pass asked for: its queue, rank, members and nodes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.devices import Devices, Size
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.assembly.jobs import Job
from waitlens.ingest.kubernetes.assembly.nodes import model_label
from waitlens.ingest.kubernetes.assembly.placement import HOSTNAME, Placement
from waitlens.ingest.kubernetes.objects import Pod, Shape, earliest
from waitlens.model import placement, resources
from waitlens.model.records import Attempt

NON_PREEMPTIBLE = "non-preemptible"  # as a flavor: KAI's `quota` binds only such jobs
_KAI_PREEMPTS_BELOW = 100  # priority
# Clusters taint GPU nodes with these keys, and an admission plugin adds the toleration to each pod.
_GPU_TAINTS = ("nvidia.com/gpu", "amd.com/gpu")


class Member(NamedTuple):
    shape: Shape
    size: Size


class Requests:
    def __init__(self, cluster: Cluster, devices: Devices, jobs: Sequence[Job]) -> None:
        self.comparisons: set[str] = set()  # that some job makes of a node's label
        self._cluster, self._devices, self._placement = cluster, devices, Placement(jobs)
        nodes = cluster.newest("Node")
        labels = {node.name: (model_label(node.spec["labels"]), node.spec["labels"]) for node in nodes}
        self._models = {name: every[label] for name, (label, every) in labels.items() if label}
        self._model_features = {f"{label}={every[label]}" for label, every in labels.values() if label}
        self._has_nodes_without_model = any(
            node.name not in self._models and devices.offer(node).gpus for node in nodes
        )
        self._taints = {
            taint
            for history in cluster.histories("Node")
            for _, node in history
            for taint in node.spec["taints"]
        }
        self._tolerated: dict[frozenset[str], list[str]] = {}
        classes = cluster.newest("PriorityClass")
        self._default_class = next((one.name for one in classes if one.spec["default"]), None)
        self._yunikorn_queues = {
            name for one in cluster.newest("ConfigMap") for name in one.spec.get("queues", ())
        }

    def describe(self, episode: Episode, attempt: Attempt) -> Counter[Member]:
        job, members = episode.job, self._members(episode)
        # A launcher may run anywhere: it is the workers' nodes that matter.
        workers = [shape for shape, size in members if size.gpus or size.accelerator]
        workers = workers or [shape for shape, _ in members]
        attempt.queue = self._queue(job, workers[0])
        attempt.qos, attempt.priority = self._rank(job, workers[0])
        attempt.time_limit = earliest(*(part.time_limit for part in (job.workload, job.owner) if part))
        _size(attempt, members)
        requires = set.intersection(*(set(shape.requires) for shape in workers))
        tolerates = set.intersection(*(set(shape.tolerates) for shape in workers))
        if all(pod.recalled for pod in episode.pods) and attempt.gpus:
            tolerates.update(_GPU_TAINTS)
        self._apply_flavors(episode, attempt, requires, tolerates)
        if (
            of_volumes := set.intersection(*(self._of_volumes(episode, shape) for shape in workers))
            - requires
        ):
            requires |= of_volumes
            attempt.grown_by = [*(attempt.grown_by or ()), "local_volume"]
        self.comparisons |= clauses.comparisons(requires)
        attempt.gpu_model = self._take_model(requires) if attempt.gpus else None
        attempt.requires, attempt.tolerates = sorted(requires), self._tolerated_taints(frozenset(tolerates))
        rules, marks = self._placement.of(job, workers, members.total())
        attempt.placement, attempt.marks = placement.packed(rules), marks or None
        attempt.independent = job.is_independent and not any(rule.kind == "together" for rule in rules)
        held = {
            self._models.get(pod.node or "") for pod in episode.gang if pod.shape.has_devices and pod.node
        }
        attempt.held_gpu_model = held.pop() if len(held) == 1 else None
        if job.own_queue and workers[0].scheduler != "yunikorn":
            told = job.group and job.group.preemptible
            is_preemptible = attempt.priority < _KAI_PREEMPTS_BELOW if told is None else told
            attempt.flavors = ["preemptible" if is_preemptible else NON_PREEMPTIBLE]
        return members

    def _queue(self, job: Job, shape: Shape) -> str | None:
        if job.workload and job.workload.cluster_queue:
            return job.workload.cluster_queue
        named = self._cluster.spec("LocalQueue", job.local_queue, job.namespace).get("cluster_queue")
        usual = f"root.{job.namespace}"  # by YuniKorn's default placement rule
        is_usual = shape.scheduler == "yunikorn" and usual in self._yunikorn_queues
        return named or job.volcano_queue or job.own_queue or (usual if is_usual else None)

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

    def _members(self, episode: Episode) -> Counter[Member]:
        """Pods are preferred to templates, since defaults and webhooks change them."""
        job, needed = episode.job, episode.needed

        def member(shape: Shape, pod: Pod | None = None) -> Member:
            return Member(shape, self._devices.size(shape, job.namespace, pod, is_waiting=True))

        if len(episode.gang) >= needed:
            return Counter(member(pod.shape, pod) for pod in episode.gang)
        members: Counter[Member] = Counter()
        for role in job.roles:
            members[member(role.shape)] += min(role.replicas, needed - members.total())
        if members:
            return +members
        if episode.gang:
            return Counter({member(episode.gang[-1].shape): needed})
        total = (job.group and job.group.total) or Shape()
        # A PodGroup does not say how its total is split.
        devices = (total.gpus, *(amount for name, amount in total.extras if "/" in name))
        number = 1 if any(amount % needed for amount in devices) else needed
        each = total._replace(
            gpus=total.gpus // number,
            cpus=total.cpus / number,
            memory_mb=total.memory_mb // number,
            extras=tuple((name, amount / number) for name, amount in total.extras),
        )
        return Counter({member(each): number})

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
        shapes = [role.shape for role in workload.roles if role.shape.has_devices] or [
            role.shape for role in workload.roles
        ]
        own = shapes[0] if shapes else Shape(requires=tuple(requires), tolerates=tuple(tolerates))
        flavors = {quota["flavor"]: cluster.spec("ResourceFlavor", quota["flavor"]) for quota in quotas}
        suiting = [
            name
            for name, spec in flavors.items()
            if clauses.allows(own.requires, spec.get("labels", {}))
            and all(
                _tolerates((*own.tolerates, *spec["tolerates"]), taint) for taint in spec.get("taints", ())
            )
        ]
        attempt.flavors = suiting if 0 < len(suiting) < len(flavors) else None
        if any(not pod.recalled and not pod.queue for pod in episode.pods) or episode.started:
            # Kueue has written its choice into the pods. Which rack or node it chose was no need of theirs.
            levels = {
                HOSTNAME,
                *(level for one in cluster.newest("Topology") for level in one.spec["levels"]),
            }
            of_flavors = {
                each for spec in flavors.values() for each in clauses.of_labels(spec.get("labels", {}))
            }
            added = requires - set(own.requires)
            requires -= {clause for clause in added - of_flavors if clause.partition("=")[0] in levels}
        else:
            counted = {own.accelerator, attempt.accelerator, "gpus"} if own.has_devices else {"cpus"}
            offered = [quota["flavor"] for quota in quotas if quota["resource"] in counted]
            chosen = [
                flavors[name] for name in offered if name in (attempt.held_flavors or suiting or flavors)
            ]
            requires.update(clauses.any_of([clauses.of_labels(spec.get("labels", {})) for spec in chosen]))
            tolerates.update(taint for spec in chosen for taint in spec.get("tolerates", ()))

    def _of_volumes(self, episode: Episode, shape: Shape) -> set[str]:
        """A volume that was only made once its pod had a node tied it to nothing."""
        cluster, found = self._cluster, set()
        for name in shape.volumes:
            claim = cluster.spec("PersistentVolumeClaim", name, episode.job.namespace, at=episode.began)
            if (volume := cluster.config("PersistentVolume", claim.get("volume"))) and (
                (volume.created or 0) <= episode.began or episode.started is None
            ):
                found.update(volume.spec["requires"])
        return found

    def _take_model(self, requires: set[str]) -> str | None:
        """From a clause that only names GPU models. It stays where a node's missing label would pass for a model."""
        for clause in sorted(requires):
            if self._model_features.issuperset(parts := clause.split("|")):
                if not self._has_nodes_without_model:
                    requires.remove(clause)
                return "|".join(part.partition("=")[2] for part in parts)
        return None

    def _tolerated_taints(self, tolerations: frozenset[str]) -> list[str]:
        if tolerations not in self._tolerated:
            wholesale = {each for each in tolerations if not set(each) & set("=<>:")}
            taints = (taint for taint in self._taints if _tolerates(tolerations - wholesale, taint))
            self._tolerated[tolerations] = sorted({*wholesale, *taints})
        return self._tolerated[tolerations]


def _tolerates(tolerations: Iterable[str], taint: str) -> bool:
    pair, _, effect = taint.rpartition(":")
    key, _, value = pair.partition("=")
    return any(
        only in ("", effect) and (clause == "*" or clauses.meets([clause], {key: value}))
        for clause, _, only in (each.partition(":") for each in tolerations)
    )


def _size(attempt: Attempt, members: Counter[Member]) -> None:
    sizes: Counter[Size] = Counter()
    others: dict[str, float] = defaultdict(float)
    for (_, size), number in members.items():
        sizes[size] += number
        for name, amount in size.resources:
            others[name] += amount * number
    attempt.nodes, attempt.members_share_nodes = sizes.total(), True
    attempt.gpus = sum(size.gpus * number for size, number in sizes.items())
    attempt.cpus = round(sum(size.cpus * number for size, number in sizes.items()), 3)
    attempt.memory_mb = sum(size.memory_mb * number for size, number in sizes.items())
    attempt.resources = resources.packed(others)
    attempt.accelerator = max(
        sizes, key=lambda size: (size.gpus, size.share, bool(size.accelerator))
    ).accelerator
    attempt.gpu_share = round(sum(size.share * number for size, number in sizes.items()), 4) or None
    attempt.size_unknown = not all(size.is_known for size in sizes) or None
    if len(sizes) > 1:
        attempt.parts = json.dumps(
            [
                {"count": number, "gpus": size.gpus, "cpus": size.cpus, "memory_mb": size.memory_mb}
                | ({"resources": dict(size.resources)} if size.resources else {})
                for size, number in sorted(sizes.items(), key=lambda each: each[0][:4])
            ]
        )
    cpus, memory_mb = (sum(one.shape.added[at] * number for one, number in members.items()) for at in (0, 1))
    if cpus or memory_mb:
        typed = {"cpus": round(attempt.cpus - cpus, 3), "memory_mb": attempt.memory_mb - memory_mb}
        attempt.grown_by, attempt.as_typed = ["overhead"], json.dumps(typed)
