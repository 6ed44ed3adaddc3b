"""Times in a site's own SLURM_TIME_FORMAT, such as 25.12.2026 05:32:12."""

import re

import polars as pl

from waitlens.ingest.source import Source
from waitlens.ingest.written_times import AmbiguousDate, Written
from waitlens.model.units import FOREVER

_NUMERIC_DATE = re.compile(r"(?<![\d:./-])\d\d?[./-]\d\d?[./-]\d\d(?:\d\d)?(?=[ T_-]\d\d?:\d\d)")


def readings(texts: pl.Series, source: Source) -> tuple[pl.Series, pl.Series]:
    """As `clock.readings`. Null for a time without a year or a clock, as the format `relative` gives."""
    written = Written(texts.set(~texts.str.contains(r"\d:\d\d").fill_null(False), None))
    zone, order = source.options.zone, source.options.date_order or _order(written, source)
    try:
        early = written.epochs(zone, order)
    except AmbiguousDate as unclear:
        raise unclear.refusal(source.label) from None
    return early, written.epochs(zone, order, not_before=pl.repeat(FOREVER, len(texts), eager=True))


def _order(written: Written, source: Source) -> str | None:
    """The one order that these dates show, or else those at the start of the file."""
    orders = set(written.orders_shown())
    if not orders:
        dates = pl.Series(sorted(set(_NUMERIC_DATE.findall(source.head))), dtype=pl.String)
        orders = set(Written(dates + " 00:00").orders_shown())
    return orders.pop() if len(orders) == 1 else None
