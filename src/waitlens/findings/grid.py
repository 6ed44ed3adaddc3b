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
        step = max(-(-period.seconds // MOST_TICKS), 1)
        times = range(period.began, period.ended, step)
        listed = pl.Series(
            [any(part.began <= at < part.ended for part in covered) for at in times], dtype=pl.Boolean
        )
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

    def summed(self, spans: pl.DataFrame) -> pl.DataFrame:
        """One row per tick, with each amount of the spans that are open then."""
        return self.levels(self.changes(spans))

    def means(self, level: pl.Series, slices: int) -> list[float]:
        """In equal slices of the listed ticks, to tell what is chronic from what happened once."""
        known = level.filter(self.listed)
        parts = (known[known.len() * n // slices : known.len() * (n + 1) // slices] for n in range(slices))
        return [float(part.sum()) / max(part.len(), 1) for part in parts]

    def zeros(self) -> pl.Series:
        return pl.zeros(self.ticks, eager=True)

    def hours(self, level: pl.Series) -> float:
        """Over the listed ticks."""
        return float(level.filter(self.listed).sum()) * self.step / 3600
