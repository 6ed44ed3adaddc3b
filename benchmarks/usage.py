"""Loads a quarter of one-minute readings from 500 GPUs, with the jobs that held them.

    python benchmarks/usage.py [DAYS]

The readings are made up: each GPU is busy for hours, and idle for one hour in seven.
"""

import sys
import tempfile
from pathlib import Path

from measure import WAITLENS, Targets, cost

NODES, GPUS, BEGAN = 125, 4, 1_790_812_800

WRITE = """
copy (
    select {began} + 60 * minute as time, 'gpu' || gpu // {gpus} as node, gpu % {gpus} as device,
           if((minute // 60 + gpu // {gpus}) % 7 = 0, 0, 60 + hash(minute, gpu) % 40) as gpu_util
    from (select range // {all} as minute, range % {all} as gpu from range({days} * 1440 * {all}))
) to 'usage.csv';
copy (
    select day || '-' || node as job_id, {began} + 86400 * day as submit_time, submit_time as start_time,
           start_time + 86000 as end_time, {gpus} as gpus, 'gpu' || node as node_list
    from range({days}) days(day), range({nodes}) nodes(node)
) to 'jobs.csv'
"""


def main() -> None:
    days, targets = int(sys.argv[1]) if sys.argv[1:] else 90, Targets()
    write = WRITE.format(began=BEGAN, days=days, nodes=NODES, gpus=GPUS, all=NODES * GPUS)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cost(sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", write, folder=folder)
        load = cost(*WAITLENS, "ingest", "jobs.csv", "usage.csv", "--tz", "UTC", folder=folder)
        query = cost(*WAITLENS, "sql", "select count(*) from idle_spells", folder=folder)
        megabytes = (folder / "waitlens.duckdb").stat().st_size / 2**20
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    figure = f"{load.seconds:.0f} s, {load.megabytes:,.0f} MB, a store of {megabytes:.0f} MB"
    targets.report(f"Ingest {days * 1440 * NODES * GPUS:,} readings", figure, "2 GB", load.megabytes <= 2048)
    targets.report("Query `idle_spells`", f"{query.seconds:.1f} s", "10 s", query.seconds <= 10)
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
