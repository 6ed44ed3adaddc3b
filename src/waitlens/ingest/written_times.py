"""Columns of times, however they are spelled, as epoch seconds."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, tzinfo

import polars as pl

from waitlens.ingest.clock import instants
from waitlens.model.errors import WaitlensError
from waitlens.model.units import DAY

_EPOCH = date(1970, 1, 1)
_FIRST_YEAR, _LAST_YEAR = 1970, 2200
_EPOCH_SECONDS = (631_152_000, 2_524_608_000)  # 1990 to 2050: any other number is not a date
_SPREADSHEET_DAYS = (32_874, 54_789)  # the same years, in days from 1899-12-30
_SPREADSHEET_EPOCH = 25_569
_LONGEST_TRACE = 3 * 365 * DAY
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_CLOCK = (
    r"(?<before>^|\D)(?<hour>\d{1,2})[:时点](?<minute>\d{1,2})分?(?::?(?<second>\d{1,2})(?:[.,]\d+)?秒?)?"
)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(Z|[+-][0-9:]+)?$"
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[T _-]?(\d\d)(\d\d)(\d\d)(Z|[+-]\d{4})?$"
_OFFSET = re.compile(r"(?:\s(?:utc|gmt)?|utc|gmt)([+-])(\d{1,2}):?(\d\d)?(?:\s+\(?[a-z ]+\)?)?\s*$")
_ORDERS = ("dmy", "mdy", "ymd")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FILLER = re.compile(r"t|at|st|nd|rd|th|of|(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_HALF_DAYS = {"am": 0, "pm": 12, "上午": 0, "下午": 12}
_UTC_WORDS = {"z", "utc", "gmt"}


@dataclass(frozen=True)
class _Day:
    """A written time without its clock. There are few of these, so each is parsed once."""

    readings: dict[str, int]  # midnight on the wall clock, by "dmy", "mdy" and "ymd" where each is possible
    offset: int | None
    half_day: int | None

    @property
    def year_last(self) -> dict[str, int]:
        return {order: day for order, day in self.readings.items() if order != "ymd"}

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.year_last.values())) > 1


class AmbiguousDate(ValueError):
    """Nothing in the table says whether the day or the month comes first."""

    def __init__(self, row: int, text: str) -> None:
        super().__init__(text)
        self.row, self.text = row, text

    def refusal(self, place: str) -> WaitlensError:
        return WaitlensError(
            f"{place}: the date {self.text[:40]} is ambiguous, and the others do not show whether the day or the "
            "month comes first. Give --date-order dmy or --date-order mdy."
        )


class Written:
    """A column of dates with clock times."""

    def __init__(self, texts: pl.Series) -> None:
        self._texts = texts
        self._parts = _day_and_clock(texts)
        self._days = {text: day for text in self._parts["day"].drop_nulls().unique() if (day := _day(text))}

    def orders_shown(self) -> Iterator[str]:
        """The order of each date that can be read in only one. 26-11-02 and 26-11-03 are a day apart, not a year."""
        days = self._days.values()

        def span(order: str) -> float:
            read = [day.readings[order] for day in days if order in day.readings]
            return max(read) - min(read) if read else math.inf

        if all("ymd" in day.readings for day in days) and 10 * span("ymd") < min(span("dmy"), span("mdy")):
            return ("ymd" for _ in days)
        return (next(iter(day.year_last)) for day in days if len(day.year_last) == 1)

    def epochs(self, zone: tzinfo, order: str | None, not_before: pl.Series | None = None) -> pl.Series:
        """Of an hour that the clocks repeat, the first, unless that is before `not_before`."""
        if order is None and (unclear := [text for text, day in self._days.items() if day.is_ambiguous]):
            row = self._parts["day"].is_in(unclear).arg_true()[0]
            raise AmbiguousDate(row, self._texts[row])
        days = pl.DataFrame(
            [
                (text, day.readings.get(order or "dmy"), day.offset, day.half_day)
                for text, day in self._days.items()
            ],
            {"day": pl.String, "midnight": pl.Int64, "offset": pl.Int64, "half_day": pl.Int64},
            orient="row",
        )
        hour, minute, second = (
            pl.col(name).cast(pl.Int64, strict=False).fill_null(0) for name in ("hour", "minute", "second")
        )
        clock = (hour % 12 + pl.col("half_day")).fill_null(hour) * 3600 + minute * 60 + second
        times = self._parts.join(days, "day", "left", maintain_order="left").select(
            "offset", wall=pl.when(hour <= 24, minute < 60, second <= 60).then(pl.col("midnight") + clock)
        )
        return (times["wall"] - times["offset"]).fill_null(
            _localise(times["wall"].set(times["offset"].is_not_null(), None), zone, not_before)
        )


def _day_and_clock(texts: pl.Series) -> pl.DataFrame:
    frame, text = texts.to_frame("text"), pl.col("text")
    if texts.str.contains(_ISO).all():  # several times quicker
        clock = {name: text.str.slice(at, 2) for name, at in (("hour", 11), ("minute", 14), ("second", 17))}
        return frame.select(**clock, day=text.str.head(10) + " " + text.str.slice(19))
    return frame.select(text.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7")).select(
        text.str.extract_groups(_CLOCK).struct.field("hour", "minute", "second"),
        day=text.str.replace(_CLOCK, "${before} "),
    )


def _day(text: str) -> _Day | None:
    text, offset = text.lower(), None
    if found := _OFFSET.search(text):
        offset = int(f"{found[1]}1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
        text = text[: found.start()]
    words = re.findall(r"[a-z]+|[上下]午", text.replace("a.m.", "am").replace("p.m.", "pm"))
    months = [MONTHS.index(word[:3]) + 1 for word in words if word[:3] in MONTHS]
    others = {word for word in words if word[:3] not in MONTHS and not _FILLER.fullmatch(word)}
    if others - _UTC_WORDS - _HALF_DAYS.keys():  # such as CST, which is three different zones
        return None
    numbers = re.findall(r"[0-9]{1,9}", re.sub(r"^\s*(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3", text))
    readings = {}
    for order, (year, month, day) in _arrangements(numbers, months).items():
        year += 0 if year >= 100 else 2000 if year < 70 else 1900
        with suppress(ValueError):
            if _FIRST_YEAR <= year <= _LAST_YEAR:
                readings[order] = (date(year, month, day) - _EPOCH).days * DAY
    half_day = next((hours for word, hours in _HALF_DAYS.items() if word in others), None)
    offset = 0 if offset is None and others & _UTC_WORDS else offset
    return _Day(readings, offset, half_day) if readings else None


def _arrangements(numbers: list[str], months: list[int]) -> dict[str, tuple[int, int, int]]:
    """Year, month and day, in each order."""
    if len(numbers) + len(months) != 3 or len(months) > 1:
        return {}
    first, second, last = int(numbers[0]), int(numbers[1]), int(numbers[-1])
    if len(numbers[0]) == 4:
        return dict.fromkeys(_ORDERS, (first, months[0] if months else second, last))
    if months:
        return dict.fromkeys(_ORDERS, (last, months[0], first))
    return {"dmy": (last, second, first), "mdy": (last, first, second), "ymd": (first, second, last)}


def _localise(wall: pl.Series, zone: tzinfo, not_before: pl.Series | None) -> pl.Series:
    early, late = instants(wall, zone)
    return early if not_before is None else late.zip_with((early < not_before).fill_null(False), early)


def counted_epochs(numbers: pl.Series) -> pl.Series:
    """Epoch seconds, milli-, micro- or nanoseconds, each told by its size; null for any other number."""
    scaled = [pl.col("number") / per_second for per_second in PER_SECOND.values()]
    seconds = pl.coalesce(pl.when(option.is_between(*_EPOCH_SECONDS)).then(option) for option in scaled)
    return numbers.to_frame("number").select(seconds.floor().cast(pl.Int64)).to_series()


def spreadsheet_epochs(numbers: pl.Series, zone: tzinfo, not_before: pl.Series | None) -> pl.Series:
    days = numbers.set(~numbers.is_between(*_SPREADSHEET_DAYS).fill_null(False), None)
    return _localise(((days - _SPREADSHEET_EPOCH) * DAY).round().cast(pl.Int64), zone, not_before)


def spreadsheet_days(texts: pl.Expr) -> pl.Expr:
    """Whole serial numbers as ISO 8601 dates, and any other text as it is."""
    days = texts.cast(pl.Int32, strict=False)
    written = (days - _SPREADSHEET_EPOCH).cast(pl.Date)
    return pl.when(days.is_between(*_SPREADSHEET_DAYS)).then(written).cast(pl.String).fill_null(texts)


def is_serial(text: str) -> bool:
    """Whether it could be a spreadsheet's number for a date."""
    found = re.fullmatch(r"([0-9]{5})(?:[.,][0-9]+)?", text)
    return found is not None and _SPREADSHEET_DAYS[0] <= int(found[1]) <= _SPREADSHEET_DAYS[1]


def are_serials(numbers: pl.Series, of_dates: bool) -> bool:
    """Whole ones could also be seconds into a trace, unless the column is known to be `of_dates`."""
    known = numbers.filter(numbers > 0)
    fits = 0 < 0.9 * known.len() <= known.is_between(*_SPREADSHEET_DAYS).sum()
    return fits and (of_dates or (known != known.floor()).any())


def counting(numbers: pl.Series) -> str:
    """What numeric submit times count: "epoch", or a unit from the trace's start."""
    known = numbers.filter(numbers > 0)
    if known.len() and counted_epochs(known).count() >= 0.9 * known.len():
        return "epoch"
    late = known.quantile(0.9) or 0
    return next((unit for unit, size in PER_SECOND.items() if late / size <= _LONGEST_TRACE), "ns")


def counted_epoch(number: float) -> int:
    """As `counted_epochs`, for one number. Raises ValueError."""
    for per_second in PER_SECOND.values():
        if _EPOCH_SECONDS[0] <= number / per_second <= _EPOCH_SECONDS[1]:
            return int(number // per_second)
    raise ValueError("not a time since the epoch")
