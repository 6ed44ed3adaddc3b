"""Pods become the job that the user knows."""

import json

import pytest
from kubernetes_export import at, condition, job, pod, template, thing, workload

from waitlens.model.records import Attempt, Holding, Node

SHOWN = ("job_id", "job_type", "nodes", "gpus", "started_at")


def job_set():
    inner = {"spec": {"parallelism": 1, "template": template(8)}}
    top = thing("JobSet", "llm", {"replicatedJobs": [{"name": "w", "replicas": 2, "template": inner}]})
    labels = {"jobset.sigs.k8s.io/jobset-name": "llm"}
    jobs = [job(f"llm-w-{n}", owner=top, labels=labels) for n in range(2)]
    return [top], jobs, [pod(f"p{n}", on="n1", bound=30 * n, owner=jobs[n], labels=labels) for n in range(2)]


def pytorch_job():
    specs = {role: {"replicas": 1, "template": template(8)} for role in ("Master", "Worker")}
    top = thing("PyTorchJob", "llm", {"pytorchReplicaSpecs": specs})
    return [top], [], [pod(f"p{n}", on="n1", bound=30 * n, owner=top) for n in range(2)]


def mpi_job():
    specs = {"Launcher": {"template": template(0)}, "Worker": {"replicas": 1, "template": template(16)}}
    top = thing("MPIJob", "llm", {"mpiReplicaSpecs": specs})
    launcher = job("llm-launcher", gpus=0, owner=top)
    labels = {"training.kubeflow.org/job-name": "llm", "training.kubeflow.org/operator-name": "mpi-operator"}
    pods = [pod("l", 0, on="n1", owner=launcher, labels=labels), pod("w", 16, on="n1", bound=30, owner=top)]
    return [top], [launcher], pods


def ray_job():
    spec = {
        "headGroupSpec": {"template": template(0)},
        "workerGroupSpecs": [{"replicas": 1, "template": template(16)}],
    }
    top = thing("RayJob", "llm", {"rayClusterSpec": spec}, {"rayClusterName": "llm-x"})
    ray, submitter = thing("RayCluster", "llm-x", spec, owner=top), job("llm", gpus=0, owner=top, created=90)
    pods = [pod("head", 0, on="n1", owner=ray), pod("w", 16, on="n1", bound=30, owner=ray)]
    return [top], [ray, submitter], pods


@pytest.mark.parametrize("with_middle", [True, False])
@pytest.mark.parametrize("make", [job_set, pytorch_job, mpi_job, ray_job])
def test_a_gang_is_one_job_that_starts_with_its_last_member(records, make, with_middle):
    top, middle, pods = make()
    got = records(*top, *middle * with_middle, *pods)(Attempt, *SHOWN)
    assert got == [("nlp/llm", top[0]["kind"], 2, 16, 30)]


@pytest.mark.parametrize("make", [job_set, pytorch_job, mpi_job])
def test_pods_alone_name_their_job(records, make):
    top, _, pods = make()
    assert records(*pods)(Attempt, *SHOWN) == [("nlp/llm", top[0]["kind"], 2, 16, 30)]


def test_unequal_members_are_parts(records):
    top, middle, pods = mpi_job()
    [(parts,)] = records(*top, *middle, *pods)(Attempt, "parts")
    assert [(part["count"], part["gpus"]) for part in json.loads(parts)] == [(1, 0), (1, 16)]


def test_a_plain_pod_group_is_its_workload(records):
    labels = {"kueue.x-k8s.io/pod-group-name": "group"}
    pods = [pod(name, on="n1", bound=20, labels=labels) for name in "ab"]
    admitted = workload("group", condition("QuotaReserved", 20), queue="cq")
    admitted["spec"]["podSets"][0]["count"] = 2
    admitted["metadata"]["ownerReferences"] = [
        {"kind": "Pod", "name": name, "uid": f"Pod-{name}"} for name in "ab"
    ]
    got = records(admitted, *pods)(Attempt, "job_id", "gpus", "queue", "admitted_at")
    assert got == [("nlp/group", 16, "cq", 20)]


def test_a_workload_stands_for_an_owner_that_was_not_exported(records):
    got = records(workload("job-a-1f2e3", owner=job("a")))(Attempt, "job_id", "alias", "gpus", "state")
    assert got == [("nlp/a", "nlp/job-a-1f2e3", 8, "pending")]


def test_each_run_of_a_cron_job_is_a_job(records):
    runs = [job(f"nightly-{n}", owner=thing("CronJob", "nightly")) for n in range(2)]
    assert records(*runs)(Attempt, "job_id") == [("nlp/nightly-0",), ("nlp/nightly-1",)]


