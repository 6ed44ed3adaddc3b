"""`--from` and `--to`. They are read in the cluster's zone, and the last time is not part of the period."""

from datetime import tzinfo

from waitlens.model.errors import UsageError
from waitlens.model.units import typed_time


def bounds(
    zone: tzinfo, began: str | None, ended: str | None, flags: tuple[str, str] = ("--from", "--to")
) -> tuple[int | None, int | None]:
    first, last = (
        typed_time(text, zone, flag) if text else None
        for text, flag in zip((began, ended), flags, strict=True)
    )
    if first is not None and last is not None and last <= first:
        raise UsageError(
            f"The period from {began} to {ended} ends before it begins. Its last time is not part of it."
        )
    return first, last
