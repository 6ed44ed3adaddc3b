"""The commands, as typer parses them."""

from importlib import import_module
from typing import Annotated

import typer

from waitlens import compiled
from waitlens.cli.language import with_language

COMMANDS = (
    *("demo", "ingest", "collect", "forget", "status", "jobs", "diagnose"),
    *("replay", "tune", "review", "compare", "check", "sql", "export"),
)


def run(words: list[str]) -> None:
    """Imports only the command that is named."""
    named = tuple(word for word in words[:1] if word in COMMANDS)
    build_app(named or COMMANDS)(prog_name="waitlens")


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
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(with_language(name, command))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"waitlens {version('waitlens')}{' (compiled)' if compiled.is_in_use() else ''}")
        raise typer.Exit
