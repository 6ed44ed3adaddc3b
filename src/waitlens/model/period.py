"""The span of time that a review, a replay or one side of a comparison is about."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import pairwise

from waitlens.model.errors import UsageError


@dataclass(frozen=True)
class Period:
    """From `began` up to, and not including, `ended`."""

    began: int
    ended: int
    quarter: str | None = None

    @property
    def seconds(self) -> int:
        return self.ended - self.began

    def previous(self, zone: tzinfo) -> "Period":
        """The quarter before a quarter; otherwise as long a time, just before."""
        if not self.quarter:
            return Period(self.began - self.seconds, self.began)
        last_day = datetime.fromtimestamp(self.began - 1, zone)
        return quarter(f"{last_day.year}Q{(last_day.month + 2) // 3}", zone)


def quarter(text: str, zone: tzinfo) -> Period:
    found = re.fullmatch(r"([12]\d{3})[- ]?Q([1-4])", text.strip().upper())
    if not found:
        raise UsageError(f"{text!r} is not a quarter. Write it like 2026Q4.")
    year, number = int(found[1]), int(found[2])
    began = datetime(year, 3 * number - 2, 1, tzinfo=zone)
    ended = datetime(year + number // 4, 3 * number % 12 + 1, 1, tzinfo=zone)
    return Period(int(began.timestamp()), int(ended.timestamp()), f"{year}Q{number}")


def months(period: Period, zone: tzinfo) -> list[Period]:
    """The whole calendar months that it touches."""
    first, last = (datetime.fromtimestamp(at, zone) for at in (period.began, period.ended - 1))
    numbers = range(first.year * 12 + first.month - 1, last.year * 12 + last.month + 1)
    starts = (int(datetime(each // 12, each % 12 + 1, 1, tzinfo=zone).timestamp()) for each in numbers)
    return [Period(began, ended) for began, ended in pairwise(starts)]
