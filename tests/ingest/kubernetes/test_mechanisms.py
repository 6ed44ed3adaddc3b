"""The mechanisms of production clusters: on a real control plane, after bug reports, and from their own sources."""

import json
from datetime import datetime

import pytest
from kubernetes_export import (
    change,
    cluster_queue,
    condition,
    event,
    job,
    node,
    pod,
    thing,
    workload,
)
from support import FIXTURES, Lens, truth

from waitlens.model.records import Attempt, Holding, Limit, Node, Outage, Setting, Span

SITE = "kubernetes-site"
NVIDIA, VGPU = "nvidia.com/gpu", "volcano.sh/vgpu"


def verdict(lens, name):
    found = lens.json("diagnose", name)["verdict"]
    return found["cause"], found["rule"], sorted(blocker["job"] for blocker in found["blockers"])


def asking(name, limits, **more):
    one = pod(name, 0, **more)
    one["spec"]["containers"][0]["resources"]["limits"] |= limits
    return one


def offering(name, resources, annotations=None, **more):
    one = node(name, 0, **more)
    one["status"]["allocatable"] |= resources
    one["metadata"]["annotations"] = annotations or {}
    return one


def refused(one, message):
    return event(one, "FailedScheduling", 0, f"0/2 nodes are available: {message}.")


def test_every_planted_cause_is_named(recording):
    named = dict(recording(SITE).rows("select job_id, cause from jobs"))
    cases = truth(SITE)["cases"]
    assert [
        one["job"] for one in cases if named[one["job"]] not in (one["cause"], *one.get("also_ok", ()))
    ] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nlp/lora-small-7", ("capacity", None, ["bio/notebook-pool-1", "vision/probe-grid-3"])),
        ("nlp/pangu-sft-2", ("fragmentation", None, ["nlp/pangu-eval-1", "vision/yolo-npu-6"])),
        ("vision/sam-train-14", ("topology", "podAntiAffinity", ["video/decode-bench-2"])),
        ("speech/conformer-51", ("quota", "audio-dept", ["speech/conformer-50"])),
        ("speech/align-103", ("policy", "blockAdmission", ["bio/big-image-102"])),
        ("robotics/world-model-106", ("infeasible", None, ["monitoring/storage-agent"])),
    ],
)
def test_a_mechanism_has_its_rule_and_blockers(recording, name, expected):
    assert verdict(recording(SITE), name) == expected


def test_a_share_is_neither_nothing_nor_a_whole_gpu(recording):
    names = "('lora-small-7', 'vad-debug-4', 'caption-dev-5', 'policy-net-9')"
    assert recording(SITE).rows(
        f"select gpus, round(gpu_share, 2) from jobs where name in {names} order by name"
    ) == [
        [None, 0.52],  # 12,000 MiB of a card's 23,000
        [None, 0.14],  # a MIG slice
        [4, None],  # through DRA
        [None, 0.25],  # a time slice
    ]


def test_independent_pods_hold_nothing_idle(recording):
    found = recording(SITE).json("diagnose", "search/shard-embed-101")["findings"]
    assert "partial_gang" not in {finding["pattern"] for finding in found}


def test_a_deployment_is_in_the_way_with_all_its_replicas(recording):
    [blocker] = recording(SITE).json("diagnose", "nlp/rlhf-98")["verdict"]["blockers"]
    assert (blocker["gpus"], blocker["seconds"] <= 57) == (48, True)


def test_redaction_hides_the_labels_in_rules_and_changes_no_verdict(recording):
    lens = recording(SITE)
    query = "select marks, placement, member_ids from internal.attempts"
    plain, hidden = lens.run("sql", query, "--csv"), lens.run("sql", query, "--csv", "--redact")
    for word in ("gpt-rack-63", "io-heavy"):
        assert (word in plain, word in hidden) == (True, False)
    shown = lens.json("diagnose", "vision/sam-train-14", "--redact")
    assert (shown["verdict"]["cause"], shown["verdict"]["blocker_count"]) == ("topology", 1)
    assert "io-heavy" not in json.dumps(shown)


def test_a_snapshot_is_right_or_says_unknown(tmp_path):
    lens, facts = Lens(tmp_path / "waitlens.duckdb"), truth(SITE)
    lens.run(
        "ingest", *(FIXTURES / SITE).glob("logs/*.json*"), "--tz", "UTC", "--as-of", facts["captured_at"]
    )
    named = dict(lens.rows("select job_id, cause from jobs"))
    wrong = {
        one["job"]: named[one["job"]]
        for one in facts["cases"]
        if named[one["job"]] not in (one["cause"], *one.get("also_ok", ()), "unknown")
    }
    assert (wrong, named["search/index-77"]) == ({}, "user_hold")


