"""Times the replay, node by node and beside AccaSim. Times are CPU seconds.

    pip install accasim
    python benchmarks/replay.py [FOLDER]

FOLDER holds exports with times in UTC. Without it, a synthetic Slurm history of 100,000 jobs is made, with
quotas, drains, CPU-only jobs and a deep backlog. Exits 1 if a target is missed.
"""

import json
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from measure import WAITLENS, Targets, cost
from workload import simulate, write_export

from waitlens.cluster.limits import is_shared
from waitlens.model.collector import no_collection
from waitlens.pipeline.opening import open_store
from waitlens.replay.engine import Engine
from waitlens.replay.history import read_history
from waitlens.replay.scenario import Scenario

JOBS = 100_000
RATES = {"easy": 10_000, "conservative": 3_000}
RATE_UNDER_QUOTAS = 3_000  # every pass has to step over the jobs that a quota holds
SWF_JOBS, SWF_NODES, SWF_CORES = 20_000, 200, 8
# AccaSim still uses a name that Python 3.10 removed.
PEER = """
import collections, collections.abc, logging
logging.disable()
collections.Mapping = collections.abc.Mapping
from accasim.base.allocator_class import FirstFit
from accasim.base.scheduler_class import EASYBackfilling
from accasim.base.simulator_class import Simulator
Simulator("jobs.swf", "system.json", EASYBackfilling(FirstFit())).start_simulation()
"""


def measure_engine(db: Path, targets: Targets) -> None:
    store = open_store(db)
    [(first, last)] = store.rows("select min(submitted_at), max(submitted_at) from internal.jobs")
    history = read_history(store, first, last + 1)
    jobs = len(history.world.submissions)
    unlimited = replace(history.world, limits=[])
    runs = [(unlimited, backfill, "no quotas", target) for backfill, target in RATES.items()]
    if any(map(is_shared, history.world.limits)):
        runs += [(history.world, backfill, "with quotas", RATE_UNDER_QUOTAS) for backfill in RATES]
    for world, backfill, quotas, target in runs:
        began = time.process_time()
        with no_collection():
            Engine(Scenario(world, history.rules | {"backfill": backfill})).run()
        rate = jobs / (time.process_time() - began)
        work = f"Replay {jobs:,} jobs on nodes, {backfill} backfill, {quotas}"
        targets.report(work, f"{rate:,.0f} jobs/s", f"{target:,}", rate >= target)

    [(worst,)] = store.rows("select job_id from internal.jobs order by wait_seconds desc, job_id limit 1")
    seconds = cost(*WAITLENS, "diagnose", worst, "--what-if", "--db", db).seconds
    targets.report("What-ifs for the worst wait", f"{seconds:.1f} s", "10 s", seconds <= 10)


def write_swf(folder: Path) -> None:
    """Jobs that ask for 85% of the processors."""
    rng, processors = random.Random(1), SWF_NODES * SWF_CORES
    sizes = rng.choices((1, 2, 4, 8, 16, 64, 256), (50, 12, 11, 17, 6, 3, 1), k=SWF_JOBS)
    runs = [60 + round(rng.expovariate(1 / 7_200)) for _ in sizes]
    span = round(sum(size * run for size, run in zip(sizes, runs, strict=True)) / processors / 0.85)
    times = sorted(rng.randrange(span) for _ in sizes)
    lines = [f"; MaxProcs: {processors}", "; UnixStartTime: 0"]
    for number, (at, size, run) in enumerate(zip(times, sizes, runs, strict=True), 1):
        limit = round(run * rng.uniform(1.05, 3))
        lines.append(f"{number} {at} 0 {run} {size} -1 1 {size} {limit} 1 1 1 1 1 1 1 -1 -1")
    (folder / "jobs.swf").write_text("\n".join(lines) + "\n")
    system = {
        "groups": {"g": {"core": SWF_CORES, "mem": 1000}},
        "resources": {"g": SWF_NODES},
        "equivalence": {"processor": {"core": 1}},
        "start_time": 0,
    }
    (folder / "system.json").write_text(json.dumps(system))


def measure_beside_peer(folder: Path, targets: Targets) -> None:
    """Whole processes, one run with EASY backfill each. Ours starts from a store."""
    write_swf(folder)
    db = folder / "swf.duckdb"
    cost(*WAITLENS, "ingest", folder / "jobs.swf", "--db", db)
    ours = SWF_JOBS / cost(*WAITLENS, "replay", "--draws", 1, "--db", db).seconds
    (folder / "peer.py").write_text(PEER)  # it writes its results beside the script
    peer = SWF_JOBS / cost(sys.executable, "peer.py", folder=folder).seconds
    figure = f"{ours:,.0f} jobs/s, {ours / peer:.0f} times AccaSim's {peer:,.0f}"
    targets.report(f"Replay {SWF_JOBS:,} jobs of one SWF", figure, "10 times", ours >= 10 * peer)


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        exports = Path(sys.argv[1]) if sys.argv[1:] else folder / "exports"
        if not sys.argv[1:]:
            write_export(simulate(JOBS), exports)
        cost(*WAITLENS, "ingest", exports, "--tz", "UTC", "--db", folder / "nodes.duckdb")
        print("| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
        measure_engine(folder / "nodes.duckdb", targets)
        measure_beside_peer(folder, targets)
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
