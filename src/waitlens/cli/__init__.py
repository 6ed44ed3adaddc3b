"""The command line. Each command is a thin module that imports its work only when it runs."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from waitlens.model.errors import WaitlensError

COMMANDS = (
    *("demo", "ingest", "collect", "status", "jobs", "diagnose"),
    *("replay", "review", "compare", "check", "sql", "export"),
)


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def about() -> None:
        """Why did the job wait? Queue-wait forensics for shared GPU clusters."""

    for name in commands:
        if find_spec(f"waitlens.cli.{name}"):
            app.command(name)(import_module(f"waitlens.cli.{name}").command)
    return app


def main() -> None:
    named = tuple(word for word in sys.argv[1:2] if word in COMMANDS)
    try:
        build_app(named or COMMANDS)(prog_name="waitlens")
    except WaitlensError as error:
        print(f"waitlens: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