def test_the_steps_of_any_other_owner_are_one_job(records):
    flow = thing("Workflow", "flow", created=-5000)
    found = records(flow, pod("a", on="n1", done=50, owner=flow), pod("b", on="n1", created=60, owner=flow))
    assert found(Attempt, "job_id", "submitted_at", "state") == [("nlp/flow", 0, "running")]
    assert found(Holding, "began_at", "released_at") == [(0, 50), (60, None)]


def test_a_service_holds_resources_and_its_waiting_replica_is_a_job_of_its_own(records):
    made = {"owner": thing("ReplicaSet", "serve-5d4f"), "labels": {"pod-template-hash": "5d4f"}}
    agent = thing("DaemonSet", "agent")
    found = records(pod("r1", on="n1", **made), pod("r2", **made), pod("d", 0, on="n1", owner=agent))
    assert sorted(found(Attempt, "job_id", "job_type", "state")) == [
        ("nlp/agent", "DaemonSet", "running"),
        ("nlp/r2", "Pod", "pending"),
        ("nlp/serve", "Deployment", "running"),
    ]
    assert sorted(found(Holding, "job_id", "gpus")) == [("nlp/agent", 0), ("nlp/serve", 8)]


def test_a_name_that_is_used_again_is_another_job(load):
    old, new = job("a"), job("a", created=100, uid="second")
    lens = load(pod("p1", on="n1", done=50, owner=old), new, pod("p2", on="n1", created=100, owner=new))
    assert lens.rows("select job_id, state from jobs order by submitted_at") == [
        ["nlp/a", "completed"],
        ["nlp/a", "running"],
    ]


def test_a_retry_is_a_new_attempt(records):
    owner = job("a")
    pods = [
        pod("p1", on="n1", done=50, phase="Failed", owner=owner),
        pod("p2", on="n1", created=60, owner=owner),
    ]
    got = records(owner, *pods)(Attempt, "submitted_at", "started_at", "state", "requeued")
    assert got == [(0, 0, "failed", True), (50, 60, "running", False)]


def test_pods_that_work_without_each_other_are_no_gang(records):
    owner = job("sweep", members=2)
    pods = [pod("p1", on="n1", bound=5, done=50, owner=owner), pod("p2", on="n1", bound=50 + 1, owner=owner)]
    assert records(owner, *pods)(Attempt, "started_at", "gpus") == [(5, 8)]


def test_a_job_past_its_deadline_ends_at_the_decision_and_is_released_with_its_pod(records):
    owner = job("a", status={"conditions": [condition("FailureTarget", 100, reason="DeadlineExceeded")]})
    late = pod("p", on="n1", done=125, phase="Failed", owner=owner, deletionTimestamp=at(130))
    late["metadata"]["deletionGracePeriodSeconds"] = 30
    assert records(owner, late)(Attempt, "state", "ended_at", "released_at") == [("timeout", 100, 125)]


def test_pods_that_lost_their_owner_reference_still_belong_to_their_job(records):
    labels = {"batch.kubernetes.io/job-name": "a"}
    found = records(
        job("a", 2), pod("a-0", on="n1", labels=labels), pod("a-1", on="n2", bound=60, labels=labels)
    )
    assert found(Attempt, "job_id", "gpus", "started_at") == [("nlp/a", 16, 60)]


def test_kinds_that_only_share_a_name_with_a_known_one_make_no_job_or_node(records):
    found = records(
        thing("Workload", "gang") | {"apiVersion": "scheduling.k8s.io/v1alpha1"},
        thing("Node", "n1") | {"apiVersion": "longhorn.io/v1beta2"},
    )
    assert (found(Attempt, "job_id"), found(Node, "name")) == ([], [])


@pytest.mark.parametrize(
    ("status", "started"),
    [
        ({"conditions": [condition("Running", 20)]}, 20),
        ({"startTime": at(5), "failed": 1}, 5),
        ({"startTime": at(5), "ready": 2}, 2000),
    ],
)
def test_a_pod_that_replaced_a_deleted_one_is_not_the_jobs_start(records, status, started):
    owner = job("a", 2, status=status)
    found = records(
        owner, pod("first", on="n1", owner=owner), pod("late", on="n2", owner=owner, created=2000)
    )
    assert found(Attempt, "started_at") == [(started,)]


def test_a_workflows_step_that_waits_is_a_job_of_its_own(records):
    flow = thing("Workflow", "flow")
    found = records(
        flow, pod("fetch", 0, on="n1", done=100, owner=flow), pod("train", created=110, owner=flow)
    )
    assert found(Attempt, "job_id", "gpus", "state") == [
        ("nlp/flow", 0, "completed"),
        ("nlp/train", 8, "pending"),
    ]
