import json

import pytest

from waitlens.model.records import Node, Note, Outage, Rejected

DAY = 86_400
MAIN = "ClusterName=oak\nInclude /etc/slurm/nodes.conf\nPartitionName=gpu Nodes=fast,c1\n"
NODES = """NodeName=DEFAULT Sockets=2 CoresPerSocket=8 RealMemory=9000 MemSpecLimit=1000
NodeName=g[1-2] Gres=gpu:4 \\
    Feature=ib  # the new ones
nodename=c1 CPUs=4
NodeName=later State=FUTURE
NodeSet=fast Feature=ib
"""


def shown(name, gpus=8, rest="State=IDLE"):
    return f"NodeName={name} CPUTot=64\n   Gres=gpu:h100:{gpus}(S:0-1)\n   RealMemory=1000 {rest}\n\n"


@pytest.mark.parametrize("met_again", [False, True])
def test_includes_defaults_and_node_sets(site, met_again):
    (site.folder / "nodes.conf").write_text(NODES)
    site.add("slurm.conf", MAIN)
    if met_again:
        site.add("nodes.conf", NODES)
    site.add("gres.conf", "Name=gpu Type=a100 File=/dev/nvidia[0-3]\n")
    site.add("topology.conf", "SwitchName=leaf Nodes=g[1-2]\nSwitchName=top Switches=leaf\n")
    assert site.rows(Node, "name", "gpus", "gpu_model", "cpus", "memory_mb", "queues", "rack") == [
        ("g1", 4, "a100", 16, 8000, ["gpu"], "leaf"),
        ("g2", 4, "a100", 16, 8000, ["gpu"], "leaf"),
        ("c1", 0, None, 4, 8000, ["gpu"], None),
    ]


def test_a_missing_include_is_named_and_can_be_loaded_later(site):
    assert "nodes.conf" in site.add("slurm.conf", MAIN.replace("/etc/slurm", "gone")).remarks[0]
    site.add("elsewhere/nodes.conf", NODES, at=1_800_000_000 + DAY)
    assert site.rows(Node, "name", "queues") == [("g1", ["gpu"]), ("g2", ["gpu"]), ("c1", ["gpu"])]


def test_bad_lines_are_rejected_and_the_rest_is_used(site):
    site.add("slurm.conf", "ClusterName=oak\nInclude slurm.conf\nNodeName=a CPUs=many\nNodeName=b CPUs=2\n")
    assert site.rows(Rejected, "line") == [(2,), (3,)]
    assert site.rows(Node, "name") == [("b",)]


def test_secrets_are_not_kept(site):
    text = "ClusterName=oak\nAccountingStoragePass=hunter2\nAuthInfo=socket=hunter2,cred_expire=9\n"
    assert "hunter2" not in "".join(site.add("slurm.conf", text).frame(Note)["body"])


@pytest.mark.parametrize("order", [1, -1])
def test_changes_are_dated_whatever_the_order_of_loads(site, order):
    exports = [(DAY, shown("a") + shown("b")), (2 * DAY, shown("a", gpus=7) + shown("c"))]
    for at, text in exports[::order]:
        site.add(f"{at}.txt", text, at)
    assert set(site.rows(Node, "name", "gpus", "valid_from", "valid_until")) == {
        ("a", 8, None, 2 * DAY),
        ("b", 8, None, 2 * DAY),
        ("a", 7, 2 * DAY, None),
        ("c", 8, 2 * DAY, None),
    }


def test_showing_one_node_does_not_remove_the_others(site):
    site.add("all.txt", shown("a") + shown("b") + shown("c"), DAY)
    site.add("one.txt", shown("a"), 2 * DAY)
    assert site.rows(Node, "valid_until") == [(None,)] * 3


def test_a_drained_node_is_out_from_its_reason_until_it_is_seen_in_service(site):
    site.add(
        "1.txt", shown("a", rest="State=MIXED+DRAIN\n   Reason=Xid=79 again [ann@1970-01-01T01:00:00]"), DAY
    )
    assert site.rows(Outage, "began_at", "ended_at", "reason", "actor") == [
        (3600, None, "Xid=79 again", "ann")
    ]
    site.add("2.txt", shown("a"), 2 * DAY)
    assert site.rows(Outage, "began_at", "ended_at") == [(3600, 2 * DAY)]


@pytest.mark.parametrize(
    "text",
    [
        "NODELIST  GRES  STATE\ng1  gpu:a100:4(S:0-1)  drng\n",
        "GRES |NODELIST |REASON |STATE |\ngpu:a100:4 |g1 |bad|fan |drained* |\n",
        "g1    gpu:a100:4,vis:no_consume:1    gpu:a100:0(IDX:N/A)    draining\n",
        json.dumps(
            {"nodes": [{"name": "g1", "cpus": 2, "real_memory": 9, "gres": "gpu:a100:4", "state": ["DRAIN"]}]}
        ),
    ],
)
def test_forms_of_sinfo(site, text):
    site.add("export", text)
    assert site.rows(Node, "name", "gpus", "gpu_model") == [("g1", 4, "a100")]
    assert site.rows(Outage, "node", "state") == [("g1", "drained")]


def test_nodes_whose_gpus_are_unknown_are_not_taken_to_have_none(site):
    site.add(
        "sinfo.txt", "PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\ngpu* down infinite 2 idle g[1-2]\n"
    )
    assert site.rows(Node, "name") == []
    assert "no GRES column" in site.assembled().remarks[0]
    assert site.rows(Outage, "queue", "state") == [("gpu", "stopped")]


def test_an_indent_parts_a_continued_line_from_the_one_before(site):
    site.add("slurm.conf", "  NodeName=g1 Feature=ib\\\n    Gres=gpu:4\n")
    assert site.rows(Node, "features", "gpus") == [(["ib"], 4)]


def test_gres_that_sinfo_cut_short_is_not_one_gpu(site):
    rows = "g1 idle gpu:a100_80gb:8(S:0-\ng2 idle gpu:nvidia_h100_80gb\ng3 idle gpu:4\n"
    site.add("sinfo.txt", f"NODELIST STATE GRES\n{rows}")
    assert site.rows(Node, "name", "gpus") == [("g1", 8), ("g3", 4)]
    assert site.rows(Rejected, "line") == [(3,)]
