"""Whether two periods differ by more than this cluster's own periods do.

Waits come in episodes, so jobs are not independent draws, and whole periods are the unit. A measure's variation is
taken between the periods of the same length on each side of the change, on a logarithmic scale. Where the store has
too few, it is taken between halves or thirds, which can only understate it.
"""

from collections.abc import Callable, Iterator
from math import exp, log, sqrt
from statistics import fmean
from typing import Literal, NamedTuple

import polars as pl

from waitlens.model.data import Data
from waitlens.model.period import Period

FEWEST_JOBS = 20
_FEWEST_IN_A_WINDOW, _MOST_WINDOWS, _FEWEST_DEGREES = 5, 8, 4
_MATERIAL = 0.05  # a smaller relative change is no change, however certain
# Wider than the 1.96 of one measure, since a verdict rests on seven. benchmarks/compare.py measures the result.
_Z = 2.4

Statistic = Callable[[pl.DataFrame, str], float]  # of the jobs, by a column of waits


class Difference(Data):
    before: float | None
    after: float | None
    change: float | None = None  # this and the rest are None with too few jobs
    low: float | None = None
    high: float | None = None
    by_load: float | None = None  # the change that the load alone would have made
    factor: float | None = None  # the least ratio that the range would have shown
    direction: Literal["better", "worse", "noise"] | None = None

    def doubt(self) -> None:
        """Takes back a clear direction."""
        if self.direction in ("better", "worse"):
            self.direction, self.low, self.high = "noise", min(self.low or 0, 0), max(self.high or 0, 0)


class Sample(NamedTuple):
    """The jobs of both sides, and of the windows in which each side's rules held."""

    before: pl.DataFrame
    after: pl.DataFrame
    windows: list[list[pl.DataFrame]]
    parts: int  # of a period, that a window is
    seconds: int  # of the shorter period

    @classmethod
    def of(cls, jobs: pl.DataFrame, before: Period, after: Period, listed: Period) -> "Sample":
        def within(began: float, ended: float) -> pl.DataFrame:
            first, last = jobs["submitted_at"].search_sorted(pl.Series([round(began), round(ended)]), "left")
            return jobs[first:last]

        def windows(side: Period, away: int, length: float) -> Iterator[pl.DataFrame]:
            """Through a side, and on from it away from the other."""
            edge = side.ended if away < 0 else side.began
            for n in range(max(_MOST_WINDOWS, round(side.seconds / length))):
                began, ended = sorted((edge + away * n * length, edge + away * (n + 1) * length))
                if (
                    began >= min(listed.began, side.began) - length / 10
                    and ended <= max(listed.ended, side.ended) + length / 10
                ):
                    yield within(began, ended)

        away, shorter = -1 if before.began <= after.began else 1, max(min(before.seconds, after.seconds), 1)
        for parts in (1, 2, 3):
            found = [[*windows(before, away, shorter / parts)], [*windows(after, -away, shorter / parts)]]
            sample = cls(
                within(before.began, before.ended), within(after.began, after.ended), found, parts, shorter
            )
            if _degrees(sample.filled) >= _FEWEST_DEGREES:
                break
        return sample

    @property
    def filled(self) -> list[list[pl.DataFrame]]:
        return [
            [each for each in side if each["wait"].count() >= _FEWEST_IN_A_WINDOW] for side in self.windows
        ]

    def where(self, condition: pl.Expr) -> "Sample":
        windows = [[each.filter(condition) for each in side] for side in self.windows]
        return Sample(
            self.before.filter(condition), self.after.filter(condition), windows, self.parts, self.seconds
        )

    def difference(self, statistic: Statistic, least: float, *, among: int = 1) -> Difference:
        """`least` is the smallest change that counts. `among` is the number of groups that are tried."""
        before, after = (statistic(side, "wait") if side["wait"].count() else None for side in self[:2])
        windows, degrees = self.filled, _degrees(self.filled)
        if (
            before is None
            or after is None
            or not degrees
            or min(side["wait"].count() for side in self[:2]) < FEWEST_JOBS
        ):
            return Difference(before, after)
        usual = (before + after) / 2
        floor, queued = least + _MATERIAL * usual, [_mean(side["queued"]) for side in self[:2]]

        def own(jobs: pl.DataFrame) -> float:
            return log(statistic(jobs, "wait") + floor)

        def load(jobs: pl.DataFrame) -> float:
            return log(statistic(jobs, "fixed") + floor + 0.2 * usual)

        spread = min(
            _spread([[*map(own, side)] for side in windows]),
            _spread([[own(each) - load(each) for each in side] for side in windows]),
        )
        if self.parts > 1:  # where waits last as long as the period, its parts lie in one episode
            spread = max(spread, max(queued) / self.seconds)
        z = _Z + 0.3 * log(among)
        margin = _student(z, degrees) * spread * sqrt(2 / self.parts)
        low, high = (
            max((after + floor) * exp(side * min(margin, 20)) - floor, 0) - before for side in (-1, 1)
        )
        # The crude queue may miss how this measure follows the load, so its mean wait counts if that moved further.
        old, new = (log(_mean(side["fixed"]) + 1 + _MATERIAL * fmean(queued)) for side in self[:2])
        shift = (max if after > before else min)(load(self.after) - load(self.before), new - old)
        by_load = max((before + floor) * exp(shift) - floor, 0) - before
        found = Difference(before, after, after - before, low, high, by_load, exp(min(margin, 20)), "noise")
        if abs(after - before) >= max(least, _MATERIAL * before):
            found.direction = (
                "worse" if low > max(by_load, 0) else "better" if high < min(by_load, 0) else "noise"
            )
        return found


def _mean(values: pl.Series) -> float:
    return float(values.sum()) / len(values)


def _degrees(sides: list[list[pl.DataFrame]] | list[list[float]]) -> int:
    return sum(max(len(side) - 1, 0) for side in sides)


def _spread(sides: list[list[float]]) -> float:
    """The standard deviation within each side, pooled."""
    return sqrt(sum((value - fmean(side)) ** 2 for side in sides for value in side) / _degrees(sides))


def _student(z: float, degrees: int) -> float:
    """Student's t at the level of a normal z, by the Cornish-Fisher expansion."""
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))
