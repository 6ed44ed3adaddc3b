"""What the site's files add to its jobs."""

import json

import pytest
from slurm_jobs import NINE, PENDING, fixture, sacct

from waitlens.model.records import Attempt, Limit, Node, Setting

CONF = """ClusterName=oak
AccountingStorageTRES=gres/gpu
DefMemPerCPU=1000
NodeName=g[1-4] Sockets=2 CoresPerSocket=16 RealMemory=200000 MemSpecLimit=8000 Gres=gpu:4
NodeName=smt Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=200000 Gres=gpu:4
PartitionName=plain Nodes=g[1-4]
PartitionName=ai Nodes=g[1-4] DefCpuPerGPU=8 DefMemPerGPU=30000
PartitionName=capped Nodes=g[1-4] MaxMemPerCPU=4000
PartitionName=smt Nodes=smt
"""


def corrected(site, *columns):
    return site.assembled().frame(Attempt).select(columns).rows()


@pytest.mark.parametrize(
    ("queue", "asked", "line", "cpus", "memory", "why"),
    [
        ("ai", "cpu=1,mem=1000M", "", 16, 60_000, ["default_per_gpu"]),
        ("ai", "cpu=4,mem=4000M", "", None, 60_000, ["default_per_gpu"]),
        ("capped", "cpu=2,mem=81000M", "", 21, None, ["memory_per_cpu"]),
        ("plain", "cpu=2,mem=200000M", "", None, 192_000, ["all_memory"]),
        ("smt", "cpu=3,mem=3000M", "", 4, 4000, ["whole_cores"]),
        ("smt", "cpu=4,mem=9G", "--hint=nomultithread", 8, None, None),
        ("plain", "cpu=4,mem=9G", "--hint=nomultithread", None, None, []),
    ],
)
def test_a_pending_job_gets_what_slurm_will_add(site, queue, asked, line, cpus, memory, why):
    site.add("slurm.conf", CONF)
    job = {"Partition": queue, "ReqTRES": f"{asked},gres/gpu=2,node=1", "SubmitLine": f"sbatch {line} a.sh"}
    site.add("sacct", sacct(PENDING | job))
    assert corrected(site, "cpus", "memory_mb", "grown_by") == [(cpus, memory, why)]


@pytest.mark.parametrize(
    ("queue", "node", "asked", "held", "exclusive", "why"),
    [
        ("plain", "g1", "cpu=2,gres/gpu=4", "cpu=32,gres/gpu=4", True, "exclusive"),
        ("plain", "g1", "cpu=2", "cpu=32,gres/gpu=4", True, "exclusive"),
        ("ai", "g1", "cpu=1,gres/gpu=4", "cpu=32,gres/gpu=4", None, "default_per_gpu"),
        (
            "capped",
            "g1",
            "cpu=1,gres/gpu=4,mem=128000M",
            "cpu=32,gres/gpu=4,mem=128000M",
            None,
            "memory_per_cpu",
        ),
        ("smt", "smt", "cpu=16,gres/gpu=1", "cpu=32,gres/gpu=1", None, "whole_cores"),
    ],
)
def test_a_whole_node_is_exclusive_only_if_nothing_else_accounts_for_it(
    site, queue, node, asked, held, exclusive, why
):
    site.add("slurm.conf", CONF)
    job = {"Partition": queue, "NodeList": node, "ReqTRES": f"{asked},node=1", "AllocTRES": f"{held},node=1"}
    site.add("sacct", sacct(job))
    assert corrected(site, "exclusive", "grown_by") == [(exclusive, [why])]


def test_gpus_that_are_not_accounted_come_from_the_submit_line(lens):
    lens.run("ingest", fixture("cases/31-gpus-not-in-tres"), "--tz", "UTC")
    assert lens.rows("select gpus from jobs order by job_id") == [[2], [4], [4], [4]]


