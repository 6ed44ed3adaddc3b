"""Quotas of namespaces, and of the queues of Kueue, Volcano, KAI and YuniKorn, as limits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.request import NON_PREEMPTIBLE, Member
from waitlens.ingest.kubernetes.kinds import KAI_QUEUE
from waitlens.ingest.kubernetes.objects import Config
from waitlens.ingest.kubernetes.reading.values import is_accelerator
from waitlens.model import resources
from waitlens.model.records import Attempt, Limit
from waitlens.model.resources import PODS

Scope = str | None  # a namespace, or None for all queues: they lend to each other, so they must count alike


class Limits:
    """A quota on one accelerator is a limit on `gpus`, unless jobs under it have others, or shares of that one."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._billed: dict[Scope, list[tuple[Attempt, Counter[str]]]] = defaultdict(list)
        self._whole: dict[Scope, set[str]] = defaultdict(set)
        self._shared: dict[Scope, set[str]] = defaultdict(set)
        self._by_name: dict[Scope, set[str]] = defaultdict(set)

    def add(self, attempt: Attempt, members: Counter[Member]) -> None:
        scopes: list[Scope] = [None] * bool(attempt.queue)
        scopes += [attempt.tenant] * self._cluster.has_quota(attempt.tenant or "")
        for scope in scopes:
            billed = Counter({PODS: members.total()})
            for (_, size), number in members.items():
                if size.gpus and size.accelerator:
                    self._whole[scope].add(size.accelerator)
                if size.billed:
                    billed.update({size.billed[0]: size.billed[1] * number})
                    self._shared[scope].update(size.billed[:1] * (not size.gpus))
            self._billed[scope].append((attempt, billed))

    def limits(self, began: int) -> list[Limit]:
        """Also gives each attempt what it has of the resources that a limit counts by name."""
        makers = {
            "ResourceQuota": self._of_namespace,
            "ClusterQueue": self._of_kueue,
            "Cohort": self._of_kueue,
            "Queue": self._of_queue_tree,
            KAI_QUEUE: self._of_queue_tree,
            "ConfigMap": self._of_yunikorn,
        }
        identity = attrgetter("name", "resource", "flavor")
        found = [
            one for kind, make in makers.items() for one in self._cluster.dated(kind, make, identity, began)
        ]
        for scope, names in self._by_name.items():
            for attempt, billed in self._billed[scope]:
                if added := {name: round(billed[name], 4) for name in names if billed[name]}:
                    attempt.resources = resources.packed({**resources.unpacked(attempt.resources), **added})
        return found

    def _counted_as(self, scope: Scope, name: str) -> str:
        if is_accelerator(name) and self._whole[scope] <= {name} and name not in self._shared[scope]:
            return "gpus"
        if name == PODS or is_accelerator(name):
            self._by_name[scope].add(name)
        return name

    def _of_namespace(self, config: Config) -> Iterator[Limit]:
        for name, amount in () if config.spec["scopes"] else config.spec["hard"].items():
            yield Limit(
                name=config.name,
                kind="ResourceQuota",
                resource=self._counted_as(config.namespace, name),
                amount=amount,
                tenants=[config.namespace],
                qos=config.spec["class"],
            )

    def _of_kueue(self, config: Config) -> Iterator[Limit]:
        is_cohort, quotas = config.kind == "Cohort", config.spec["quotas"]
        if is_cohort and config.spec["cohort"]:  # it passes on to its parent whatever any queue has quota for
            every = (one for queue in self._cluster.newest("ClusterQueue") for one in queue.spec["quotas"])
            quotas = [
                {"flavor": one["flavor"], "resource": one["resource"], "amount": 0} for one in every
            ] + quotas
        for quota in {(one["flavor"], one["resource"]): one for one in quotas}.values():
            yield Limit(
                name=config.name,
                kind=config.kind,
                queues=[] if is_cohort else [config.name],
                cohort=config.spec["cohort"],
                is_cohort=is_cohort,
                **quota | {"resource": self._counted_as(None, quota["resource"])},
            )

    def _of_queue_tree(self, config: Config) -> Iterator[Limit]:
        if (
            config.kind == "Queue" and config.name == "root"
        ):  # its capability only restates the cluster's size
            return
        queues, every = [config.name], self._cluster.newest(config.kind)
        for name in queues:  # grows as children are found
            queues += [one.name for one in every if one.spec["parent"] == name and one.name not in queues]
        limit = Limit(name=config.name, kind="queue", resource="", amount=0, queues=queues)
        for key, flavor in (("capability", None), ("quota", NON_PREEMPTIBLE)):
            for name, amount in config.spec.get(key, {}).items():
                if amount or name not in ("cpus", "memory_mb"):
                    yield replace(limit, resource=self._counted_as(None, name), amount=amount, flavor=flavor)

    def _of_yunikorn(self, config: Config) -> Iterator[Limit]:
        queues = config.spec.get("queues", {})
        for queue, most in queues.items():
            below = [name for name in queues if f"{name}.".startswith(f"{queue}.")]
            for name, amount in most.items():
                yield Limit(
                    name=queue,
                    kind="queue",
                    resource=self._counted_as(None, name),
                    amount=amount,
                    queues=below,
                )