@pytest.mark.parametrize(
    ("case", "name", "expected"),
    [
        ("cases/17-kueue-evicted-keeps-quota.yaml", "job-next", ("quota", "vision", ["vision/job-stuck"])),
        ("cases/27-kai-quota.yaml", "second", ("quota", "nlp", ["nlp/first"])),
        ("cases/40-trainjob-initializer.yaml", "tune", ("capacity", None, ["vision/first"])),
        ("cases/42-yunikorn-placeholders.yaml", "rl", ("capacity", None, ["vision/first"])),
        ("cases/44-volcano-parent-queue.yaml", "second", ("quota", "research", ["vision/first"])),
        ("cases/46-karpenter-from-zero.yaml", "cold", ("capacity", None, [])),
        ("mismatches/affinity-gt.yaml", "waiter", ("constraint", None, ["ml/holder"])),
        ("mismatches/toleration-effect.yaml", "waiter", ("constraint", None, ["ml/holder"])),
        ("mismatches/kueue-flavor-taints.yaml", "waiter", ("quota", "cq", ["ml/holder"])),
        ("mismatches/kueue-topology.yaml", "waiter", ("topology", "racks", ["ml/holder"])),
    ],
)
def test_a_reported_case(lens, case, name, expected):
    lens.run("ingest", FIXTURES / case, "--as-of", f"{2025 if 'cases' in case else 2026}-03-10T12:00:00Z")
    assert verdict(lens, name) == expected


@pytest.mark.parametrize(
    ("case", "kind", "columns", "expected"),
    [
        ("cases/41-leaders-without-workers.yaml", Attempt, "job_id nodes state",
         [("vision/first", 1, "running"), ("vision/other", 1, "running"),
          ("nlp/serve-0", 2, "pending"), ("nlp/serve-1", 2, "pending")]),
        ("mismatches/paged-watch/pods.watch-1.json", Attempt, "state", [("running",), ("pending",)]),
        ("mismatches/kueue-slice-replaced.yaml", Attempt, "state", [("running",)]),
        ("mismatches/kueue-admission-gated.yaml", Span, "cause rule", [("approval", "example.com/budget")]),
        ("mismatches/pod-level-overhead.yaml", Attempt, "cpus", [(5,)]),
        ("mismatches/quota-without-requests-prefix.yaml", Limit, "name", []),
    ],
)  # fmt: skip
def test_what_is_read_of_a_reported_case(records, case, kind, columns, expected):
    found = records(
        text=(FIXTURES / case).read_text(), as_of=datetime.fromisoformat("2026-03-10T12:00Z").timestamp()
    )
    assert found(kind, *columns.split()) == expected


@pytest.mark.parametrize(
    "cards",
    [
        json.dumps([{"id": name, "count": 10, "devmem": 40000, "health": True} for name in "ab"]),
        "a,10,40000,100,NVIDIA-A40,0,true:b,10,40000,100,NVIDIA-A40,0,true:",
    ],
)
def test_under_hami_a_card_goes_whole_or_by_its_memory(load, cards):
    host = offering("n1", {NVIDIA: "20"}, {"hami.io/node-nvidia-register": cards})
    share = asking("share", {NVIDIA: "1", "nvidia.com/gpumem-percentage": "25"}, on="n1")
    lens = load(host, share, pod("whole", 2, created=60))
    assert lens.rows("select gpus, gpu_share from jobs order by job_id") == [[None, 0.25], [2, None]]
    assert verdict(lens, "whole") == ("capacity", None, ["nlp/share"])


@pytest.mark.parametrize(
    ("host", "limits", "share"),
    [
        (offering("n1", {NVIDIA: "8"}, labels={f"{NVIDIA}.replicas": "4"}), {NVIDIA: "1"}, 0.25),
        (
            offering("n1", {NVIDIA: "2"}, labels={f"{NVIDIA}.product": "A100-MIG-3g.20gb"}),
            {NVIDIA: "1"},
            0.4286,
        ),
        (
            offering("n1", {f"{VGPU}-number": "20", f"{VGPU}-memory": "800", f"{VGPU}-cores": "200"}),
            {f"{VGPU}-number": "2", f"{VGPU}-memory": "100"},
            0.5,
        ),
    ],
    ids=["time slices", "single MIG strategy", "Volcano"],
)
def test_a_share_is_measured_on_its_node_or_on_one_that_it_could_use(records, host, limits, share):
    found = records(host, asking("a", limits, on="n1"), asking("b", limits))
    assert found(Attempt, "gpus", "gpu_share") == [(0, share)] * 2


