"""What is said of jobs on sites with production mechanisms: true of that job, and of what its owner asked for."""

import gzip

import pytest
from support import FIXTURES

A, B = "slurm-site-a", "slurm-site-b"


def advice(answer):
    return " ".join(step["action"] for step in answer["advice"]["do"])


@pytest.mark.parametrize(
    ("site", "job", "says", "advises", "never", "party"),
    [
        (
            A,
            "730132",
            "it needs 2 of the 4 ansys licences, with 3 in use",
            "Add ansys licences",
            "hardware",
            "platform",
        ),
        (A, "730125", "it asked for exclusive use", "without exclusive use", "CPUs", "owner"),
        (A, "730224", "its queue gives only exclusive use", "a queue that shares nodes", "CPUs", "platform"),
        (A, "730206", "It asked for 2 CPUs, which its memory makes 41", "less memory", "CPUs", "platform"),
        (A, "730124", "It asked for all of a node's memory", "not for all of a node's", "Cap", "owner"),
        (A, "730211", "8 CPUs, bound to the socket", "Drop the binding", "fewer", "platform"),
        (A, "730200", "for 16 GPUs on 2", "less on each node", "32", "platform"),
        (
            A,
            "730182",
            "after its launch or prolog failed. Released by root",
            "why its launch failed",
            "pause",
            "platform",
        ),
        (A, "730173", "for 1 GPU shard", "waitlens review", "CPU", "platform"),
        (
            A,
            "730178",
            "Exclusive use gave jobs 730169 and 730174 more GPUs",
            "needs whole nodes",
            "hardware",
            "platform",
        ),
        (A, "730123", "not where --switches=1 allows", "loosen --switches=1", "hardware", "both"),
        (A, "730230", "Limited to a100 GPUs", "other GPUs than a100", "Cancel", "both"),
        (B, "88245", "100 GPU-minutes booked at once", "a time limit of 11m or less", "hardware", "both"),
        (B, "88220", "Its time limit of 4h is over", "no more than 1h", "lift", "owner"),
        (
            B,
            "88256",
            "can never be met: job 88250 has ended (cancelled)",
            "Drop the dependency",
            "Speed up",
            "owner",
        ),
        (B, "88267", "limit of 2 h100 GPUs per person", "Raise QOS hopper's", "hardware", "both"),
        (B, "88224", "the start of its own reservation class1", "without the reservation", "Shrink", "owner"),
        (B, "88277", "behind job 88274", "raise its priority", "time limit", "platform"),
    ],
)
def test_the_sentence_the_advice_and_whose_doing(recording, site, job, says, advises, never, party):
    answer = recording(site).json("diagnose", job)
    assert says in answer["verdict"]["summary"]
    assert advises in advice(answer)
    assert never not in advice(answer)
    assert answer["responsibility"]["party"] == party


def test_a_confirmed_cause_says_how_the_wait_ended(recording):
    test = recording(A).json("diagnose", "730132")["verdict"]["test"]
    assert (test["outcome"], test["summary"]) == (
        "confirmed",
        "Job 730127 ended at 16:55:52. It started 1s later.",
    )


def test_a_pending_job_is_given_commands_and_their_undo(recording):
    answer = recording(B).json("diagnose", "88255")
    assert answer["verdict"]["test"]["outcome"] == "untested"
    assert [
        (step["party"], step["command"], step["undo"]) for step in answer["advice"]["do"] if step["command"]
    ] == [
        ("owner", "scontrol update JobId=88255 TimeLimit=9", "scontrol update JobId=88255 TimeLimit=30"),
        (
            "platform",
            "sacctmgr modify account ocean set GrpTRESRunMins=gres/gpu=142",
            "sacctmgr modify account ocean set GrpTRESRunMins=gres/gpu=100",
        ),
    ]


def test_a_job_that_has_run_is_given_no_command_that_changes_it(recording):
    assert [step["command"] for step in recording(B).json("diagnose", "88220")["advice"]["do"]] == [None]


def test_the_factor_that_put_another_job_ahead_is_named(recording):
    behind = recording(B).json("diagnose", "88214")["rank"]["behind"]
    assert (behind["job"], behind["factor"]) == ("88211", "tier")


