"""Tells whether an export's priorities are those at submission, as Slurm's accounting keeps them, or have aged.

Among like jobs, a priority that was fixed at submission cannot follow the wait that came after it.
"""

import polars as pl

KEYS = ("priority", "tenant", "queue", "qos", "submitted_at", "eligible_at", "started_at")

_LONGER = 600  # seconds by which two waits must differ: priorities move in steps of some minutes
_FEWEST_PAIRS = 30
_NEARLY_ALL = 0.9
_SAMPLE = 100_000

col = pl.col


def points_per_second(jobs: pl.DataFrame) -> float | None:
    """None unless, of two like jobs in a row, the one that waited longer nearly always has more."""
    waited = col("started_at") - pl.coalesce("eligible_at", "submitted_at")
    alike = ("tenant", "queue", "qos")
    pairs = (
        jobs.tail(_SAMPLE)
        .sort("submitted_at", "priority")
        .filter(col("priority").is_not_null(), col("started_at").is_not_null())
        .select(longer=waited.diff().over(alike), more=col("priority").diff().over(alike))
        .filter(col("longer").abs() >= _LONGER)
    )
    rates = pairs["more"] / pairs["longer"]
    if len(rates) < _FEWEST_PAIRS or (rates > 0).sum() < _NEARLY_ALL * len(rates):
        return None
    return float(pl.select(pl.lit(rates).median().round_sig_figs(3)).item())