def test_kais_fractions_count_in_place_of_the_pod_that_reserves_their_gpu(records):
    keeper = pod("keeper", 1, on="n1", namespace="kai-resource-reservation")
    found = records(node("n1", 1), keeper, pod("half", 0, on="n1", annotations={"gpu-fraction": "0.5"}))
    assert found(Holding, "gpus", "resources") == [(0, '{"gpu-percent": 50}'), (0, None)]
    assert found(Node, "gpus", "shares") == [(1, ["gpu-percent"])]


def test_a_quota_on_one_accelerator_does_not_count_another(load):
    quota = thing("ResourceQuota", "gpus", {"hard": {f"requests.{NVIDIA}": "8"}})
    npus = {"huawei.com/Ascend910": "8"}
    others = [offering("a1", npus), asking("npu", npus, on="a1")]
    lens = load(node("n1"), node("n2"), quota, *others, pod("gpu", on="n1"), job("next", created=60))
    assert verdict(lens, "next") == ("quota", "gpus", ["nlp/gpu"])


def test_a_claim_that_is_in_no_export_leaves_the_size_unknown(records):
    one = pod("a", 0, spec={"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gone"}]})
    assert records(node("n1"), one)(Attempt, "size_unknown") == [(True,)]


def test_pods_that_share_a_claim_hold_its_devices_once(records):
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": 2}}
    devices = {"driver": "gpu.nvidia.com", "nodeName": "n1", "devices": [{"name": name} for name in "ab"]}
    spec = {"resourceClaims": [{"name": "gpu", "resourceClaimName": "both"}]}
    found = records(
        node("n1", 0),
        thing("ResourceSlice", "n1", devices),
        thing("ResourceClaim", "both", {"devices": {"requests": [request]}}),
        *(pod(name, 0, on="n1", spec=spec) for name in "ab"),
    )
    assert (found(Node, "gpus"), found(Holding, "gpus")) == ([(2,)], [(2,), (0,)])


def test_a_resource_that_the_scheduler_counts_and_no_node_has_is_infeasible(load):
    waiter = asking("a", {NVIDIA: "1", "rdma/hca": "1"})
    assert (
        verdict(load(node("n1"), waiter, refused(waiter, "2 Insufficient rdma/hca")), "a")[0] == "infeasible"
    )


def test_an_unhealthy_gpu_is_out_since_all_were_last_given_out(records):
    sick = node("n1", 7)
    sick["status"]["capacity"] = {NVIDIA: "8"}
    found = records(sick, pod("a", on="n1", bound=100, done=500))
    assert (found(Node, "gpus"), found(Outage, "gpus", "began_at", "ended_at")) == ([(8,)], [(1, 100, None)])


def test_a_missing_label_does_not_satisfy_a_selector(load):
    model = {f"{NVIDIA}.product": "H100"}
    lens = load(
        node("n1", labels=model), node("n2"), pod("hog", on="n1"), pod("a", spec={"nodeSelector": model})
    )
    assert verdict(lens, "a") == ("constraint", None, ["nlp/hog"])


def test_anti_affinity_also_keeps_away_the_pods_that_it_selects(load):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"noisy": "yes"}}}
    shy = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    lens = load(node("n1"), pod("shy", 1, on="n1", spec=shy), pod("a", 1, labels={"noisy": "yes"}))
    assert verdict(lens, "a") == ("topology", "podAntiAffinity of other pods", ["nlp/shy"])


def test_a_message_leads_with_the_clause_that_tells(records):
    waiter = pod("a")
    clauses = (
        "16 node(s) didn't match Pod's node affinity/selector",
        "3 node(s) didn't match pod affinity rules",
    )
    found = records(
        waiter, refused(waiter, f"{', '.join(clauses)}. preemption: 0/2 nodes are available: 2 No")
    )
    assert found(Attempt, "reason") == [(f"0/2 nodes are available: {', '.join(reversed(clauses))}.",)]
    assert ("topology", clauses[1]) in found(Span, "cause", "detail")


def test_partial_admission_needs_only_its_least(records):
    small = workload("w")
    small["spec"]["podSets"][0] |= {"count": 6, "minCount": 2}
    assert records(small)(Attempt, "nodes", "gpus") == [(2, 16)]


def test_independent_pods_never_need_to_fit_at_once(load):
    sweep = job("sweep", 3, spec={"completionMode": "NonIndexed"})
    lens = load(node("n1"), pod("hog", on="n1"), sweep, *(pod(f"p{n}", owner=sweep) for n in range(3)))
    assert verdict(lens, "p2") == ("capacity", None, ["nlp/hog"])


