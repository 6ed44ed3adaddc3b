"""The one runner of replays: within a budget of work, and in parallel where that pays."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from typing import Any, Final, Generic, NamedTuple, TypeVar

from waitlens.model.collector import no_collection
from waitlens.model.errors import WaitlensError
from waitlens.model.machine import THREADS
from waitlens.replay.engine import Engine, Setup

T = TypeVar("T")
Progress = Callable[[float], None]

# Jobs in all tasks below which starting workers costs more than it saves, and in one task above which
# the workers' copies of the workload would cost too much memory.
_LEAST_SHARED: Final = 8_000
_MOST_COPIED: Final = 400_000


class OverBudgetError(WaitlensError):
    pass


class Run(NamedTuple, Generic[T]):
    setup: Setup
    draw: int
    follow: Callable[[Engine], T]  # runs the engine for as long as it likes, and returns what it saw
    seed: int = 0


_shared: Sequence[Run[Any]] = ()  # what forked workers inherit, since a scenario is too large to send


def affordable_draws(jobs: int) -> int:
    return next((draws for most, draws in ((2_000, 9), (10_000, 5), (30_000, 3)) if jobs <= most), 1)


class Runner:
    """The budget counts `Engine.work` and not the clock, so results are the same on any machine."""

    def __init__(self, budget: float = inf) -> None:
        self.left = budget

    def run(self, runs: Sequence[Run[T]], progress: Progress | None = None) -> list[T]:
        """Each gets an equal share of what is left. One that needs more stops with `Engine.is_spent`."""
        results, share = [], self.left / (len(runs) or 1)
        for result, work in (_in_parallel if _pays(runs) else _in_turn)(runs, share, progress):
            results.append(result)
            self.left -= work
        return results


def _workers(runs: Sequence[Run[T]]) -> int:
    return min(len(runs), THREADS, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1


def _pays(runs: Sequence[Run[T]]) -> bool:
    jobs = [len(run.setup.world.submissions) for run in runs]
    return _workers(runs) > 1 and sum(jobs) >= _LEAST_SHARED and max(jobs) <= _MOST_COPIED


def _one(run: Run[T], budget: float, progress: Progress | None) -> tuple[T, int]:
    with no_collection():
        sim = Engine(run.setup, run.seed, run.draw)
        sim.budget, sim.progress = budget, progress
        return run.follow(sim), sim.work


def _in_turn(runs: Sequence[Run[T]], budget: float, progress: Progress | None) -> Iterator[tuple[T, int]]:
    def advance(done: int, share: float) -> None:
        if progress:
            progress((done + share) / len(runs))

    return (_one(run, budget, partial(advance, done)) for done, run in enumerate(runs))


def _in_parallel(runs: Sequence[Run[T]], budget: float, progress: Progress | None) -> Iterator[tuple[T, int]]:
    from multiprocessing import get_context

    global _shared
    _shared = runs
    try:
        with get_context("fork").Pool(_workers(runs), _leave_signals_to_the_parent) as pool:
            for done, result in enumerate(pool.imap(partial(_one_shared, budget), range(len(runs))), 1):
                yield result
                if progress:
                    progress(done / len(runs))
    finally:
        _shared = ()


def _leave_signals_to_the_parent() -> None:
    """It handles Ctrl-C, and ends its workers with SIGTERM, which must not raise in them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _one_shared(budget: float, number: int) -> tuple[Any, int]:
    return _one(_shared[number], budget, None)
