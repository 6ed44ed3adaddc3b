"""Values that change over time, and sets of intervals."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from waitlens.model.units import LONG_AGO

T = TypeVar("T")
Interval = tuple[int, int]


class History(Generic[T]):
    """Written in time order. Of several values at one instant, the last stands."""

    __slots__ = ("times", "values")

    def __init__(self, first: T) -> None:
        self.times, self.values = [LONG_AGO], [first]

    def put(self, at: int, value: T) -> None:
        times, values = self.times, self.values
        if times[-1] == at:
            times.pop()
            values.pop()
        if values[-1] != value:
            times.append(at)
            values.append(value)

    def at(self, time: int) -> T:
        return self.values[bisect_right(self.times, time) - 1]

    def span(self, began: int, ended: int) -> tuple[int, int]:
        """The slice of entries that hold at some time in the interval."""
        first = bisect_right(self.times, began) - 1
        return first, bisect_left(self.times, ended, first)

    def between(self, began: int, ended: int) -> list[tuple[int, T]]:
        first, last = self.span(began, ended)
        return list(zip([began, *self.times[first + 1 : last]], self.values[first:last], strict=True))

    def tiles_in(self, began: int, ended: int) -> Iterator[tuple[int, int, T]]:
        first, last = self.span(began, ended)
        changes = self.times[first + 1 : last]
        return zip([began, *changes], [*changes, ended], self.values[first:last], strict=True)

    def ever(self, began: int, ended: int) -> bool:
        """Whether it has a true value at some time in the interval, given that no false one follows another."""
        first, last = self.span(began, ended)
        return last - first > 1 or bool(self.values[first])

    def tiles(self) -> Iterator[tuple[int, int, T]]:
        """From, until and value, between the first change and the last."""
        return zip(self.times[1:], self.times[2:], self.values[1:], strict=False)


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
