from math import inf

from scenarios import job, nodes, pool, quota, replay

from waitlens.model.records import Outage, Reservation
from waitlens.replay.world import Running
from waitlens.store.reads.usage import Held


def test_free_gpus_on_two_nodes_do_not_make_one_node():
    run = replay(nodes(2), [job("a", gpus=5), job("b", gpus=5, run=200), job("whole", at=1, gpus=6)])
    assert run.starts["whole"] == 100


def test_a_pool_has_no_node_boundaries():
    run = replay(pool(16), [job("a", gpus=5), job("b", gpus=5), job("whole", at=1, gpus=6)])
    assert run.starts["whole"] == 1


def test_cpus_memory_and_model_count_too():
    machines = nodes(1, cpus=8, memory_mb=100, gpu_model="a100") + nodes(1, prefix="h", gpu_model="h100")
    a100 = {"gpu_model": "a100"}
    jobs = [job("a", cpus=8, **a100), job("b", cpus=1, memory_mb=80, **a100), job("c", memory_mb=80, **a100)]
    assert replay(machines, jobs).starts == {"a": 0, "b": 100, "c": 200}


def test_the_head_closes_only_its_own_queues_nodes():
    machines = nodes(1, queues=["p"]) + nodes(1, prefix="m", queues=["q"])
    jobs = [
        job("a", gpus=4, queue="p"),
        job("head", gpus=8, queue="p"),
        job("b", queue="p"),
        job("c", queue="q"),
    ]
    assert replay(machines, jobs).starts == {"a": 0, "head": 100, "b": 200, "c": 0}
    assert replay(machines, jobs, head_blocks=False).starts["b"] == 0


def test_a_job_over_its_quota_is_skipped_and_blocks_nobody():
    jobs = [job("a", gpus=4, tenant="eval"), job("b", gpus=2, tenant="eval"), job("c", tenant="nlp")]
    run = replay(nodes(), jobs, limits=[quota("eval", 4)])
    assert run.starts == {"a": 0, "b": 100, "c": 0}


def test_quota_that_comes_free_on_other_nodes_lets_a_held_job_start():
    machines = nodes(1, queues=["p"]) + nodes(1, prefix="m", queues=["q"])
    jobs = [job("a", gpus=4, tenant="eval", queue="p"), job("b", at=1, gpus=2, tenant="eval", queue="q")]
    assert replay(machines, jobs, limits=[quota("eval", 4)]).starts == {"a": 0, "b": 100}
    raised = [quota("eval", 4, valid_until=50), quota("eval", 8, valid_from=50)]
    assert replay(machines, jobs, limits=raised).starts == {"a": 0, "b": 50}


def test_a_job_beyond_the_depth_of_a_pass_waits_for_the_full_pass():
    jobs = [job("a", gpus=5, tenant="eval"), job("b", at=1)]
    run = replay(nodes(), jobs, limits=[quota("eval", 4)], queue_depth=1, main_interval=60)
    assert run.starts == {"b": 60}


def test_jobs_that_never_start_come_with_a_reason():
    jobs = [
        job("huge", gpus=9),
        job("over", gpus=5, tenant="eval"),
        job("held", eligible_at=inf),
        job("child", parents=("held",)),
        job("full", gpus=8),
        job("gave up", at=1, withdrawn_at=50),
    ]
    assert replay(nodes(), jobs, limits=[quota("eval", 4)]).never == {
        "huge": "it would not fit on its nodes even if they were empty",
        "over": "tenant eval allows 4 GPUs",
        "held": "it was never released to run",
        "child": "a job that it depends on never ends",
        "gave up": "its owner cancelled it",
    }


def test_holds_dependencies_and_release_delays_are_honoured():
    jobs = [
        job("a", gpus=8, release=30),
        job("next", gpus=8),
        job("child", parents=("next",), run=10),
        job("begin", eligible_at=500, run=10),
        job("held", at=1, holds=((50, 400),), run=10),
    ]
    assert replay(nodes(), jobs).starts == {"a": 0, "next": 130, "child": 230, "held": 400, "begin": 500}


def test_an_array_runs_two_tasks_at_a_time():
    jobs = [job(f"7_{task}", array_id="7", array_limit=2) for task in range(5)]
    assert list(replay(nodes(), jobs).starts.values()) == [0, 0, 100, 100, 200]


def test_a_rerun_after_a_failure_queues_again():
    run = replay(nodes(), [job("a", gpus=8, reruns=((20, 50),)), job("b", at=1, gpus=8)])
    assert [spell[:2] for spell in run.spells["a"]] == [(0, 100), (200, 250)]
    assert run.waits == {"a": 100, "b": 99}


def test_down_nodes_and_stopped_queues_take_no_jobs():
    outages = [Outage(node="n2", began_at=0, ended_at=300), Outage(queue="q", began_at=0, ended_at=50)]
    jobs = [job("both", gpus=16, nodes=2), job("one", gpus=8), job("stopped", queue="q", gpus=0)]
    assert replay(nodes(2), jobs, outages=outages).starts == {"one": 0, "stopped": 50, "both": 300}


def test_a_reservation_keeps_out_jobs_that_might_run_into_it():
    reserved = [Reservation(name="r", began_at=60, ended_at=200, nodes=["n1"])]
    jobs = [job("long", run=10, limit=61), job("short", run=60), job("own", reservation="r")]
    assert replay(nodes(), jobs, reservations=reserved).starts == {"short": 0, "own": 60, "long": 200}


def test_a_replay_can_begin_from_the_recorded_state():
    running = Running(started_at=20, members=(("n2", Held(8, 0, 0, None, 1, None, None, None)),))
    jobs = [job("old", gpus=8, running=running), job("waiting", at=30, gpus=16, nodes=2)]
    run = replay(nodes(2), jobs, began=50)
    assert run.nodes["old"] == ["n2"]
    assert run.waits["waiting"] == 90


def test_utilisation_and_fragmentation_are_averages_until_the_last_submission():
    outcome = replay(nodes(2), [job("a", gpus=2, run=50), job("b", at=100)]).outcome
    assert outcome.share(outcome.used) == 2 / 16 / 2
    assert outcome.fragmentation == 6 / 16 / 2
    assert replay(pool(16), [job("a", gpus=2), job("b", at=100)]).outcome.fragmentation is None
