"""The command line. Each command is a thin module that imports its work only when it runs."""

import atexit
import gc
import os
import sys
from typing import NoReturn

from waitlens.cli.diagnosing import run_if_plain
from waitlens.model.errors import WaitlensError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals


def program() -> NoReturn:
    """The installed command. Only a plain diagnose comes back from `main`, and it has nothing to tidy up."""
    # Polars would hand freed memory back at once, and fault it in again for the next batch.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "oversize_threshold:0,dirty_decay_ms:10000")
    main()
    os._exit(0)  # taking the interpreter apart would add a twentieth to its time


def main() -> None:
    gc.set_threshold(200_000)  # collecting cycles during imports costs a fifth of a short command
    atexit.register(gc.freeze)  # and as much again on the way out
    try:
        try:
            _run(sys.argv[1:])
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
        _fail("Out of memory. The store is as it was. Try a shorter period, or a machine with more memory.")
    except OSError as error:
        if not error.filename:
            _discard_output()
        _fail(
            f"Cannot {f'use {error.filename}' if error.filename else 'write the output'}: {error.strerror}."
        )
    except Exception as error:
        _explain_database_error(error)
        raise


def _run(words: list[str]) -> None:
    if not run_if_plain(words):
        from waitlens.cli import app

        app.run(words)


def _explain_database_error(error: Exception) -> None:
    """Those that are no fault of the program. DuckDB finds damage only when it reads the damaged block."""
    import duckdb

    if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
        sys.exit(_INTERRUPTED)
    if isinstance(error, duckdb.OutOfMemoryException):
        _fail("Out of memory. Try a shorter period, or a machine with more memory.")
    if isinstance(error, duckdb.IOException | duckdb.SerializationException) or "Corrupt database" in str(
        error
    ):
        _fail(
            f"The store cannot be read ({error}). If it is damaged, move it away and load the exports again."
        )


def _fail(message: str, code: int = 1) -> NoReturn:
    from waitlens.report.terminal import printable

    print("waitlens: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(code)


def _discard_output() -> None:
    """Python flushes once more on its way out, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
