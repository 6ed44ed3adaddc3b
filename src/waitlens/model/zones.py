"""Time zones by name."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from waitlens.model.errors import UsageError


def zone_named(name: str) -> tzinfo:
    """An IANA name, or a fixed offset such as "+02:00". Raises ValueError."""
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?([0-5]\d))?", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f"no such zone: {name}") from None


def typed_time(text: str, zone: tzinfo, flag: str) -> int:
    """A time on the command line: ISO 8601, read in `zone` unless it has an offset; epoch seconds; or "now"."""
    if text.isdecimal() and 9 <= len(text) <= 10:
        return int(text)
    try:
        moment = datetime.now(zone) if text == "now" else datetime.fromisoformat(text.strip())
        return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp())
    except (ValueError, OverflowError):
        raise UsageError(
            f"{flag} {text} is not a time. Write it like 2026-11-03 or 2026-11-03T14:00."
        ) from None
