"""Tells from its job numbers whether an accounting export lists every job, and since when.

Slurm numbers jobs in order, so the gaps show what an export left out.
"""

import polars as pl

_FEW = 20  # scattered jobs up to this many were picked by id
_DENSE = 0.5
_THINNER = 0.8  # than the rest of the file: the older jobs are only the ones that outlived sacct's -S

_BUSY, _EMPTY = 10, 0.2  # jobs that usually wait or run at once, and a share of those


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


def lists_only_ended(jobs: pl.DataFrame) -> bool:
    """Whether it was cut by End. Then the cluster seems to run empty, while job numbers go missing."""
    submitted, ended = pl.col("submitted_at"), pl.col("ended_at")
    if jobs["ended_at"].has_nulls():
        return False
    first, last = ended.min(), submitted.max()
    usual, at_the_end, missing = jobs.select(
        usual=(ended.clip(first, last) - submitted.clip(first, last)).sum() / (last - first + 1).clip(1),
        at_the_end=(ended > last).sum(),
        missing=pl.col("number").max() - pl.col("number").min() + 1 - pl.col("number").n_unique(),
    ).row(0)
    return bool(usual >= _BUSY and at_the_end < _EMPTY * usual and missing >= usual / 2)


def _density(jobs: pl.DataFrame) -> float:
    """Rows per job number. An array's tasks each take a number, and each have a row."""
    return jobs.height / int(jobs.select(pl.col("number").max() - pl.col("number").min() + 1).item())
