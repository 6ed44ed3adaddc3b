"""A replay never peeks at the starts that it predicts."""

import pytest

from waitlens.explain.replay.remarks import said
from waitlens.pipeline.opening import open_store
from waitlens.replay.experiment import Experiment

HEADER = "JobID|User|State|Submit|Eligible|Start|End|Timelimit|ReqTRES|AllocTRES|NodeList|Reason"
CONF = "ClusterName=c\nSlurmctldHost=h\nSchedulerType=sched/builtin\nNodeName=n1 CPUs=8 Gres=gpu:8\n"


def row(job_id, submit, eligible, start, end, reason="None", state="COMPLETED", gpus=8, limit=60):
    """Times are minutes after ten o'clock."""
    times = "|".join(f"2026-01-05T{10 + at // 60}:{at % 60:02}:00" for at in (submit, eligible, start, end))
    size = f"cpu=1,gres/gpu={gpus},node=1"
    return f"{job_id}|ann|{state}|{times}|{limit}|{size}|{size}|n1|{reason}"


@pytest.fixture
def replayed(lens, tmp_path):
    def replay(*rows):
        (tmp_path / "sacct.txt").write_text("\n".join([HEADER, *rows]) + "\n")
        (tmp_path / "slurm.conf").write_text(CONF)
        lens.run("ingest", tmp_path / "sacct.txt", tmp_path / "slurm.conf", "--tz", "UTC")
        experiment = Experiment(open_store(lens.db), draws=1)
        assumed = " ".join(map(said, experiment.report({}).assumptions))
        return {job.job_id: job.waits[0] / 60 for job in experiment.job_results()}, assumed

    return replay


def test_a_child_follows_its_parents_replayed_end_and_a_begin_time_stays(replayed):
    waits, said = replayed(
        row(1, 0, 0, 30, 40),
        row(2, 1, 40, 40, 50, "Dependency", gpus=1),
        row(3, 2, 40, 40, 50, "BeginTime", gpus=1),
    )
    assert waits == {"1": 0, "2": 9, "3": 38}
    assert "For 1 job the parents are inferred" in said


def test_a_preemption_that_no_rule_explains_is_kept_and_said(replayed):
    waits, said = replayed(
        row(1, 0, 0, 0, 10, state="PREEMPTED"), row(2, 9, 9, 10, 20), row(1, 10, 12, 20, 50)
    )
    assert waits == {"1": 10, "2": 1}
    assert "No known rule explains the preemptions of 1 job" in said


def test_a_run_far_past_its_time_limit_stops_there(replayed):
    waits, said = replayed(row(1, 0, 0, 0, 50, limit=10), row(2, 1, 1, 50, 55))
    assert waits["2"] == 9
    assert "The time limit stops 1 job" in said
