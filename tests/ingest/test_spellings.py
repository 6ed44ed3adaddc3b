"""The commands that advice gives."""

import shlex
from typing import get_args

import pytest

from waitlens.ingest.spellings import SPELLINGS
from waitlens.model.fixes import Fix, FixKind, JobName
from waitlens.model.stretch import RuleHit

AWKWARD = "a b;$(reboot)'`x`"


def limit(kind, resource, per, amount, **more):
    return RuleHit("lab", kind, resource, per, amount, used=0, wanted=0, **more)


@pytest.mark.parametrize("platform", SPELLINGS)
@pytest.mark.parametrize("kind", get_args(FixKind))
def test_a_name_stays_one_word_of_the_shell(platform, kind):
    hit = RuleHit(AWKWARD, "QOS" if platform == "slurm" else "ClusterQueue", "gpus", "group", 1, 1, 1)
    fix = Fix(kind, (AWKWARD,), 120, 60, hit)
    command = SPELLINGS[platform](fix, JobName(AWKWARD, "Job", AWKWARD, AWKWARD, AWKWARD, is_pending=True))
    words = [word for text in command or () for word in shlex.split(text or "")]
    assert [word for word in words if "reboot" in word and AWKWARD not in word] == []


@pytest.mark.parametrize(
    ("hit", "to", "command"),
    [
        (
            limit("QOS", "gpus", "owner", 2, gpu_model="h100"),
            3,
            "modify qos lab set MaxTRESPerUser=gres/gpu:h100=3",
        ),
        (limit("partition QOS", "jobs", "group", 2), 3, "modify qos lab set GrpJobs=3"),
        (
            limit("account", "gpus", "group", 600, measure="spent"),
            1200,
            "account lab set GrpTRESMins=gres/gpu=20",
        ),
        (limit("account", "billing", "group", 600, measure="spent"), 1200, "set GrpTRESMins=billing=20"),
        (limit("QOS", "license:ansys", "group", 2), 3, "set GrpTRES=license/ansys=3"),
        (limit("QOS", "shard", "group", 2), 3, "set GrpTRES=gres/shard=3"),
        (limit("user in account", "jobs", "owner", 1), 2, "modify user ann where account=lab set MaxJobs=2"),
        (limit("partition", "seconds", "job", 3600), 7200, "scontrol update PartitionName=lab MaxTime=120"),
    ],
)
def test_slurms_limits_are_raised_by_their_own_fields(hit, to, command):
    assert SPELLINGS["slurm"](Fix("raise_limit", value=to, limit=hit), JobName("7", owner="ann")).do.endswith(
        command
    )


def test_a_kubernetes_job_is_addressed_in_its_namespace():
    command = SPELLINGS["kubernetes"](Fix("release_hold"), JobName("nlp/train", "Job"))
    assert command.do == """kubectl -n nlp patch job train --type=merge -p '{"spec": {"suspend": false}}'"""


@pytest.mark.parametrize(
    ("fix", "kind", "do", "undo"),
    [
        (Fix("release_hold"), "PyTorchJob", '{"runPolicy": {"suspend": false}}', '"suspend": true'),
        (
            Fix("activate"),
            "Job",
            "$(kubectl -n nlp get workloads -o name -l kueue.x-k8s.io/job-uid=u1)",
            "false",
        ),
        (Fix("lift_gate", ("budget",)), "Job", 'pod train-0 train-1 -p \'{"spec": {"schedulingGates"', None),
        (Fix("show_setting", ("Kueue: fairSharing",)), "Job", "get configmap kueue-manager-config", None),
        (
            Fix("show_setting", ("ResourceQuota cv/q: scopes",)),
            "Job",
            "-n cv get resourcequotas q -o yaml",
            None,
        ),
        (Fix("cancel"), "VolcanoJob", "delete jobs.batch.volcano.sh train", None),
        (Fix("show_job"), "LeaderWorkerSet", "describe pod train", None),
        (
            Fix("start_queue", ("q",), before="LocalQueue q is inactive"),
            "Job",
            "-n nlp patch localqueue q",
            "Hold",
        ),
        (
            Fix("start_queue", ("q",), before="stopPolicy HoldAndDrain"),
            "Job",
            "patch clusterqueue q",
            "AndDrain",
        ),
        (Fix("start_queue", ("q",), before="FlavorNotFound"), "Job", "describe clusterqueue q", None),
        (Fix("start_queue", ("q",), before="Closed"), "Job", "--name q --action open", "--action close"),
        (
            Fix("raise_limit", value=6, limit=limit("ResourceQuota", "gpus", "group", 4)),
            "Job",
            '{"hard": {"requests.amd.com/gpu": "6"}}',
            '"requests.amd.com/gpu": "4"',
        ),
        (
            Fix(
                "raise_limit",
                value=11,
                limit=limit("ClusterQueue", "gpus", "group", 8, role="lender", lending_limit=2),
            ),
            "Job",
            "edit clusterqueue lab  # lendingLimit: 5",
            "lendingLimit: 2",
        ),
    ],
)
def test_kubectl_is_given_the_kind_and_the_field_that_hold_the_job(fix, kind, do, undo):
    job = JobName(
        "nlp/train", kind, uid="u1", members=("nlp/train-0", "nlp/train-1"), accelerator="amd.com/gpu"
    )
    command = SPELLINGS["kubernetes"](fix, job)
    assert do in command.do
    assert undo in command.undo if undo else command.undo is None


def test_a_queue_of_yunikorn_is_edited_in_its_configmap():
    fix = Fix("raise_limit", value=6, limit=RuleHit("root.nlp", "queue", "gpus", "group", 4, 4, 2))
    command = SPELLINGS["kubernetes"](fix, JobName("nlp/train", "Job"))
    assert command.do == "kubectl -n yunikorn edit configmap yunikorn-configs"
