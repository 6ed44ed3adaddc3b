"""The command line. Each command is a thin module that imports its work only when it runs."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from waitlens.model.errors import WaitlensError

COMMANDS = (
    *("demo", "ingest", "collect", "status", "jobs", "diagnose"),
    *("replay", "review", "compare", "check", "sql", "export"),
)

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # rich's help shows each flag as taking a <bool>
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def about(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """Why did the job wait? Queue-wait forensics for shared GPU clusters."""

    for name in commands:
        command = import_module(f"waitlens.cli.{name}").command
        app.command(name, short_help=command.__doc__.partition("\n")[0])(command)
    return app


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
    named = tuple(word for word in words[:1] if word in COMMANDS)
    if named != ("diagnose",) or not import_module("waitlens.cli.diagnose").shortcut(words):
        build_app(named or COMMANDS)(prog_name="waitlens")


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


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"waitlens {version('waitlens')}")
        raise typer.Exit


def _fail(message: str, code: int = 1) -> NoReturn:
    from waitlens.report.terminal import printable

    print("waitlens: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(code)


def _discard_output() -> None:
    """Python flushes once more on its way out, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
