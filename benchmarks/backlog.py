"""Loads and diagnoses very deep queues. Times are CPU seconds.

    python benchmarks/backlog.py

It takes about two minutes, nearly all for the largest array. Exits 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

from measure import WAITLENS, Cost, Targets, cost
from workload import DAY, ENDED, iso

NODES, WAITING, LARGEST_ARRAY = 64, 100_000, 4_000_001
CONF = f"""ClusterName=oak
SchedulerType=sched/backfill
SelectType=select/cons_tres
NodeName=n[1-{NODES}] CPUs=64 RealMemory=512000 Gres=gpu:8
PartitionName=gpu Nodes=n[1-{NODES}]
"""
HEADER = "JobID|User|Account|Partition|Submit|Start|End|State|Timelimit|ReqTRES|NodeList"


def row(job: int | str, submitted: int, gpus: int, node: int | None = None) -> str:
    """One that waits, or that has run on a node since its submission."""
    state = f"{iso(submitted)}|Unknown|RUNNING|400-00:00:00" if node else "Unknown|Unknown|PENDING|04:00:00"
    asked, on = f"cpu={4 * gpus},gres/gpu={gpus},mem=16G,node=1", f"n{node}" if node else "None assigned"
    return f"{job}|user{submitted % 50}|team{submitted % 5}|gpu|{iso(submitted)}|{state}|{asked}|{on}"


def load(folder: Path, began: int, waiting: list[str]) -> Cost:
    """Behind jobs that take seven GPUs of each node."""
    folder.mkdir()
    running = [row(node, began + node, 7, node) for node in range(1, NODES + 1)]
    (folder / "sacct.txt").write_text("\n".join([HEADER, *running, *waiting, ""]))
    (folder / "slurm.conf").write_text(CONF)
    return cost(*WAITLENS, "ingest", folder, "--tz", "UTC", "--as-of", iso(ENDED), "--db", f"{folder}.duckdb")


def measure_array(folder: Path, targets: Targets, tasks: int, days: int) -> None:
    began = ENDED - days * DAY
    loaded = load(folder / f"array{tasks}", began, [row(f"{NODES + 1}_[0-{tasks - 1}]", began + 100, 2)])
    work, figure = (
        f"Ingest {tasks:,} array tasks, pending for {days} days",
        f"{loaded.seconds:.1f} s, {loaded.megabytes:,.0f} MB",
    )
    targets.report(work, figure, "2 GB", loaded.megabytes <= 2048)


def measure_diagnosis(folder: Path, targets: Targets) -> None:
    began = ENDED - 2 * DAY
    load(folder / "deep", began, [row(NODES + n, began + 100 + n, 2 << n % 3) for n in range(1, WAITING + 1)])
    for option, *more in (["--what-if"], ["--html", folder / "job.html"]):
        seconds = cost(
            *WAITLENS, "diagnose", WAITING * 3 // 4, option, *more, "--db", folder / "deep.duckdb"
        ).seconds
        targets.report(
            f"`diagnose {option}` among {WAITING:,} waiting jobs", f"{seconds:.1f} s", "10 s", seconds <= 10
        )


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        print("| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
        measure_array(Path(name), targets, 20_000, 365)
        measure_diagnosis(Path(name), targets)
        measure_array(Path(name), targets, LARGEST_ARRAY, 2)
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
