"""Nodes, outages, limits and settings."""

import json

from kubernetes_export import change, cluster_queue, condition, event, node, pod, thing, workload

from waitlens.model.records import Attempt, Limit, Node, Outage, Setting


def test_a_label_change_is_a_new_version_and_a_cordon_an_outage(records):
    taint = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
    states = [node("n1"), node("n1", unschedulable=True, taints=[taint]), node("n1", labels={"pool": "a"})]
    found = records(text="".join(change("MODIFIED", one, 100 * n) for n, one in enumerate(states)))
    assert found(Node, "valid_from", "valid_until", "features", "taints") == [
        (None, 200, [], []),
        (200, None, ["pool", "pool=a"], []),
    ]
    assert found(Outage, "state", "began_at", "ended_at") == [("cordoned", 100, 200)]


def test_a_snapshot_dates_outages_by_conditions_and_events(records):
    healed = node("n2")
    events = [event(healed, "NodeNotSchedulable", 10), event(healed, "NodeSchedulable", 70)]
    found = records(node("n1", ready=condition("Ready", 300, "Unknown")), healed, *events)
    assert found(Outage, "node", "state", "began_at", "ended_at") == [
        ("n1", "down", 300, None),
        ("n2", "cordoned", 10, 70),
    ]


def test_a_node_does_not_exist_before_it_joins(records):
    found = records(pod("a"), node("old"), node("scaled-up", created=240))
    assert found(Node, "name", "valid_from") == [("old", None), ("scaled-up", 240)]


def test_affinity_and_tolerations(records):
    terms = [
        {
            "matchExpressions": [
                {"key": "zone", "operator": "In", "values": ["a", "b"]},
                {"key": "spot", "operator": "DoesNotExist"},
            ]
        },
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]},
    ]
    spec = {
        "nodeSelector": {"nvidia.com/gpu.product": "H100"},
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        },
        "tolerations": [
            {"key": "team", "value": "nlp", "effect": "NoSchedule"},
            {"key": "gpu", "operator": "Exists"},
        ],
    }
    taints = [{"key": "team", "value": team, "effect": "NoSchedule"} for team in ("nlp", "bio")]
    found = records(node("n1", labels={"nvidia.com/gpu.product": "H100"}, taints=taints), pod("a", spec=spec))
    assert found(Attempt, "gpu_model", "requires", "tolerates") == [
        ("H100", ["!spot|node=n1", "node=n1|zone=a|zone=b"], ["gpu", "team=nlp:NoSchedule"])
    ]


def test_a_waiting_workload_may_use_the_nodes_of_its_queues_flavors(records):
    flavor = thing("ResourceFlavor", "a100", {"nodeLabels": {"pool": "a100"}})
    found = records(
        flavor, cluster_queue("cq", 8), thing("LocalQueue", "main", {"clusterQueue": "cq"}), workload("w")
    )
    assert found(Attempt, "queue", "requires") == [("cq", ["pool=a100"])]


def test_a_quota_change_is_dated(records):
    quotas = [thing("ResourceQuota", "compute", {"hard": {"requests.nvidia.com/gpu": gpus}}) for gpus in "48"]
    found = records(text=change("ADDED", quotas[0], 0) + change("MODIFIED", quotas[1], 500))
    assert found(Limit, "amount", "tenants", "valid_from", "valid_until") == [
        (4, ["nlp"], None, 500),
        (8, ["nlp"], 500, None),
    ]


def test_a_cohorts_own_quota_is_lent_and_matches_no_job(records):
    found = records(cluster_queue("lab", 16, kind="Cohort"), cluster_queue("cq", 4, cohort="lab"))
    assert found(Limit, "name", "queues", "cohort", "is_cohort") == [
        ("cq", ["cq"], "lab", False),
        ("lab", [], None, True),
    ]


def test_volcanos_config_map_decides_whether_shares_are_taken_back(records):
    text = 'actions: "enqueue, allocate, reclaim"\ntiers:\n- plugins:\n  - name: gang\n  - name: capacity\n'
    config = {**thing("ConfigMap", "volcano-scheduler-configmap"), "data": {"volcano-scheduler.conf": text}}
    settings = {
        key: json.loads(value) for key, value in records(config, thing("Queue", "q"))(Setting, "key", "value")
    }
    assert (settings["reclaim"], settings["proportion"], settings["Volcano plugins"]) == (
        "any",
        False,
        ["capacity"],
    )
