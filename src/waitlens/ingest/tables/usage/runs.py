"""Merges readings into samples as they stream by. docs/usage.md states the rule.

Each hour of each series is merged by itself, so the result does not depend on how the readings are batched.
"""

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.model.records import IDLE_BELOW, SHORTEST_IDLE, Sample
from waitlens.model.units import HOUR

SERIES = ("metric", "job_id", "node", "device")
_READINGS_AT_ONCE = 500_000
_LATE = 1.5  # steps, after which the next reading leaves a gap

_at, _value, _series = pl.col("at"), pl.col("value"), pl.col("series")


class Runs:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._numbers: dict[tuple[str | None, ...], int] = {}
        self._waiting: list[pl.DataFrame] = []
        self._open = pl.DataFrame(
            schema={"series": pl.Int64, "at": pl.Int64, "value": pl.Float64, "line": pl.Int64}
        )
        self._step: int | None = None

    def number(self, series: tuple[str | None, ...]) -> int:
        """For the column `series`, from the values of SERIES."""
        return self._numbers.setdefault(series, len(self._numbers))

    def add(self, readings: pl.DataFrame) -> None:
        """With the columns `at`, `value` and `line`, and either `series` or those of SERIES."""
        if "series" not in readings.columns:
            named = readings.select(SERIES).unique(maintain_order=True)
            numbered = named.with_columns(
                series=pl.Series(map(self.number, named.iter_rows()), dtype=pl.Int64)
            )
            readings = readings.join(numbered, SERIES, nulls_equal=True, maintain_order="left")
        self._waiting.append(readings.select(self._open.columns).cast(self._open.schema))
        if sum(map(len, self._waiting)) >= _READINGS_AT_ONCE:
            self._merge(is_last=False)

    def finish(self) -> None:
        self._merge(is_last=True)

    def _merge(self, is_last: bool) -> None:
        new = pl.concat([self._open.clear(), *self._waiting])
        self._waiting.clear()
        # More may come of the hour that each series was last seen in.
        going_on = new.group_by("series").agg(hour=_at.last() // HOUR).head(0 if is_last else new.height)
        readings = (
            pl.concat([self._open, new])
            .with_columns(hour=_at // HOUR)
            .sort("series", "at", -_value)  # of readings that nothing tells apart, the highest stays
        )
        same_series = _series == _series.shift()
        readings = readings.filter(~(same_series & (_at == _at.shift())).fill_null(False))
        gaps = readings.select(_at.diff().filter(same_series).quantile(0.5, "lower"))
        self._step = self._step or (gaps.item() and int(gaps.item()))
        readings = readings.with_columns(until=_until(self._step or 0))
        self._open = readings.join(going_on, ["series", "hour"], "semi").select(self._open.columns)
        done = readings.join(going_on, ["series", "hour"], "anti", maintain_order="left")
        if done.height:
            names = pl.DataFrame(list(self._numbers), dict.fromkeys(SERIES, pl.String), orient="row")
            samples = _samples(done)
            self._facts.add_frame(Sample, samples.hstack(names[samples["series"]]).drop("series"))
            first, last = done.select(first=_at.min(), last=_at.max()).row(0)
            self._facts.cover_from(first)
            self._facts.saw(last)


def _until(step: int) -> pl.Expr:
    """A reading stands until the next, or for one step if that is late."""
    following = pl.when(_series == _series.shift(-1)).then(_at.shift(-1))
    return pl.when(following <= _at + _LATE * step).then(following).otherwise(_at + step)


def _samples(readings: pl.DataFrame) -> pl.DataFrame:
    def numbered(*changes: pl.Expr) -> pl.Expr:
        return pl.any_horizontal(*(change.fill_null(True) for change in changes)).cum_sum()

    quiet, part, until = pl.col("quiet"), pl.col("part"), pl.col("until")
    runs = (
        readings.with_columns(
            part=numbered(_series != _series.shift(), pl.col("hour").diff() != 0, _at != until.shift()),
            quiet=_value < IDLE_BELOW,
            seconds=(until - _at).clip(1),
        )
        .group_by(run=numbered(part != part.shift(), quiet != quiet.shift()), maintain_order=True)
        .agg(
            pl.first("series", "line", "part", "quiet", "at"),
            pl.last("until"),
            pl.sum("seconds"),
            total=(_value * pl.col("seconds")).sum(),
            lowest=_value.min(),
            highest=_value.max(),
        )
    )
    # At the edge of an hour, a short quiet run may be the end of a long one.
    at_edge = (part != part.shift()).fill_null(True) | (part != part.shift(-1)).fill_null(True)
    return (
        runs.with_columns(quiet=quiet & (at_edge | (until - _at >= SHORTEST_IDLE)))
        .group_by(sample=numbered(part != part.shift(), quiet != quiet.shift()), maintain_order=True)
        .agg(
            pl.first("series", "line"),
            pl.min("lowest"),
            pl.max("highest"),
            began_at=_at.first(),
            ended_at=until.last(),
            value=(pl.sum("total") / pl.sum("seconds")).round(2),
        )
        .drop("sample")
    )
