"""What a wait and a preparation are put down to, and what is said to be no longer knowable."""

import json

import pytest
from kubernetes_export import (
    at,
    change,
    cluster_queue,
    condition,
    event,
    job,
    listed,
    node,
    pod,
    thing,
    workload,
)

from waitlens.model.records import Attempt, Span


def firm(found):
    return sorted(row[1:] for row in found(Span, "firm", "began_at", "ended_at", "cause", "rule") if row[0])


@pytest.mark.parametrize(
    ("reason", "message", "cause"),
    [
        ("Failed", 'Failed to pull image "x": 503 Service Unavailable', "image"),
        ("Failed", 'Failed to pull image "x": 401 Unauthorized', "permission"),
        ("Failed", 'Error: secret "key" not found', "permission"),
        ("Failed", 'Error: configmap "settings" not found', "environment"),
        ("FailedMount", 'MountVolume.SetUp failed for volume "key" : secret "key" not found', "permission"),
        ("FailedMount", "Unable to attach or mount volumes: timed out waiting for the condition", "data"),
        ("FailedCreatePodSandBox", "failed to set up the network", "environment"),
    ],
)
def test_a_failure_lasts_until_the_process_runs(records, reason, message, cause):
    slow = pod("a", on="n1", ran=90)
    assert firm(records(slow, event(slow, reason, 0, message, last=60))) == [(0, 90, cause, None)]


def test_a_preparation_is_split_in_order(records):
    slow = pod("a", on="n1", ran=100)
    run = {"terminated": {"startedAt": at(20), "finishedAt": at(60)}}
    slow["status"]["initContainerStatuses"] = [{"name": "fetch-data", "state": run}]
    events = [
        event(slow, "FailedCreatePodSandBox", 5),
        event(slow, "Pulling", 60, 'Pulling image "x"'),
        event(slow, "Pulled", 99, 'Successfully pulled image "x" in 39s'),
    ]
    assert [row[:3] for row in firm(records(slow, *events))] == [
        (0, 20, "environment"),
        (20, 60, "data"),
        (60, 99, "image"),
    ]


def test_a_pod_that_still_cannot_pull_is_still_preparing(load):
    stuck = pod("a", on="n1")
    stuck["status"] |= {
        "phase": "Pending",
        "containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}],
    }
    assert load(stuck).rows("select cause, seconds from wait_causes") == [["image", 3600]]


def test_expired_events_are_not_guessed_at(load):
    lens = load(node("n1"), pod("a", on="n1", ran=90))
    assert lens.rows("select cause, why from stretches where segment = 'preparation'") == [
        ["unknown", "objects_gone"]
    ]


def test_a_gate_whose_events_have_expired_is_not_guessed_at(records):
    owner = job("a")
    owner["spec"]["template"]["spec"]["schedulingGates"] = [{"name": "review"}]
    assert firm(records(owner, pod("p", on="n1", bound=50, owner=owner))) == [(0, 50, "unknown", "review")]


def test_a_stamped_watch_dates_the_lifting_of_a_gate(records):
    gated = pod("a", spec={"schedulingGates": [{"name": "review"}]})
    text = (
        change("ADDED", gated, 0)
        + change("MODIFIED", pod("a"), 40)
        + change("MODIFIED", pod("a", on="n1", bound=70), 70)
    )
    assert firm(records(text=text)) == [(0, 40, "approval", "review")]


def test_each_admission_check_answers_for_its_own_time(records):
    checks = [
        {"name": name, "state": "Ready", "lastTransitionTime": at(time)}
        for name, time in (("b", 30), ("a", 80))
    ]
    held = workload(
        "w", condition("QuotaReserved", 5), condition("Admitted", 80), queue="cq", admissionChecks=checks
    )
    assert firm(records(held)) == [(5, 30, "approval", "b"), (30, 80, "approval", "a")]


def test_a_missing_local_queue_is_policy(records):
    refusal = condition(
        "QuotaReserved", 0, "False", reason="Inadmissible", message="LocalQueue main doesn't exist"
    )
    assert firm(records(workload("w", refusal))) == [(0, 3600, "policy", "main")]


def test_a_job_that_is_still_suspended_is_its_owners_doing(records):
    found = records(job("a", spec={"suspend": True}))
    assert firm(found) == [(0, 3600, "user_hold", None)]
    assert found(Attempt, "eligible_at", "gate_cause") == [(None, "user_hold")]


