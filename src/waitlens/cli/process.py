"""Fits the process to a login node: many cores, limits on threads and address space, and sessions that drop."""

import os
import resource
import signal
import sys
from contextlib import suppress

from waitlens.model.machine import THREADS

LEAST_ADDRESS_SPACE = 900 * 2**20  # with less, libraries fail to load, or wait for threads that never began

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_M_ARENA_MAX = -8  # from glibc's malloc.h
_ABORTED = (-signal.SIGABRT, -signal.SIGSEGV, 127)  # 127: no room to map a library or a thread's data


def use_few_threads() -> None:
    """Before Polars is imported. Each thread would take a stack and an arena of address space."""
    os.environ.setdefault("POLARS_MAX_THREADS", str(THREADS))
    # Without the last two, Polars would hand freed memory back at once, and fault it in again for the next batch.
    tuning = "narenas:2,background_thread:false,oversize_threshold:0,dirty_decay_ms:10000"
    os.environ.setdefault("_RJEM_MALLOC_CONF", tuning)
    if address_space_limit():
        import ctypes

        with suppress(AttributeError):  # only glibc has it
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def end_as_on_ctrl_c() -> None:
    """So that children are ended and raw files removed. A signal that `nohup` ignores stays ignored."""
    for number in _ENDINGS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def address_space_limit() -> int | None:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def aborts_in_a_child() -> bool:
    """Forks. The child returns False and does the work; the parent returns only if the child aborted.

    Native code that is refused memory ends the process on the spot, so only a parent can say what happened.
    """
    os.environ["RUST_BACKTRACE"] = "0"
    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return False
    for number in _ENDINGS:
        # A terminal sends these to the child as well, and a second one would cut its tidying short.
        from_keys = number in (signal.SIGINT, signal.SIGQUIT) and os.isatty(0)
        signal.signal(number, signal.SIG_IGN if from_keys else lambda number, _: os.kill(child, number))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code not in _ABORTED:
        sys.exit(code if code >= 0 else 128 - code)
    return True
