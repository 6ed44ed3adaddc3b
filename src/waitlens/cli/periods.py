"""Periods as they are typed. They are read in the cluster's zone, and end just before their last time."""

from datetime import tzinfo

from waitlens.ingest.clock import epoch
from waitlens.model.errors import UsageError
from waitlens.review.period import Period, quarter
from waitlens.review.scope import Scope


def between(scope: Scope, began: str | None, ended: str | None) -> Period:
    """A bound that is left out is that of the store."""
    zone, known = scope.store.zone, scope.known
    first, last = (_time(text, zone) if text else None for text in (began, ended))
    if first is not None and last is not None and last <= first:
        raise UsageError(
            f"The period from {began} to {ended} ends before it begins. Its last time is not part of it."
        )
    return Period(known.began if first is None else first, known.ended if last is None else last)


def typed_period(scope: Scope, text: str) -> Period:
    """ "A..B", or a quarter."""
    began, dots, ended = text.partition("..")
    if dots:
        return between(scope, began.strip(), ended.strip())
    if "q" in text.lower():
        return quarter(text, scope.store.zone)
    raise UsageError(f"{text!r} is not a period. Write it like 2026-10-01..2026-10-15, or 2026Q4.")


def _time(text: str, zone: tzinfo) -> int:
    try:
        return epoch(text.strip(), zone)
    except (ValueError, OverflowError):
        raise UsageError(f"{text!r} is not a time. Write it like 2026-10-01 or 2026-10-01T14:30.") from None
