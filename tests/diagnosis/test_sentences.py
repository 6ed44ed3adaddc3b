"""The first sentence, for every case planted in the recordings and every cause of the example log."""

import pytest
from support import ROOT, Lens, truth

from waitlens.model.causes import CAUSES

NORMAL = "Nothing held it up"

SAYS = {
    "slurm-planted": {
        "user-hold": "On its owner's hold until vision1 released it.",
        "over-partition-time-limit": "cancelled by vision2. Its time limit of 4h is over partition pod1's limit of 1h",
        "approval-at-submit": "Held for approval. Released by root.",
        "constraint-gpu-type": "Limited to h100 GPUs, held by job 5205, with 8 GPUs idle elsewhere.",
        "dependency": "Held by its dependency on job 5214.",
        "capacity-1x8": "Held up by jobs 5209, 5210 and 5211, holding all the GPUs that it can use.",
        "begin-time": "Its owner asked for it not to start before 05:33:54.",
        "preemption-grace": "Held up by job 5204, preempted for it and yet to leave.",
        "reservation-idle": "Kept off its nodes by reservation r1041, for nlp.",
        "priority": "Room for it, but in line behind job 5206 for the same nodes.",
        "capacity-2x8": "for 16 GPUs on 2 nodes. Only 8 GPUs free, with the rest taken by job 5202.",
        "constraint-feature": "Limited to the nodes with nvme, held by job 5225, with 8 GPUs idle",
        "quota-qos-user": "Held by QOS tier2's limit of 4 GPUs per person, all in use by job 5233.",
        "fragmentation-1x8": "8 GPUs on one node. 11 GPUs free, but split 6 and 5 by jobs 5227 and 5228.",
        "max-jobs": "QOS tier3's limit of 2 jobs per person at a time, with jobs 5231 and 5234 running.",
        "quota-account": "account speech's limit of 6 GPUs, all in use by jobs 5232 and 5235.",
        "reservation-upcoming": "Its time limit of 10m runs into reservation r1042",
        "slow-prolog": "at once. Then 1m 15s spent waiting for its nodes to be set up",
        "starvation": "Too few GPUs free, with its nodes held by jobs",
        "stranded-by-cpu": "14 GPUs free, but not enough CPUs left there by jobs 5249 and 5250.",
        "warmup-megatron": "Then 1m 10s in its own process before the first training step.",
        "preemption-loop": "over 4 attempts (3 preempted). For 1m 57s of that: Too few GPUs free",
        "array-throttle": "throttle of 2 tasks at a time, behind jobs 5254_0, 5254_1, 5254_2 and 5254_3.",
        "drain": "Short of nodes, with gpu06 drained (ticket 4471).",
        "stranded-by-memory": "14 GPUs free, but not enough memory left there by jobs 5268 and 5269.",
        "cancelled-while-pending": "then was cancelled by vision2. Held up by job 5264, holding all",
        "priority-raised": "Held up by job 5263, holding all",
        "passed-by-raised": "with its nodes held by jobs 5263 and 5267.",
        "partition-down": "Held with all of the stopped queue pod1.",
        "approval-while-queued": "Held for approval. Released by root.",
        "unreleased": "Held up by job 5273, ended but yet to give back gpu06.",
        "cleanup": "After it ended, 1m 30s spent cleaning up gpu06; its other node came back sooner.",
        "priority-inversion": "Held up by job 5275, holding all",
        "warmup-pytorch": "Then 1m 1s in its own process before the first training step.",
        "pending-at-capture": "Still pending after 1m 18s for 8 GPUs on one node. Held up by job 5281",
    },
    "kueue-planted": {
        "infeasible-1x16": "It can never start as submitted: every node of its queue is too small",
        "image-backoff": "waiting for its image. The record says: Failed to pull image",
        "slow-pull": "waiting for its image. The record says: Pulling image",
        "resourcequota": "compute's limit of 4 GPUs, all in use by job robotics/grasp-rl-17.",
        "warmup": "before the first training step.",
        "failed-mount": "waiting for its data or volumes. The record says: MountVolume.SetUp failed",
        "slow-init": "58s spent waiting for its data or volumes. That was its init container fetch-dataset.",
        "missing-secret": "a secret or a permission. The record says: Error: secret",
        "admission-check": 'with its quota reserved, for the check "budget"',
        "stopped-queue": "Held with all of the stopped queue search-main.",
        "scheduling-gate": 'Held at the gate "example.com/review"',
        "suspended-by-owner": "Waited 43s for 1 GPU. Suspended by its owner",
        "borrowed-not-returned": "with 8 h100 GPUs of that lent to job recsys/two-tower-51.",
        "strictfifo-head": "limit of 16 a100 GPUs, with 8 a100 GPUs in use by job speech/tts-base-11.",
        "kueue-quota": "vision-main's limit of 8 a100 GPUs, all in use by job vision/seg-train-19.",
        "strictfifo-behind": "behind job speech/tts-large-12 in the strictly ordered queue speech-main.",
        "fragmentation-1x8": "21 GPUs free, but scattered over 8 nodes (at most 3 on any) by jobs bio/dock-gnn-07",
        "fragmentation-after-admission": "11 GPUs free, but split 3, 3, 3 and 2 by jobs",
        "constraint-selector": "with 32 GPUs idle elsewhere.",
        "cordoned-nodes": "Short of nodes, with gpu-03 and gpu-04 cordoned.",
        "deleted-while-pending": "then was cancelled. Held up by jobs nlp/moe-pretrain-01",
        "capacity-1x8": "Held up by jobs nlp/moe-pretrain-01, recsys/seq-rec-52 and 2 more, holding all",
        "preemption-priorityclass": "Held up by job search/ann-build-23, preempted for it",
        "unreleased-deleted-job": "job video/sr-train-34, ended but yet to give back gpu-03.",
        "partial-gang-4x8": "for 32 GPUs as 4 x 8. Only 16 GPUs free",
        "kueue-reclaim": "Held up by job video/gen-base-39, preempted for it",
        "pending-at-capture": "Still pending after 52s for 8 GPUs on one node.",
    },
    "volcano-planted": {
        "queue-capability": "queue team-c's limit of 8 GPUs, all in use by job speech/exp-101.",
        "slow-pull": "waiting for its image. The record says: Pulling image",
        "queue-capability-limits-only": "queue team-d's limit of 4 GPUs, all in use by job robotics/exp-119.",
        "fragmentation-2x8": "24 GPUs free, but scattered over 8 nodes (at most 3 on any)",
        "constraint-selector": "held by jobs video/exp-111 and vision/exp-110, with 32 GPUs idle",
        "cordoned-nodes": "Short of nodes, with gpu-03 and gpu-04 cordoned.",
        "capacity-gang-3x8": "for 24 GPUs as 3 x 8. Only 16 GPUs free",
        "share-not-returned": "holding all the GPUs that it can use",
        "pending-at-capture": "Still pending after 49s for 16 GPUs as 2 x 8.",
    },
}
PLANTED = [
    pytest.param(name, case, id=f"{name}-{case['name']}") for name in SAYS for case in truth(name)["cases"]
]


