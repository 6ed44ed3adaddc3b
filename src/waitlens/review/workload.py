"""What the load alone does to waits: the same jobs, replayed through a queue whose rules never change.

That queue is first come, first served, with a pool for each GPU model. It is crude, but where a busy week raised
its waits, the week's real waits are no sign of a worse scheduler.
"""

from heapq import heappop, heappush

import polars as pl
from polars import col

from waitlens.findings.scope import Scope
from waitlens.review.waits import grouping
from waitlens.store.reads.review.groups import COMPARED

_USABLE = 0.97  # of the most that was ever in use: a real scheduler seldom packs that well


def every_job(scope: Scope) -> pl.DataFrame:
    """Of the whole store, in order of arrival."""
    return with_fixed_queue(
        scope.during(scope.known).frame(COMPARED, **grouping(scope, "priority")._asdict())
    )


def with_fixed_queue(jobs: pl.DataFrame) -> pl.DataFrame:
    """Adds each job's wait there, as `fixed`."""
    has_pools = jobs.filter(col("asked") > 0)["gpu_model"].null_count() == 0
    pools = jobs.partition_by("gpu_model") if has_pools and jobs.height else [jobs]
    return pl.concat(pool.with_columns(fixed=_waits(pool)) for pool in pools).sort(
        "submitted_at", maintain_order=True
    )


def _waits(jobs: pl.DataFrame) -> pl.Series:
    ran = jobs.drop_nulls("started_at")
    steps = pl.concat(
        [
            ran.select(at="started_at", by="asked"),
            ran.select(at=col("started_at") + col("ran"), by=-col("asked")),
        ]
    )
    size = free = _USABLE * (steps.sort("at", "by").select(col("by").cum_sum().max()).item() or 0)
    running: list[tuple[int, float]] = []
    waits, now = [], 0
    for submitted, asked, seconds in jobs.select(
        "submitted_at", col("asked").clip(0, size), "ran"
    ).iter_rows():
        now = max(now, submitted)
        while running and seconds and (running[0][0] <= now or free < asked - 1e-6):
            end, freed = heappop(running)
            now, free = max(now, end), free + freed
        heappush(running, (now + seconds, asked if seconds else 0))
        free -= asked if seconds else 0
        waits.append(now - submitted if asked else 0)
    return pl.Series(waits, dtype=pl.Float64)
