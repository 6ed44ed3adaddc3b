"""Times of day and of the week, in the cluster's zone."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta, tzinfo
from math import inf
from typing import Final

from waitlens.model.errors import UsageError
from waitlens.model.units import iso_time
from waitlens.replay.keys import Rules

_DAYS: Final = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY: Final = "|".join(_DAYS)
_TIME: Final = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_SPAN: Final = re.compile(rf"(?:({_DAY})(?:-({_DAY}))?)? *(?:{_TIME} *- *{_TIME})?")


class Window:
    """Such as "20:00-06:00", "Sat-Sun" or "Mon-Fri 18:00-08:00, Sat-Sun". A day is that of the opening."""

    def __init__(self, key: str, text: str, zone: tzinfo) -> None:
        self.text, self._zone = text, zone
        self._spans = [span for part in text.split(",") for span in _spans(key, part.strip())]
        self._known = (inf, 0.0, 0.0)  # asked at, and the answer

    def around(self, now: float) -> tuple[float, float]:
        """The opening and closing of the spell that is under way, or else of the next."""
        if not self._known[0] <= now < self._known[2]:
            self._known = (now, *self._find(now))
        return self._known[1:]

    def is_open(self, now: float) -> bool:
        return self.around(now)[0] <= now

    def _find(self, now: float) -> tuple[float, float]:
        today = datetime.combine(datetime.fromtimestamp(now, self._zone), time(), self._zone)
        spells = sorted(
            ((day + opens).timestamp(), (day + closes).timestamp())
            for day in (today + timedelta(days=ahead) for ahead in range(-1, 15))
            for weekday, opens, closes in self._spans
            if weekday == day.weekday()
        )
        (opening, closing), *later = (spell for spell in spells if spell[1] > max(now, spell[0]))
        for began, ended in later:
            if began <= closing:
                closing = max(closing, ended)
        return opening, closing


def _spans(key: str, text: str) -> Iterator[tuple[int, timedelta, timedelta]]:
    found = _SPAN.fullmatch(text.lower())
    if not (text and found):
        raise UsageError(
            f'{key} takes times such as "20:00-06:00" or "Mon-Fri 18:00-08:00, Sat-Sun", not "{text}".'
        )
    first, last = (_DAYS.index(found[1]), _DAYS.index(found[2] or found[1])) if found[1] else (0, 6)
    opens, closes = (timedelta(hours=int(found[at] or 0), minutes=int(found[at + 1] or 0)) for at in (3, 5))
    while closes <= opens:
        closes += timedelta(days=1)
    return (((first + step) % 7, opens, closes) for step in range((last - first) % 7 + 1))


def windows(name: str, rules: Rules, zone: tzinfo) -> dict[str | None, Window]:
    """For a key with a `*`, each window that is set."""
    given = rules.each(name).items()
    return {who: Window(name.replace("*", who), text, zone) for who, text in given if text is not None}


def moment(key: str, text: str, zone: tzinfo) -> float:
    try:
        return iso_time(text.strip(), zone)
    except (ValueError, OverflowError):
        raise UsageError(
            f'{key} takes a time such as "2026-03-01" or "2026-03-01 18:00", not "{text}".'
        ) from None
