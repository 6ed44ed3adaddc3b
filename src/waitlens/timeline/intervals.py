"""Sets of intervals."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
Interval = tuple[int, int]


def union(intervals: Iterable[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for began, ended in sorted(intervals):
        if not joined or began > joined[-1][1]:
            joined.append((began, ended))
        elif ended > joined[-1][1]:
            joined[-1] = (joined[-1][0], ended)
    return joined


def gaps(intervals: Iterable[Interval], began: int, ended: int) -> Iterator[Interval]:
    """What these ordered intervals, which lie within the bounds, leave uncovered."""
    for since, until in intervals:
        if began < since:
            yield began, since
        began = until
    if began < ended:
        yield began, ended


def overlay(
    layers: Iterable[tuple[int, int, T]], began: int, ended: int, base: T
) -> list[tuple[int, int, T]]:
    """Tile the interval with `base`, then lay each layer over what is there."""
    tiles = [(began, ended, base)] if began < ended else []
    for low, high, value in layers:
        low, high = max(low, began), min(high, ended)
        if low < high:
            before = [(start, min(end, low), old) for start, end, old in tiles if start < low]
            after = [(max(start, high), end, old) for start, end, old in tiles if end > high]
            tiles = [*before, (low, high, value), *after]
    return tiles
