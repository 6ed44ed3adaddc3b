"""Durations and times as people type them: in flags, settings and policy files."""

import math
import re
import time
from collections.abc import Sequence
from datetime import datetime, tzinfo

from waitlens.model.errors import UsageError

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800
LONG_AGO, FOREVER = -(2**60), 2**60

_SECONDS_IN = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_PART = r"(\d{1,12}(?:\.\d+)?) *([smhdw]) *"


def typed_duration(value: object) -> float:
    """Seconds, as a number or like "30m", "1d 12h" or "1w". Raises ValueError."""
    text = str(value).strip().lower()
    if re.fullmatch(f"(?:{_PART})+", text):
        return sum(float(size) * _SECONDS_IN[unit] for size, unit in re.findall(_PART, text))
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise ValueError(f'must be seconds or a duration such as "30m", "4h" or "1d 12h", not {value!r}.')


def clock_seconds(parts: Sequence[str]) -> float:
    """Of a length whose last parts are days, hours, minutes and seconds. An empty one is 0."""
    sizes = zip(reversed(parts), (1, MINUTE, HOUR, DAY), strict=False)
    return sum(float(part.replace(",", ".") or 0) * size for part, size in sizes)


def iso_time(text: str, zone: tzinfo) -> int:
    """An ISO 8601 time, read in `zone` unless it has an offset. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp())


def typed_time(text: str, zone: tzinfo, flag: str) -> int:
    """ISO 8601, epoch seconds, "now", or a duration such as "12h" for that long ago."""
    text = text.strip()
    if text.isdecimal() and 9 <= len(text) <= 10:
        return int(text)
    if text == "now" or re.fullmatch(f"(?:{_PART})+", text):
        return int(time.time() - (0 if text == "now" else typed_duration(text)))
    try:
        return iso_time(text, zone)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{flag} {text} is not a time. Write it like 2026-11-03, 2026-11-03T14:00, now, or 12h for that long ago."
        ) from None
