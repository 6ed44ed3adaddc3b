"""Times as Slurm's commands print them."""

from contextlib import suppress

import polars as pl

from waitlens.ingest.slurm import time_format
from waitlens.ingest.slurm.notes import plain
from waitlens.ingest.source import Source
from waitlens.model.units import iso_time


def moment(text: str, source: Source) -> int | None:
    """In any SLURM_TIME_FORMAT that has a year; None for Unknown. Raises ValueError."""
    if not plain(text):
        return None
    if text.isdecimal() and len(text) in (9, 10):
        return int(text)
    if ":" in text:  # a bare date is a time that was cut at a space
        with suppress(ValueError, OverflowError):
            return iso_time(text, source.options.zone)
    at: int | None = time_format.readings(pl.Series([text]), source)[0].item()
    if at is None:
        raise ValueError("a time is not like 2026-12-25T05:32:24; unset SLURM_TIME_FORMAT")
    return at
