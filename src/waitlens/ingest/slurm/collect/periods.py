"""Which periods are still to be asked for, in windows that are light on the accounting database."""

from collections.abc import Iterator, Sequence

from waitlens.model.units import DAY

Period = tuple[int, int]

FIRST_PERIOD = 7 * DAY
_OVERLAP = 600  # accounting lags behind the controller
_MEND_WITHIN = 30 * DAY  # older holes are taken to be deliberate


def resume_from(known: Sequence[Period], now: int) -> int:
    if not known:
        return now - FIRST_PERIOD
    stopped = max(ended for _, ended in known) - _OVERLAP
    return min(now - _OVERLAP, stopped, max(min(began for began, _ in known), now - _MEND_WITHIN))


def missing(wanted: Period, known: Sequence[Period]) -> list[Period]:
    """The parts of `wanted` that no known period covers, newest first."""
    holes, (at, until) = [], wanted
    for began, ended in sorted(known):
        if began > at:
            holes.append((at, min(began, until)))
        at = max(at, ended - _OVERLAP)
    holes.append((at, until))
    return [(began, ended) for began, ended in reversed(holes) if began < ended]


def windows(period: Period, length: int) -> Iterator[Period]:
    """Newest first, so that a collection which stops early has what matters most."""
    began, ended = period
    for end in range(ended, began, -length):
        yield max(began, end - length), end
