import pytest

from waitlens.ingest.tables.shapes import same_model, shape_of
from waitlens.ingest.tables.vocabulary import cause_of, state_of


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "4*H800-80G 48C 480G",
            "H800:4, cpu 48, mem 480Gi",
            "4 GPU (H800), 48 CPU, 480 GB",
            "4H800 48C 480G",
        ),
        *("4 GPUs H800 80GB; 48 cores; 480 GB memory", "H800 (4) | 48 vCPU | 480 GiB", "48C480G+4*H800"),
        *("gpu:H800:4 cpu:48 mem:480G", "nvidia.com/gpu=4,model=H800,cpu=48,memory=480Gi", "H800x4-48c480g"),
        *("CPU 48核 内存 480GB GPU H800 4张", "4张H800(80G) 48核CPU 480G内存", "H800 80G ×4，48核，480G内存"),
        *("4-GPU H800 node (48 cores, 480 GB)", "accelerator=H800;count=4;cpu=48;memory=480GiB"),
        *("H800.4gpu.48c.480g", "4 × H800 (80 GB), 48 vCPUs, 480 GB RAM", "cpu=48,mem=480G,gres/gpu:H800=4"),
        '{"gpu": 4, "gpu_type": "H800", "cpu": 48, "memory": "480Gi"}',
    ],
)
def test_spellings_of_one_request(cell):
    shape = shape_of(cell)
    assert (shape.gpus, shape.cpus, shape.memory_mb, shape.nodes) == (4, 48, 480 * 1024, None)
    assert same_model(shape.gpu_model, "NVIDIA H800-SXM5-80GB")


@pytest.mark.parametrize(
    ("cell", "gpus", "nodes"),
    [
        ("16C 64G", 0, None),
        ("2 x (8 H100, 96 vCPU)", 8, 2),
        ("2机8卡", 8, 2),
        ("4机32卡", 8, 4),
        ("2個節點 4張A800 48核心", 4, 2),
        ("单机四卡A800", 4, 1),
        ("单卡显存80G 4卡", 4, None),
        ("A100 48C 480G", None, None),
        ("H800-8g-96c-960m", None, None),
        ("large", None, None),
    ],
)
def test_gpus_are_none_only_where_the_cell_is_all_understood(cell, gpus, nodes):
    assert (shape_of(cell).gpus, shape_of(cell).nodes) == (gpus, nodes)


def test_models_with_other_memory_differ():
    assert not same_model("A100-40G", "A100-SXM4-80GB")


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("工作空间资源不足: 已用40/48", "quota"),
        ("Org is at 40/48 GPUs; job wants 16", "quota"),
        ("剩余12卡,无节点可容纳", "fragmentation"),
        ("12 GPUs are free, but on different servers", "fragmentation"),
        ("集群资源不足: 需要8卡,剩余2卡", "capacity"),
        ("see ticket 12", None),
    ],
)
def test_a_reason_in_free_text_names_its_cause(reason, cause):
    assert cause_of(reason) == cause


def test_a_state_goes_by_its_whole_phrase():
    states = {"OOMKilled": "failed", "异常终止": "failed", "Not started": "pending", "人工结束": "cancelled"}
    assert {word: state_of(word) for word in states} == states
