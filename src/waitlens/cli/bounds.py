"""`--from` and `--to`. They are read in the cluster's zone, and the last time is not part of the period."""

from datetime import tzinfo

from waitlens.model.errors import UsageError


def bounds(zone: tzinfo, began: str | None, ended: str | None) -> tuple[int | None, int | None]:
    first, last = (_time(text, zone) if text else None for text in (began, ended))
    if first is not None and last is not None and last <= first:
        raise UsageError(
            f"The period from {began} to {ended} ends before it begins. Its last time is not part of it."
        )
    return first, last


def _time(text: str, zone: tzinfo) -> int:
    from waitlens.ingest.clock import epoch

    try:
        return epoch(text.strip(), zone)
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is not a time. Write it like 2026-10-01 or 2026-10-01T14:30.") from None
