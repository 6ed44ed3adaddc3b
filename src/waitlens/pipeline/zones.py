"""Chooses the zone of times that carry none."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from waitlens.model.errors import UsageError
from waitlens.model.zones import zone_named
from waitlens.pipeline.inputs import Input, reading


class WatchedZone(tzinfo):
    """Notes whether a reader needed it. One format has times with and without offsets, so only reading tells."""

    def __init__(self, name: str) -> None:
        self._zone, self.was_used = zone_named(name), False

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        self.was_used = True
        return self._zone.utcoffset(moment)

    def dst(self, moment: datetime | None) -> timedelta | None:
        return self._zone.dst(moment)

    def tzname(self, moment: datetime | None) -> str | None:
        return self._zone.tzname(moment)

    def fromutc(self, moment: datetime) -> datetime:
        return self._zone.fromutc(moment.replace(tzinfo=self._zone)).replace(tzinfo=self)


def read_again(time: int, old: str, new: str) -> int:
    """The instant at which the clocks of `new` showed what those of `old` did at `time`."""
    return int(datetime.fromtimestamp(time, zone_named(old)).replace(tzinfo=zone_named(new)).timestamp())


def checked_zone(name: str) -> tzinfo:
    try:
        return zone_named(name)
    except ValueError:
        raise UsageError(
            f"--tz {name} is not a time zone. Give a name such as Europe/Berlin or UTC, or an offset such as +02:00."
        ) from None


def revealed_zone(inputs: Sequence[Input]) -> tuple[str, str] | None:
    """A zone and the file that reveals it. A name knows about clock changes, so it beats an offset."""
    offset = None
    for found in inputs:
        with reading(found.source):
            name = found.reader.reveal_zone(found.source) if found.reader.reveal_zone else None
        if name and _exists(name):
            if name[0] not in "+-":
                return name, found.source.label
            offset = offset or (name, found.source.label)
    return offset


def machine_zone() -> str:
    names = [os.environ.get("TZ", "").removeprefix(":")]
    if not names[0]:
        names.append(str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2])
        with suppress(OSError):
            names.append(Path("/etc/timezone").read_text().strip())
    # In TZ, "UTC+2" lies west of Greenwich, so only the clock can be trusted with it.
    known = (name for name in names if name and not name.startswith(("UTC+", "UTC-", "GMT+", "GMT-")))
    return next(filter(_exists, known), datetime.now().astimezone().isoformat()[-6:])


def _exists(name: str) -> bool:
    try:
        zone_named(name)
    except ValueError:
        return False
    return True
