"""Numbers that no cluster has. They come from damaged files, and would overflow every sum that they enter."""

import polars as pl

_CEILINGS = {
    **dict.fromkeys(("nodes", "gpus", "held_gpus", "min_gpus"), 10**7),
    **dict.fromkeys(("cpus", "held_cpus"), 10**9),
    **dict.fromkeys(("memory_mb", "held_memory_mb"), 10**13),
    **dict.fromkeys(("time_limit", "run_seconds", "suspended_seconds"), 10**11),
}
_TIME_CEILING = 253_402_000_000  # the last days that a calendar can show, in the year 9999


def absurd_rows(frame: pl.DataFrame) -> dict[int, str]:
    """Each such row's index, with a column that shows it."""
    found: dict[int, str] = {}
    for column in frame.iter_columns():
        ceiling = _TIME_CEILING if column.name.endswith("_at") else _CEILINGS.get(column.name)
        if ceiling and column.dtype.is_numeric():
            sound = column.is_between(-ceiling // 100, ceiling)
            found |= {} if sound.all() else dict.fromkeys((~sound).arg_true(), column.name)
    return found
