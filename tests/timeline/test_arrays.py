"""The unstarted tasks of an array are traced once, and every one is counted."""

from support import Lens

from waitlens.ingest.slurm.jobs import arrays
from waitlens.timeline import attribute

CONF = """ClusterName=oak
SchedulerType=sched/backfill
SchedulerParameters=bf_max_job_test=4
SelectType=select/cons_tres
NodeName=n[1-2] CPUs=64 RealMemory=512000 Gres=gpu:8
PartitionName=gpu Nodes=n[1-2]
"""
HEADER = "JobID|User|Account|Partition|Submit|Start|End|State|Timelimit|ReqTRES|NodeList"


def row(job, submit, gpus, limit="00:10:00", start=None, end=None, on="None assigned"):
    times = (f"2026-03-02T{time}:00" if time else "Unknown" for time in (submit, start, end))
    state = "COMPLETED" if end else "RUNNING" if start else "PENDING"
    asked = f"cpu=4,gres/gpu={gpus},mem=16G,node={-(-gpus // 8)}"
    return "|".join((job, f"user{job[0]}", "lab", "gpu", *times, state, limit, asked, on))


def loaded(folder):
    folder.mkdir()
    rows = [
        row("1", "09:00", 8, "1-00:00:00", "09:00", on="n1"),
        row("2", "09:00", 8, "04:00:00", "09:00", "11:00", "n2"),
        row("3", "09:30", 16),
        row("4_[1-14,16-30]", "10:00", 1),
        row("4_15", "10:00", 16),
        row("5_[1-12]", "10:30", 16),
    ]
    (folder / "sacct.txt").write_text("\n".join([HEADER, *rows, ""]))
    (folder / "slurm.conf").write_text(CONF)
    lens = Lens(folder.with_suffix(".duckdb"))
    lens.run("ingest", folder, "--tz", "UTC", "--as-of", "2026-03-02T12:00:00")
    return lens


def test_each_task_waits_as_if_it_were_traced_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_TASKS_PER_BATCH", 7)
    together = loaded(tmp_path / "together")
    monkeypatch.setattr(attribute, "deepest", lambda site: 1_000)
    alone = loaded(tmp_path / "alone")

    assert together.rows("select count(*), sum(wait_seconds) from jobs where job_id like '4%'") == [
        [30, 30 * 7_200]
    ]
    assert together.rows(
        "select distinct why from stretches where job_id = '4_30' and cause = 'priority'"
    ) == [["backfill_depth"]]
    for query in ("from jobs", "from wait_causes", "select * exclude (source) from stretches"):
        assert together.rows(f"{query} order by all") == alone.rows(f"{query} order by all")
