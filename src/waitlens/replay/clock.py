"""Simulated time."""

from collections.abc import Callable
from heapq import heappop, heappush, heapreplace
from math import inf
from typing import Any

from waitlens.cluster.fit import NodeSet


class Clock:
    """Periodic things fall on multiples of their period, shifted by `phase`.

    For speed, times are floats and not large integers, and the engine's classes have slots.
    """

    __slots__ = ("_actions", "_phase", "_stirred", "_ticks", "_timers", "_wakes", "now")

    def __init__(self, now: float, phase: float) -> None:
        self.now = float(now)
        self._phase = float(phase)
        self._timers: list[float] = []  # a heap of the keys of the next
        self._actions: dict[float, list[tuple[Callable[..., None], tuple[Any, ...]]]] = {}
        self._ticks: list[tuple[float, int, float, Callable[[], None]]] = []
        self._wakes: set[float] = set()
        self._stirred: NodeSet = 0  # the nodes whose jobs need another look; -1 is all

    def at(self, time: float, action: Callable[..., None], *arguments: object) -> None:
        time = float(time) if time > self.now else self.now
        if time in self._actions:
            self._actions[time].append((action, arguments))
        elif time < inf:
            self._actions[time] = [(action, arguments)]
            heappush(self._timers, time)

    def every(self, period: float, action: Callable[[], None]) -> None:
        """Ticks are skipped while nobody waits, and never keep a run alive."""
        heappush(self._ticks, (self.next_tick(period), len(self._ticks), period, action))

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
        while timers and timers[0] <= now:
            for action, arguments in self._actions.pop(heappop(timers)):
                action(*arguments)
        while ticks and ticks[0][0] <= now:
            _, serial, period, tick = ticks[0]
            heapreplace(ticks, (self.next_tick(period), serial, period, tick))
            tick()
