"""A table's time columns, read together: one shows how to read another."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

import polars as pl

from waitlens.ingest import written_times
from waitlens.ingest.tables.handover import RELATIVE_TIMES
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.table import Table, without
from waitlens.model.units import DAY

_ESSENTIAL = ("submitted_at", "started_at", "time", "day", "until", "starts_at", "began_at")
_NOT_YET = r"^((0|-1)([.,]0+)?|(0000-00-00|0001-01-01|1970-01-01).*)$"  # what programs write for no time
_DIGITS_OF_A_DAY = r"^(19|20)\d\d[01]\d[0-3]\d"


def read_times(
    table: Table, wanted: Sequence[str], user: UserMap, of_dates: bool = False
) -> dict[str, pl.Series]:
    """Epoch seconds for each field that has a column. The first shows what numbers count, and no other precedes it."""
    names, unit, origin = (
        [name for name in wanted if name in table.mapping],
        user["units"].get("times"),
        user.get("origin"),
    )
    if not names:
        return {}
    numbers = {name: _numbers(table, name) for name in names}
    written = {
        name: written_times.Written(without(table.figures(name), numbers[name].is_not_null()))
        for name in names
    }
    order = table.source.options.date_order or _order_shown(written.values())
    lead, counting, unit = names[0], "epoch", unit or table.mapping[names[0]].unit

    def has_serials(name: str) -> bool:
        is_of_dates = (of_dates or table.mapping[name].is_called_date) and not origin
        return not unit and written_times.are_serials(numbers[name], is_of_dates)

    if 2 * numbers[lead].count() > table.text(lead).count():
        counting = "spreadsheet" if has_serials(lead) else _counting(table, numbers[lead], unit, origin)

    found: dict[str, pl.Series] = {}
    for name in names:
        zone = table.mapping[name].zone or table.source.options.zone
        not_yet = table.text(name).str.contains(_NOT_YET)
        try:
            epochs = written[name].epochs(zone, order, found.get(lead))
        except written_times.AmbiguousDate as unclear:
            raise unclear.refusal(f"{table.source.label}, line {table.lines[unclear.row]}") from None
        if counting == "spreadsheet" or (counting == "epoch" and has_serials(name)):
            counted = written_times.spreadsheet_epochs(numbers[name], zone, found.get(lead))
        elif counting == "epoch":
            counted = written_times.counted_epochs(numbers[name])
        else:
            start = origin.replace(tzinfo=origin.tzinfo or zone).timestamp() if origin else 0
            seconds = numbers[name] / written_times.PER_SECOND[counting]
            counted = (without(seconds, seconds > 2**32) + start).floor().cast(pl.Int64, strict=False)
            not_yet = seconds < 0
        found[name] = without(epochs.fill_null(counted), not_yet)
        if (day := table.mapping[name].day) and name != lead and day == table.mapping[lead].day:
            found[name] = _past_midnight(table, found, name)
        lost = table.text(name).is_not_null() & found[name].is_null() & ~not_yet.fill_null(False)
        table.unreadable(name, lost, "a time such as 2026-03-04 10:00:00", essential=name in _ESSENTIAL)
    return found


def _past_midnight(table: Table, found: dict[str, pl.Series], name: str) -> pl.Series:
    """Where one date serves a whole row, a time that seems to precede the last is of a later day."""
    before = pl.select(
        pl.max_horizontal(*(times for other, times in found.items() if other != name))
    ).to_series()
    days = ((before - found[name]) / DAY).ceil().clip(0).cast(pl.Int64)
    remark = "One date serves each row, so a wait or a run of over a day cannot be seen."
    if remark not in table.facts.remarks:
        table.facts.remarks.append(remark)
    return found[name] + days * DAY


def _numbers(table: Table, name: str) -> pl.Series:
    """The cells that are counts, and not dates without separators."""
    texts = table.text(name)
    is_moment = texts.str.contains(_DIGITS_OF_A_DAY + r"[0-2]\d[0-5]\d[0-5]\d$")
    return without(table.number(name), is_moment | texts.str.contains(_DIGITS_OF_A_DAY + "$").all())


def _order_shown(columns: Iterable[written_times.Written]) -> str | None:
    shown = Counter(order for column in columns for order in column.orders_shown())
    if shown["ymd"]:
        return "ymd"
    return max(shown, key=shown.__getitem__) if shown["dmy"] != shown["mdy"] else None


def _counting(table: Table, numbers: pl.Series, unit: str | None, origin: datetime | None) -> str:
    counting = written_times.counting(numbers)
    if unit in written_times.PER_SECOND and (counting != "epoch" or origin):
        counting = unit
    elif counting in written_times.PER_SECOND:
        table.facts.remarks.append(
            f"Times are taken to be in {counting}; [units] in --map FILE changes that."
        )
    if counting in written_times.PER_SECOND and origin is None:
        table.facts.remarks.append(f"{RELATIVE_TIMES} Give origin in --map FILE to date them.")
    return counting