def test_a_resource_quota_can_refuse_what_kueue_admitted(records):
    owner = job("a")
    refusal = event(
        owner, "FailedCreate", 10, 'Error creating: pods "a-x" is forbidden: exceeded quota: compute, ...'
    )
    admitted = workload("w", condition("QuotaReserved", 10), queue="cq", owner=owner)
    found = records(owner, admitted, refusal, pod("p", on="n1", created=70, owner=owner))
    assert firm(found) == [(10, 70, "quota", "compute")]


def test_what_came_before_an_eviction_is_lost_to_a_snapshot(records):
    owner = job("a")
    conditions = [condition("Requeued", 500, reason="Preempted"), condition("QuotaReserved", 700)]
    evicted = workload(
        "w", *conditions, queue="cq", owner=owner, schedulingStats={"evictions": [{"count": 1}]}
    )
    found = records(owner, evicted, pod("p", on="n1", created=700, owner=owner))
    assert found(Attempt, "submitted_at", "admitted_at", "state") == [
        (0, None, "preempted"),
        (500, 700, "running"),
    ]
    assert firm(found) == [(0, 500, "unknown", None)]


def test_a_queue_borrows_up_to_what_the_others_lend(load):
    owner = job("first")
    lens = load(
        *(node(f"n{number}") for number in range(4)),
        thing("Cohort", "lab", {"parentName": "all"}),
        cluster_queue("ours", 4, cohortName="lab"),
        cluster_queue("theirs", 16, quota={"lendingLimit": "8"}, cohortName="all"),
        thing("LocalQueue", "main", {"clusterQueue": "ours"}),
        workload("w1", condition("QuotaReserved", 0), condition("Admitted", 0), queue="ours", owner=owner),
        pod("p", on="n0", owner=owner),
        workload("second", created=600),
    )
    verdict = lens.json("diagnose", "second")["verdict"]
    assert (verdict["cause"], verdict["rule"], verdict["seconds"]) == ("quota", "theirs", 3000)
    assert [blocker["job"] for blocker in verdict["blockers"]] == ["nlp/first"]


def test_a_wait_for_the_autoscaler_is_capacity(load):
    waiter = pod("a", on="new", bound=200)
    lens = load(
        node("new", created=200), waiter, event(waiter, "TriggeredScaleUp", 0, "pod triggered scale-up")
    )
    assert lens.rows("select cause, seconds from wait_causes") == [["capacity", 200]]


def test_a_pod_that_a_later_export_lacks_stops_holding_its_node(load):
    stays = pod("stays", 0, on="n1")
    load(node("n1"), stays, pod("goes", on="n1"), as_of=100)
    lens = load(node("n1"), stays, as_of=900)
    assert lens.rows("select job_id, state from jobs order by 1") == [
        ["nlp/goes", "cancelled"],
        ["nlp/stays", "running"],
    ]


def test_a_filtered_list_deletes_nothing(load):
    load(pod("a", on="n1"), as_of=100)
    assert load(pod("b", on="n1"), as_of=900).rows("select distinct state from jobs") == [["running"]]


def test_an_unstamped_watch_dates_an_untainting_by_the_next_write(lens, tmp_path):
    taint = {"key": "team", "value": "bio", "effect": "NoSchedule"}
    changes = [
        ("ADDED", node("n1", taints=[taint])),
        ("ADDED", node("n2")),
        ("ADDED", pod("hog", on="n2")),
        ("ADDED", pod("a", created=10)),
        ("MODIFIED", node("n1")),
        ("MODIFIED", pod("a", created=10, on="n1", bound=70)),
    ]
    with (tmp_path / "watch.json").open("w") as file:
        for revision, (kind, item) in enumerate(changes, 1):
            item["metadata"]["resourceVersion"] = str(revision)
            print(json.dumps({"type": kind, "object": item}), file=file)
    lens.run("ingest", tmp_path / "watch.json")
    assert lens.rows("select job_id, cause, seconds from wait_causes") == [["nlp/a", "constraint", 60]]


def test_a_pull_is_dated_by_its_end_once_its_beginning_has_expired(records):
    slow = pod("a", on="n1", ran=700)
    done = event(
        slow, "Pulled", 699, 'Successfully pulled image "x" in 11m38.2s (11m38.2s including waiting)'
    )
    assert firm(records(slow, done)) == [(1, 699, "image", None)]


