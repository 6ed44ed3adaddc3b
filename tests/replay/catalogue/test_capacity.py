from zoneinfo import ZoneInfo

from scenarios import job, nodes, pool, replay

from waitlens.model.records import Outage

HOG = {"class.hog.jobs": "hog"}
JOBS = [job("hog", gpus=8), job("other", at=1, gpus=4)]


def utilisation(run):
    return run.outcome.share(run.outcome.used)


def test_add_or_remove_nodes():
    jobs = [job("a", gpus=8), job("b", gpus=8), job("c", gpus=8), job("last", at=400)]
    fewer, same, more = (replay(nodes(2), jobs, add_nodes=number) for number in (-1, 0, 1))
    assert [run.waits["c"] for run in (fewer, same, more)] == [200, 100, 0]
    assert [utilisation(run) for run in (fewer, same, more)] == [0.75, 0.375, 0.25]


def test_nodes_of_one_model_are_added():
    machines = nodes(2, gpu_model="a100") + nodes(prefix="h", gpu_model="h100")
    jobs = [job(name, gpus=8, gpu_model="h100") for name in "ab"]
    assert replay(machines, jobs, add_nodes=1).starts["b"] == 100
    assert replay(machines, jobs, {"model.H100.add_nodes": 1}).starts["b"] == 0


def test_a_pool_has_no_nodes_to_add():
    [lack] = replay(pool(8), JOBS, add_nodes=1).lacks
    assert lack.startswith("add_nodes was left out") and "pool.gpus" in lack


def test_a_pool_of_gpus_does_not_lift_the_bound_on_a_cluster_of_cpus():
    jobs = [job(name, gpus=0, cpus=4) for name in "ab"]
    run = replay(nodes(gpus=0, cpus=4), jobs, {"pool.gpus": 8})
    assert run.starts == {"a": 0, "b": 100}
    assert run.lacks == ["pool.gpus was left out: no job asks for a GPU (set pool.cpus instead)."]


def test_a_failure_margin():
    jobs = [
        job("fails", gpus=8, run=50, reruns=((10, 100),)),
        job("a", gpus=8),
        job("b", at=1, gpus=8),
        job("c", at=2, gpus=8),
    ]
    before, after = (replay(nodes(3), jobs, failure_margin=margin) for margin in (0, 1 / 3))
    assert (before.waits["fails"], after.waits["fails"]) == (50, 10)
    assert (before.waits["b"], after.waits["b"]) == (0, 49)


def test_a_node_that_is_down_comes_out_of_the_margin():
    jobs = [job(name, gpus=8) for name in "abc"]
    run = replay(nodes(3), jobs, failure_margin=1 / 3, outages=[Outage(node="n1", began_at=0)])
    assert run.starts == {"a": 0, "b": 0, "c": 100}


def test_scale_the_load():
    jobs = [job(str(number), at=number * 100, gpus=8, run=80) for number in range(20)]
    lighter, same, heavier = (replay(nodes(), jobs, load=load) for load in (0.5, 1, 1.5))
    assert [len(run.starts) for run in (lighter, same, heavier)] == [10, 20, 30]
    assert utilisation(lighter) < utilisation(same) < utilisation(heavier)
    assert same.waits["19"] == 0 and heavier.waits["19"] > 300


def test_copies_of_an_array_do_not_use_up_its_throttle():
    jobs = [job(f"7_{task}", array_id="7", array_limit=1) for task in range(2)]
    starts = replay(nodes(), jobs, load=2).starts
    assert starts == {"7_0": 0, "7_0 (copy 1)": 0, "7_1": 100, "7_1 (copy 1)": 100}


def test_shrink_a_class():
    assert replay(nodes(), JOBS).ends == {"hog": 100, "other": 200}
    assert replay(nodes(), JOBS, HOG | {"class.hog.shrink": 0.5}).ends == {"hog": 200, "other": 101}


def test_a_shrunk_gang_needs_fewer_nodes_and_keeps_its_recorded_minimum():
    gang = job("hog", gpus=32, nodes=4, min_gpus=16)
    assert replay(nodes(4), [gang], HOG | {"class.hog.shrink": 0.1}).spells["hog"] == [(0, 200, ["n1", "n2"])]


def test_defer_a_class():
    assert replay(nodes(), JOBS).waits == {"hog": 0, "other": 99}
    assert replay(nodes(), JOBS, HOG | {"class.hog.defer": "1h"}).waits == {"hog": 3600, "other": 0}
    at_night = replay(nodes(), JOBS, HOG | {"class.hog.defer_to": "20:00-06:00"}, zone=ZoneInfo("Asia/Tokyo"))
    assert at_night.waits == {"hog": 11 * 3600, "other": 0}


def test_drop_a_class():
    assert replay(nodes(), JOBS, HOG | {"class.hog.drop": True}).starts == {"other": 1}


def test_accurate_time_limits():
    """The padded job now fits before the wide one's booking, and takes the gap from the honest one."""
    jobs = [
        job("running", gpus=8),
        job("wide", at=1, gpus=16, nodes=2),
        job("padded", at=2, gpus=8, run=60, limit=900),
        job("honest", at=3, gpus=8, run=60),
    ]
    before, after = (
        replay(nodes(2), jobs, rules, backfill="easy").starts for rules in ({}, {"accurate_limits": 1.2})
    )
    assert (before["padded"], after["padded"]) == (200, 2)
    assert (before["honest"], after["honest"]) == (3, 200)


# Nodes that come free sooner go to whoever waits then, so a job that arrives a little later can lose.
NEXT = [job("next", at=1, gpus=8), job("urgent", at=90, gpus=8, priority=9)]


def test_faster_preparation():
    jobs = [job("slow", gpus=8, preparation=40), *NEXT]
    assert replay(nodes(), jobs).starts == {"slow": 0, "urgent": 100, "next": 200}
    assert replay(nodes(), jobs, max_preparation=10).starts == {"slow": 0, "next": 70, "urgent": 170}


def test_faster_release():
    jobs = [job("slow", gpus=8, run=60, release=40), *NEXT]
    assert replay(nodes(), jobs).starts == {"slow": 0, "urgent": 100, "next": 200}
    assert replay(nodes(), jobs, max_release=10).starts == {"slow": 0, "next": 70, "urgent": 170}
