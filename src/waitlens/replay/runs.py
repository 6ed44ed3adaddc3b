"""Runs the draws of several scenarios, in parallel where that pays."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final, TypeVar

T = TypeVar("T")
Progress = Callable[[float], None]
Task = Callable[[Progress | None], T]

# Jobs in all tasks below which starting workers costs more than it saves, and in one task above which
# the workers' copies of the workload would cost too much memory.
_LEAST_SHARED: Final = 8_000
_MOST_COPIED: Final = 400_000
_MOST_WORKERS: Final = 8

_tasks: Sequence[Task[Any]] = ()  # what forked workers inherit, since a scenario is too large to send


def affordable_draws(jobs: int) -> int:
    return next((draws for most, draws in ((2_000, 9), (10_000, 5), (30_000, 3)) if jobs <= most), 1)


@contextmanager
def no_collection() -> Iterator[None]:
    """The collector would walk millions of submissions again and again, and find nothing to free."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def run_all(tasks: Sequence[Task[T]], jobs: int, progress: Progress | None = None) -> list[T]:
    """`jobs` is the size of one task. The results do not depend on the number of workers."""
    workers = min(len(tasks), _MOST_WORKERS, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1
    if workers > 1 and jobs * len(tasks) >= _LEAST_SHARED and jobs <= _MOST_COPIED:
        return _in_parallel(tasks, workers, progress)
    results: list[T] = []
    for task in tasks:
        with no_collection():
            results.append(task(progress and (lambda share: progress((len(results) + share) / len(tasks)))))
    return results


def _in_parallel(tasks: Sequence[Task[T]], workers: int, progress: Progress | None) -> list[T]:
    from multiprocessing import get_context

    global _tasks
    _tasks, results = tasks, []
    try:
        with get_context("fork").Pool(workers, _ignore_interrupts) as pool:
            for result in pool.imap(_run_one, range(len(tasks))):
                results.append(result)
                if progress:
                    progress(len(results) / len(tasks))
    finally:
        _tasks = ()
    return results


def _ignore_interrupts() -> None:
    """Ctrl-C is the parent's to handle: it ends the workers."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run_one(number: int) -> Any:
    with no_collection():
        return _tasks[number](None)
