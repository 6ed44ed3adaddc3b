"""How often `compare` finds a change where there is none, and how large a real one must be.

    python benchmarks/compare.py [SEEDS]

Each seed is a history of workload.py, whose scheduler never changes. A real change divides the waits after a date.
"""

import sys
from collections import Counter
from itertools import product

import polars as pl
from polars import col
from workload import BEGAN, DAY, ENDED, simulate

from waitlens.model.period import Period
from waitlens.review.compare import groups, measures, verdict
from waitlens.review.uncertainty import Sample
from waitlens.review.workload import with_fixed_queue

JOBS, LEAST_SECONDS, MOST_FALSE = 20_000, 10, 0.05
LENGTHS, DATES, FACTORS = (1, 7, 14), (21, 35, 49, 63), (2, 5, 10, 30)


def history(seed: int) -> pl.DataFrame:
    rows = [
        {
            "submitted_at": job.submitted,
            "started_at": job.started,
            "ran": job.runs if job.started else 0,
            "wait": job.started and job.started - job.submitted,
            "queued": (job.started or ENDED) - job.submitted,
            "never_started": not job.started,
            "rerun": False,
            "asked": float(job.gpus),
            "gpu_model": partition.name,
            "tenant": job.team,
        }
        for partition, job in simulate(JOBS, seed).jobs
    ]
    return with_fixed_queue(pl.DataFrame(rows))


def sample(jobs: pl.DataFrame, at: int, days: int, has_history: bool, factor: int) -> Sample:
    before, after = Period(at - days * DAY, at), Period(at, at + days * DAY)
    listed = Period(BEGAN, ENDED) if has_history else Period(before.began, after.ended)
    changed = jobs.with_columns(
        col("wait", "queued") / pl.when(col("submitted_at") < at).then(1).otherwise(factor)
    )
    return Sample.of(changed, before, after, listed)


def main(seeds: int) -> None:
    histories, alarms, pairs = [history(seed) for seed in range(201, 201 + seeds)], 0, 0
    print(
        "| Days a side | Store | False verdict | A tenant falsely worse |",
        *(f"{each}x |" for each in FACTORS),
    )
    print("|--:|---|" + "--:|" * (2 + len(FACTORS)))
    for days, has_history in product(LENGTHS, (True, False)):
        seen: Counter[object] = Counter()
        for (number, jobs), date in product(enumerate(histories), DATES):
            at = BEGAN + (date + number % 14) * DAY - 7 * DAY
            same = sample(jobs, at, days, has_history, 1)
            seen["false"] += verdict(measures(same, LEAST_SECONDS)[1]) in ("improved", "mixed", "worse")
            seen["hurt"] += any(
                row.direction == "worse" for row in groups(same, "tenant", LEAST_SECONDS, str)
            )
            for factor in FACTORS:
                changed = sample(jobs, at, days, has_history, factor)
                seen[factor] += verdict(measures(changed, LEAST_SECONDS)[1]) == "improved"
        tried = seeds * len(DATES)
        shares = (f"{seen[key] / tried:.0%} |" for key in ("false", "hurt", *FACTORS))
        print(f"| {days} | {'90 days' if has_history else 'the two periods'} |", *shares, flush=True)
        alarms, pairs = alarms + seen["false"], pairs + tried
    print(f"\n{alarms} false verdicts in {pairs} comparisons: {alarms / pairs:.1%}")
    sys.exit(alarms > MOST_FALSE * pairs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
