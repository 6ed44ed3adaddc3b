"""Stopped queues as outages, and the schedulers' behaviour as settings."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.cluster import Cluster, cite
from waitlens.ingest.kubernetes.kinds import KAI_QUEUE, UNKNOWN_KIND
from waitlens.ingest.kubernetes.objects import Config
from waitlens.ingest.versions import settings_of, versions
from waitlens.model.records import Event, Outage, Setting

_PASS_SECONDS = 10  # kube-scheduler's longest back-off for a pod that may fit again
_WHOM = {"Never": "never", "Any": "any"}  # the rest evict lower priorities
_VOLCANO_DEFAULTS = {
    "actions": ["enqueue", "allocate", "backfill"],
    "plugins": ["priority", "gang", "overcommit", "drf", "predicates", "proportion", "nodeorder", "binpack"],
    "overcommit": None,
}
_PLUGINS_MODELLED = {"priority", "gang", "overcommit", "predicates", "proportion", "nodeorder", "conformance"}
_RULE_KINDS = ("ResourceQuota", "ClusterQueue", "LocalQueue", "Cohort", "Queue")


def settings(cluster: Cluster, began: int, uses_volcano: bool) -> Iterator[Setting]:
    makers = {
        "ClusterQueue": _kueue_settings,
        "Queue": _volcano_settings,
        KAI_QUEUE: _kai_settings,
        "PriorityClass": _class_settings,
        "WorkloadPriorityClass": _class_settings,
    }
    for kind, make in makers.items():
        yield from cluster.dated(kind, partial(make, cluster), attrgetter("key"), began)
    common = {"pass_seconds": _PASS_SECONDS, "head_blocks": False, "backfill": "none", "placement": "spread"}
    common["keeps_line"] = False  # each of these schedulers goes on to the next pod or gang
    own = _volcano_behaviour(cluster) if uses_volcano else {"gang": False, "preemption": "priority"}
    # No object of the cluster says how kube-scheduler is configured.
    common["assumed"] = ["placement", *(() if uses_volcano and volcano_config(cluster) else own)]
    yield from settings_of("cluster", "", common | own)
    sightings = [
        (at, list(settings_of("cluster", "", {"jobs_hidden": hidden}))) for at, hidden in cluster.jobs_hidden
    ]
    yield from versions(sightings, attrgetter("key"))
    if cluster.unread:
        yield from settings_of("cluster", "", {"unread": max(cluster.unread, key=itemgetter(0))[1]})
    for name, key, value in _unmodelled(cluster, uses_volcano):
        yield from settings_of("unmodelled", name, {key: value or None})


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
                outage.stops_admitted = config.kind == "Queue"  # Volcano then allocates nothing to it either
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
            event = Event(
                happened_at=action.at,
                kind="rule_changed",
                actor=action.actor,
                rule=action.name,
                field=action.verb,
                detail=action.kind,
            )
            yield cite(event, action)


def volcano_config(cluster: Cluster) -> Mapping[str, Any] | None:
    return next((config.spec for config in cluster.newest("ConfigMap") if "actions" in config.spec), None)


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
    return settings_of("queue", config.name, values)


def _volcano_settings(cluster: Cluster, config: Config) -> Iterator[Setting]:
    spec, loaded = config.spec, volcano_config(cluster)
    scheduler: Mapping[str, Any] = loaded or _VOLCANO_DEFAULTS
    actions = scheduler["actions"] or ()
    configured = {
        "gang": "gang" in (scheduler["plugins"] or ()),
        "two_step": "enqueue" in actions,
        "reclaim": "any" if "reclaim" in actions else "never",
        "preempt_within": "lower" if "preempt" in actions else "never",
    }
    values = {
        "weight": spec["weight"],
        "tier": spec["priority"],
        "parent": spec["parent"],
        "guarantee_gpus": spec["guarantee"].get("gpus"),
        "assumed": None if loaded else list(configured),
    }
    return settings_of("queue", config.name, configured | values)


def _kai_settings(_: Cluster, config: Config) -> Iterator[Setting]:
    return settings_of("queue", config.name, {"gang": True, "parent": config.spec["parent"]})


def _class_settings(_: Cluster, config: Config) -> Iterator[Setting]:
    return settings_of("qos", config.name, {"priority": config.spec["value"]})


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


def _unmodelled(cluster: Cluster, uses_volcano: bool) -> Iterator[tuple[str, str, object]]:
    """The queue or namespace that it bears on, if only on one, with a key and a value."""
    yield "", "Kinds that are not read", [config.name for config in cluster.newest(UNKNOWN_KIND)]
    if uses_volcano:
        plugins = (volcano_config(cluster) or _VOLCANO_DEFAULTS)["plugins"] or ()
        yield "", "Volcano plugins", [name for name in plugins if name not in _PLUGINS_MODELLED]
    features = [name for config in cluster.newest("ConfigMap") for name in config.spec.get("features", ())]
    if any(mark.type == "PodsReady" for workload in cluster.workloads for mark in workload.marks):
        features.append("waitForPodsReady")  # from Kueue 0.19 it is on where nothing is said
    yield from (("", f"Kueue: {name}", True) for name in sorted(set(features), reverse=True))
    looks: dict[str, Callable[[dict[str, Any]], dict[str, object]]] = {
        "ClusterQueue": lambda spec: {
            "admissionChecks": spec["checks"],
            "fairSharing.weight": spec["weight"] != 1 and spec["weight"],
            "borrowWithinCohort": spec["while_borrowing"] != "Never" and spec["while_borrowing"],
        },
        "ResourceQuota": lambda spec: {"hard": spec["other"], "scopes": spec["scopes"]},
        "Queue": lambda spec: {"deserved": spec["deserved"], "not reclaimable": not spec["reclaimable"]},
        KAI_QUEUE: lambda spec: {"over-quota share": bool(spec["quota"])},
        "NodePool": lambda spec: {"limits": spec["limits"]},
    }
    for kind, look in looks.items():
        for config in cluster.newest(kind):
            label = f"{kind} {config.namespace}{'/' if config.namespace else ''}{config.name}"
            name = "" if kind == "NodePool" else config.namespace or config.name
            yield from ((name, f"{label}: {key}", value) for key, value in look(config.spec).items())