def test_the_first_block_cites_the_blockers_row_and_not_the_jobs_own(recording):
    answer = recording("slurm-planted").json("diagnose", "5229")
    line, export = answer["first_block"]["line"], FIXTURES / "slurm-planted" / "logs" / "sacct.txt.gz"
    assert "|5228|" in gzip.decompress(export.read_bytes()).decode().splitlines()[line - 1]
    assert f":{line}: job 5228, 3 GPUs, gpu04" in answer["verdict"]["proof"][0]["summary"]


def test_a_citation_tells_apart_two_files_of_one_name(lens, tmp_path):
    header = "JobID|Submit|Start|End|State|AllocTRES|NodeList\n"
    rows = {
        "old": ["1|{0}0:00:00|{0}0:00:00|{0}1:00:00", "2|{0}0:10:00|{0}1:00:00|{0}2:00:00"],
        "new": ["3|{0}3:00:00|{0}3:00:00|{0}4:00:00"],
    }
    for folder, jobs in rows.items():
        lines = (job.format("2026-03-02T1") + "|COMPLETED|cpu=8,gres/gpu=8,node=1|n1\n" for job in jobs)
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "sacct.txt").write_text(header + "".join(lines))
    lens.run("ingest", tmp_path / "old", tmp_path / "new", "--tz", "UTC")
    assert "Proof       old/sacct.txt:2: job 1" in lens.run("diagnose", "2")


def test_priority_is_not_ruled_out_where_others_got_what_came_free(recording):
    answer = recording("slurm-busy").json("diagnose", "41098")
    assert answer["advice"]["would_not_help"] == []
    assert "raise its priority" in advice(answer)
    assert answer["verdict"]["blockers"][0]["job"] in answer["verdict"]["summary"]


@pytest.mark.parametrize(
    ("job", "says", "advises"),
    [
        ("nlp/pangu-sft-2", "8 huawei.com/Ascend910 free, but split 4 and 4", "less on each node"),
        ("nlp/lora-small-7", "for 1 nvidia.com/mig-1g.10gb", "waitlens review"),
        ("vision/sam-train-14", "not where podAntiAffinity allows", "loosen podAntiAffinity"),
        ("video/vae-95", "Limited to the nodes of flavor h100", "Steer jobs"),
        ("speech/whisper-93", "the nodes that reach its volume", "a volume that the idle nodes can reach"),
        ("search/rerank-41", "recsys-dev's limit of 2 l40s GPUs to lend", "Raise ClusterQueue recsys-dev's"),
        ("speech/align-103", "blockAdmission, which admits nothing until", "keeps job bio/big-image-102"),
        ("search/index-77", "Deactivated", "Activate it again"),
        ("video/flow-107", "a queue that does not exist", "a queue that exists"),
    ],
)
def test_a_kubernetes_job_is_told_in_its_own_terms(recording, job, says, advises):
    answer = recording("kubernetes-site").json("diagnose", job)
    assert says in answer["verdict"]["summary"]
    assert advises in advice(answer)


@pytest.mark.parametrize(
    ("job", "says", "never"),
    [
        ("nlp/rlhf-98", "serving/chat-70b gave back a part of its resources at 17:08:49", "ended at"),
        ("speech/align-103", "big-image-102 was stopped and queued again", "describe job align-103"),
        ("vision/aug-search-31", "A limit of vision-dev changed", "Untested"),
        ("search/rerank-41", "to lend: 0 l40s GPUs left", "0 l40s GPUs in use"),
        ("nlp/pangu-sft-2", "nlp/pangu-eval-1: nlp, 4 huawei.com/Ascend910", "too few free GPUs"),
        ("nlp/pangu-sft-2", "huawei.com/Ascend910 held a part of", "GPUs held a part of"),
        ("speech/kws-train-6", "not enough pod slots free (t4-1)", "1 pods"),
        ("video/flow-107", "a queue that does not exist", "ahead of it"),
    ],
)
def test_every_line_about_a_kubernetes_job_is_true_of_it(recording, job, says, never):
    told = " ".join(recording("kubernetes-site").run("diagnose", job).split())
    assert (says in told, never in told) == (True, False)


def test_a_priority_class_is_not_called_a_qos(recording):
    told = " ".join(recording("kueue-planted").run("diagnose", "recsys/ctr-refresh-53").split())
    assert "priority class tier-1" in told and "QOS" not in told
