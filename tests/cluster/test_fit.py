import pytest

from waitlens.cluster.fit import Members, fit, indexes
from waitlens.cluster.nodes import Fleet
from waitlens.cluster.request import Request, gang_of, shape_of
from waitlens.cluster.resources import WHOLE_NODE
from waitlens.model.records import Node

FLEET = Fleet(
    [
        Node(name="a", gpus=8, cpus=64, gpu_model="A100", queues=["train"], features=["ib", "zone=1"]),
        Node(name="b", gpus=8, cpus=64, gpu_model="h100", queues=["train"], features=["ib", "nvme"]),
        Node(
            name="c",
            gpus=4,
            cpus=32,
            gpu_model="h100",
            queues=["dev"],
            features=[],
            taints=["spot=yes:NoSchedule"],
        ),
    ]
)


def test_free_gpus_without_cpus_beside_them_do_not_fit():
    assert fit([Members(1, (4, 24, 0), 0b11)], [(7, 4, 9), (7, 4, 9)]) is None


def test_only_members_that_share_nodes_double_up():
    free = [(8, 8, 8), (0, 8, 8)]
    assert fit([Members(2, (4, 1, 1), 0b11)], free) is None
    assert fit([Members(2, (4, 1, 1), 0b11, share_nodes=True)], free) == [(0, (4, 1, 1))] * 2


def test_unequal_members_leave_the_large_node_to_the_large_one():
    gang = [Members(1, (2, 0, 0), 0b11), Members(1, (8, 0, 0), 0b11)]
    assert fit(gang, [(8, 0, 0), (2, 0, 0)]) == [(0, (8, 0, 0)), (1, (2, 0, 0))]


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ({}, "ab"),
        ({"tolerates": ("spot",)}, "abc"),
        ({"queues": ("dev",), "tolerates": ("*",)}, "c"),
        ({"gpu_model": "a100"}, "a"),
        ({"requires": ("ib", "nvme|zone=2")}, "b"),
        ({"requires": ("!nvme",)}, "a"),
        ({"requires": ("!node=a",)}, "b"),
    ],
)
def test_its_nodes(asked, names):
    [members] = gang_of(Request(gpus=1, **asked), FLEET, "nodes")
    assert "".join(FLEET.nodes[index].name for index in indexes(members.nodes)) == names


def test_a_flexible_request_spreads_over_as_few_nodes_as_it_can():
    [members] = gang_of(Request(gpus=12, flexible=True), FLEET, "nodes")
    assert (members.number, members.shape[0]) == (2, 6)


def test_an_exclusive_request_needs_an_empty_node():
    fleet = Fleet(FLEET.nodes, asked=[WHOLE_NODE])
    gang = gang_of(Request(gpus=1, exclusive=True), fleet, "nodes")
    memory_only = shape_of(Request(memory_mb=1), fleet, 1)
    assert fit(gang, [fleet.left(node, fleet.taken(node, memory_only)) for node in range(3)]) is None
    assert fit(gang, fleet.capacity)


def test_a_member_goes_to_the_fullest_node_and_leaves_the_empty_one_to_a_larger():
    gang = [Members(1, (4, 0, 0), 0b11), Members(2, (3, 0, 0), 0b11, share_nodes=True)]
    assert fit(gang, [(6, 0, 0), (4, 0, 0)]) == [(1, (4, 0, 0)), (0, (3, 0, 0)), (0, (3, 0, 0))]


def test_a_gpu_goes_out_whole_or_in_shares():
    fleet = Fleet([Node(name="a", gpus=2, resources='{"shard": 8}', shares=["shard"])], asked=["shard"])

    def left(**request):
        free = fleet.left(0, shape_of(Request(**request), fleet, 1))
        return free[0], free[fleet.layout.index["shard"]]

    assert (left(), left(gpus=1), left(resources='{"shard": 1}')) == ((2, 8), (1, 4), (1, 7))