@pytest.mark.parametrize(
    ("why_not", "expected"),
    [
        ("max node group size reached", ["capacity", "pool_at_limit"]),
        (f"Insufficient {NVIDIA}", ["infeasible", None]),
    ],
)
def test_only_the_autoscaler_can_say_that_no_node_will_do(load, why_not, expected):
    waiter = pod("a")
    said = event(waiter, "NotTriggerScaleUp", 0, f"pod didn't trigger scale-up: 1 {why_not}")
    assert load(node("n1", 0), waiter, said).rows("select cause, why from stretches") == [expected]


def test_a_queued_job_is_not_infeasible_while_its_pool_is_scaled_to_zero(load):
    pool = thing("NodePool", "gpus") | {"apiVersion": "karpenter.sh/v1"}
    assert load(node("n1", 0), pool, workload("w")).rows("select cause from jobs") == [["unknown"]]


def test_kueues_refusal_outweighs_full_nodes(load):
    said = condition(
        "QuotaReserved", 0, "False", reason="Pending", message="insufficient unused quota for cpu"
    )
    queues = cluster_queue("cq", 16), thing("LocalQueue", "main", {"clusterQueue": "cq"})
    assert verdict(load(node("n1"), pod("hog", on="n1"), *queues, workload("w", said)), "w") == (
        "quota",
        "cq",
        [],
    )


def test_a_yunikorn_queue_is_capped_by_its_parent(load):
    text = (
        "partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n"
        f"    - name: lab\n      resources: {{max: {{{NVIDIA}: 8}}}}\n      queues: [{{name: a}}, {{name: b}}]\n"
    )
    config = thing("ConfigMap", "yunikorn-configs") | {"data": {"queues.yaml": text}}
    first, second = (
        {"spec": {"schedulerName": "yunikorn"}, "labels": {"queue": f"root.lab.{n}"}} for n in "ab"
    )
    lens = load(
        node("n1"), node("n2"), config, pod("first", on="n1", **first), pod("second", created=60, **second)
    )
    assert verdict(lens, "second") == ("quota", "root.lab", ["nlp/first"])


def test_a_coscheduling_group_starts_with_its_least(records):
    group = thing("PodGroup", "gang", {"minMember": 2}) | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}
    labels = {"scheduling.x-k8s.io/pod-group": "gang"}
    pods = [
        pod(name, on="n1", bound=bound, labels=labels) for name, bound in (("a", 5), ("b", 40), ("c", 900))
    ]
    assert records(group, *pods)(Attempt, "job_id", "started_at") == [("nlp/gang", 40)]


def test_a_closed_volcano_queue_also_stops_what_it_let_in(records):
    found = records(text=change("ADDED", thing("Queue", "q", status={"state": "Closed"}), 0))
    assert found(Outage, "queue", "stops_admitted") == [("q", True)]


def test_an_unknown_scheduler_is_a_suspect_and_no_cause_is_guessed(load):
    lens = load(node("n1"), pod("hog", on="n1"), pod("a", spec={"schedulerName": "home-made"}))
    found = lens.json("diagnose", "a")["verdict"]
    assert (found["cause"], "home-made" in json.dumps(found["suspects"])) == ("unknown", True)


def test_an_unknown_kind_of_quota_is_named(records):
    quota = thing("ElasticQuota", "team", created=0) | {"apiVersion": "scheduling.x-k8s.io/v1alpha1"}
    settings = records(node("n1"), quota)(Setting, "scope", "value")
    assert ("unmodelled", '["ElasticQuota.scheduling.x-k8s.io"]') in settings


def test_a_pod_group_waits_for_its_owner_until_all_its_pods_exist(load):
    group = {
        "labels": {"kueue.x-k8s.io/pod-group-name": "group", "kueue.x-k8s.io/queue-name": "main"},
        "annotations": {"kueue.x-k8s.io/pod-group-total-count": "3"},
    }
    lens = load(node("n1"), pod("a", 1, **group), pod("b", 1, **group))
    assert lens.rows("select job_id, gpus, cause from jobs") == [["nlp/group", 3, "dependency"]]


def test_a_quota_that_refused_its_pods_outweighs_full_nodes(load):
    owner, quota = job("a"), thing("ResourceQuota", "compute", {"hard": {"limits.cpu": "0"}})
    refusal = event(
        owner, "FailedCreate", 0, 'Error creating: pods "a-x" is forbidden: exceeded quota: compute'
    )
    assert verdict(load(node("n1"), pod("hog", on="n1"), owner, quota, refusal), "a") == (
        "quota",
        "compute",
        [],
    )