@pytest.mark.parametrize(("name", "case"), PLANTED)
def test_a_planted_case_is_told_first(recording, name, case):
    first, overview, *_ = recording(name).run("diagnose", case["job"]).split("\n\n")
    assert (SAYS[name][case["name"]] if case["cause"] else NORMAL) in " ".join(first.split())
    assert not case["cause"] or f"Cause       {case['cause'].replace('_', ' ')}" in overview


def test_every_cause_has_a_sentence_a_party_and_advice(tmp_path):
    lens = Lens(tmp_path / "example.duckdb")
    lens.run("ingest", ROOT / "docs" / "examples" / "events.jsonl")
    jobs = dict(lens.rows("select cause, min(job_id) from jobs where cause is not null group by cause"))
    assert set(jobs) == set(CAUSES)
    told = {cause: lens.json("diagnose", job) for cause, job in jobs.items()}
    assert all(answer["verdict"]["cause"] == cause for cause, answer in told.items())
    assert all(answer["advice"]["do"] for answer in told.values())
    owners = {cause for cause, answer in told.items() if answer["responsibility"]["party"] == "owner"}
    assert owners == {"user_hold", "begin_time", "dependency", "infeasible", "warmup"}
    assert told["unknown"]["verdict"]["summary"] == (
        "Waited 30m for 8 GPUs on one node. "
        "The cause is unknown. It seems to fit, with no job or rule that the sources show in its way."
    )
