"""A value that changes over time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Generic, TypeVar

from waitlens.model.units import LONG_AGO

T = TypeVar("T")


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
        return [(max(self.times[index], began), self.values[index]) for index in range(first, last)]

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
