"""Written times to epoch seconds."""

from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

import polars as pl

from waitlens.model.units import DAY, iso_time

_NAIVE_EPOCH = datetime(1970, 1, 1)
_STEP = 900  # clocks only ever change on a quarter of an hour
_LAST = 32_503_680_000  # the year 3000: anything later is not a time


def readings(texts: pl.Series, zone: tzinfo) -> tuple[pl.Series, pl.Series]:
    """The earliest and the latest instant that each ISO 8601 or epoch time can mean; null if it is neither.

    The two differ only in the hour that repeats when clocks go back.
    """
    wall = _bounded(texts.str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False, cache=False).dt.epoch("s"))
    early, late = instants(wall, zone)
    if wall.null_count() == texts.null_count():
        return early, late
    numbers = _bounded(texts.cast(pl.Int64, strict=False))
    rest = texts.filter(wall.is_null() & numbers.is_null()).drop_nulls().unique()
    others = texts.replace_strict({text: _lenient(text, zone) for text in rest}, default=None)
    known = numbers.fill_null(_bounded(others.cast(pl.Int64)))
    return early.fill_null(known), late.fill_null(known)


def instants(wall: pl.Series, zone: tzinfo) -> tuple[pl.Series, pl.Series]:
    """The same for seconds that are counted on the wall clock of `zone`."""
    days = (wall // DAY * DAY).drop_nulls().unique().sort()
    steps = [step for day in days for step in _steps(day, zone)]
    if not steps:
        return wall, wall
    places = pl.Series(steps).search_sorted(wall.fill_null(steps[0]), "right") - 1
    early, late = zip(*(_offsets(step, zone) for step in steps), strict=True)
    return wall - pl.Series(early).gather(places), wall - pl.Series(late).gather(places)


def _steps(day: int, zone: tzinfo) -> range:
    """The parts of a day within which the clocks do not change."""
    is_calm = len({*_offsets(day, zone), *_offsets(day + DAY, zone)}) == 1
    return range(day, day + DAY, DAY if is_calm else _STEP)


def _bounded(seconds: pl.Series) -> pl.Series:
    return pl.select(pl.when(seconds.is_between(0, _LAST)).then(seconds)).to_series()


@lru_cache(maxsize=2**16)
def _offsets(wall: int, zone: tzinfo) -> tuple[int, int]:
    moment = _NAIVE_EPOCH + timedelta(seconds=wall)
    first, second = (wall - int(moment.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    return first, min(first, second)  # a time that clocks skipped has one reading too


def _lenient(text: str, zone: tzinfo) -> int | None:
    try:
        return iso_time(text, zone) if ":" in text else None
    except (ValueError, OverflowError):
        return None
