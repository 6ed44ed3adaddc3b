"""Evenly spaced instants at which the cluster's state is read.

Counting at instants turns every "how much, when" into a sum of changes, whatever the number of jobs.
A period of up to MOST_TICKS seconds is read every second, which is exact.
"""

from dataclasses import dataclass

import polars as pl

from waitlens.model.period import Period

MOST_TICKS = 10_000


@dataclass(frozen=True)
class Grid:
    began: int
    step: int
    ticks: int
    listed: pl.Series  # whether the sources list every job then; elsewhere the cluster only looks idle

    @classmethod
    def over(cls, period: Period, covered: list[Period]) -> "Grid":
        step = -(-period.seconds // MOST_TICKS)
        times = range(period.began, period.ended, step)
        listed = pl.Series([any(part.began <= at < part.ended for part in covered) for at in times])
        return cls(period.began, step, len(times), listed)

    def tick(self, column: str) -> pl.Expr:
        """The first tick that is not before the column's time."""
        return ((pl.col(column) - self.began + self.step - 1) // self.step).clip(0, self.ticks)

    def changes(self, spans: pl.DataFrame, *keys: str) -> pl.DataFrame:
        """Spans, with `began_at`, `ended_at` and amounts, as the change in each amount by key and tick."""
        amounts = pl.exclude("began_at", "ended_at", *keys)
        ticked = spans.with_columns(
            self.tick("began_at").fill_null(0), self.tick("ended_at").fill_null(self.ticks)
        ).filter(pl.col("began_at") < pl.col("ended_at"))
        up = ticked.select(*keys, amounts.cast(pl.Float64), tick="began_at")
        down = ticked.select(*keys, -amounts.cast(pl.Float64), tick="ended_at")
        return pl.concat([up, down]).group_by(*keys, "tick").sum()

    def levels(self, changes: pl.DataFrame) -> pl.DataFrame:
        """One row per tick, with the running total of each amount."""
        every = pl.select(tick=pl.int_range(self.ticks))
        summed = every.join(changes.group_by("tick").sum(), on="tick", how="left").sort("tick")
        return summed.select(pl.exclude("tick").fill_null(0).cum_sum().round(6))

    def zeros(self) -> pl.Series:
        return pl.zeros(self.ticks, eager=True)

    def hours(self, level: pl.Series) -> float:
        """Over the listed ticks."""
        return round(float(level.filter(self.listed).sum()) * self.step / 3600, 4)
