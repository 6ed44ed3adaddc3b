"""Tells from its job numbers whether an accounting export lists every job, and since when.

Slurm numbers jobs in order, so the gaps show what an export left out.
"""

import polars as pl

_FEW = 20  # scattered jobs up to this many were picked by id
_DENSE = 0.5
_THINNER = 0.8  # than the rest of the file: the older jobs are only the ones that outlived sacct's -S


def covered_from(jobs: pl.DataFrame) -> int | None:
    """None if the export was picked by job or by user."""
    if jobs["number"].min() == jobs["number"].max():
        return None
    jobs = jobs.select("number", "owner", "submitted_at", "ended_at")
    first_end = pl.col("ended_at").min()
    older = jobs.filter(pl.col("submitted_at") < first_end)
    newer = jobs.filter(~pl.col("number").is_in(older["number"].implode()))
    density = max(_density(jobs), _density(newer) if newer.height > 1 else 0)
    has_one_owner = jobs["owner"].n_unique() == 1 and not jobs["owner"].has_nulls()
    if density < _DENSE and (has_one_owner or jobs["number"].n_unique() <= _FEW):
        return None
    is_cut = older.height > 1 and _density(older) < _THINNER * min(1, density)
    return int(jobs.select(first_end if is_cut else pl.col("submitted_at").min()).item())


def _density(jobs: pl.DataFrame) -> float:
    """Rows per job number. An array's tasks each take a number, and each have a row."""
    return jobs.height / int(jobs.select(pl.col("number").max() - pl.col("number").min() + 1).item())