def test_the_back_off_after_an_eviction_is_policy(records):
    conditions = [
        condition("Evicted", 600, reason="PodsReadyTimeout"),
        condition("Requeued", 600, "False", reason="PodsReadyTimeout"),
    ]
    assert firm(records(workload("w", *conditions))) == [(600, 3600, "policy", None)]


def test_early_kueue_releases_give_their_reason_on_admitted(load):
    refusal = condition("Admitted", 0, "False", reason="Pending", message="insufficient unused quota for cpu")
    assert load(workload("w", refusal)).rows("select cause, seconds from wait_causes") == [["quota", 3600]]


def test_an_unbound_volume_claim_is_quoted(load):
    waiter = pod("a")
    said = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    lens = load(node("n1"), waiter, event(waiter, "FailedScheduling", 0, said))
    assert "PersistentVolumeClaims" in lens.json("diagnose", "a")["verdict"]["summary"]


def test_a_missing_volume_claim_holds_a_pod_even_on_a_full_cluster(load):
    waiter = pod("a")
    said = '0/1 nodes are available: persistentvolumeclaim "corpus" not found.'
    lens = load(
        node("n1"), pod("hog", on="n1", created=-9), waiter, event(waiter, "FailedScheduling", 0, said)
    )
    verdict = lens.json("diagnose", "a")["verdict"]
    assert (verdict["cause"], verdict["rule"], verdict["blockers"]) == ("dependency", "corpus", [])
    assert "Cannot start yet: a volume that it claims does not exist" in lens.run("diagnose", "a")


def test_a_gate_that_was_lifted_is_no_longer_named(load):
    gates = [{"name": "approval"}, {"name": "budget"}]
    load(node("n1"), pod("a", spec={"schedulingGates": gates}), as_of=60)
    lens = load(node("n1"), pod("a", spec={"schedulingGates": gates[1:]}), as_of=120)
    assert '"name": "budget"' in lens.json("diagnose", "a")["advice"]["do"][0]["command"]


def test_only_pods_that_compete_for_its_nodes_are_ahead_of_a_pod(load):
    def on(pool):
        return {"nodeSelector": {"pool": pool}}

    lens = load(
        *(node(pool, labels={"pool": pool}) for pool in "ab"),
        *(pod(f"hog-{pool}", on=pool, created=-9) for pool in "ab"),
        pod("gated", spec={"schedulingGates": [{"name": "later"}]}),
        pod("elsewhere", spec=on("b")),
        pod("no-gpus", 0),
        pod("rival"),
        pod("own", created=5, spec=on("a")),
    )
    assert "1 job of its queue is ahead of it." in lens.run("diagnose", "own")


def test_a_preemptor_is_known_by_its_nominated_node_when_events_have_expired(load):
    victim = pod("victim", on="n1", created=-600, deletionTimestamp=at(7200), deletionGracePeriodSeconds=7200)
    victim["status"]["conditions"].append(condition("DisruptionTarget", 0, reason="PreemptionByScheduler"))
    urgent = pod("urgent")
    urgent["status"]["nominatedNodeName"] = "n1"
    verdict = load(node("n1"), victim, urgent).json("diagnose", "urgent")["verdict"]
    assert (verdict["cause"], [one["job"] for one in verdict["blockers"]]) == ("preemption", ["nlp/victim"])


def test_a_running_pod_group_uses_its_queue_although_its_pods_were_not_exported(load):
    spec = {"minMember": 1, "queue": "q", "minResources": {"nvidia.com/gpu": "8"}}
    lens = load(
        thing("Queue", "q", {"capability": {"nvidia.com/gpu": 8}}),
        thing("PodGroup", "first", spec, {"phase": "Running"}, created=-600),
        thing("PodGroup", "next", spec, {"phase": "Pending"}),
    )
    verdict = lens.json("diagnose", "next")["verdict"]
    assert (verdict["cause"], [one["job"] for one in verdict["blockers"]]) == ("quota", ["nlp/first"])


def test_a_wait_lasts_until_the_last_line_of_the_exports_pod_logs(lens, tmp_path):
    (tmp_path / "export" / "logs").mkdir(parents=True)
    (tmp_path / "export" / "pods.json").write_text(listed(pod("a", on="n1"), pod("b", created=10)))
    (tmp_path / "export" / "logs" / "nlp_a.log").write_text(f"{at(70)[:-1]}.000000000Z loading\n")
    lens.run("ingest", tmp_path / "export")
    assert lens.rows("select wait_seconds from jobs where job_id = 'nlp/b'") == [[60]]
