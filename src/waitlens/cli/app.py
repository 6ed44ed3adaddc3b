"""The commands, as typer parses them."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

from waitlens import compiled
from waitlens.cli.language import with_language
from waitlens.model.errors import UsageError

COMMANDS = (
    *("demo", "ingest", "collect", "forget", "status", "jobs", "diagnose"),
    *("replay", "tune", "review", "compare", "check", "sql", "export"),
)


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            if isinstance(parameter, TyperArgument):  # typer would show its Python type, as in <list[Path]>
                vars(parameter)["display_type_rich"] = lambda ctx: None
        super().format_options(ctx, formatter)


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
        summary = (command.__doc__ or "").partition("\n")[0]
        app.command(name, cls=_Command, short_help=summary)(with_language(name, _with_valid_text(command)))
    return app


def _with_valid_text(command: Callable[..., None]) -> Callable[..., None]:
    """A path may be any bytes, but the store holds only text."""

    @wraps(command)
    def checked(**options: Any) -> None:
        for text in (value for value in options.values() if isinstance(value, str)):
            if (shown := text.encode(errors="replace").decode()) != text:
                raise UsageError(f"{shown} is not UTF-8 text. Set the terminal to UTF-8, and type it again.")
        command(**options)

    return checked


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"waitlens {version('waitlens')}{' (compiled)' if compiled.is_in_use() else ''}")
        raise typer.Exit