def test_and_are_otherwise_unknown_until_a_live_listing_shows_them(lens, tmp_path):
    conf = CONF.replace("AccountingStorageTRES=gres/gpu", "NodeName=cpu1 CPUs=8")
    jobs = (
        {"JobID": n, "NodeList": node, "AllocTRES": "cpu=2,node=1"}
        for n, node in enumerate(("g1", "cpu1"), 1)
    )
    live = f"JobId=1 JobName=a UserId=ada(5) JobState=RUNNING SubmitTime={NINE} StartTime={NINE + 60} NodeList=g1 "
    files = {"slurm.conf": conf, "sacct": sacct(*jobs), "live": live + "NumNodes=1 TresPerNode=gres/gpu:3\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = lens.attempt("ingest", tmp_path / "slurm.conf", tmp_path / "sacct", "--tz", "UTC")
    assert "AccountingStorageTRES=gres/gpu" in result.out + result.err
    assert lens.rows("select gpus from jobs order by job_id") == [[None], [0]]
    lens.run("ingest", tmp_path / "live")
    assert lens.rows("select gpus, held_gpus from internal.attempts order by job_id") == [[3, 3], [0, 0]]


def test_a_singleton_waits_for_its_owners_unfinished_jobs_of_its_name(site):
    waits = PENDING | {"Eligible": "Unknown", "Submit": NINE + 100, "SubmitLine": "sbatch -d singleton a.sh"}
    others = ({"JobID": 2, "User": "bo"}, {"JobID": 3, "JobName": "eval"}, {"JobID": 4, "End": NINE + 70})
    site.add("sacct", sacct({}, *others, waits | {"JobID": 5}, waits | {"JobID": 6}))
    assert corrected(site, "job_id", "depends_on") == [("5", ["1"]), ("6", ["5"])]


def test_a_job_that_became_eligible_as_its_reservation_began(site):
    site.add("sacct", sacct({"Reservation": "demo", "Eligible": NINE + 50}))
    site.add("now", f"ReservationName=demo StartTime={NINE + 50} EndTime={NINE + 999} Nodes=g1\n")
    assert corrected(site, "gate_cause", "gate_rule") == [("reservation", "demo")]


@pytest.mark.parametrize(("more", "rules"), [("", 1), ("SwitchName=top Switches=fabric-a,fabric-b\n", 0)])
def test_no_job_spans_trees_without_a_common_switch(site, more, rules):
    site.add_file(fixture("cases/22-two-fabrics/slurm.conf"))
    site.add("topology.conf", fixture("cases/22-two-fabrics/topology.conf").read_text() + more)
    [(features,)] = site.rows(Node, "features", name="gpu03")
    assert {"switch=leaf-b", "fabric=top" if more else "fabric=fabric-b"} <= set(features)
    assert len(site.rows(Setting, "value", key="placement_rules")) == rules


def test_a_job_takes_as_few_blocks_as_its_size_allows(site):
    site.add("slurm.conf", f"{CONF}TopologyPlugin=topology/block\n")
    site.add("topology.conf", "BlockName=a Nodes=g[1-2]\nBlockName=b Nodes=g[3-4]\nBlockSizes=2\n")
    site.add(
        "sacct", sacct(*(PENDING | {"JobID": n, "NNodes": n, "ReqTRES": "gres/gpu=1"} for n in (1, 2, 3)))
    )
    found = [(job, json.loads(rules)[0]["most"]) for job, rules in corrected(site, "job_id", "placement")]
    assert found == [("2", 1), ("3", 2)]


def test_switches_mean_nothing_without_a_tree(site):
    site.add("slurm.conf", CONF)
    site.add("sacct", sacct({"SubmitLine": "sbatch --switches=1 a.sh", "AllocTRES": "gres/gpu=1"}))
    assert corrected(site, "placement") == [("[]",)]


def test_nodes_that_were_pasted_or_show_their_gpus_only_among_their_tres(site):
    text = fixture("cases/38-indented-node.txt").read_text()
    site.add("nodes", text.replace("Gres=gpu:8", "Gres=(null)", 1))
    assert site.rows(Node, "name", "gpus") == [("gpu01", 8), ("gpu02", 8)]


@pytest.mark.parametrize(
    ("text", "same", "kind", "columns"),
    [
        (
            "scontrol-nodes.txt",
            "scontrol-nodes.json",
            Node,
            "name gpus gpu_model cpus memory_mb features queues",
        ),
        ("scontrol-nodes.txt", "sinfo.json", Node, "name gpus gpu_model cpus memory_mb features queues"),
        ("scontrol-partitions.txt", "scontrol-partitions.json", Limit, "name resource amount"),
        ("sacctmgr-qos.txt", "sacctmgr-qos.json", Limit, "name resource amount per"),
        ("sacctmgr-qos.txt", "sacctmgr-qos.json", Setting, "scope name key value"),
        ("sacctmgr-assoc.txt", "sacctmgr-assoc.json", Limit, "name resource amount tenants"),
    ],
)
def test_json_says_what_the_text_does(site, text, same, kind, columns):
    site.add_file(fixture(f"slurm-26.05-oddities/logs/{text}"))
    expected, site.read = site.rows(kind, *columns.split()), []
    site.add_file(fixture(f"slurm-26.05-oddities/alt/{same}"))
    assert sorted(site.rows(kind, *columns.split())) == sorted(expected) != []
