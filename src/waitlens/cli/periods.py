"""The periods of `review` and `compare`, as they are typed."""

from waitlens.cli.bounds import bounds
from waitlens.model.errors import UsageError
from waitlens.model.period import Period, quarter
from waitlens.review.scope import Scope


def between(
    scope: Scope, began: str | None, ended: str | None, flags: tuple[str, str] = ("--from", "--to")
) -> Period:
    """A bound that is left out is that of the store."""
    first, last = bounds(scope.store.zone, began, ended, flags)
    known = scope.known
    return Period(known.began if first is None else first, known.ended if last is None else last)


def typed_period(scope: Scope, text: str) -> Period:
    """ "A..B", or a quarter."""
    began, dots, ended = text.partition("..")
    if dots:
        return between(scope, began.strip(), ended.strip(), ("The beginning", "The end"))
    if "q" in text.lower():
        return quarter(text, scope.store.zone)
    raise UsageError(f"{text!r} is not a period. Write it like 2026-10-01..2026-10-15, or 2026Q4.")
