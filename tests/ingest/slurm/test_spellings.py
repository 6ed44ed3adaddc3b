import pytest

from waitlens.ingest.slurm import durations, hostlist, tres


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gpu[08-10,3],login", ["gpu08", "gpu09", "gpu10", "gpu3", "login"]),
        ("r[1-2]n[1-2]-ib", ["r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"]),
        ("None assigned", []),
    ],
)
def test_host_lists(text, names):
    assert hostlist.expand(text) == names


@pytest.mark.parametrize("text", ["gpu[01-0+", "gpu[5-1]", "gpu[a]", "n[0-999999999999]", "a[1-999]b[1-999]"])
def test_cut_or_absurd_host_lists_are_refused(text):
    with pytest.raises(ValueError, match=r"node list|200,000 different nodes"):
        hostlist.expand(text)


def test_typed_gpus_repeat_the_count():
    found = tres.parse("cpu=2K,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=9G,mem=1.50T,node=1")
    assert found == tres.Tres(cpus=2048, memory_mb=1_572_864, nodes=1, gpus=2, gpu_models={"a100": 2})


@pytest.mark.parametrize(
    ("text", "gpus", "model"),
    [
        ("gpu:a100:4(S:0,2),shard:8", 4, "a100"),
        ("gres/gpu:2080ti=2", 2, "2080ti"),
        ("gres:gpu:3", 3, None),
        ("gpu:a:1,gpu:b:2", 3, None),
        ("gpumem:80G", None, None),
    ],
)
def test_gres(text, gpus, model):
    assert (tres.gres(text).gpus, tres.gres(text).gpu_model) == (gpus, model)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("30", 1800),
        ("5:07", 307),
        ("01:00:00", 3600),
        ("2-3", 183_600),
        ("1-0:30", 88_200),
        ("UNLIMITED", None),
    ],
)
def test_durations(text, seconds):
    assert durations.seconds(text) == seconds
