"""Loads, extends, diagnoses, reviews and replays a synthetic Slurm history. Times are CPU seconds.

    pip install slurm2sql
    python benchmarks/slurm.py [JOBS]

JOBS is a million by default, which takes about four minutes and 3 GB of disk. Exits 1 if a target is missed.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from multiprocessing import Process
from pathlib import Path
from statistics import median

from measure import WAITLENS, Cost, Targets, cost
from workload import DAY, ENDED, iso, simulate, write_export

PEER_ROWS = 45_000  # slurm2sql's rate does not depend on the size
PEER = (
    "import csv, slurm2sql; "
    "slurm2sql.main(['peer.db', '-q'], csv_input=csv.DictReader(open('peer.txt'), delimiter='|'))"
)
IMPORTS = "import duckdb, typer, rich.console, rich.table"
YESTERDAY = ENDED - DAY


def is_job(row: str) -> bool:
    return "." not in row.partition("|")[0]


def write_exports(folder: Path, jobs: int) -> None:
    write_export(simulate(jobs // 10), folder / "tenth", until=YESTERDAY)
    shutil.copytree(folder / "tenth", folder / "bare")  # as `sacct -X` gives it
    with (folder / "tenth" / "sacct.txt").open() as rows:
        (folder / "bare" / "sacct.txt").write_text("".join(filter(is_job, rows)))
    history = simulate(jobs)
    write_export(history, folder / "full", until=YESTERDAY)
    write_export(history, folder / "day", since=YESTERDAY)


def ingest(export: Path, db: Path, as_of: int) -> Cost:
    return cost(*WAITLENS, "ingest", export, "--tz", "UTC", "--as-of", iso(as_of), "--db", db)


def ask(db: Path, query: str) -> list:
    answer = subprocess.check_output([*WAITLENS, "sql", query, "--json", "--db", str(db)])
    return [value for row in json.loads(answer) for value in row.values()]


def peer_rate(folder: Path, size: str) -> float:
    with (folder / size / "sacct.txt").open() as export:
        rows = list(islice(export, PEER_ROWS + 1))
    (folder / "peer.txt").write_text("".join(rows))
    jobs = sum(map(is_job, rows[1:]))
    return jobs / cost(sys.executable, "-c", PEER, folder=folder).seconds


def measure_loads(folder: Path, targets: Targets) -> None:
    seconds = {}
    for size in ("bare", "tenth", "full"):
        db, peer = folder / f"{size}.duckdb", peer_rate(folder, size)
        load = ingest(folder / size, db, YESTERDAY)
        [jobs] = ask(db, "select count(*) from jobs")
        rate, seconds[size] = jobs / load.seconds, load.seconds
        figure = f"{load.seconds:.1f} s, {rate:,.0f} jobs/s, {rate / peer:.1f} times slurm2sql's {peer:,.0f}"
        targets.report(
            f"Ingest {jobs:,} jobs{' without steps' * (size == 'bare')}", figure, "3 times", rate >= 3 * peer
        )
        targets.report("Its memory", f"{load.megabytes:,.0f} MB", "2 GB", load.megabytes <= 2048)
    growth = seconds["full"] / seconds["tenth"]
    targets.report("Ten times the jobs", f"{growth:.1f} times the time", "12 times", growth <= 12)
    day = ingest(folder / "day", folder / "full.duckdb", ENDED).seconds
    share = day / seconds["full"]
    targets.report("Add one day", f"{day:.1f} s, {share:.0%} of a full load", "10%", share <= 0.1)


def measure_questions(folder: Path, targets: Targets) -> None:
    db, page = folder / "full.duckdb", folder / "review.html"
    [worst] = ask(db, "select job_id from jobs order by wait_seconds desc limit 1")
    diagnose = median(cost(*WAITLENS, "diagnose", worst, "--db", db).seconds for _ in range(5))
    ratio = diagnose / median(cost(sys.executable, "-c", IMPORTS).seconds for _ in range(5))
    figure = f"{diagnose:.2f} s, {ratio:.1f} times importing duckdb, typer and rich"
    targets.report("Diagnose the worst wait", figure, "3 times", ratio <= 3)
    review = cost(*WAITLENS, "review", "--no-replay", "--html", page, "--db", db).seconds
    megabytes = page.stat().st_size / 1e6
    figure = f"{review:.1f} s, a page of {megabytes:.1f} MB"
    targets.report("Review without replays", figure, "30 s, 10 MB", review < 30 and megabytes < 10)


def measure_replays(folder: Path, targets: Targets) -> None:
    """The whole command, which runs the recorded rules, with conservative backfill, and then the changed ones.

    A replay has no use for steps, so the peer parses none.
    """
    db, peer = folder / "tenth.duckdb", peer_rate(folder, "bare")
    [jobs] = ask(db, "select count(*) from jobs")
    command = (*WAITLENS, "replay", "--no-calibrate", "--draws", 1, "--db", db, "--set", "backfill=easy")
    easy = cost(*command).seconds
    rate = 2 * jobs / easy
    figure = f"{easy:.1f} s, {rate:,.0f} jobs/s, {rate / peer:.1f} times slurm2sql's {peer:,.0f}"
    targets.report(
        f"Replay {jobs:,} jobs, as recorded and with EASY", figure, "1.2 times", rate >= 1.2 * peer
    )
    ratio = cost(*command, "--set", "weight.fair_share=10000", "--set", "weight.age=1000").seconds / easy
    targets.report(
        "The same under fair share and age", f"{ratio:.1f} times as long", "1.4 times", ratio <= 1.4
    )


def main() -> None:
    jobs, targets = int(sys.argv[1]) if sys.argv[1:] else 1_000_000, Targets()
    with tempfile.TemporaryDirectory() as name:
        writer = Process(target=write_exports, args=(Path(name), jobs))  # keeps this process small
        writer.start()
        writer.join()
        print("| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
        measure_loads(Path(name), targets)
        measure_questions(Path(name), targets)
        measure_replays(Path(name), targets)
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
