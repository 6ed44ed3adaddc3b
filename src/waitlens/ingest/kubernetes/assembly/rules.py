"""Quotas as limits, stopped queues as outages, and the schedulers' behaviour as settings."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster, cite
from waitlens.ingest.kubernetes.objects import Config
from waitlens.ingest.versions import versions
from waitlens.model.records import Event, Limit, Outage, Setting

_PASS_SECONDS = 10  # kube-scheduler's longest back-off for a pod that may fit again
_WHOM = {"Never": "never", "Any": "any"}  # the rest evict lower priorities
_VOLCANO_DEFAULTS = {
    "actions": ["enqueue", "allocate", "backfill"],
    "plugins": ["priority", "gang", "overcommit", "drf", "predicates", "proportion", "nodeorder", "binpack"],
    "overcommit": None,
}
_PLUGINS_MODELLED = {"priority", "gang", "overcommit", "predicates", "proportion", "nodeorder", "conformance"}
_RULE_KINDS = ("ResourceQuota", "ClusterQueue", "LocalQueue", "Cohort", "Queue")


def limits(cluster: Cluster, began: int) -> Iterator[Limit]:
    makers = {
        "ResourceQuota": _namespace_limits,
        "ClusterQueue": _kueue_limits,
        "Cohort": _kueue_limits,
        "Queue": _volcano_limits,
    }
    for kind, make in makers.items():
        yield from cluster.dated(kind, partial(make, cluster), attrgetter("resource", "flavor"), began)


def settings(cluster: Cluster, began: int, uses_volcano: bool) -> Iterator[Setting]:
    makers = {
        "ClusterQueue": _kueue_settings,
        "Queue": _volcano_settings,
        "PriorityClass": _class_settings,
        "WorkloadPriorityClass": _class_settings,
    }
    for kind, make in makers.items():
        yield from cluster.dated(kind, partial(make, cluster), attrgetter("key"), began)
    common = {"pass_seconds": _PASS_SECONDS, "head_blocks": False, "backfill": "none", "placement": "spread"}
    own = _volcano_behaviour(cluster) if uses_volcano else {"gang": False, "preemption": "priority"}
    yield from _settings("cluster", "", common | own)
    sightings = [
        (at, list(_settings("cluster", "", {"jobs_hidden": hidden}))) for at, hidden in cluster.jobs_hidden
    ]
    yield from versions(sightings, attrgetter("key"))
    if cluster.unread:
        yield from _settings("cluster", "", {"unread": max(cluster.unread, key=itemgetter(0))[1]})
    yield from _settings("unmodelled", "", dict(_unmodelled(cluster, uses_volcano)))


def stopped_queues(cluster: Cluster) -> Iterator[Outage]:
    for history in (*cluster.histories("ClusterQueue"), *cluster.histories("Queue")):
        outage: Outage | None = None
        for number, (seen, config) in enumerate(history):
            stopped, since = config.spec["stopped"], config.spec["since"]
            at = since if since and (number == 0 or since >= history[number - 1].at) else seen
            if stopped and not config.gone and outage is None:
                actions = cluster.actions_on(config.kind, "", config.name)
                actor = next(
                    (one.actor for one in actions if one.verb == "stopped" and abs(one.at - at) < 5), None
                )
                outage = Outage(queue=config.name, began_at=at, state="stopped", reason=stopped, actor=actor)
                cite(outage, config)
            elif outage and (config.gone or not stopped):
                outage.ended_at = at
                if at > outage.began_at:
                    yield outage
                outage = None
        if outage:
            yield outage


def changes(cluster: Cluster) -> Iterator[Event]:
    for action in cluster.actions:
        if action.kind in _RULE_KINDS and action.verb != "created":
            detail = f"{action.kind} {action.name} was {action.verb}"
            event = Event(
                happened_at=action.at,
                kind="rule_changed",
                actor=action.actor,
                rule=action.name,
                detail=detail,
            )
            yield cite(event, action)


def volcano_config(cluster: Cluster) -> Mapping[str, Any] | None:
    return next((config.spec for config in cluster.newest("ConfigMap") if "actions" in config.spec), None)


def _namespace_limits(_: Cluster, config: Config) -> Iterator[Limit]:
    if config.spec["scopes"]:
        return
    for resource, amount in config.spec["hard"].items():
        yield Limit(
            name=config.name,
            kind="ResourceQuota",
            resource=resource,
            amount=amount,
            tenants=[config.namespace],
            qos=config.spec["class"],
        )


def _kueue_limits(cluster: Cluster, config: Config) -> Iterator[Limit]:
    is_queue = config.kind == "ClusterQueue"
    cohort = _root_cohort(cluster, config.spec["cohort"] if is_queue else config.name)
    for quota in config.spec["quotas"]:
        # A Cohort's own quota matches no job. It only adds to what the members may borrow.
        yield Limit(
            name=config.name, kind=config.kind, queues=[config.name] * is_queue, cohort=cohort, **quota
        )


def _root_cohort(cluster: Cluster, name: str | None) -> str | None:
    passed = {name}
    while (parent := cluster.spec("Cohort", name).get("cohort")) and parent not in passed:
        passed.add(name := parent)
    return name


def _volcano_limits(cluster: Cluster, config: Config) -> Iterator[Limit]:
    queues = [config.name]
    for name in queues:  # grows as children are found
        children = (queue.name for queue in cluster.newest("Queue") if queue.spec["parent"] == name)
        queues += [child for child in children if child not in queues]
    for resource, amount in config.spec["capability"].items():
        # The root queue's capability only restates the size of the cluster.
        if config.name != "root" and (amount or resource == "gpus"):
            yield Limit(name=config.name, kind="queue", resource=resource, amount=amount, queues=queues)


def _kueue_settings(cluster: Cluster, config: Config) -> Iterator[Setting]:
    spec = config.spec
    values = {
        "strict": spec["strict"],
        "two_step": True,
        "gang": False,
        "reclaim": _WHOM.get(spec["reclaim"], "lower"),
        "preempt_within": _WHOM.get(spec["within"], "lower"),
        "preempt_mode": "requeue",
    }
    for quota in spec["quotas"]:
        if flavor := cluster.spec("ResourceFlavor", quota["flavor"]):
            values[f"flavor.{quota['flavor']}"] = clauses.of_labels(flavor["labels"])
    return _settings("queue", config.name, values)


def _volcano_settings(cluster: Cluster, config: Config) -> Iterator[Setting]:
    spec, actions = config.spec, (volcano_config(cluster) or _VOLCANO_DEFAULTS)["actions"] or ()
    values = {
        "gang": True,
        "two_step": "enqueue" in actions,
        "weight": spec["weight"],
        "tier": spec["priority"],
        "parent": spec["parent"],
        "guarantee_gpus": spec["guarantee"].get("gpus"),
        "reclaim": "any" if "reclaim" in actions else "never",
        "preempt_within": "lower" if "preempt" in actions else "never",
    }
    return _settings("queue", config.name, values)


def _class_settings(_: Cluster, config: Config) -> Iterator[Setting]:
    return _settings("qos", config.name, {"priority": config.spec["value"]})


def _volcano_behaviour(cluster: Cluster) -> dict[str, object]:
    config: Mapping[str, Any] = volcano_config(cluster) or _VOLCANO_DEFAULTS
    plugins = config["plugins"]
    return {
        "gang": "gang" in plugins,
        "main_interval": 1,
        "proportion": "proportion" in plugins,
        "overcommit": (config["overcommit"] or 1.2) if "overcommit" in plugins else None,
        "preemption": "priority" if "preempt" in config["actions"] else "none",
    }


def _unmodelled(cluster: Cluster, uses_volcano: bool) -> Iterator[tuple[str, object]]:
    volcano: Mapping[str, Any] = volcano_config(cluster) or _VOLCANO_DEFAULTS
    if uses_volcano:
        yield (
            "Volcano plugins",
            [name for name in volcano["plugins"] if name not in _PLUGINS_MODELLED] or None,
        )
    looks: dict[str, Callable[[dict[str, Any]], dict[str, object]]] = {
        "ClusterQueue": lambda spec: {
            "admissionChecks": spec["checks"],
            "fairSharing.weight": spec["weight"] != 1 and spec["weight"],
            "borrowWithinCohort": spec["while_borrowing"] != "Never" and spec["while_borrowing"],
        },
        "Cohort": lambda spec: {"parentName": spec["cohort"]},
        "ResourceFlavor": lambda spec: {"topologyName": spec["topology"]},
        "ResourceQuota": lambda spec: {"hard": spec["other"], "scopes": spec["scopes"]},
        "Queue": lambda spec: {"deserved": spec["deserved"], "not reclaimable": not spec["reclaimable"]},
        "ConfigMap": lambda spec: dict.fromkeys(spec.get("features", ()), True),
    }
    for kind, look in looks.items():
        for config in cluster.newest(kind):
            label = f"{kind} {config.namespace}{'/' if config.namespace else ''}{config.name}"
            yield from ((f"{label}: {key}", value) for key, value in look(config.spec).items() if value)


def _settings(scope: str, name: str, values: Mapping[str, object]) -> Iterator[Setting]:
    for key, value in values.items():
        if value is not None:
            yield Setting(scope=scope, name=name, key=key, value=json.dumps(value))
