"""Values that no cluster has. They come from damaged files and wrong clocks, and would spoil every total."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from waitlens.model.units import DAY

_CEILINGS = {
    **dict.fromkeys(("nodes", "gpus", "held_gpus", "min_gpus"), 10**7),
    **dict.fromkeys(("cpus", "held_cpus"), 10**9),
    **dict.fromkeys(("memory_mb", "held_memory_mb"), 10**13),
    **dict.fromkeys(("time_limit", "run_seconds", "suspended_seconds"), 10**11),
}
_TIME_CEILING = 253_402_000_000  # the last days that a calendar can show, in the year 9999
_FIRST_CLUSTER_DAY = 7_305  # 1990
_LONGEST_SILENCE = 3 * 365  # days
_LONGEST_SILENCE_AHEAD = 7  # before a day that has not come yet
_ZONE_SLACK = 2


def too_large(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """By column, which rows have such a value."""
    found = {}
    for column in frame.iter_columns():
        ceiling = _TIME_CEILING if column.name.endswith("_at") else _CEILINGS.get(column.name)
        if (
            ceiling
            and column.dtype.is_numeric()
            and not (sound := column.is_between(-ceiling // 100, ceiling)).all()
        ):
            found[column.name] = ~sound.fill_null(True)
    return found


@dataclass(frozen=True)
class Strays:
    """The days of a file that lie far from the rest of it, counted from 1970."""

    impossible: frozenset[int]  # also before there were clusters, or still to come
    remote: frozenset[int]  # perhaps an older export, if a whole job lies in them

    def __bool__(self) -> bool:
        return bool(self.impossible or self.remote)


def strays(times_by_day: Mapping[int, int], now: int) -> Strays:
    """Judged against the file itself: a trace may count from 1970, and this machine's clock may be wrong."""
    today, days = now // DAY + _ZONE_SLACK, sorted(times_by_day)
    eras = [days[:1]] if days else []
    for before, day in pairwise(days):
        if day - before > (_LONGEST_SILENCE_AHEAD if before <= today < day else _LONGEST_SILENCE):
            eras.append([])
        eras[-1].append(day)

    def is_possible(era: list[int]) -> bool:
        return _FIRST_CLUSTER_DAY <= era[0] <= today

    eras.sort(key=lambda era: (sum(map(times_by_day.__getitem__, era)), is_possible(era), era[0]))
    return Strays(
        frozenset(day for era in eras[:-1] if not is_possible(era) for day in era),
        frozenset(day for era in eras[:-1] if is_possible(era) for day in era),
    )


def stray_times(attempts: pl.DataFrame, found: Strays) -> dict[str, pl.Series]:
    """By column, which attempts have a time that cannot be."""

    def among(name: str, days: frozenset[int]) -> pl.Series:
        return (attempts[name] // DAY).is_in(list(days)).fill_null(False)

    is_old_job = among("submitted_at", found.remote)
    is_old_job &= among("ended_at", found.remote) if "ended_at" in attempts.columns else False
    names = (name for name in attempts.columns if name.endswith("_at") and name != "observed_at")
    wrong = {
        name: among(name, found.impossible) | (among(name, found.remote) & ~is_old_job) for name in names
    }
    return {name: rows for name, rows in wrong.items() if rows.any()}
