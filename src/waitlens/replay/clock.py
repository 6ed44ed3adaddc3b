"""Simulated time."""

from collections.abc import Callable
from heapq import heappop, heappush, heapreplace
from itertools import count
from math import inf
from typing import Any

from waitlens.cluster.fit import NodeSet


class Clock:
    """Periodic things fall on multiples of their period, shifted by `phase`."""

    def __init__(self, now: float, phase: float) -> None:
        self.now = now
        self._phase = phase
        self._timers: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._ticks: list[tuple[float, int, float, Callable[[], None]]] = []
        self._serial = count()
        self._wakes: set[float] = set()
        self._stirred: NodeSet = 0  # the nodes whose jobs need another look; -1 is all

    def at(self, time: float, action: Callable[..., None], *arguments: object) -> None:
        if time < inf:
            heappush(
                self._timers, (time if time > self.now else self.now, next(self._serial), action, arguments)
            )

    def every(self, period: float, action: Callable[[], None]) -> None:
        """Ticks are skipped while nobody waits, and never keep a run alive."""
        heappush(self._ticks, (self.next_tick(period), next(self._serial), period, action))

    def next_tick(self, period: float) -> float:
        tick = self.now + period - (self.now - self._phase) % period
        return tick if tick > self.now + 1e-4 else tick + period  # rounding must not repeat this tick

    def stir(self) -> None:
        """Something changed that may let a job start: run a pass."""
        self._stirred = -1

    def wake(self, time: float) -> None:
        """Run a pass then."""
        if time > self.now and time not in self._wakes:
            self._wakes.add(time)
            self.at(time, self.stir)

    def _ring(self) -> None:
        now, timers, ticks = self.now, self._timers, self._ticks
        while timers and timers[0][0] <= now:
            _, _, action, arguments = heappop(timers)
            action(*arguments)
        while ticks and ticks[0][0] <= now:
            _, serial, period, tick = ticks[0]
            heapreplace(ticks, (self.next_tick(period), serial, period, tick))
            tick()
