"""The first sentence, for every case planted in the recordings and every cause of the example log."""

import pytest
from support import ROOT, Lens, truth

from waitlens.model.causes import CAUSES

NORMAL = "Nothing held it up"
ALL_TAKEN = "All the GPUs that it could use were taken by"

SAYS = {
    "slurm-planted": {
        "user-hold": "It was on its owner's hold until vision1 released it.",
        "over-partition-time-limit": "cancelled by vision2. Its time limit was 4h, but partition pod1 allows 1h",
        "approval-at-submit": "It was held for approval until root released it.",
        "constraint-gpu-type": "The h100 nodes were taken by job 5205, while 8 GPUs were idle on nodes that it",
        "dependency": "It depended on job 5214.",
        "capacity-1x8": f"{ALL_TAKEN} jobs 5209, 5210 and 5211.",
        "begin-time": "Its owner asked for it not to start before 05:33:54.",
        "preemption-grace": "It had preempted job 5204, and was waiting for it to leave.",
        "reservation-idle": "The nodes it needed were set aside by reservation r1041, for nlp.",
        "priority": "There was room for it, but job 5206 was ahead of it and waiting for the same nodes.",
        "capacity-2x8": "for 16 GPUs on 2 nodes. Only 8 were free; the rest were taken by job 5202.",
        "constraint-feature": "The nodes with nvme were taken by job 5225, while 8 GPUs were idle",
        "quota-qos-user": "QOS tier2 allows 4 GPUs per person, and all 4 were in use by job 5233.",
        "fragmentation-1x8": "8 GPUs on one node. 11 were free, but split 6 and 5 by jobs 5227 and 5228.",
        "max-jobs": "QOS tier3 allows 2 jobs per person at a time, and jobs 5231 and 5234 were running.",
        "quota-account": "Account speech allows 6 GPUs, and all 6 were in use by jobs 5232 and 5235.",
        "reservation-upcoming": "With its time limit of 10m it would have run into reservation r1042",
        "slow-prolog": "at once, then spent 1m 15s waiting for its nodes to be set up",
        "starvation": "Too few GPUs were free: its nodes were busy with jobs",
        "stranded-by-cpu": "14 were free, but jobs 5249 and 5250 left too few CPUs beside them.",
        "warmup-megatron": "its process ran for 1m 10s before the first training step.",
        "preemption-loop": "over 4 attempts (3 preempted). For 1m 57s of that, too few GPUs were free",
        "array-throttle": "may run 2 tasks at a time, and jobs 5254_0, 5254_1, 5254_2 and 5254_3 went first.",
        "drain": "It would have fitted, but gpu06 was drained (ticket 4471).",
        "stranded-by-memory": "14 were free, but jobs 5268 and 5269 left too little memory beside them.",
        "cancelled-while-pending": f"then was cancelled by vision2. {ALL_TAKEN} job 5264.",
        "priority-raised": f"{ALL_TAKEN} job 5263.",
        "passed-by-raised": "its nodes were busy with jobs 5263 and 5267.",
        "partition-down": "It was held back by a rule of pod1 (the queue was stopped",
        "approval-while-queued": "It was held for approval until root released it.",
        "unreleased": "Job 5273 had ended but not yet given back gpu06.",
        "cleanup": "After it ended, its GPUs were not given back for 1m 30s",
        "priority-inversion": f"{ALL_TAKEN} job 5275.",
        "warmup-pytorch": "its process ran for 1m 1s before the first training step.",
        "pending-at-capture": "Still pending after 1m 18s for 8 GPUs on one node. All the GPUs that it could use are",
    },
    "kueue-planted": {
        "infeasible-1x16": "It can never start as submitted: every node of its queue is too small",
        "image-backoff": "waiting for its image (Failed to pull image",
        "slow-pull": "waiting for its image (Pulling image",
        "resourcequota": "compute allows 4 GPUs, and all 4 were in use by job robotics/grasp-rl-17.",
        "warmup": "before the first training step.",
        "failed-mount": 'waiting for its data or volumes (MountVolume.SetUp failed for volume "corpus"',
        "slow-init": "spent 58s waiting for its data or volumes",
        "missing-secret": 'waiting for a secret or a permission (Error: secret "store-access" not found)',
        "admission-check": 'It was held for the approval "budget"',
        "stopped-queue": "It was held back by a rule of search-main (the queue was stopped",
        "scheduling-gate": 'It was held for the approval "example.com/review"',
        "suspended-by-owner": "Waited 43s for 1 GPU. It was on its owner's hold",
        "borrowed-not-returned": "nlp-main allows 8 GPUs, but all 8 were lent to job recsys/two-tower-51.",
        "strictfifo-head": "speech-main allows 16 GPUs, and 8 were in use by job speech/tts-base-11.",
        "kueue-quota": "vision-main allows 8 GPUs, and all 8 were in use by job vision/seg-train-19.",
        "strictfifo-behind": "queue speech-main is strictly ordered and job speech/tts-large-12 was ahead.",
        "fragmentation-1x8": "21 were free, but scattered over 8 nodes (at most 3 on any) by jobs bio/dock-gnn-07",
        "fragmentation-after-admission": "11 were free, but split 3, 3, 3 and 2 by jobs",
        "constraint-selector": "while 32 GPUs were idle on nodes that it rules out.",
        "cordoned-nodes": "It would have fitted, but gpu-03 and gpu-04 were cordoned.",
        "deleted-while-pending": f"then was cancelled. {ALL_TAKEN} jobs nlp/moe-pretrain-01",
        "capacity-1x8": f"{ALL_TAKEN} jobs nlp/moe-pretrain-01, recsys/seq-rec-52 and 2 more.",
        "preemption-priorityclass": "It had preempted job search/ann-build-23",
        "unreleased-deleted-job": "Job video/sr-train-34 had ended but not yet given back gpu-03.",
        "partial-gang-4x8": "for 32 GPUs as 4 x 8. Only 16 were free",
        "kueue-reclaim": "It had preempted job video/gen-base-39",
        "pending-at-capture": "Still pending after 52s for 8 GPUs on one node.",
    },
    "volcano-planted": {
        "queue-capability": "Queue team-c allows 8 GPUs, and all 8 were in use by job speech/exp-101.",
        "slow-pull": "waiting for its image (Pulling image",
        "queue-capability-limits-only": "Queue team-d allows 4 GPUs, and all 4 were in use by job robotics/exp-119.",
        "fragmentation-2x8": "24 were free, but scattered over 8 nodes (at most 3 on any)",
        "constraint-selector": "nodes were taken by jobs video/exp-111 and vision/exp-110, while 32 GPUs were idle",
        "cordoned-nodes": "It would have fitted, but gpu-03 and gpu-04 were cordoned.",
        "capacity-gang-3x8": "for 24 GPUs as 3 x 8. Only 16 were free",
        "share-not-returned": ALL_TAKEN,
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
        "The cause is unknown: it would have fitted, and no job or rule that the sources show was in its way."
    )
