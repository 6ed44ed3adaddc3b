"""The command line. Each command is a thin module that imports its work only when it runs."""

import atexit
import errno
import gc
import os
import re
import sys
from typing import NoReturn

from waitlens.cli import process
from waitlens.model.cells import printable
from waitlens.model.errors import WaitlensError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals


def program() -> None:
    """The installed command."""
    process.use_few_threads()
    limit = process.address_space_limit()
    if limit and (limit < process.LEAST_ADDRESS_SPACE or process.aborts_in_a_child()):
        _fail(_out_of_memory())
    process.end_as_on_ctrl_c()
    main()


def main() -> None:
    gc.set_threshold(1_000_000)  # collecting cycles during imports costs a fifth of a short command
    atexit.register(gc.freeze)  # and as much again on the way out
    try:
        try:
            from waitlens.cli import app

            app.run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except WaitlensError as error:
        _fail(str(error), error.exit_code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        _discard_output()
        sys.exit(_PIPE_CLOSED)
    except MemoryError:
        _fail(_out_of_memory())
    except OSError as error:
        if error.errno == errno.ENOMEM:
            _fail(_out_of_memory())
        if not error.filename:
            _discard_output()
        _fail(
            f"Cannot {f'use {error.filename}' if error.filename else 'write the output'}: {error.strerror}."
        )
    except SystemExit:
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        _explain_shortage(error)
        _explain_database_error(error)
        raise


def _out_of_memory() -> str:
    limit = process.address_space_limit()
    if limit is None:
        return "Out of memory. The store is as it was. Try a shorter period, or a machine with more memory."
    return (
        f"Out of memory: `ulimit -v` allows {limit / 2**30:.1f} GiB of address space here. The store is as it "
        "was. Raise that limit, work on a compute node, or try a shorter period."
    )


def _explain_shortage(error: BaseException) -> None:
    """Each library has its own words for being refused memory or a thread."""
    if re.search("(?i)out of memory|failed to allocate|bad_alloc|cannot allocate", str(error)):
        _fail(_out_of_memory())
    if re.search("(?i)(spawn|start new|launch|create).*thread|Resource temporarily unavailable", str(error)):
        _fail(
            "Cannot start a thread: the limit on memory (`ulimit -v`) or on threads (`ulimit -u`) is used up. "
            "The store is as it was. Raise it, or end other programs of yours."
        )


def _explain_database_error(error: BaseException) -> None:
    """Those that are no fault of the program. DuckDB finds damage only when it reads the damaged block."""
    import duckdb

    if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
        sys.exit(_INTERRUPTED)
    if isinstance(error, duckdb.IOException | duckdb.SerializationException) or "Corrupt database" in str(
        error
    ):
        _fail(
            f"The store cannot be read ({error}). If it is damaged, move it away and load the exports again."
        )


def _fail(message: str, code: int = 1) -> NoReturn:
    print("waitlens: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(code)


def _discard_output() -> None:
    """Python flushes once more on its way out, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
