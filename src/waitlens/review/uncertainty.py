"""95% ranges for statistics of waits.

Jobs that arrive together wait together, so they are not independent draws. The error of a mean is taken
from how much it varies between ten consecutive batches of jobs (the method of batch means). A quantile's
range is the range of the share of jobs below it, read back as waits (Woodruff's method).
"""

from math import hypot, sqrt
from typing import NamedTuple, cast

import polars as pl

_BATCHES = 10
_STUDENT_T = 2.262  # two-sided 95%, with nine degrees of freedom
FEWEST_JOBS = 2 * _BATCHES


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference of two independent estimates, whose ranges need not be symmetric."""
        change = self.value - other.value
        return Estimate(
            change,
            change - hypot(self.value - self.low, other.high - other.value),
            change + hypot(self.high - self.value, other.value - other.low),
        )


def mean(values: pl.Series) -> Estimate:
    """`values` are in order of arrival."""
    value, margin = cast(float, values.mean()), _margin(values.cast(pl.Float64))
    return Estimate(value, value - margin, value + margin)


def quantile(values: pl.Series, level: float) -> Estimate:
    ordered = values.sort()

    def at(share: float) -> float:
        return cast(float, ordered.quantile(min(max(share, 0), 1), "linear"))

    if_independent = _STUDENT_T * sqrt(level * (1 - level) / values.len())
    margin = max(_margin((values <= at(level)).cast(pl.Float64)), if_independent)
    return Estimate(at(level), at(level - margin), at(level + margin))


def _margin(values: pl.Series) -> float:
    """Never less than if the values were independent."""
    size = values.len()
    if size < _BATCHES:
        return _STUDENT_T * cast(float, values.std() or 0) / sqrt(size)
    batches = (values[size * n // _BATCHES : size * (n + 1) // _BATCHES] for n in range(_BATCHES))
    between = cast(float, pl.Series([batch.mean() for batch in batches]).std()) / sqrt(_BATCHES)
    return _STUDENT_T * max(between, cast(float, values.std()) / sqrt(size))
